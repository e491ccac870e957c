"""Expression cut per gene, across a table of tissues."""

from dataclasses import dataclass, replace

import numpy as np

from histnet_dask.analyses.bayes.discretise import compressed, cut
from histnet_dask.analyses.bayes.options import FitOptions
from histnet_dask.passes.source import Source
from histnet_dask.stats.tables import text


@dataclass(frozen=True)
class Tissues:
    """A table of tissues, with a row for each of a dataset's rows."""

    expression: str
    genes: np.ndarray
    #: Whether the table has the gene. If not, its values are missing.
    listed: np.ndarray
    values: np.ndarray
    #: The dataset's own tissue, if the table has it.
    column: int | None


@dataclass(frozen=True)
class PerGene:
    #: The dataset, with expression missing for the genes that have no level.
    source: Source
    #: Each row's level.
    codes: np.ndarray
    table: dict[str, np.ndarray]


def across_tissues(source: Source, tissues: Tissues, options: FitOptions) -> PerGene:
    """A gene that the table lacks, or that is the same in every tissue, has no level."""
    signal = source.dataset["signal"].transpose("region", "variable").compute().astype(np.float64)
    genes, values, own = tissues.genes, tissues.values, tissues.column
    column = source.index(tissues.expression)
    if own is None:
        own, values = -1, np.column_stack([values, signal.values[:, column]])
        values[~tissues.listed] = np.nan
    scaled = values
    distinct, which, counts = np.unique(values[~np.isnan(values)], return_inverse=True, return_counts=True)
    if options.outliers == "tame" and len(distinct) > 1 and (squeezed := compressed(distinct, counts)) is not None:
        scaled = values.copy()
        scaled[~np.isnan(values)] = squeezed[which]

    codes, starts = np.zeros(len(genes), np.uint8), {}
    method = "quantile" if options.discretise == "quantile" else "kmeans"
    for i in np.flatnonzero(~np.isnan(values[:, own])):
        levels = cut(*np.unique(scaled[i][~np.isnan(scaled[i])], return_counts=True), method, options.levels, False)
        if len(levels.low) > 1:
            # With fewer values than levels, the greatest is still the highest level.
            codes[i] = int(levels.codes(scaled[i, [own]])[0]) * (options.levels - 1) // (len(levels.low) - 1)
            starts[i] = ";".join(f"{values[i][scaled[i] == low][0]:g}" for low in levels.low)
    placed = np.array(list(starts), np.intp)
    signal.values[np.setdiff1d(np.arange(len(genes)), placed), column] = np.nan
    table = {"gene": text(map(str, genes[placed])), "level": codes[placed], "starts": text(starts.values())}
    return PerGene(replace(source, dataset=source.dataset.assign(signal=signal), stored=None, known=None), codes, table)
