"""The public functions and classes, which `shapewright` itself exports."""
