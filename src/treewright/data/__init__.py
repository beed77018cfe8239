"""From files and dataframes to the arrays that kernels read."""
