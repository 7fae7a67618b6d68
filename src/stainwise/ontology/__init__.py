"""From an OWL ontology to the look-up table that later stages read."""
