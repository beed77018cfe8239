"""The course of `treewright learn`: pages of text, each beside a live workbench."""
