"""ONNX skills: loading and checking them, and wrapping a policy from elsewhere."""
