"""What is known of a tensor: its dtype, shape, value and contents."""

from shapewright.facts.model import (
    ANY_LIST,
    ANY_TENSOR,
    DEAD,
    UNKNOWN,
    Axis,
    Cell,
    Cells,
    Fact,
    Items,
    Open,
    Record,
    Shape,
    Unknown,
)

__all__ = [
    "ANY_LIST",
    "ANY_TENSOR",
    "DEAD",
    "UNKNOWN",
    "Axis",
    "Cell",
    "Cells",
    "Fact",
    "Items",
    "Open",
    "Record",
    "Shape",
    "Unknown",
]
