# `python -m scripts.reference` writes this file from the declarations of the options.

import collections.abc
import contextlib
import os
import pathlib
import typing

import matplotlib.figure
import pandas
import xarray

import histnet_dask.options
from histnet_dask.errors import HistnetError as HistnetError

__version__: str

def bayes(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
    gaps: typing.Literal["keep", "drop"] = "keep",
    blocks: str = "auto",
    discretise: typing.Literal["kmeans", "quantile", "none"] = "kmeans",
    levels: int = 3,
    outliers: typing.Literal["tame", "keep"] = "tame",
    tissues: histnet_dask.options.TableLike | None = None,
    tissue: str | None = None,
    score: typing.Literal["bdeu", "bic"] = "bdeu",
    prior: float = 1.0,
    require: str | collections.abc.Sequence[str] = (),
    forbid: str | collections.abc.Sequence[str] = (),
    max_parents: int = 8,
    search: typing.Literal["order", "greedy"] = "order",
    effort: int = 300,
    folds: int = 10,
    trials: int = 100,
    arrows: typing.Literal["supported", "consensus"] = "supported",
    null_trials: int = 100,
    exact: bool = False,
    enzymes: histnet_dask.options.TableLike | None = None,
) -> xarray.DataTree:
    """The Bayesian network of a dataset's variables: `edges` with their support and stability, and `best`.

    Refuses a variable with one level, and rules that no network can keep.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    gaps : default 'keep'
        Whether rows with a missing value are used.
    blocks : default 'auto'
        Which rows stay together when resampling: auto, rows (each alone), id, a length such as 500kb, run:N (N
        adjacent rows), or a column that describes rows.
    discretise : default 'kmeans'
        How variables are cut into levels. With 'none', each distinct value is a level.
    levels : default 3
        Levels to cut each variable into.
    outliers : default 'tame'
        'tame' compresses long tails and clips the extremes before k-means.
    tissues : default None
        A table of genes × tissues: cut each gene's expression across its tissues.
    tissue : default None
        This dataset's column in --tissues. Without it, its own expression joins the table.
    score : default 'bdeu'
        The score that the search maximises.
    prior : default 1.0
        BDeu's equivalent sample size.
    require : default ()
        An edge that must be there, as SOURCE,TARGET. Takes a list too.
    forbid : default ()
        An edge that must not be there; * stands for any variable.
    max_parents : default 8
        No variable has more parents.
    search : default 'order'
        Over orders of variables, or the paper's climb.
    effort : default 300
        Descents in each fit of the search over orders.
    folds : default 10
        Folds, and so fits, in a trial.
    trials : default 100
        Times that the rows are dealt into folds.
    arrows : default 'supported'
        Which arrows are shown: those that the uncut values support, or all that are stable.
    null_trials : default 100
        Shuffled copies, with one trial each.
    exact : default False
        Prove the best network on all rows. Up to 26 variables.
    enzymes : default None
        A table of writers and erasers: your own, or EpiFactors.
    """

def bayes_settings(
    datasets: collections.abc.Mapping[str, typing.Any],
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
    gaps: typing.Literal["keep", "drop"] = "keep",
    blocks: str = "auto",
    discretise: typing.Literal["kmeans", "quantile", "none"] = "kmeans",
    levels: int = 3,
    outliers: typing.Literal["tame", "keep"] = "tame",
    tissues: histnet_dask.options.TableLike | None = None,
    tissue: str | None = None,
    score: typing.Literal["bdeu", "bic"] = "bdeu",
    prior: float = 1.0,
    require: str | collections.abc.Sequence[str] = (),
    forbid: str | collections.abc.Sequence[str] = (),
    max_parents: int = 8,
    search: typing.Literal["order", "greedy"] = "order",
    effort: int = 300,
    folds: int = 10,
    trials: int = 20,
    try_levels: collections.abc.Sequence[int] = (2, 3, 4),
    leave_out: str | collections.abc.Sequence[str] = ("*",),
) -> xarray.DataTree:
    """Tables `summary`, `curves` and `changes` for datasets by name, such as several windows around the TSS.

    Variables are left out of the first dataset, at `levels`.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    gaps : default 'keep'
        Whether rows with a missing value are used.
    blocks : default 'auto'
        Which rows stay together when resampling: auto, rows (each alone), id, a length such as 500kb, run:N (N
        adjacent rows), or a column that describes rows.
    discretise : default 'kmeans'
        How variables are cut into levels. With 'none', each distinct value is a level.
    levels : default 3
        Levels to cut each variable into.
    outliers : default 'tame'
        'tame' compresses long tails and clips the extremes before k-means.
    tissues : default None
        A table of genes × tissues: cut each gene's expression across its tissues.
    tissue : default None
        This dataset's column in --tissues. Without it, its own expression joins the table.
    score : default 'bdeu'
        The score that the search maximises.
    prior : default 1.0
        BDeu's equivalent sample size.
    require : default ()
        An edge that must be there, as SOURCE,TARGET. Takes a list too.
    forbid : default ()
        An edge that must not be there; * stands for any variable.
    max_parents : default 8
        No variable has more parents.
    search : default 'order'
        Over orders of variables, or the paper's climb.
    effort : default 300
        Descents in each fit of the search over orders.
    folds : default 10
        Folds, and so fits, in a trial.
    trials : default 20
        Times that the rows are dealt into folds, per setting.
    try_levels : default (2, 3, 4)
        A number of levels to try. Takes a list too.
    leave_out : default ('*',)
        A variable of the first dataset to do without; * for each in turn, 'none' for none.
    """

