# The outside programs that judge Joist's output in tests/interop.
name: joist-test
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pytest=9.1.1
  - datasets=5.0.1
  - fastavro=1.12.1
  - cramjam=2.11.0  # With zstandard, the codecs of fastavro.
  - zstandard=0.25.0
  - numpy=2.5.4
  - pillow=12.3.0
  - pyarrow=25.0.0
  - pytorch-cpu=2.13.0
  - webdataset=1.0.2
  - pip:
      - tfrecord==1.14.6
