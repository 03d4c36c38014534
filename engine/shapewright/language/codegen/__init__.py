"""From a syntax tree to a Python function."""
