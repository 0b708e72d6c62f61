"""./dev on a machine with no conda. A stand-in for curl serves the download."""

import os
import shutil
import subprocess

from harness import ROOT


def test_a_download_with_the_wrong_checksum_is_never_run(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ["bash", "cat", "basename", "cut", "dirname", "mkdir", "rm", "sha256sum", "uname"]:
        (tools / name).symlink_to(shutil.which(name))
    (tools / "curl").write_text(
        f'#!/bin/sh\necho "$7" >{tmp_path}/url\necho "echo ran >{tmp_path}/ran" >"$6"\n'
    )
    (tools / "curl").chmod(0o755)
    env = {"PATH": str(tools), "HOME": str(tmp_path), "JOIST_BUILD": str(tmp_path / "build")}

    done = subprocess.run([ROOT / "dev", "build"], env=env, capture_output=True, text=True)

    assert done.returncode == 1 and "checksum" in done.stderr
    assert "github.com/mamba-org/micromamba-releases/" in (tmp_path / "url").read_text()
    assert not (tmp_path / "ran").exists()
    assert not os.listdir(next((tmp_path / ".cache/joist").glob("micromamba-*")))
