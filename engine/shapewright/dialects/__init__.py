"""The shipped dialects. Each sub-package holds all of one framework, and exports a `DIALECT`."""
