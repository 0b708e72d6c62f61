"""Teaches a small network which of some words a picture's caption holds, and exports it to ONNX."""

import argparse
import glob
import io
import warnings
from pathlib import Path

import fastavro
import torch
from torch import nn

BATCH = 32


def load(prefix: str, classes: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """An example for each class that a caption names. All are held in memory."""
    local = "/gcs/" + prefix.removeprefix("gs://") if prefix.startswith("gs://") else prefix
    examples = []
    for shard in glob.glob(glob.escape(local) + "-*.avro"):
        with open(shard, "rb") as file:
            for sample in fastavro.reader(file):
                words = sample["caption"].replace(",", " ").split()
                for label in (classes.index(word) for word in words if word in classes):
                    examples.append((sample["id"], label, torch.load(io.BytesIO(sample["image"]))))
    if not examples:
        raise SystemExit(f"error: no caption in {local}-*.avro names one of {', '.join(classes)}")
    # The order within shards differs from run to run, and the model should not.
    examples.sort(key=lambda example: example[:2])
    _, labels, images = zip(*examples, strict=True)
    return torch.stack(images), torch.tensor(labels)


def network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after, stride in [(3, 16, 2), (16, 32, 2), (32, 48, 2), (48, 48, 1)]:
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(48, classes))


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - epoch / epochs)
        total = 0.0
        for batch in torch.randperm(len(labels)).split(BATCH):
            pictures = images[batch].flip(3) if torch.rand(()) < 0.5 else images[batch]
            loss = nn.functional.cross_entropy(model(pictures), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        print(f"epoch {epoch + 1}: loss {total / len(labels):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preprocessed-dataset-path", required=True, help="the shards' prefix")
    parser.add_argument("--classes", required=True, help="lower-case words, as A,B")
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--model", type=Path, required=True, help="the folder to write")
    flags = parser.parse_args()

    torch.manual_seed(1)
    torch.set_num_threads(1)  # So small a network loses more by sharing work than it gains.
    classes = flags.classes.split(",")
    images, labels = load(flags.preprocessed_dataset_path, classes)
    model = network(len(classes))
    train(model, images, labels, flags.epochs)

    flags.model.mkdir(parents=True, exist_ok=True)
    (flags.model / "labels.txt").write_text("\n".join(classes) + "\n")
    # The tracing exporter needs no further packages, and is seconds faster.
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.onnx.export(
        model.eval(),
        (images[:1],),
        flags.model / "model.onnx",
        input_names=["image"],
        output_names=["scores"],
        dynamic_axes={"image": {0: "batch"}, "scores": {0: "batch"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
