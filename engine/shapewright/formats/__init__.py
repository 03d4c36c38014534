"""TensorFlow and ONNX files, to and from graphs. The only layer that knows protobuf."""

from shapewright.formats.reading import read_bytes, read_model
from shapewright.formats.writing import write_annotated

__all__ = ["read_bytes", "read_model", "write_annotated"]
