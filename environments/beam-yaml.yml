# Beam Python with what its YAML runner needs: the reference for `joist run`, and with DuckDB its peer.
name: joist-beam-yaml
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - apache-beam==2.79.0
      - docstring-parser==0.18.0
      - duckdb==2.0.1
      - google-crc32c==1.9.1
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - pandas==2.3.3
      - pytest==9.1.1
