"""Runs a rule under observation, and tells which cases show something new."""
