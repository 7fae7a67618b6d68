"""CSPOT's models, scores and results, in and out."""
