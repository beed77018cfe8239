"""Building a tree by hand and by algorithm: the rows, the edits, their history and its file."""
