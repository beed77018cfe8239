"""Learning a tree: presets, the search for splits, growth and pruning."""
