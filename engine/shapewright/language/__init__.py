"""The `.shp` language: from text to a callable rule."""

from shapewright.language.library.ruleset import RuleSet, load_rules

__all__ = ["RuleSet", "load_rules"]
