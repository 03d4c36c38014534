"""What the readers and writers of all dialects share."""

from shapewright.formats.reading import dialect_of, read_bytes, read_model

__all__ = ["dialect_of", "read_bytes", "read_model"]
