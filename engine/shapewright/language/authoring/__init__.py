"""Runs rules outside any graph, for their authors: examples, `check` and `try`."""
