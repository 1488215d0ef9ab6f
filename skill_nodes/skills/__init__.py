"""Ready-made options: scripted ones, and the one that runs an ONNX file."""
