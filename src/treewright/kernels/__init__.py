"""Compiled loops. They read and fill arrays that the caller allocates, and release the GIL."""
