"""The kinds of payload that the rules make. The rule files say what their fields mean."""

from typing import Final

LIST: Final = "tensorflow::TensorList"
MAP: Final = "tensorflow::TensorMap"
OPTIONAL: Final = "tensorflow::data::Optional"
RAGGED: Final = "RaggedTensorVariant"
DATASET: Final = "tensorflow::DatasetVariantWrapper"
COMPOSITE: Final = "CompositeTensorVariant"
SUMMARY: Final = "elements"
PRIMITIVES: Final = {"int": 0, "float": 0.0, "double": 0.0, "bool": False}
"""The scalars that a variant can hold bare, each with its zero."""

NO_GAPS: Final = 2**31
