# Beam's MLTransform, which runs on TensorFlow Transform.
name: joist-peer-tft
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - pip:
      - apache-beam[tft]==2.79.0
      - tensorflow-transform==1.21.0
