"""The parts of the Fn API that runners use rarely, which Beam Python's is made to ask for."""

import contextlib
import io
import logging
import os
import struct
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from apache_beam.portability.api import (
    beam_artifact_api_pb2,
    beam_artifact_api_pb2_grpc,
    beam_fn_api_pb2,
    beam_provision_api_pb2,
    beam_provision_api_pb2_grpc,
)
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.runners.portability import artifact_service, local_job_service
from apache_beam.runners.portability.fn_api_runner import fn_runner, worker_handlers
from harness import JOIST, joist
from model_cases import EXPECTED, on, run, wait_until

# The runner's reading thread raises if a worker hangs up first, which is no fault.
pytestmark = pytest.mark.filterwarnings("ignore:Exception in thread read_grpc_client_inputs")

# Stands in for Docker: an image is a folder, and its boot program is run on this machine.
DOCKER = """#!/bin/sh
case $1 in
  run) shift 3; image=$1; shift; "$image/opt/apache/beam/boot" "$@" >&2 & echo container ;;
  inspect) echo running ;;
esac
"""


@contextlib.contextmanager
def service(**settings):
    """Gives the flags for a job service in this process, whose runner has these settings."""

    class Job(local_job_service.BeamJob):
        def _invoke_runner(self):
            runner = fn_runner.FnApiRunner(provision_info=self._provision_info, **settings)
            return runner.run_via_runner_api(self._pipeline_proto, self.pipeline_options())

    servicer = local_job_service.LocalJobServicer(beam_job_type=Job)
    port = servicer.start_grpc_server()
    try:
        yield on(f"localhost:{port}")
    finally:
        servicer.stop(0)


def run_with_splits(folder, case, while_paused):
    """Runs a case. The generator `while_paused` yields the shares that its first bundle keeps."""
    first = iter([True])

    def manager(_elements):
        if next(first, False):
            try:
                yield None  # The runner sends the elements now.
                wait_until((folder / "lines.paused").exists)
                yield from while_paused()
            finally:
                (folder / "lines.go").touch()

    with service() as flags, fn_runner.split_manager(f"{case}/Pause", manager):
        outcome = run(folder, case, *flags)
    assert outcome.status == 0, outcome.stderr
    return outcome.lines(case)


def test_a_running_range_is_split_and_then_checkpointed(tmp_path):
    def splits():
        yield 0.5  # Of the 100 offsets after the one that is claimed.
        yield 0

    assert run_with_splits(tmp_path, "split-range", splits) == [
        "did {begin: 0, end: 11}",
        "did {begin: 11, end: 61}",
        "did {begin: 61, end: 111}",
    ]


def test_waiting_elements_are_given_back(tmp_path):
    def splits():
        yield 0.25

    assert run_with_splits(tmp_path, "split-elements", splits) == ["bundle of 3", "bundle of 7"]


def test_progress_tells_how_far_a_range_has_come(tmp_path, monkeypatch):
    push, infos, asked = worker_handlers.ControlConnection.push, {}, []

    def recording(connection, request):
        if isinstance(request, beam_fn_api_pb2.InstructionRequest):
            asked.append((connection, request.instruction_id))
        return push(connection, request)

    def ask():
        connection, bundle = asked[-1]
        request = beam_fn_api_pb2.InstructionRequest()
        request.process_bundle_progress.instruction_id = bundle
        reply = push(connection, request).get().process_bundle_progress
        infos.update({info.urn.split(":")[-2]: info.payload for info in reply.monitoring_infos})
        yield None

    monkeypatch.setattr(worker_handlers.ControlConnection, "push", recording)
    run_with_splits(tmp_path, "split-range", ask)
    assert struct.unpack(">id", infos["completed"]) == (1, 11)
    assert struct.unpack(">id", infos["remaining"]) == (1, 100)
    assert (infos["read_index"], infos["element_count"]) == (b"\0", b"\1")


