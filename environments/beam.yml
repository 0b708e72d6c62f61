# Beam Python: the reference for the model's tests, and with DuckDB a peer in benchmarks.
name: joist-beam
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - apache-beam==2.79.0
      - duckdb==2.0.1
      - pillow==12.3.0
      - pytest==9.1.1
