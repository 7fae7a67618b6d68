"""Cell types from marker values, by a tree of rules."""
