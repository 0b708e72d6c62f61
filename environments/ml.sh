# shellcheck shell=bash
# Exports timm/resnet18.a1_in1k (Wightman et al., Apache-2.0) to share/resnet18.onnx.
set -euo pipefail
HF_HOME=$PWD/share/huggingface HF_HUB_DISABLE_TELEMETRY=1 python - <<'PYTHON'
import timm
import torch

torch.onnx.export(
    timm.create_model("resnet18.a1_in1k", pretrained=True).eval(),
    (torch.zeros(1, 3, 224, 224),),
    "share/resnet18.onnx",
    input_names=["pixels"],
    output_names=["logits"],
    dynamic_axes={"pixels": {0: "batch"}, "logits": {0: "batch"}},
    dynamo=False,
)
PYTHON
rm -r share/huggingface
