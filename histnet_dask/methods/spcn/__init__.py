"""Sparse partial correlation networks (Lasserre, Chung and Vingron 2013)."""
