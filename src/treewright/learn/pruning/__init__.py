"""Pruners. Each takes a tree, however it was made, and returns a tree."""
