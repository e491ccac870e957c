"""The store: its schemas, and the only code that writes Zarr."""
