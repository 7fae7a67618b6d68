"""The cell network: its inputs, its model file and how the built-in one is made."""