def cluster(path: str | os.PathLike[str]) -> contextlib.AbstractContextManager[typing.Any]:
    """The cluster that a TOML file describes, for a `with` block. It gives a Dask client, which analyses then use.

    A script that starts a local cluster must do its work under `if __name__ == "__main__":`.
    """

def compare(
    members: collections.abc.Mapping[str, typing.Any],
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
    gaps: typing.Literal["keep", "drop"] = "keep",
    blocks: str = "auto",
    transform: typing.Literal["auto", "rank", "log", "none"] = "auto",
    noise: typing.Literal["correct", "ignore"] = "correct",
    min_pcor: float | None = None,
    folds: int = 10,
    votes: int | None = None,
    tolerance: float | None = None,
    fdr: float = 0.05,
    expression_edges: int = 0,
    bootstraps: int | None = None,
    confidence: float = 0.95,
    min_difference: float = 0.05,
    contrasts: typing.Literal["together", "apart"] = "together",
    antibodies: histnet_dask.options.TableLike | None = None,
    variables: typing.Literal["auto", "common", "own"] = "auto",
    agree: int = 2,
    control: str | None = None,
) -> xarray.DataTree:
    """Tables `overlap`, `consensus`, `differences` and `edges` for two networks or more, by name.

    Each member is a dataset, or (dataset, options of its own): `{"rank": cd4, "log": (cd4, {"transform":
    "log"})}`. All members share the seed and the rule for blocks.
    An experiment, as `read_table` or `open_store` gives it, stands for its conditions and times. Times add the tables
    `course` and `trends`.

    Results of `bayes` for members give the table `arrows` instead, and take only the option `agree`.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    gaps : default 'keep'
        Whether rows with a missing value are used.
    blocks : default 'auto'
        Which rows stay together when resampling: auto, rows (each alone), id, a length such as 500kb, run:N (N
        adjacent rows), or a column that describes rows.
    transform : default 'auto'
        Applied to each variable first. 'auto' is ranks, but keeps the strengths of mostly empty tracks' peaks.
        'log' is log(1 + x).
    noise : default 'correct'
        Whether to allow for the noise that replicates and counts show.
    min_pcor : default None
        The least corrected partial correlation of an edge: by default 0.1, or 0.05 between two tracks of peaks.
    folds : default 10
        Folds of the cross-validation.
    votes : default None
        Folds that must choose an edge. By default none, or with --tolerance 70%, rounded up.
    tolerance : default None
        Choose edges by the paper's rule, which gives up this share of the range of test errors.
    fdr : default 0.05
        No edge has a q-value above this.
    expression_edges : default 0
        Expression gets its strongest pairs until it has this many edges.
    bootstraps : default None
        Resamples behind an interval; 0 for none. By default 1,000, or past 64 variables the jackknife.
    confidence : default 0.95
        Coverage of the intervals.
    min_difference : default 0.05
        The least change of partial correlation that counts.
    contrasts : default 'together'
        Whether --fdr holds for the differences of all networks together, or for each two.
    antibodies : default None
        A table of cross-reactions: an antibody's target, then what else it binds.
    variables : default 'auto'
        Fit each network on the common variables or on its own. 'auto' is own for results of one dataset, and common
        otherwise.
    agree : default 2
        Networks that must have an edge, with one sign, for the consensus.
    control : default None
        Test each condition against this one, at the same time, and not against all the others.
    """

