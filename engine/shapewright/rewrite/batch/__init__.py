"""Frees a fixed batch, with a proof that each row gets what the original gives it.

A tensor is *shared* if it is the same for all rows, and stays as it is. Any other has a `Layout`:
a place where it holds the original's tensor for each row, side by side. The proof is an induction
over the nodes. Each one has a mode, which follows from what its rule declares, and by which the
layouts of its inputs give those of its outputs.
"""
