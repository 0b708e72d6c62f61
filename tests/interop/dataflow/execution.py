"""Runs a submitted job as Dataflow's workers would start it, on Beam Python's batch engine.

There is no Docker here. A link named "boot" to `joist` stands for the image, as in the Dockerfile.
"""

import hashlib
import io
import os
import subprocess
from unittest import mock

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_provision_api_pb2, beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import fn_runner, worker_handlers
from discovery import require
from harness import JOIST

DOCKER = "beam:env:docker:v1"


def read(gcs, url):
    bucket, _, name = url.removeprefix("gs://").partition("/")
    return gcs.get(name, bucket)


def staged_pipeline(job, gcs):
    """Reads the pipeline from the bucket, and checks that the job agrees with all that is there."""
    options = job["environment"]["sdkPipelineOptions"]["options"]
    staged = read(gcs, options["pipelineUrl"])
    require(hashlib.sha256(staged).hexdigest() == options["pipelineProtoHash"], "pipeline's hash")
    pipeline = beam_runner_api_pb2.Pipeline.FromString(staged)

    (pool,) = job["environment"]["workerPools"]
    containers = {item["environmentId"]: item for item in pool["sdkHarnessContainerImages"]}
    require(containers.keys() == set(pipeline.components.environments), "the environments differ")
    needed = set()
    for name, environment in pipeline.components.environments.items():
        require(environment.urn == DOCKER, "Dataflow runs only containers")
        image = beam_runner_api_pb2.DockerPayload.FromString(environment.payload).container_image
        require(image == containers[name]["containerImage"], "the images differ")
        for artifact in environment.dependencies:
            require(artifact.type_urn == "beam:artifact:type:url:v1", "an artifact is not staged")
            source = beam_runner_api_pb2.ArtifactUrlPayload.FromString(artifact.type_payload)
            require(hashlib.sha256(read(gcs, source.url)).hexdigest() == source.sha256, source.url)
            needed.add((source.url.replace("gs:/", "storage.googleapis.com"), source.sha256))
    packages = {(package["location"], package["sha256"]) for package in pool.get("packages", [])}
    require(packages == needed, "the packages differ from the artifacts")
    return pipeline


def execute(job, pipeline, gcs, folder):
    """Returns the pipeline's counters, as (transform id, name, value)."""
    boot = folder / "boot"
    boot.symlink_to(JOIST)

    class Container(worker_handlers.GrpcWorkerHandler):
        def __init__(self, _payload, *rest):
            super().__init__(*rest)

        def start_worker(self):
            services = ("artifact", "provision", "control")
            flags = [f"--{name}_endpoint={self.control_address}" for name in services]
            flags.append(f"--logging_endpoint={self.logging_api_service_descriptor().url}")
            command = [boot, f"--id={self.worker_id}", f"--semi_persist_dir={folder}", *flags]
            self.process = subprocess.Popen(command, cwd=folder, env=os.environ | gcs.env)

        def stop_worker(self):
            self.process.kill()
            self.process.wait()

    info = beam_provision_api_pb2.ProvisionInfo()
    info.pipeline_options.update(job["environment"]["sdkPipelineOptions"])
    runner = fn_runner.FnApiRunner(provision_info=fn_runner.ExtendedProvisionInfo(info))
    handlers = worker_handlers.WorkerHandler._registered_environments
    with (
        mock.patch.dict(handlers, {DOCKER: (Container, beam_runner_api_pb2.DockerPayload)}),
        mock.patch(
            "apache_beam.runners.portability.artifact_service.urlopen",
            lambda url: io.BytesIO(read(gcs, url)),
        ),
    ):
        result = runner.run_via_runner_api(pipeline, PipelineOptions([]))
    counters = result.metrics().query()["counters"]
    return [(item.key.step, item.key.metric.name, item.committed) for item in counters]