def count(
    store: str | os.PathLike[str],
    sheet: histnet_dask.options.TableLike,
    *,
    force: bool = False,
    update: bool = False,
    min_mapq: int = 0,
    duplicates: typing.Literal["keep", "drop"] = "keep",
    extend: int = 0,
    max_fragment: int = 2000,
    binned: bool = False,
    kind: str | collections.abc.Sequence[str] = (),
    regions: str | collections.abc.Sequence[str] = ("tss:2000",),
    annotation: str | os.PathLike[str] | None = None,
    genes: histnet_dask.options.TableLike | None = None,
    per: typing.Literal["gene", "transcript"] = "gene",
    select: typing.Literal["all", "representative"] = "all",
    min_dnase: float = 0,
    chrom_sizes: str | os.PathLike[str] | None = None,
    chrom_aliases: histnet_dask.options.TableLike | None = None,
    blacklist: str | os.PathLike[str] | None = None,
    normalise: typing.Literal["auto", "length", "none"] = "auto",
    preset: typing.Literal["default", "paper"] = "default",
) -> dict[str, xarray.DataTree]:
    """Counts a sheet's tracks into a store, and returns the datasets, lazily, by name.

    A dataset that has the same regions gains the marks that it lacks. One whose regions or files differ is refused,
    unless `force` counts it afresh, or `update` makes it match the sheet by counting only what has changed.

    Parameters
    ----------
    min_mapq : default 0
        Drop alignments of lower mapping quality.
    duplicates : default 'keep'
        'drop' drops marked alignments, and repeated reads of BED files.
    extend : default 0
        Extend single reads to this length, from their 5′ ends.
    max_fragment : default 2000
        A pair that spans more is counted as its first read.
    binned : default False
        bedGraph, wig and bigWig files hold counts per bin: use Yu's rule.
    kind : default ()
        TRACK=KIND: take a track, a mark or a pattern such as 'H3*' as counts, signal, peaks, levels or fraction.
        Takes a list too.
    regions : default ('tss:2000',)
        tss:W, tss:UP,DOWN, body, bins:W or a file of regions. Repeat for several datasets from one pass.
    annotation : default None
        Genes, as GTF, GFF3, BED12, bigBed, SAF, refGene or refFlat.
    genes : default None
        A table of transcripts and their genes, where the annotation has none.
    per : default 'gene'
        What each region is of.
    select : default 'all'
        'representative' keeps one of overlapping genes, and none under 2 kb.
    min_dnase : default 0
        Leave out regions with less than this of the mark named DNase.
    chrom_sizes : default None
        Chromosomes and their lengths, where no track has them.
    chrom_aliases : default None
        A table with the names of one chromosome on each line, such as UCSC's chromAlias.
    blacklist : default None
        A BED file: reads that touch it are dropped, and signal in it is 0.
    normalise : default 'auto'
        Counts per kb: 'auto' for gene bodies and BED regions of unequal length.
    preset : default 'default'
        'paper' selects genes as Lasserre did.
    """

def explain(network: xarray.DataTree, a: str, b: str) -> xarray.Dataset:
    """Every other variable's impact on the correlation of a and b in a result of `spcn`, the greatest first.

    `cor_given` is the correlation given that variable alone, and `impact` is that less the plain correlation.
    """

def export(
    store: str | os.PathLike[str] | xarray.DataTree | xarray.Dataset,
    result: str | os.PathLike[str] | None = None,
    path: str | os.PathLike[str] | None = None,
    *,
    figure: str | None = None,
    unit: str | None = None,
    groups: bool = False,
    width: float | None = None,
    font_size: float = 9,
    layout: typing.Literal["structure", "circle", "layers"] | None = None,
) -> None:
    """Writes a result in the format that the end of `path` names. `figure` chooses a picture, and `unit` draws one.

    With `groups`, a graph file has each group of near-copies as one node.
    For a stored result: `export("study.zarr", "spcn/cd4", "cd4.svg")`. For one in memory: `export(network, "cd4.svg")`.

    Parameters
    ----------
    width : default None
        In mm. By default, what suits the figure.
    font_size : default 9
        Of all its text, in points.
    layout : default None
        Of a network: by default its structure. 'layers' puts each arrow's head below its tail.
    """

def figures(
    result: typing.Any,
    *,
    width: float | None = None,
    font_size: float = 9,
    layout: typing.Literal["structure", "circle", "layers"] | None = None,
) -> dict[str, matplotlib.figure.Figure]:
    """Every figure that a dataset or a result has something for, by name.

    Parameters
    ----------
    width : default None
        In mm. By default, what suits the figure.
    font_size : default 9
        Of all its text, in points.
    layout : default None
        Of a network: by default its structure. 'layers' puts each arrow's head below its tail.
    """

def import_series(
    store: str | os.PathLike[str],
    name: str,
    layers: collections.abc.Mapping[str, histnet_dask.options.TableLike],
    *,
    force: bool = False,
    links: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    samples: histnet_dask.options.TableLike | None = None,
    condition: str | collections.abc.Sequence[str] = (),
    pool: str | collections.abc.Sequence[str] = (),
    parallel: str | collections.abc.Sequence[str] = (),
    samples_in: typing.Literal["auto", "columns", "rows"] = "auto",
    genes: histnet_dask.options.TableLike | None = None,
    annotation: str | os.PathLike[str] | None = None,
    distance: int = 3000,
    id_map: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    exclude: str | collections.abc.Sequence[str] = (),
    values: str | collections.abc.Sequence[str] = (),
    no_value: typing.Literal["missing", "zero"] | None = None,
    decimal: typing.Literal[".", ","] | None = None,
) -> xarray.DataTree:
    """Saves `read_series` as `series/NAME` of a store, and returns it. `force` replaces a series of that name.

    Parameters
    ----------
    links : default ()
        A table that links two adjacent layers. Takes a list too.
    samples : default None
        A sheet of sample, time and replicate or subject; also condition, layer and covariates.
    condition : default ()
        The sheet's column that tells conditions apart, such as sex; repeat for more. Or 'none'.
    pool : default ()
        Sum the cells or samples that are alike in this column of the sheet. Takes a list too.
    parallel : default ()
        A first layer that is one of several parents of the next, such as a mark. Repeat for each.
    samples_in : default 'auto'
        Where the layers' tables have their samples, if their names leave it in doubt.
    genes : default None
        A table of the last layer's transcripts and their genes: each gene's form one unit.
    annotation : default None
        GTF, GFF3, BED12, refGene or refFlat: links peaks by their places, and proteins by their genes.
    distance : default 3000
        Without --links, a peak is linked to the TSSs within so many bases.
    id_map : default ()
        A table of each gene's names, for layers with different kinds of id.
    exclude : default ()
        Leave this column out of the layers that have it. Takes a list too.
    values : default ()
        A layer's columns of values, as a pattern: 'protein=Area *'. Repeat for more layers.
    no_value : default None
        What a dot, a dash or n.d. stands for among numbers.
    decimal : default None
        The decimal mark, where the numbers leave it in doubt.
    """

