"""The ranges of docs/engine.md and docs/dataflow.md. The embedded runner checks both."""

import pytest
from capped import MB, capped, refused

HYPERDISK = "--machine_type=n4-standard-2 --disk_size_gb=400"
IOPS = f"{HYPERDISK} --disk_provisioned_iops"
MIBPS = "--disk_provisioned_throughput_mibps"


@pytest.mark.parametrize(
    ("flags", "limit", "step", "message"),
    [
        ("--threads={}", 1024, 1, "1024"),
        ("--max-attempts={}", 100, 1, "100"),
        ("--memory-limit={}", 16 * MB, -1, "16"),
        ("--machine_type=custom-{}-102400", 96, 2, "up to 96"),
        ("--machine_type=n2-custom-{}-102400", 128, 4, "multiple of 4"),
        ("--machine_type=n2d-custom-{}-102400", 96, 16, "up to 96"),
        ("--machine_type=n4-custom-{}-204800", 80, 2, "up to 80"),
        ("--machine_type=e2-custom-{}-102400", 32, 2, "up to 32"),
        ("--machine_type=custom-2-{}", 2 * 6656, 256, "at most 6656 MB"),
        ("--machine_type=n2-custom-2-{}", 2 * 8192, 256, "at most 8192 MB"),
        ("--machine_type=n2-custom-2-{}", 2 * 512, -256, "at least 512 MB"),
        ("--machine_type=n4-custom-2-{}", 2 * 2048, -256, "at least 2048 MB"),
        ("--machine_type=custom-2-{}-ext", 624 * 1024, 256, "624 GB"),
        ("--machine_type=n2-custom-2-{}-ext", 864 * 1024, 256, "864 GB"),
        ("--machine_type=n2d-custom-2-{}-ext", 768 * 1024, 256, "768 GB"),
        ("--machine_type=n4-custom-2-{}-ext", 640 * 1024, 256, "640 GB"),
        ("--machine_type=e2-custom-32-{}", 128 * 1024, 256, "128 GB"),
        ("--disk_size_gb={}", 30, -1, "from 30"),
        ("--disk_size_gb={}", 65_536, 1, "to 65,536"),
        (f"{IOPS}={{}}", 3000, -1, "from 3,000"),
        (f"{IOPS}={{}}", 160_000, 1, "to 160,000"),
        (f"{HYPERDISK} {MIBPS}={{}}", 140, -1, "from 140"),
        (f"{IOPS}=10000 {MIBPS}={{}}", 2400, 1, "to 2,400"),
    ],
)
def test_an_option_has_its_range(flags, limit, step, message, tmp_path):
    (tmp_path / "p.yaml").write_text("pipeline: [{type: Create, config: {elements: [1]}}]")

    def attempt(value):
        given = flags.format(value).split()
        return capped("joist", "run", "p.yaml", "--dry-run", *given, cwd=tmp_path)

    assert attempt(limit).status == 0
    refused(attempt(limit + step), message)
