"""Writing ONNX models: their recorded shapes, their edited nodes and their weights."""
