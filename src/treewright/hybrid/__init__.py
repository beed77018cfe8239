"""Models that start from a tree."""
