"""Clustered profiles of marks (Yu and others 2008)."""
