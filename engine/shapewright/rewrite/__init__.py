"""The edits that a solved graph allows. All that they know of an op, its rule declares."""
