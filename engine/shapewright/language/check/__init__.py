"""The static checks of a parsed file: its names and its types."""

from shapewright.language.check.rules import attribute_faults, check, check_sample

__all__ = ["attribute_faults", "check", "check_sample"]
