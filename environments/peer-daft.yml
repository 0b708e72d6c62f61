name: joist-peer-daft
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - daft==0.7.26
      - pillow==12.3.0
      - numpy==2.5.4