def import_table(
    store: str | os.PathLike[str],
    name: str,
    path: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike],
    *,
    force: bool = False,
    add: bool = False,
    kind: str | collections.abc.Sequence[str] = (),
    id: str | None = None,
    expression: str | None = None,
    exclude: str | collections.abc.Sequence[str] = (),
    label: str | collections.abc.Sequence[str] = (),
    variable: str | collections.abc.Sequence[str] = (),
    values: str | None = None,
    no_value: typing.Literal["missing", "zero"] | None = None,
    control: str | collections.abc.Sequence[str] = (),
    samples: histnet_dask.options.TableLike | None = None,
    coordinates: histnet_dask.options.TableLike | None = None,
    replicates: typing.Literal["pool", "separate"] = "pool",
    per_kb: bool = False,
    names: str | collections.abc.Sequence[str] = (),
    bin_size: int = 200,
    decimal: typing.Literal[".", ","] | None = None,
) -> typing.Any:
    """Streams a table of any length into `data/NAME` of a store, and returns it lazily, as `read_table` would.

    Conditions and times go to `data/NAME-CONDITION-TIME`. `force` replaces what is there. With `add`, the table's
    columns join those that NAME has, on the same rows; the result then has the datasets that changed.

    Parameters
    ----------
    kind : default ()
        TRACK=KIND: take a track, a mark or a pattern such as 'H3*' as counts, signal, peaks, levels or fraction.
        Takes a list too.
    id : default None
        The column of row ids; by default the first that looks like it.
    expression : default None
        The variable that is expression.
    exclude : default ()
        Leave this column out. Takes a list too.
    label : default ()
        Keep this column as a description of rows. Takes a list too.
    variable : default ()
        Take this column as a variable, whatever its name.
    values : default None
        Take only the columns of values that match this pattern, such as 'TPM_*'; '*' takes all.
    no_value : default None
        What a dot, a dash or n.d. stands for among numbers.
    control : default ()
        This variable is a control, such as the input. Takes a list too.
    samples : default None
        A sheet of the table's columns: column, mark, and perhaps replicate, condition, time and role.
    coordinates : default None
        A BED file or a table with the rows' coordinates, matched by id or else by order.
    replicates : default 'pool'
        Whether columns named like H3K4me3_rep1, _REP2 or .R1 are replicates of one mark.
    per_kb : default False
        Store counts, and nothing else, over their region's length in kb.
    names : default ()
        Names for the last columns, or for all, between commas: for a table with no header.
    bin_size : default 200
        The length of ChromHMM's bins, which its files do not give.
    decimal : default None
        The decimal mark, where the numbers leave it in doubt.
    """

def open_store(path: str | os.PathLike[str]) -> xarray.DataTree:
    """Every whole dataset and result in a store, as a lazy tree: `open_store(path)["spcn/cd4/edges"]`.

    An experiment's node has its `tracks`, and a dataset for each condition and time.
    Chunks are read when their values are asked for. A lost or corrupt one is a HistnetError that names it.
    """

def perturb(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    control: str | collections.abc.Sequence[str] = (),
    targets: histnet_dask.options.TableLike | None = None,
    fdr: float = 0.05,
    condition: str | None = None,
    covariate: str | collections.abc.Sequence[str] = (),
    replicate: str | collections.abc.Sequence[str] = (),
    transform: typing.Literal["auto", "log", "none"] = "auto",
    spike_in: str | None = None,
    spike_reads: histnet_dask.options.TableLike | None = None,
) -> xarray.DataTree:
    """`effects` has what each condition does to each variable, and `edges` the arrows that its targets show.

    It takes an experiment of regions × marks, as a tree or a dict of datasets; or one table whose rows are samples.
    Refuses data with no control.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    control : default ()
        The condition that was left alone, if it has no name such as wt or DMSO. Takes a list too.
    targets : default None
        A table of condition and target: what each condition perturbs.
    fdr : default 0.05
        No effect or arrow has a q-value above this.
    condition : default None
        Where rows are samples: the column that has their conditions, if it is not 'condition'.
    covariate : default ()
        Where rows are samples: compare within this column, such as plate.
    replicate : default ()
        Where rows are samples: rows that are alike in this column, such as guide, are one replicate.
    transform : default 'auto'
        'log' is for amounts, and 'none' for logs. 'auto' takes skewed values for amounts.
    spike_in : default None
        The chromosomes or ids of a spike-in, such as 'dm6_*', if their names do not say so.
    spike_reads : default None
        A table of condition, mark, replicate and spike_in: each library's reads of a spike-in.
    """

