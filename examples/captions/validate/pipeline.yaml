pipeline:
  type: chain
  transforms:
    - type: ReadFromJson
      config:
        path: {{ dataset | tojson }}
    - type: ValidateData
      config:
        min_rows: 10
        schema:
          - {column: id, type: integer}
          - {column: caption, type: text, min_length: 1, max_length: 1000}
          - {column: image_url, type: text, min_length: 1}
          - {column: image_license, type: text, max_missing: 0.05}
        baseline_path: {{ baseline | tojson }}
        ignore_drift: [id, image_id]
        statistics_path: {{ statistics | tojson }}
        report_path: {{ report | tojson }}