@pytest.mark.parametrize(
    ("settings", "cases"),
    [
        ({"use_state_iterables": True}, ["group", "join", "reshuffle", "sessions"]),
        ({"progress_request_frequency": 0.001}, ["group", "splittable", "timers"]),
    ],
    ids=["groups held back as state", "constant requests for progress"],
)
def test_results_are_the_same_with(settings, cases, tmp_path):
    with service(**settings) as flags:
        outcome = run(tmp_path, ",".join(cases), *flags)
    for case in cases:
        assert outcome.lines(case) == sorted(EXPECTED[case]), outcome.stderr


def test_a_drain_drops_endless_work_and_finishes_the_rest(tmp_path):
    with service(is_drain=True) as flags:
        outcome = run(tmp_path, "endless,splittable", *flags)
    assert outcome.status == 0, outcome.stderr
    assert outcome.lines("endless") == []
    assert outcome.lines("splittable") == EXPECTED["splittable"]


def test_an_images_boot_program_runs_the_staged_one_and_forwards_its_log(
    tmp_path, monkeypatch, caplog
):
    boot = tmp_path / "image/opt/apache/beam/boot"
    boot.parent.mkdir(parents=True)
    boot.symlink_to(JOIST)
    (tmp_path / "docker").write_text(DOCKER)
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    # As the protocol allows, the runner names the program in a way that it has to resolve first.
    provision = worker_handlers.BasicProvisionService.GetProvisionInfo

    def deferring(*arguments):
        reply = provision(*arguments)
        for artifact in reply.info.dependencies:
            artifact.CopyFrom(
                model.ArtifactInformation(
                    type_urn="deferred", type_payload=artifact.SerializeToString()
                )
            )
        return reply

    def resolve(_service, request, _context):
        found = [
            model.ArtifactInformation.FromString(artifact.type_payload)
            for artifact in request.artifacts
        ]
        return beam_artifact_api_pb2.ResolveArtifactsResponse(replacements=found)

    monkeypatch.setattr(worker_handlers.BasicProvisionService, "GetProvisionInfo", deferring)
    monkeypatch.setattr(artifact_service.ArtifactRetrievalService, "ResolveArtifacts", resolve)
    with service() as flags:
        outcome = run(tmp_path, "where", *flags, f"--sdk_container_image={tmp_path}/image")
    assert outcome.lines("where") == ['seen ("", "elsewhere")'], outcome.stderr
    wait_until(lambda: "a line from the worker" in caplog.text)
    assert [r.levelno for r in caplog.records if "a line from" in r.getMessage()] == [logging.WARN]


def test_a_staged_program_that_arrives_changed_is_not_run(tmp_path):
    program = tmp_path / "program"
    program.write_bytes(b"changed")
    info = beam_provision_api_pb2.ProvisionInfo()
    info.control_endpoint.url = "unused"
    info.dependencies.add(
        type_urn="beam:artifact:type:file:v1",
        type_payload=model.ArtifactFilePayload(
            path=str(program), sha256="0" * 64
        ).SerializeToString(),
        role_urn="beam:artifact:role:staging_to:v1",
        role_payload=model.ArtifactStagingToRolePayload(
            staged_name="joist-program"
        ).SerializeToString(),
    )

    class Provision(beam_provision_api_pb2_grpc.ProvisionServiceServicer):
        def GetProvisionInfo(self, *_):
            return beam_provision_api_pb2.GetProvisionInfoResponse(info=info)

    server = grpc.server(ThreadPoolExecutor(1))
    beam_provision_api_pb2_grpc.add_ProvisionServiceServicer_to_server(Provision(), server)
    files = artifact_service.ArtifactRetrievalService(io.FileIO)
    beam_artifact_api_pb2_grpc.add_ArtifactRetrievalServiceServicer_to_server(files, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        done = joist("--id=1", f"--provision_endpoint={address}", f"--artifact_endpoint={address}")
    finally:
        server.stop(0)
    assert done.returncode == 1 and "not the one that was staged" in done.stderr
