"""Tables on a Dask cluster. Dask schedules, moves and recomputes; this only says what to do."""
