"""Results scored against a known truth."""
