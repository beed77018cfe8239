"""Honest scores: trees are judged on rows that played no part in making them."""
