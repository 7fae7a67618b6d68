"""MCMICRO: reading a finished project, and running as its downstream module."""
