name: train
description: Trains a small classifier on the shards, and exports it to ONNX.
inputs:
  - {name: preprocessed_dataset_path, type: String, description: What the name of each shard begins with}
  - {name: classes, type: String, description: "The words of the captions to learn, as A,B"}
  - {name: epochs, type: Integer}
outputs:
  - {name: model, type: Model, description: A folder with model.onnx and labels.txt}
implementation:
  container:
    image: joist-captions-train
    command: [python3, train/train.py]
    args:
      - --preprocessed-dataset-path
      - {inputValue: preprocessed_dataset_path}
      - --classes
      - {inputValue: classes}
      - --epochs
      - {inputValue: epochs}
      - --model
      - {outputPath: model}
