# From examples/captions: docker build -f train/Dockerfile -t joist-captions-train .
FROM mambaorg/micromamba:2
USER root
# conda-forge has a build of PyTorch without CUDA, which is gigabytes smaller.
RUN micromamba install --yes --name base --channel conda-forge \
      python=3.12 pip pytorch-cpu=2.13.0 fastavro=1.12.1 \
    && /opt/conda/bin/pip install --no-cache-dir onnx==1.24.0 \
    && micromamba clean --all --yes
ENV PATH=/opt/conda/bin:$PATH
WORKDIR /captions
COPY train/train.py train/
ENTRYPOINT ["python3", "train/train.py"]
