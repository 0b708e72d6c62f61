# `joist images MANIFEST --output DIR --clean-captions` as a pipeline, to which you can add steps:
#
#   joist run examples/images.yaml --jinja-variable-flags manifest,output --manifest M --output DIR
#
# Each flag of `joist images` is a setting of one of these transforms: see `joist transforms NAME`.
pipeline:
  type: chain
  transforms:
    - type: PlanShards
      config:
        manifests: {{ manifest | tojson }}
        output: {{ output | tojson }}
    - type: CleanCaptions
    - type: PrepareImages
      config:
        size: 224
        allow_private_hosts: {{ allow_private_hosts | default(false) }}
    - type: WriteShards
      config:
        output: {{ output | tojson }}
        format: avro
