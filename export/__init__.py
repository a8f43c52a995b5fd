"""PyTorch weights to the one-file ONNX policy, with the parity check."""

from aeroctl.export.graph import Weights, build_policy
from aeroctl.export.parity import write_policy

__all__ = ["Weights", "build_policy", "write_policy"]
