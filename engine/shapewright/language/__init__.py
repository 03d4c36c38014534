"""The `.shp` language: parse, check and compile."""

from shapewright.language.ruleset import RuleSet, load_rules

__all__ = ["RuleSet", "load_rules"]