def plot(
    result: typing.Any,
    figure: str | None = None,
    *,
    width: float | None = None,
    font_size: float = 9,
    layout: typing.Literal["structure", "circle", "layers"] | None = None,
) -> matplotlib.figure.Figure:
    """One figure of a dataset or a result, by default its main one. Its SVG and PDF files have editable text.

    Parameters
    ----------
    width : default None
        In mm. By default, what suits the figure.
    font_size : default 9
        Of all its text, in points.
    layout : default None
        Of a network: by default its structure. 'layers' puts each arrow's head below its tail.
    """

def profiles(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    gene_sets: str | os.PathLike[str] | collections.abc.Sequence[str | os.PathLike[str]] = (),
    id_map: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    profile: typing.Literal["ranks", "shape"] = "ranks",
    clusters: int = 12,
    sample: int = 30000,
    fold: float = 1.5,
) -> xarray.DataTree:
    """Regions and marks clustered by their profiles, with each cluster's expression and enriched gene sets.

    Refuses a dataset with under 20 regions that have 3 non-zero marks.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    gene_sets : default ()
        Gene sets, as a GMT file. Takes a list too.
    id_map : default ()
        A table whose rows give one gene's ids and symbol. Takes a list too.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    profile : default 'ranks'
        Cluster each mark's ranks by k-means; or, as Yu did, each region's shape whatever its height.
    clusters : default 12
        Subclusters to cut the regions into.
    sample : default 30000
        Past this many regions, cluster a sample of this size.
    fold : default 1.5
        List the gene sets that are enriched more than this.
    """

def qc(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
) -> xarray.DataTree:
    """`tracks` has each track's depth, zeros, reliability, agreement and verdict, and `correlations` every two's.

    The numbers are from a sample of up to about 24,000 rows, without the artefacts.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    """

def query(
    store: str | os.PathLike[str],
    path: str,
    *,
    where: str | None = None,
    columns: collections.abc.Sequence[str] | None = None,
    sort: str | None = None,
    limit: int | None = None,
    region: str | None = None,
) -> pandas.DataFrame:
    """The rows of the table at `path`, such as "spcn/cd4/edges", for which `where` holds.

    `sort` is a column or an expression, with a leading minus for falling order; missing values come last.
    A pattern such as "spcn/*/edges" reads several results, and adds the column `entry`. `region` is a locus such as
    "chr1:1,000,000-2,000,000".
    """

def read_series(
    layers: collections.abc.Mapping[str, histnet_dask.options.TableLike],
    *,
    links: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    samples: histnet_dask.options.TableLike | None = None,
    condition: str | collections.abc.Sequence[str] = (),
    pool: str | collections.abc.Sequence[str] = (),
    parallel: str | collections.abc.Sequence[str] = (),
    samples_in: typing.Literal["auto", "columns", "rows"] = "auto",
    genes: histnet_dask.options.TableLike | None = None,
    annotation: str | os.PathLike[str] | None = None,
    distance: int = 3000,
    id_map: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    exclude: str | collections.abc.Sequence[str] = (),
    values: str | collections.abc.Sequence[str] = (),
    no_value: typing.Literal["missing", "zero"] | None = None,
    decimal: typing.Literal[".", ","] | None = None,
) -> xarray.DataTree:
    """Tables of features × samples, by layer name in causal order, as a tree with each layer and their `links`.

    Refuses samples that cannot be matched, and layers with no link.

    Parameters
    ----------
    links : default ()
        A table that links two adjacent layers. Takes a list too.
    samples : default None
        A sheet of sample, time and replicate or subject; also condition, layer and covariates.
    condition : default ()
        The sheet's column that tells conditions apart, such as sex; repeat for more. Or 'none'.
    pool : default ()
        Sum the cells or samples that are alike in this column of the sheet. Takes a list too.
    parallel : default ()
        A first layer that is one of several parents of the next, such as a mark. Repeat for each.
    samples_in : default 'auto'
        Where the layers' tables have their samples, if their names leave it in doubt.
    genes : default None
        A table of the last layer's transcripts and their genes: each gene's form one unit.
    annotation : default None
        GTF, GFF3, BED12, refGene or refFlat: links peaks by their places, and proteins by their genes.
    distance : default 3000
        Without --links, a peak is linked to the TSSs within so many bases.
    id_map : default ()
        A table of each gene's names, for layers with different kinds of id.
    exclude : default ()
        Leave this column out of the layers that have it. Takes a list too.
    values : default ()
        A layer's columns of values, as a pattern: 'protein=Area *'. Repeat for more layers.
    no_value : default None
        What a dot, a dash or n.d. stands for among numbers.
    decimal : default None
        The decimal mark, where the numbers leave it in doubt.
    """

