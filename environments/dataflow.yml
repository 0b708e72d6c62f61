# Beam Python with its Dataflow client, and Google's description of the Dataflow API.
name: joist-dataflow
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - apache-beam==2.79.0
      - google-api-python-client==2.202.0
      - google-apitools==0.5.31
      - google-cloud-dataflow-client==0.13.0
      - google-cloud-storage==3.4.0
      - pytest==9.1.1
