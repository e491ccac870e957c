"""The steps of a study: each reads a store, calls a method and saves the result."""
