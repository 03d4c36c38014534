"""Solves an edited model from the solution of the model before."""
