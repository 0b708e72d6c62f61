"""Reads the shards of each format with the loader that its users have."""

import json

import fastavro
import pyarrow.parquet as pq
import tfrecord
import webdataset
from harness import read_jsonl

FORMATS = ["avro", "webdataset", "tfrecord", "parquet", "files"]
EXTENSIONS = {"jpeg": "jpg", "png": "png", "webp": "webp", "npy": "npy", "torch": "pth"}


def read_avro(shard):
    with shard.open("rb") as file:
        return list(fastavro.reader(file))


def read_webdataset(shard):
    samples = []
    for members in webdataset.WebDataset(str(shard), shardshuffle=False):
        [image] = [members[name] for name in EXTENSIONS.values() if name in members]
        samples.append({**json.loads(members["json"]), "image": image})
        assert members["txt"].decode() == samples[-1]["caption"]
    return samples


def read_tfrecord(shard):
    return [
        {name: record[name].decode() for name in ("id", "url", "caption")}
        | {"image": record["image"]}
        | ({"score": float(record["score"][0])} if "score" in record else {})
        for record in tfrecord.tfrecord_loader(str(shard), None)
    ]


def read_parquet(shard):
    samples = pq.read_table(shard).to_pylist()
    return [
        s | {"image": s["image"]["bytes"]} if isinstance(s["image"], dict) else s for s in samples
    ]


def read_files(shard):
    samples = read_jsonl(shard / "metadata.jsonl")
    for sample in samples:
        sample["image"] = (shard / sample.pop("file_name")).read_bytes()
    return samples


def read_shard(shard, format):
    return globals()[f"read_{format}"](shard)


def read_all(folder, format):
    return [s for shard in sorted(folder.glob("part-*")) for s in read_shard(shard, format)]
