"""GraphDefs, MetaGraphs and SavedModels."""

from shapewright.formats.tf import payloads

__all__ = ["payloads"]
