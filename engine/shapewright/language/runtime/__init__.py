"""What a compiled rule calls: the state of its evaluation, the operators and the builtins."""
