name: validate
description: Checks ingested rows against rules and, if given, the statistics of other rows.
inputs:
  - {name: ingested_dataset_path, type: String, description: Where the JSON Lines file is}
  - {name: baseline, type: Artifact, optional: true, description: Statistics to compare with}
outputs:
  - {name: statistics, type: Artifact}
  - {name: report, type: HTML}
implementation:
  container:
    image: joist-captions-validate
    command: [joist, run, validate/pipeline.yaml]
    args:
      - --jinja_variable_flags=dataset,baseline,statistics,report
      - --dataset
      - {inputValue: ingested_dataset_path}
      - if:
          cond: {isPresent: baseline}
          then: [--baseline, {inputPath: baseline}]
          else: [--baseline=]
      - --statistics
      - {outputPath: statistics}
      - --report
      - {outputPath: report}
