name: joist-peer-img2dataset
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - img2dataset==1.47.0
