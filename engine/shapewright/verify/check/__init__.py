"""Compares what a rule says with what its kernel does, and words the result."""
