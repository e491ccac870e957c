"""The files that the options name."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from histnet_dask.analyses.record import within
from histnet_dask.analyses.spcn.complexes import Complexes
from histnet_dask.analyses.spcn.options import NetworkOptions, SpcnOptions
from histnet_dask.clusters.passes import Pass, known
from histnet_dask.passes.source import Source
from histnet_dask.passes.strata import by_column, by_segments

#: The readers are slow to load, and most runs name no file.
_io = within("histnet_dask.io")
_read_segments = _io("annotation.segments:read_segments")
_read_cross_reactions = _io("knowledge.antibodies:read_cross_reactions")
_genes = _io("knowledge.genes:Genes")
_listed_complexes = _io("knowledge.genes:listed_complexes")


def cross_reactions(options: NetworkOptions, variables: list[str]) -> list[tuple[str, str]]:
    return list(_read_cross_reactions(options.antibodies, variables)) if options.antibodies else []


def classes_of(source: Source, used: Source, options: SpcnOptions) -> Pass[Any]:
    """The Classes of the rows that `used` has, or None."""
    if options.by is None:
        return known(None)
    if isinstance(options.by, Path):
        return by_segments(used, _read_segments(options.by))
    return by_column(source, options.by, used)


def known_complexes(options: SpcnOptions, variables: list[str]) -> Complexes | None:
    """A variable is known by its name, and by the words in it: eGFP-HDAC8 and HDAC8_Broad are HDAC8."""
    if options.complexes is None:
        return None
    genes = _genes("variables", [[name, *re.findall(r"[A-Za-z][A-Za-z0-9]{2,}", name)] for name in variables], None)
    listed = _listed_complexes(options.complexes)
    is_one_protein = np.zeros((len(variables),) * 2, bool)
    for subunit in {subunit for _, _, subunits in listed for subunit in subunits}:
        tracks = genes.find([subunit])
        is_one_protein[tracks[:, None], tracks] = True
    return Complexes(genes.groups(options.complexes, listed), is_one_protein)
