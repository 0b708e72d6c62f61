# The peers of the ML steps, and what the captions example trains with. ml.sh adds a model.
name: joist-ml
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip
  - numpy=2.5.4
  - pillow=12.3.0
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - pip:
      - apache-beam==2.79.0
      - onnx==1.24.0
      - onnxruntime==1.24.2  # The release that Joist links.
      - pandas==3.1.2
      - pytest==9.1.1
      - scikit-learn==1.10.0
      - timm==1.1.0
