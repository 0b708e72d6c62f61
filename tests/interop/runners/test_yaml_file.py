"""A YAML file gives the same rows on a Beam runner as embedded."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from harness import joist

PIPELINE = """
pipeline:
  transforms:
    - {type: ReadFromParquet, config: {path: {{ folder }}/sales.parquet}}
    - {type: ReadFromCsv, name: Users, config: {path: {{ folder }}/users.csv}}
    - {type: Filter, input: ReadFromParquet, config: {keep: price > 2}}
    - type: MapToFields
      input: Filter
      config:
        append: true
        fields: {each: price // quantity}
        error_handling: {output: bad, threshold: 0.5}
    - {type: AssignTimestamps, input: MapToFields, config: {timestamp: price}}
    - type: Combine
      input: AssignTimestamps
      windowing: {type: fixed, size: 100s}
      config: {group_by: user, combine: {each: sum, price: max}}
    - type: Join
      input: {totals: Combine, users: Users}
      windowing: {type: global}
      config: {equalities: user, type: left, fields: {users: [age]}}
    - {type: WriteToJson, input: Join, config: {path: {{ folder }}/{{ run }}/joined}}
    - {type: Reshuffle, input: MapToFields.bad}
    - type: WriteToJson
      input: Reshuffle
      config: {path: {{ folder }}/{{ run }}/bad, num_shards: 2}
"""


def test_a_yaml_file_runs_unchanged(job_endpoint, tmp_path):
    sales = [{"user": "aéc"[n % 3], "price": n, "quantity": n % 7} for n in range(300)]
    pq.write_table(pa.Table.from_pylist(sales), tmp_path / "sales.parquet")
    (tmp_path / "users.csv").write_text("user,age\na,30\né,41\n")

    def rows(run, *flags):
        variables = json.dumps({"folder": str(tmp_path), "run": run})
        (tmp_path / "p.yaml").write_text(PIPELINE)
        done = joist("run", tmp_path / "p.yaml", "--jinja-variables", variables, *flags)
        assert done.returncode == 0, done.stderr
        return sorted(
            line for path in (tmp_path / run).iterdir() for line in path.read_text().splitlines()
        )

    embedded = rows("embedded")
    assert len(embedded) == 9 + 42
    assert rows("portable", "--runner=PortableRunner", f"--job_endpoint={job_endpoint}") == embedded
