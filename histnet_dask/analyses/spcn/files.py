"""The files that the options name."""

import re
from pathlib import Path

from histnet_dask.analyses.record import within
from histnet_dask.analyses.spcn.options import NetworkOptions, SpcnOptions
from histnet_dask.passes.source import Source
from histnet_dask.passes.strata import Classes, by_column, by_segments
from histnet_dask.stats.enrichment import GeneSet

#: The readers are slow to load, and most runs name no file.
_io = within("histnet_dask.io")
_read_segments = _io("annotation.segments:read_segments")
_read_cross_reactions = _io("knowledge.antibodies:read_cross_reactions")
_genes, _read_complexes = _io("knowledge.genes:Genes"), _io("knowledge.genes:read_complexes")


def cross_reactions(options: NetworkOptions, variables: list[str]) -> list[tuple[str, str]]:
    return list(_read_cross_reactions(options.antibodies, variables)) if options.antibodies else []


def classes_of(source: Source, options: SpcnOptions) -> Classes | None:
    if options.by is None:
        return None
    return (
        by_segments(source, _read_segments(options.by))
        if isinstance(options.by, Path)
        else by_column(source, options.by)
    )


def known_complexes(options: SpcnOptions, variables: list[str]) -> list[GeneSet]:
    """A variable is known by its name, and by the words in it: eGFP-HDAC8 and HDAC8_Broad are HDAC8."""
    if options.complexes is None:
        return []
    genes = _genes("variables", [[name, *re.findall(r"[A-Za-z][A-Za-z0-9]{2,}", name)] for name in variables], [])
    return list(_read_complexes(options.complexes, genes))
