"""Symbolic integers, their bounds, and conditions on them."""

Size = int
