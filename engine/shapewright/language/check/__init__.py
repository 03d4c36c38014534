"""The static checks of a parsed file: its names and its types."""

from shapewright.language.check.rules import check, check_sample

__all__ = ["check", "check_sample"]
