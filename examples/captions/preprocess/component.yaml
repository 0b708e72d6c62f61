name: preprocess
description: Keeps the freely licensed rows, and makes Avro shards of clean captions and torch tensors.
inputs:
  - {name: ingested_dataset_path, type: String, description: Where the JSON Lines file is}
  - {name: base_artifact_path, type: String, description: The folder under which the data is stored}
  - {name: image_root, type: String, optional: true, description: A folder in which images may lie}
  - {name: size, type: String, default: "224", description: N or WxH}
  - {name: beam_runner, type: String, default: DirectRunner, description: Or DataflowRunner}
  - {name: gcp_project_id, type: String, default: "", description: For Dataflow}
  - {name: region, type: String, default: "", description: For Dataflow}
  - {name: dataflow_staging_root, type: String, default: "", description: For Dataflow}
outputs:
  - {name: preprocessed_dataset_path, type: String, description: What the name of each shard begins with}
implementation:
  container:
    image: joist-captions-preprocess
    command: [joist, component, preprocess]
    args:
      - --ingested-dataset-path
      - {inputValue: ingested_dataset_path}
      - --base-artifact-path
      - {inputValue: base_artifact_path}
      - --preprocessed-dataset-path
      - {outputPath: preprocessed_dataset_path}
      - if: {cond: {isPresent: image_root}, then: [--image-root, {inputValue: image_root}]}
      - --size
      - {inputValue: size}
      - --beam-runner
      - {inputValue: beam_runner}
      - --gcp-project-id
      - {inputValue: gcp_project_id}
      - --region
      - {inputValue: region}
      - --dataflow-staging-root
      - {inputValue: dataflow_staging_root}
