"""Reading files: finding the table in one, and typing its columns."""
