"""daft_job.py MANIFEST OUTPUT BATCH_ROWS CONNECTIONS

Daft downloads and writes, and calls Pillow in between. Its own image functions take more time, and
offer only quality 75 at 4:4:4.
"""

import sys

import daft
from daft.functions import download
from pillow_steps import shrink


def main() -> None:
    manifest, output = sys.argv[1:3]
    batch_rows, connections = map(int, sys.argv[3:])
    daft.set_execution_config(maintain_order=False)
    prepare = daft.func(shrink, return_dtype=daft.DataType.binary())
    (
        daft.read_json(manifest)
        .into_batches(batch_rows)  # Only downloads of one batch overlap.
        .with_column("image", download(daft.col("url"), max_connections=connections))
        .into_batches(min(batch_rows, 64))
        .with_column("image", prepare(daft.col("image")))
        .write_parquet(output, compression="none")
    )


if __name__ == "__main__":
    main()
