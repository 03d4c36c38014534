"""Finds rule files and what they import, and the rule for an op."""
