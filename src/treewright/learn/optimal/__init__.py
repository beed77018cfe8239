"""Trees that are provably the best of their size, or the smallest that fit."""
