"""Tables, JSON and pictures of what was inferred."""
