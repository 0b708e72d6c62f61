# The peers of `./dev bench survey`.
name: joist-survey
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - duckdb==2.0.1
      - fastavro==1.16.0
      - onnx==1.24.0
      - onnxruntime==1.24.2 # The release that Joist links.
      - pillow==12.3.0
      - polars==2.2.0
      - pyarrow==26.0.1
      - tfrecord==1.14.6
      - webdataset==1.0.2
