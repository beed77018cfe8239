"""Translations of a tree into other forms."""
