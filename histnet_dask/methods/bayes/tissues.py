"""Expression cut per gene, across a table of tissues."""

from dataclasses import dataclass, replace

import numpy as np

from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError
from histnet_dask.ingest.ids import none_match, plain_id
from histnet_dask.methods.bayes.discretise import compressed, cut
from histnet_dask.options.bayes import FitOptions
from histnet_dask.stats.tables import text

_MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class PerGene:
    #: The dataset, with expression missing for the genes that have no level.
    source: Source
    #: Each row's level.
    codes: np.ndarray
    table: dict[str, np.ndarray]


def across_tissues(source: Source, options: FitOptions) -> PerGene:
    """A gene that the table lacks, or that is the same in every tissue, has no level."""
    from histnet_dask.ingest.table import read_table

    expression = options.expression or source.dataset.attrs.get("expression")
    if not expression or not source.id or source.rows > _MOST_ROWS or expression in options.exclude:
        raise HistnetError(
            f"--tissues needs {source.name} to have gene ids, up to {_MOST_ROWS:,} rows, and a variable for "
            "expression: name it with --expression."
        )
    tissues = Source(read_table(str(options.tissues)), str(options.tissues))
    if not tissues.id or len(tissues.variables) < options.levels:
        raise HistnetError(f"{options.tissues} needs a column of gene ids, and {options.levels} tissues or more.")
    genes, listed = (each.dataset[each.id].values for each in (source, tissues))
    row_of = {plain_id(gene): i for i, gene in reversed(list(enumerate(listed)))}
    rows = np.array([row_of.get(plain_id(gene), -1) for gene in genes])
    if (rows < 0).all():
        raise none_match(source.name, genes, tissues.name, listed)

    signal = source.dataset["signal"].transpose("region", "variable").compute().astype(np.float64)
    values, column = tissues.dataset["signal"].values[rows].astype(np.float64), source.index(expression)
    if options.tissue:
        own = tissues.index(options.tissue)
    else:
        own, values = -1, np.column_stack([values, signal.values[:, column]])
    values[rows < 0] = np.nan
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
    return PerGene(replace(source, dataset=source.dataset.assign(signal=signal), stored=None), codes, table)