def read_table(
    path: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike],
    *,
    kind: str | collections.abc.Sequence[str] = (),
    id: str | None = None,
    expression: str | None = None,
    exclude: str | collections.abc.Sequence[str] = (),
    label: str | collections.abc.Sequence[str] = (),
    variable: str | collections.abc.Sequence[str] = (),
    values: str | None = None,
    no_value: typing.Literal["missing", "zero"] | None = None,
    control: str | collections.abc.Sequence[str] = (),
    samples: histnet_dask.options.TableLike | None = None,
    coordinates: histnet_dask.options.TableLike | None = None,
    replicates: typing.Literal["pool", "separate"] = "pool",
    per_kb: bool = False,
    names: str | collections.abc.Sequence[str] = (),
    bin_size: int = 200,
    decimal: typing.Literal[".", ","] | None = None,
) -> typing.Any:
    """A table in memory: an xarray Dataset of `signal(region, variable)` with its rows' ids and coordinates.

    `path` is a file, or a pandas or Dask DataFrame, an Arrow frame or an AnnData; or a list of them to join.
    Replicates are pooled, and kept in `replicate_signal`. Where `samples` gives conditions or times, the result is a
    DataTree with a dataset for each.
    Refuses infinities, text among numbers, duplicate column names and replicates in different units.

    Parameters
    ----------
    kind : default ()
        TRACK=KIND: take a track, a mark or a pattern such as 'H3*' as counts, signal, peaks, levels or fraction.
        Takes a list too.
    id : default None
        The column of row ids; by default the first that looks like it.
    expression : default None
        The variable that is expression.
    exclude : default ()
        Leave this column out. Takes a list too.
    label : default ()
        Keep this column as a description of rows. Takes a list too.
    variable : default ()
        Take this column as a variable, whatever its name.
    values : default None
        Take only the columns of values that match this pattern, such as 'TPM_*'; '*' takes all.
    no_value : default None
        What a dot, a dash or n.d. stands for among numbers.
    control : default ()
        This variable is a control, such as the input. Takes a list too.
    samples : default None
        A sheet of the table's columns: column, mark, and perhaps replicate, condition, time and role.
    coordinates : default None
        A BED file or a table with the rows' coordinates, matched by id or else by order.
    replicates : default 'pool'
        Whether columns named like H3K4me3_rep1, _REP2 or .R1 are replicates of one mark.
    per_kb : default False
        Store counts, and nothing else, over their region's length in kb.
    names : default ()
        Names for the last columns, or for all, between commas: for a table with no header.
    bin_size : default 200
        The length of ChromHMM's bins, which its files do not give.
    decimal : default None
        The decimal mark, where the numbers leave it in doubt.
    """

def report(
    store: str | os.PathLike[str] | xarray.DataTree | collections.abc.Mapping[str, xarray.DataTree],
    path: str | os.PathLike[str] | None = None,
    *,
    notice: str = "",
) -> pathlib.Path:
    """Writes one HTML file on everything in a store, and returns its path. `notice` stands under its title.

    It also takes a result in memory, or several by name, with a path. Their edges then have their numbers, but no
    scatter plots, since the data is not at hand.
    """

def responders(
    data: typing.Any,
    perturbed: str,
    mark: str,
    *,
    top: int = 20,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    control: str | collections.abc.Sequence[str] = (),
    targets: histnet_dask.options.TableLike | None = None,
    fdr: float = 0.05,
    condition: str | None = None,
    covariate: str | collections.abc.Sequence[str] = (),
    replicate: str | collections.abc.Sequence[str] = (),
    transform: typing.Literal["auto", "log", "none"] = "auto",
    spike_in: str | None = None,
    spike_reads: histnet_dask.options.TableLike | None = None,
) -> xarray.Dataset:
    """The `top` regions where a mark differs most between the condition `perturbed` and its first control.

    The condition is scaled to the control's depth by a spike-in, or else where the mark is low. `row` counts from 0.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    control : default ()
        The condition that was left alone, if it has no name such as wt or DMSO. Takes a list too.
    targets : default None
        A table of condition and target: what each condition perturbs.
    fdr : default 0.05
        No effect or arrow has a q-value above this.
    condition : default None
        Where rows are samples: the column that has their conditions, if it is not 'condition'.
    covariate : default ()
        Where rows are samples: compare within this column, such as plate.
    replicate : default ()
        Where rows are samples: rows that are alike in this column, such as guide, are one replicate.
    transform : default 'auto'
        'log' is for amounts, and 'none' for logs. 'auto' takes skewed values for amounts.
    spike_in : default None
        The chromosomes or ids of a spike-in, such as 'dm6_*', if their names do not say so.
    spike_reads : default None
        A table of condition, mark, replicate and spike_in: each library's reads of a spike-in.
    """

