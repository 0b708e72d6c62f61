# Beam Python: the reference for the model's tests, and a peer in benchmarks.
name: joist-beam
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - apache-beam==2.79.0
      - pillow==12.3.0
