name: captions
description: Prepares captioned pictures, trains a classifier on them, and checks it on others.

parameters:
  train: {type: String}      # COCO annotations or a manifest
  held_out: {type: String}   # the same, of other pictures
  images: {type: String}     # the folder that their file names start at
  base_artifact_path: {type: String}
  classes: circle,square,triangle,star
  size: "48"
  epochs: 5
  min_accuracy: 0.9
  beam_runner: DirectRunner
  gcp_project_id: ""
  region: ""
  dataflow_staging_root: ""

tasks:
  ingest:
    component: ingest/component.yaml
    inputs:
      source: ${{ parameters.train }}
      images: ${{ parameters.images }}
      base_artifact_path: ${{ parameters.base_artifact_path }}
  ingest-held-out:
    component: ingest/component.yaml
    inputs:
      source: ${{ parameters.held_out }}
      images: ${{ parameters.images }}
      base_artifact_path: ${{ parameters.base_artifact_path }}

  validate:
    component: validate/component.yaml
    inputs:
      ingested_dataset_path: ${{ tasks.ingest.ingested_dataset_path }}
  validate-held-out:
    component: validate/component.yaml
    inputs:
      ingested_dataset_path: ${{ tasks.ingest-held-out.ingested_dataset_path }}
      baseline: ${{ tasks.validate.statistics }}

  preprocess:
    component: preprocess/component.yaml
    after: [validate]
    cache: &wherever-it-runs
      ignore: [beam_runner, gcp_project_id, region, dataflow_staging_root]
    inputs:
      ingested_dataset_path: ${{ tasks.ingest.ingested_dataset_path }}
      <<: &preprocessing
        base_artifact_path: ${{ parameters.base_artifact_path }}
        image_root: ${{ parameters.images }}
        size: ${{ parameters.size }}
        beam_runner: ${{ parameters.beam_runner }}
        gcp_project_id: ${{ parameters.gcp_project_id }}
        region: ${{ parameters.region }}
        dataflow_staging_root: ${{ parameters.dataflow_staging_root }}
  preprocess-held-out:
    component: preprocess/component.yaml
    after: [validate-held-out]
    cache: *wherever-it-runs
    inputs:
      ingested_dataset_path: ${{ tasks.ingest-held-out.ingested_dataset_path }}
      <<: *preprocessing

  train:
    component: train/component.yaml
    inputs:
      preprocessed_dataset_path: ${{ tasks.preprocess.preprocessed_dataset_path }}
      classes: ${{ parameters.classes }}
      epochs: ${{ parameters.epochs }}

  evaluate:
    component: evaluate/component.yaml
    inputs:
      preprocessed_dataset_path: ${{ tasks.preprocess-held-out.preprocessed_dataset_path }}
      model: ${{ tasks.train.model }}
      classes: ${{ parameters.classes }}
      min_accuracy: ${{ parameters.min_accuracy }}

outputs:
  report: ${{ tasks.validate.report }}
  model: ${{ tasks.train.model }}
  metrics: ${{ tasks.evaluate.metrics }}
