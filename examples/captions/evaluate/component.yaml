name: evaluate
description: Runs the model on held-out samples, and fails if its accuracy is too low.
inputs:
  - {name: preprocessed_dataset_path, type: String, description: What the name of each shard begins with}
  - {name: model, type: Model}
  - {name: classes, type: String, description: "The words of the captions that are labels, as A,B"}
  - {name: min_accuracy, type: Float}
outputs:
  - {name: metrics, type: Metrics}
implementation:
  container:
    image: joist-captions-evaluate
    command: [joist, run, evaluate/pipeline.yaml]
    args:
      - --jinja_variable_flags=shards,onnx,labels,classes,min_accuracy,metrics
      - --shards
      - concat: [{inputValue: preprocessed_dataset_path}, -*.avro]
      - --onnx
      - concat: [{inputPath: model}, /model.onnx]
      - --labels
      - concat: [{inputPath: model}, /labels.txt]
      - --classes
      - {inputValue: classes}
      - --min_accuracy
      - {inputValue: min_accuracy}
      - --metrics
      - {outputPath: metrics}
