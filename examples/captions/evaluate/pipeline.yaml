pipeline:
  type: chain
  transforms:
    - type: ReadFromAvro
      config:
        path: {{ shards | tojson }}

    # As in training, each class that a caption names is a label of its picture.
    - type: MapToFields
      config:
        language: python
        fields:
          image: image
          label: caption.replace(",", " ").split()
    - type: Explode
      config:
        fields: [label]
    - type: Filter
      config:
        language: python
        keep: >-
          label in {{ classes | tojson }}.split(",")

    - type: RunInference
      config:
        model_uri: {{ onnx | tojson }}
        outputs:
          - {field: prediction, postprocess: argmax, labels_path: {{ labels | tojson }} }
    - type: ValidateModel
      config:
        min_accuracy: {{ min_accuracy }}
        metrics_path: {{ metrics | tojson }}
