"""Protein-coding units as per-gene DAGs, tested on multi-omics series (Zenere and others 2022)."""
