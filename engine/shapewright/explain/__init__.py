"""Rebuilds, from a solved graph, how a size came to be and where an unknown was lost."""