def spcn(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
    gaps: typing.Literal["keep", "drop"] = "keep",
    blocks: str = "auto",
    transform: typing.Literal["auto", "rank", "log", "none"] = "auto",
    noise: typing.Literal["correct", "ignore"] = "correct",
    min_pcor: float | None = None,
    folds: int = 10,
    votes: int | None = None,
    tolerance: float | None = None,
    fdr: float = 0.05,
    expression_edges: int = 0,
    bootstraps: int | None = None,
    confidence: float = 0.95,
    min_difference: float = 0.05,
    contrasts: typing.Literal["together", "apart"] = "together",
    antibodies: histnet_dask.options.TableLike | None = None,
    by: str | os.PathLike[str] | None = None,
    complexes: histnet_dask.options.TableLike | None = None,
) -> xarray.DataTree:
    """The sparse partial correlation network of a dataset's variables, allowing for noise and artefacts.

    `edges` has every pair with its status, `group_edges` the edges of near-copies together, and `nodes` and
    `predictors` how well the variables predict each other. With `by`, `differences` compares classes of regions.
    Refuses under 15 rows, infinities, collinear variables and swapped replicates.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    gaps : default 'keep'
        Whether rows with a missing value are used.
    blocks : default 'auto'
        Which rows stay together when resampling: auto, rows (each alone), id, a length such as 500kb, run:N (N
        adjacent rows), or a column that describes rows.
    transform : default 'auto'
        Applied to each variable first. 'auto' is ranks, but keeps the strengths of mostly empty tracks' peaks.
        'log' is log(1 + x).
    noise : default 'correct'
        Whether to allow for the noise that replicates and counts show.
    min_pcor : default None
        The least corrected partial correlation of an edge: by default 0.1, or 0.05 between two tracks of peaks.
    folds : default 10
        Folds of the cross-validation.
    votes : default None
        Folds that must choose an edge. By default none, or with --tolerance 70%, rounded up.
    tolerance : default None
        Choose edges by the paper's rule, which gives up this share of the range of test errors.
    fdr : default 0.05
        No edge has a q-value above this.
    expression_edges : default 0
        Expression gets its strongest pairs until it has this many edges.
    bootstraps : default None
        Resamples behind an interval; 0 for none. By default 1,000, or past 64 variables the jackknife.
    confidence : default 0.95
        Coverage of the intervals.
    min_difference : default 0.05
        The least change of partial correlation that counts.
    contrasts : default 'together'
        Whether --fdr holds for the differences of all networks together, or for each two.
    antibodies : default None
        A table of cross-reactions: an antibody's target, then what else it binds.
    by : default None
        Also fit and compare classes of regions: a column's name, or a BED file of classes.
    complexes : default None
        CORUM, or a table of complex and subunits, to mark known pairs.
    """

def timing(
    data: typing.Any,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    where: str | None = None,
) -> xarray.DataTree:
    """`pairs` has how long each mark or layer changes before each other, and `changes` and `genes` the same in parts.

    It takes a series, whose layers may be in any order, or an experiment with times. Refuses under 4 times.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this mark or layer out. Takes a list too.
    where : default None
        Of an experiment, use only the regions for which this holds at first.
    """

def top_regions(
    data: typing.Any,
    a: str,
    b: str,
    *,
    top: int = 20,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    exclude: str | collections.abc.Sequence[str] = (),
    expression: str | None = None,
    where: str | None = None,
    artefacts: typing.Literal["drop", "keep"] = "drop",
    lengths: typing.Literal["divide", "ignore"] = "divide",
    trust_labels: bool = False,
    covariate: str | collections.abc.Sequence[str] = (),
    shared: typing.Literal["remove", "keep"] = "remove",
    gaps: typing.Literal["keep", "drop"] = "keep",
    blocks: str = "auto",
    transform: typing.Literal["auto", "rank", "log", "none"] = "auto",
    noise: typing.Literal["correct", "ignore"] = "correct",
    min_pcor: float | None = None,
    folds: int = 10,
    votes: int | None = None,
    tolerance: float | None = None,
    fdr: float = 0.05,
    expression_edges: int = 0,
    bootstraps: int | None = None,
    confidence: float = 0.95,
    min_difference: float = 0.05,
    contrasts: typing.Literal["together", "apart"] = "together",
    antibodies: histnet_dask.options.TableLike | None = None,
    by: str | os.PathLike[str] | None = None,
    complexes: histnet_dask.options.TableLike | None = None,
) -> xarray.Dataset:
    """The `top` regions that contribute most to the partial correlation of a and b, in its direction.

    A region's `contribution` is the product of its two standardised residuals over the number of rows: over
    all regions they add up to `pcor`. `row` counts from 0. Regions in which both are 0 come last.
    Takes the network's options, as `spcn` does.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    exclude : default ()
        Leave this variable out. Takes a list too.
    expression : default None
        The variable that is expression, if not the one named on import.
    where : default None
        Use only the rows for which this holds, such as "chrom != 'chrY' and DNase > 5".
    artefacts : default 'drop'
        Rows that are blacklisted, unmappable, of organelles, or few and dominating.
    lengths : default 'divide'
        Whether raw counts in regions of unequal length are divided by it.
    trust_labels : default False
        Go on although a replicate looks like another mark.
    covariate : default ()
        Hold this column fixed, such as a cell line or GC content. Takes a list too.
    shared : default 'remove'
        Whether to take out what all tracks share: copy number, a column such as plate, a batch of replicates, and
        the noise of one input.
    gaps : default 'keep'
        Whether rows with a missing value are used.
    blocks : default 'auto'
        Which rows stay together when resampling: auto, rows (each alone), id, a length such as 500kb, run:N (N
        adjacent rows), or a column that describes rows.
    transform : default 'auto'
        Applied to each variable first. 'auto' is ranks, but keeps the strengths of mostly empty tracks' peaks.
        'log' is log(1 + x).
    noise : default 'correct'
        Whether to allow for the noise that replicates and counts show.
    min_pcor : default None
        The least corrected partial correlation of an edge: by default 0.1, or 0.05 between two tracks of peaks.
    folds : default 10
        Folds of the cross-validation.
    votes : default None
        Folds that must choose an edge. By default none, or with --tolerance 70%, rounded up.
    tolerance : default None
        Choose edges by the paper's rule, which gives up this share of the range of test errors.
    fdr : default 0.05
        No edge has a q-value above this.
    expression_edges : default 0
        Expression gets its strongest pairs until it has this many edges.
    bootstraps : default None
        Resamples behind an interval; 0 for none. By default 1,000, or past 64 variables the jackknife.
    confidence : default 0.95
        Coverage of the intervals.
    min_difference : default 0.05
        The least change of partial correlation that counts.
    contrasts : default 'together'
        Whether --fdr holds for the differences of all networks together, or for each two.
    antibodies : default None
        A table of cross-reactions: an antibody's target, then what else it binds.
    by : default None
        Also fit and compare classes of regions: a column's name, or a BED file of classes.
    complexes : default None
        CORUM, or a table of complex and subunits, to mark known pairs.
    """

