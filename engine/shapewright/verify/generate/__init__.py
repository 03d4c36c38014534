"""Makes cases for a rule: fresh ones, mutations of valid ones, and repairs."""
