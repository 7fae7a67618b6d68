"""From scores and intensities to a call per cell and marker."""
