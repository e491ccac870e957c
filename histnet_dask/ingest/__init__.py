"""Users' files as datasets."""
