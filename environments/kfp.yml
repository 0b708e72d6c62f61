# The Kubeflow Pipelines SDK: the reference for workflows' tests, and the peer in their benchmark.
name: joist-kfp
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pytest=9.1.1
  - pip:
      - kfp==2.18.2
