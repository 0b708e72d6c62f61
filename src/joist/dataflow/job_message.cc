#include "joist/dataflow/job_message.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "joist/storage/path.h"

namespace joist::dataflow {
namespace {

using Json = nlohmann::json;

// The service judges an SDK by the version of Beam whose protocols it speaks.
constexpr const char* kSdkName = "Apache Beam SDK for C++ (Joist)";
constexpr const char* kBeamVersion = "2.79.0";
constexpr const char* kEnvironmentVersion = "8";

// Drops the members that are null or empty, which the API reads as unset.
Json Given(Json object) {
  std::erase_if(object.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.empty() || member.second == ""; });
  return object;
}

Json Number(std::optional<std::int64_t> number) { return number ? Json(*number) : Json(); }

// The API writes 64-bit numbers as strings.
Json LongNumber(std::optional<std::int64_t> number) {
  return number ? Json(std::to_string(*number)) : Json();
}

Json Count(const PipelineOptions& options, std::string_view name) {
  const auto text = options.Find(name);
  return text ? Json(ParseNumber(name, *text)) : Json();
}

std::string StorageResource(const std::string& path) {
  return "storage.googleapis.com/" + path.substr(std::string_view("gs://").size());
}

std::vector<std::string> Experiments(const PipelineOptions& options, const Workers& workers) {
  std::vector<std::string> list;
  const auto add = [&](const std::string& experiment) {
    if (!std::ranges::contains(list, experiment)) list.push_back(experiment);
  };
  std::ranges::for_each(options.experiments, add);
  for (const char* name :
       {"beam_fn_api", "use_unified_worker", "use_runner_v2", "use_portable_job_submission"}) {
    add(name);
  }
  if (std::ranges::contains(ServiceOptions(options), "enable_prime")) add("enable_prime");
  if (workers.streaming_engine) {
    add("enable_streaming_engine");
    add("enable_windmill_service");
  }
  if (!workers.min_cpu_platform.empty()) add("min_cpu_platform=" + workers.min_cpu_platform);
  return list;
}

Json WorkerPool(const PipelineOptions& options, const JobSettings& job, const Workers& workers,
                const Submission& submission) {
  const std::string disk_type = DiskTypePath(workers.disk, job.project, options.Get("worker_zone"));
  const bool multi_core = std::ranges::contains(submission.capabilities,
                                                "beam:protocol:multi_core_bundle_processing:v1");
  const Json container = {{"containerImage", job.image},
                          {"environmentId", submission.environment_id},
                          {"capabilities", submission.capabilities},
                          {"useSingleCorePerContainer", !multi_core}};
  Json pool = Given({
      {"kind", "harness"},
      {"machineType", workers.machine.name},
      {"diskType", disk_type},
      {"diskSizeGb", Number(workers.disk.size_gb)},
      {"diskProvisionedIops", LongNumber(workers.disk.iops)},
      {"diskProvisionedThroughputMibps", LongNumber(workers.disk.throughput_mibps)},
      {"numWorkers", Count(options, "num_workers")},
      {"numThreadsPerWorker", Count(options, "number_of_worker_harness_threads")},
      {"network", options.Get("network")},
      {"subnetwork", options.Get("subnetwork")},
      {"workerHarnessContainerImage", job.image},
      {"sdkHarnessContainerImages", Json::array({container})},
  });
  pool["autoscalingSettings"] =
      Given({{"algorithm", job.autoscaling}, {"maxNumWorkers", Count(options, "max_num_workers")}});
  if (workers.public_ips) {
    pool["ipConfiguration"] = *workers.public_ips ? "WORKER_IP_PUBLIC" : "WORKER_IP_PRIVATE";
  }
  if (submission.streaming) pool["dataDisks"].push_back(Given({{"diskType", disk_type}}));
  if (const auto& program = submission.program) {
    pool["packages"].push_back(
        {{"name", program->name},
         {"location", StorageResource(storage::JoinPath(job.staging_folder, program->name))},
         {"sha256", program->sha256}});
  }
  return pool;
}

// The part of the pipeline's options that the service itself reads.
Json SdkOptions(const PipelineOptions& options, const JobSettings& job, const Workers& workers,
                const Submission& submission) {
  const Json read_by_service = Given({
      {"pipelineUrl", storage::JoinPath(job.staging_folder, submission.pipeline.name)},
      {"pipelineProtoHash", submission.pipeline.sha256},
      {"project", job.project},
      {"region", job.region},
      {"jobName", job.name},
      {"tempLocation", job.temp_folder},
      {"streaming", submission.streaming},
      {"experiments", Experiments(options, workers)},
      {"dataflowServiceOptions", ServiceOptions(options)},
      {"numberOfWorkerHarnessThreads", Count(options, "number_of_worker_harness_threads")},
      {"diskProvisionedIops", Number(workers.disk.iops)},
      {"diskProvisionedThroughputMibps", Number(workers.disk.throughput_mibps)},
  });
  // The console shows these.
  Json shown = Json::array();
  for (const auto& [name, value] : options.beam) {
    shown.push_back({{"namespace", "joist"}, {"key", name}, {"type", "STRING"}, {"value", value}});
  }
  return {{"options", read_by_service}, {"display_data", shown}};
}

}  // namespace

std::string JobMessage(const PipelineOptions& options, const JobSettings& job,
                       const Workers& workers, const Submission& submission) {
  const std::string kind = submission.streaming ? "STREAMING" : "BATCH";
  Json environment = Given({
      {"userAgent", {{"name", kSdkName}, {"version", kBeamVersion}}},
      {"version", {{"job_type", "FNAPI_" + kind}, {"major", kEnvironmentVersion}}},
      {"clusterManagerApiService", "compute.googleapis.com"},
      {"dataset", "bigquery.googleapis.com/cloud_dataflow"},
      {"tempStoragePrefix", StorageResource(job.temp_folder)},
      {"experiments", Experiments(options, workers)},
      {"serviceOptions", ServiceOptions(options)},
      {"serviceAccountEmail", options.Get("service_account_email")},
      {"serviceKmsKeyName", options.Get("dataflow_kms_key")},
      {"workerRegion", options.Get("worker_region")},
      {"workerZone", options.Get("worker_zone")},
      {"flexResourceSchedulingGoal", job.flexrs_goal},
      {"workerPools", Json::array({WorkerPool(options, job, workers, submission)})},
      {"sdkPipelineOptions", SdkOptions(options, job, workers, submission)},
  });
  if (options.Get("enable_hot_key_logging") == "true") {
    environment["debugOptions"]["enableHotKeyLogging"] = true;
  }
  const Json message = Given({{"projectId", job.project},
                              {"location", job.region},
                              {"name", job.name},
                              {"type", "JOB_TYPE_" + kind},
                              {"clientRequestId", job.request_id},
                              {"labels", job.labels},
                              {"environment", environment}});
  return message.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace joist::dataflow
