"""Rules: from a tree, simplified, typed by a person, and back to a tree."""
