"""What a tree is: its nodes, splits and conditions, and its file. Nothing here learns."""