def units(
    series: xarray.DataTree,
    *,
    seed: int = 0,
    preset: typing.Literal["default", "paper"] = "default",
    gene_sets: str | os.PathLike[str] | collections.abc.Sequence[str | os.PathLike[str]] = (),
    id_map: histnet_dask.options.TableLike | collections.abc.Sequence[histnet_dask.options.TableLike] = (),
    covariate: str | collections.abc.Sequence[str] = (),
    normalise: str | collections.abc.Sequence[str] = ("auto",),
    log_base: str | collections.abc.Sequence[str] = ("auto",),
    zeros: str | collections.abc.Sequence[str] = ("auto",),
    fdr: float = 0.05,
    test: typing.Literal["surrogate", "fisher"] = "surrogate",
    alpha: float = 0.05,
    fisher_n: int | None = None,
    lag: typing.Literal["auto", "none"] = "auto",
    noise: typing.Literal["auto", "none"] = "auto",
    interpolate: typing.Literal["linear", "spline"] = "linear",
    dominant: typing.Literal["associated", "any"] = "associated",
    permute: typing.Literal["units", "tests"] = "units",
    max_unit: int = 500,
    appris: histnet_dask.options.TableLike | None = None,
    complexes: histnet_dask.options.TableLike | None = None,
    tfs: histnet_dask.options.TableLike | None = None,
) -> xarray.DataTree:
    """Each unit's status (`units`), the tests of its edges (`links`) and of those that it lacks (`tests`), and checks.

    `series` is from `read_series` or `open_store(path)["series/NAME"]`. Each condition is analysed alone, and
    `differences` compares their links.

    Parameters
    ----------
    seed : default 0
        Seed of every random choice.
    preset : default 'default'
        'paper' takes the paper's way wherever our default differs from it.
    gene_sets : default ()
        Gene sets, as a GMT file. Takes a list too.
    id_map : default ()
        A table whose rows give one gene's ids and symbol. Takes a list too.
    covariate : default ()
        Take out this column of the sample sheet, such as sex, batch or age. Takes a list too.
    normalise : default ('auto',)
        auto, none, log, depth or log+depth; for one layer, LAYER=none. Takes a list too. 'auto' logs linear values
        and evens out depth, in layers of 500 features or more.
    log_base : default ('auto',)
        For half-lives from values that are logs already: auto, 2, e or 10; for one layer, LAYER=10. 'auto' takes 2,
        unless the values speak against that.
    zeros : default ('auto',)
        auto, missing or kept; for one layer, LAYER=missing. Takes a list too. 'auto' takes zeros as missing among
        intensities, and keeps them among counts.
    fdr : default 0.05
        The false discovery rate of links, statuses, dominant calls and differences.
    test : default 'surrogate'
        p-values from look-alikes, or Fisher's z.
    alpha : default 0.05
        A test is violated where p is at most this.
    fisher_n : default None
        N of Fisher's z; by default what the samples are worth, or the interpolated times.
    lag : default 'auto'
        'auto' lets a layer trail the one before it, in series of 4 times or more.
    noise : default 'auto'
        'auto' estimates the noise of what a test conditions on, and allows for it.
    interpolate : default 'linear'
        'linear' fills only what is lacking; 'spline' goes to every half hour.
    dominant : default 'associated'
        'associated': a dominant transcript is shown to fit its protein better than the others do. 'any': it need
        only explain others away.
    permute : default 'units'
        What comparisons of rates take as independent.
    max_unit : default 500
        Units with more features are left out, and named.
    appris : default None
        APPRIS's table of principal isoforms.
    complexes : default None
        CORUM's table of protein complexes.
    tfs : default None
        A table of peaks and the transcription factors that bind them.
    """
