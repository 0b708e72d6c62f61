# What examples/captions draws and trains with.
name: joist-captions
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - fastavro=1.12.1
  - numpy=2.5.4
  - pillow=12.3.0
  - pytorch-cpu=2.13.0
  - pip:
      - onnx==1.24.0
