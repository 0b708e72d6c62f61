# The benchmarks' harness, their web server and the Pillow peer.
name: joist-peers
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - nginx=1.31.1
  - fastavro=1.12.1
  - pyarrow=25.0.0
  - pip:
      - pillow==12.3.0
