"""Outlining and naming anatomical structures, and the cells within them."""
