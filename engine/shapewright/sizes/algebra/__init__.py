"""Terms in normal form: their classes, bounds, rewrites and values."""
