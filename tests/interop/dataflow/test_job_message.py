"""What --dry-run prints, beside Google's description and the Job that Beam Python builds."""

import json
import os
import platform
import re
import shlex
import subprocess

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.dataflow.internal import apiclient
from discovery import Violation, check
from harness import BUILD, CASES, JOIST, ROOT

WORDCOUNT = BUILD / "examples/wordcount"
IMAGE = "example.com/joist:1"
COMMON = [
    *("--runner=DataflowRunner", "--project=my-project", "--region=europe-west4"),
    *("--temp_location=gs://bucket/tmp", "--job_name=nightly", f"--sdk_container_image={IMAGE}"),
]
DISK = "compute.googleapis.com/projects/my-project/zones/europe-west4-a/diskTypes/"
CASES_OF_FLAGS = {
    "defaults": "",
    "hyperdisk": f"""--machine_type=n4-custom-4-65536-ext
        --worker_disk_type={DISK}hyperdisk-balanced
        --disk_size_gb=100 --disk_provisioned_iops=9000 --disk_provisioned_throughput_mibps=400
        --worker_zone=europe-west4-a --num_workers=2 --max_num_workers=20
        --autoscaling_algorithm=THROUGHPUT_BASED --number_of_worker_harness_threads=4""",
    "private": """--worker_machine_type=n2d-highmem-8 '--min_cpu_platform=AMD Milan'
        --no_use_public_ips --network=net --subnetwork=regions/europe-west4/subnetworks/sub
        --service_account_email=a@example.com --dataflow_kms_key=projects/p/keys/k
        --worker_region=europe-west1 --flexrs_goal=COST_OPTIMIZED --enable_hot_key_logging
        --label=team=ml --label=bare --staging_location=gs://other/stage""",
    "prime": """--dataflow_service_options=enable_prime --dataflow_service_options=a=b
        '--experiments=gcsfuse_buckets=abc;def:rw' --use_public_ips '--labels={"a": "b"}'""",
    "streaming": f"""--streaming --disk_type={DISK}pd-ssd --autoscaling_algorithm=NONE
        --experiments=streaming_boot_disk_size_gb=80""",
}


def dry_run(*flags, command=(WORDCOUNT, "--input", __file__, "--output=gs://bucket/n"), env=None):
    command = [*command, "--dry-run", *flags]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))


def our_job(*flags, **options):
    done = dry_run(*flags, **options)
    assert done.returncode == 0, done.stderr
    job = json.loads(done.stdout)
    check(job, {"$ref": "Job"}, "job")
    return job


def pythons_job(flags, monkeypatch):
    # Validation and the runner would otherwise ask Cloud Storage about the bucket.
    monkeypatch.setattr(
        "apache_beam.options.pipeline_options.GoogleCloudOptions._warn_if_soft_delete_policy_enabled",
        lambda *_: None,
    )
    options = PipelineOptions([*flags, "--no_auth", "--dry_run=true", "--sdk_location=container"])
    pipeline = beam.Pipeline(options=options)
    _ = pipeline | beam.Impulse() | beam.Map(len)
    job = pipeline.run().job
    job.proto.environment = apiclient.Environment(
        ["joist-program"],
        job.options,
        apiclient._FNAPI_ENVIRONMENT_MAJOR_VERSION,
        f"{job.google_cloud_options.staging_location}/pipeline.pb",
        job.proto_pipeline,
    ).proto
    return json.loads(job.json())


