"""From ONNX, or PyTorch through ONNX, to a float graph."""
