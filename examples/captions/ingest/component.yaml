name: ingest
description: Turns COCO annotation files or a manifest into JSON Lines.
inputs:
  - {name: source, type: String, description: "A file, folder or glob"}
  - {name: images, type: String, optional: true, description: The folder with the images; else their URLs are used}
  - {name: base_artifact_path, type: String, description: The folder under which the data is stored}
outputs:
  - {name: ingested_dataset_path, type: String, description: Where the JSON Lines file is}
implementation:
  container:
    image: joist-captions-ingest
    command: [joist, component, ingest]
    args:
      - --source
      - {inputValue: source}
      - if: {cond: {isPresent: images}, then: [--images, {inputValue: images}]}
      - --base-artifact-path
      - {inputValue: base_artifact_path}
      - --ingested-dataset-path
      - {outputPath: ingested_dataset_path}
