"""Learning from rows that come in batches."""