def fields(value, path=""):
    """Every leaf by its path. A job's own folder loses its time, and lists of names their order."""
    if isinstance(value, dict):
        parts = [fields(item, f"{path}.{name}") for name, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        parts = [fields(item, f"{path}.{index}") for index, item in enumerate(value)]
    elif isinstance(value, list):
        return {path: set(value)}
    else:
        return {path: re.sub(r"/nightly\.[^/]+", "/JOB", value) if type(value) is str else value}
    return {name: leaf for part in parts for name, leaf in part.items()} or {path: {}}


# Each of these is the SDK's own, or repeats what is compared elsewhere.
OWN = re.compile(
    r"\.(projectId|location|clientRequestId)$|.*\.userAgent\.name|.*\.packages\.0\.sha256"
    r"|.*Images\.0\.(environmentId|capabilities|useSingleCorePerContainer)"
    r"|.*\.sdkPipelineOptions\.(?!options\.(pipelineUrl|project|region|streaming)$)"
)


@pytest.mark.parametrize("case", CASES_OF_FLAGS)
def test_the_job_is_the_one_that_beam_python_builds(case, monkeypatch):
    flags = [*COMMON, *shlex.split(CASES_OF_FLAGS[case])]
    ours, theirs = (
        {path: leaf for path, leaf in fields(job).items() if not OWN.match(path)}
        for job in (our_job(*flags), pythons_job(flags, monkeypatch))
    )
    # Python needs a process for each core, and one Joist worker uses them all.
    theirs[".environment.experiments"].remove("use_multiple_sdk_containers")
    assert len(theirs) >= 18
    assert ours == theirs


def test_java_and_go_spellings_give_the_same_pool():
    def pool(flags):
        (pool,) = our_job(*COMMON, *flags.split())["environment"]["workerPools"]
        return {name: pool[name] for name in pool if name.startswith(("disk", "machine", "ip"))}

    java = """--workerMachineType=c4-standard-4 --workerDiskType=hyperdisk-balanced --diskSizeGb=40
        --diskProvisionedIOPS=5000 --diskProvisionedThroughput=300 --usePublicIps=false"""
    go = """--worker_machine_type=c4-standard-4 --disk_type=hyperdisk-balanced --disk_size_gb=40
        --disk_provisioned_iops=5000 --disk_provisioned_throughput_mibps=300 --no_use_public_ips"""
    expected = {
        "machineType": "c4-standard-4",
        "diskType": DISK.replace("europe-west4-a", "") + "hyperdisk-balanced",
        "diskSizeGb": 40,
        "diskProvisionedIops": "5000",
        "diskProvisionedThroughputMibps": "300",
        "ipConfiguration": "WORKER_IP_PRIVATE",
    }
    assert pool(java) == pool(go) == expected


@pytest.mark.parametrize(
    "pool",
    [{"diskSizeGB": 30}, {"diskProvisionedIops": 3000}, {"ipConfiguration": "PRIVATE"}],
)
def test_the_check_refuses_a_wrong_name_type_or_choice(pool):
    with pytest.raises(Violation):
        check({"environment": {"workerPools": [pool]}}, {"$ref": "Job"}, "job")


@pytest.mark.parametrize(
    "command",
    [(WORDCOUNT, "--input=gs://bucket/*.txt"), (JOIST, "images", "gs://bucket/list.csv")],
)
def test_a_dry_run_reads_and_writes_nothing_in_the_cloud(gcs, command):
    command = (*command, "--output=gs://bucket/out", f"--dataflow_endpoint={gcs.url}", "--no_auth")
    job = our_job(*COMMON, command=command, env=gcs.env)
    assert gcs.state()["connections"] == 0
    assert ("packages" in job["environment"]["workerPools"][0]) == (command[0] == WORDCOUNT)


def test_the_image_may_come_from_the_environment():
    assert "JOIST_WORKER_IMAGE" in dry_run(*COMMON[:-1], env={"JOIST_WORKER_IMAGE": ""}).stderr
    (pool,) = our_job(*COMMON[:-1], env={"JOIST_WORKER_IMAGE": IMAGE})["environment"]["workerPools"]
    assert pool["workerHarnessContainerImage"] == IMAGE


def test_a_staged_program_must_suit_the_machine(tmp_path):
    machines = ["--machine_type=n2-standard-2", "--machine_type=t2a-standard-2"]
    own, other = machines if platform.machine() == "x86_64" else reversed(machines)
    refused = dry_run(*COMMON, other)
    assert refused.returncode == 2 and "--worker_binary" in refused.stderr

    # Only the header's e_machine says otherwise.
    header = bytearray(WORDCOUNT.read_bytes()[:64])
    header[18] ^= 62 ^ 183
    (tmp_path / "foreign").write_bytes(header)
    our_job(*COMMON, other, f"--worker_binary={tmp_path}/foreign")
    assert dry_run(*COMMON, own, f"--worker_binary={tmp_path}/foreign").returncode == 2


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("--machine_type=n2-custom-6-3000", "nearest valid value is n2-custom-6-3072"),
        ("--job_name=Nightly_Run", "nearest valid value is nightly-run"),
        ("--region=us-central1-b", "nearest valid value is us-central1"),
        ("--labels=Team=ML", "nearest valid value is team=ml"),
        ("--temp_location=/tmp", "gs://BUCKET/FOLDER"),
        ("--project=1234", "the project's ID"),
        ("--autoscaling_algorithm=THROUGHPUT_BASE", "THROUGHPUT_BASED"),
        ("--environment_type=LOOPBACK", "only in containers"),
    ],
)
def test_a_wrong_value_is_refused_before_any_input_is_read(flag, advice):
    done = dry_run(*COMMON, flag, command=(JOIST, "images", "absent.csv", "--output=gs://bucket/o"))
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_the_same_options_rehearse_on_this_machine(tmp_path):
    flags = [*COMMON[1:], "--machine_type=custom-1-1024", "--disk_size_gb=30"]
    command = [JOIST, "images", CASES / "manifests/header_only.csv", "--output", tmp_path, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "rehearsing custom-1-1024: at most 1 thread, 512 MB of memory and 30 GB" in done.stderr


def test_the_manuals_commands_give_valid_jobs(tmp_path):
    scripts = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/dataflow.md").read_text(), re.M | re.S)
    commands = [script for script in scripts if "DataflowRunner" in script]
    assert commands
    for script in commands:
        name, *words = shlex.split(script.replace("\\\n", ""))
        our_job(command=(BUILD / name.removeprefix("build/"), *words))
