"""From pixels to a score per cell and marker, a tile at a time."""
