"""PyTorch weights to the one-file ONNX policy."""
