"""img2dataset_job.py MANIFEST OUTPUT PROCESSES THREADS SHARD_ROWS"""

import sys

from img2dataset import download


def main() -> None:
    processes, threads, shard_rows = map(int, sys.argv[3:])
    download(
        url_list=sys.argv[1],
        input_format="jsonl",
        caption_col="caption",
        output_folder=sys.argv[2],
        output_format="parquet",
        number_sample_per_shard=shard_rows,
        processes_count=processes,
        thread_count=threads,
        image_size=224,
        resize_mode="border",
        downscale_interpolation="linear",
        upscale_interpolation="linear",
        encode_quality=95,
        extract_exif=False,
        compute_hash=None,
        timeout=30,
    )


if __name__ == "__main__":
    main()
