#pragma once

#include <array>
#include <string_view>

namespace joist {

// One of Beam's options that every pipeline takes, and PipelineOptions::Find gives.
struct BeamOption {
  enum Kind { kText, kCount, kSwitch, kLines };  // kLines repeats, and reads a value a line.

  // Beam Python's name, then any others, between spaces. Letter case, "-" and "_" do not count.
  std::string_view names;
  Kind kind = kText;
};

inline constexpr auto kBeamOptions = std::to_array<BeamOption>({
    // Any runner.
    {"billing_project"},
    // Portable runners.
    {"job_endpoint endpoint"},
    {"artifact_endpoint"},
    {"job_name"},
    {"environment_type default_environment_type"},
    {"environment_config default_environment_config"},
    {"sdk_container_image worker_harness_container_image"},
    {"parallelism", BeamOption::kCount},
    {"streaming", BeamOption::kSwitch},
    // Job servers.
    {"flink_master"},
    {"flink_version"},
    {"flink_conf_dir"},
    {"flink_job_server_jar"},
    {"spark_master_url spark_master"},
    {"spark_version"},
    {"spark_job_server_jar"},
    {"artifacts_dir"},
    // Dataflow's workers.
    {"machine_type worker_machine_type"},
    {"worker_disk_type disk_type"},
    {"disk_size_gb"},
    {"disk_provisioned_iops"},
    {"disk_provisioned_throughput_mibps disk_provisioned_throughput"},
    {"min_cpu_platform"},
    {"num_workers", BeamOption::kCount},
    {"max_num_workers", BeamOption::kCount},
    {"number_of_worker_harness_threads", BeamOption::kCount},
    {"autoscaling_algorithm"},
    {"worker_region"},
    {"worker_zone"},
    {"network"},
    {"subnetwork"},
    {"use_public_ips", BeamOption::kSwitch},
    {"no_use_public_ips", BeamOption::kSwitch},
    {"worker_binary"},
    // Dataflow's jobs.
    {"project"},
    {"region"},
    {"temp_location gcp_temp_location"},
    {"staging_location"},
    {"service_account_email service_account"},
    {"dataflow_kms_key"},
    {"flexrs_goal"},
    {"labels label", BeamOption::kLines},
    {"dataflow_service_options dataflow_service_option", BeamOption::kLines},
    {"enable_streaming_engine", BeamOption::kSwitch},
    {"enable_hot_key_logging", BeamOption::kSwitch},
    {"dataflow_endpoint"},
    {"no_auth", BeamOption::kSwitch},
});

}  // namespace joist
