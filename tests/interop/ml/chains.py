"""Runs rows through built-ins with `joist run`."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import joist


def step(kind, **config):
    return {"type": kind, "config": config}


@dataclass
class Chain:
    status: int
    stderr: str
    folder: Path

    def table(self, name="out"):
        assert self.status == 0, self.stderr
        return pa.concat_tables(map(pq.read_table, sorted(self.folder.glob(f"{name}-*"))))

    @property
    def rows(self):
        """In the order of their field "key", which `run_chain` added."""
        return self.table().sort_by("key").to_pylist()

    @property
    def errors(self):
        """The message for each key."""
        return {row["element"]["key"]: row["msg"] for row in self.table("bad").to_pylist()}


def run_chain(parent, columns, *steps, handle_errors=False, flags=(), env=None):
    """`handle_errors` sets aside the bad rows of the last step. The working folder is `parent`."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    table = pa.table(columns)
    table = table.append_column("key", pa.array(range(len(table)), pa.int64()))
    pq.write_table(table, folder / "in.parquet", row_group_size=20_000)
    chain = [step("ReadFromParquet", path=str(folder / "in.parquet")), *steps]
    pipeline = {"type": "chain", "transforms": chain}
    if handle_errors:
        config = {**chain[-1]["config"], "error_handling": {"output": "bad"}}
        chain[-1] = {**chain[-1], "name": "Last", "config": config}
        keep = step("WriteToParquet", path=str(folder / "bad"))
        pipeline["extra_transforms"] = [{**keep, "name": "Keep", "input": "Last.bad"}]
    chain.append(step("WriteToParquet", path=str(folder / "out")))
    (folder / "pipeline.yaml").write_text(json.dumps({"pipeline": pipeline}, indent=1))
    done = joist("run", folder / "pipeline.yaml", *flags, cwd=parent, env=env)
    return Chain(done.returncode, done.stderr, folder)
