"""Unknowns as symbols, and what the conditions of nodes say of them."""
