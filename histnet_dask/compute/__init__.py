"""Running Dask graphs: schedulers, progress, and the passes over rows that methods share."""
