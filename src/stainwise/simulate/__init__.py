"""Seeded tissue with a known truth, for training, tests and the demo."""
