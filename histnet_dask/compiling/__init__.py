"""Turning Python functions into machine code with numba, and keeping that code."""
