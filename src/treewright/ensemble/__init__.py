"""Committees of trees, all grown by the one engine."""
