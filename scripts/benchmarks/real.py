"""The scoreboard: experiments whose answer is known, and hard simulations, beside a plain method and a peer."""

import contextlib
import io
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.special import ndtri
from scipy.stats import chi2_contingency, zscore
from sklearn.covariance import GraphicalLassoCV

import histnet_dask as hn
from histnet_dask.simulate.marks import hidden_levels, random_truth, read_counts
from histnet_dask.stats.correlation import partial_correlation
from histnet_dask.stats.tables import frame
from scripts.benchmarks import compendium, directions, units_links
from scripts.benchmarks.harness import HISTNET, SHARED, measure

Edges = set[frozenset[str]]
Arrows = set[tuple[str, str]]
SEEDS = range(9000, 9010)
SPOILT = (
    "edges of 0.05 to 0.2",
    "0.3 to 3 reads",
    "copy number",
    "a batch that replicates share",
    "ratios over one input",
    "12 plates",
    "5% gaps",
)
TIMED_MARKS = "H3K27ac H3K27me3 H3K36me3 H3K4me1 H3K4me2 H3K4me3 H3K9ac H3K9me3 H4K20me1 expression"


def read(name: str) -> pd.DataFrame:
    return pd.read_table(SHARED / f"{name}.tsv.gz")


def ours(table: pd.DataFrame, **options: object) -> Edges:
    """None where the table is refused."""
    try:
        edges = frame(hn.spcn(table, bootstraps=0, **options)["edges"]).query("kept")
    except hn.HistnetError:
        return set()
    return set(map(frozenset, edges[["a", "b"]].to_numpy()))


def _pairs(table: pd.DataFrame, chosen: np.ndarray) -> Edges:
    return {frozenset(table.columns[pair]) for pair in np.argwhere(np.triu(chosen, 1))}


def plain(table: pd.DataFrame) -> Edges:
    """Spearman on the rows that each pair has, an inverse, and a cut at 0.1. Replicates are summed."""
    table = _pooled(table)
    return _pairs(table, np.abs(partial_correlation(table.corr("spearman").to_numpy())) >= 0.1)


def lasso(table: pd.DataFrame) -> Edges:
    """On ranks, with a gap as the middle rank."""
    table = _pooled(table)
    with warnings.catch_warnings(action="ignore"):
        precision = GraphicalLassoCV().fit(np.nan_to_num(zscore(table.rank(), nan_policy="omit"))).precision_
    return _pairs(table, precision != 0)


def _pooled(table: pd.DataFrame) -> pd.DataFrame:
    values = table.drop(columns=["chrom", "start", "end", "plate"], errors="ignore")
    return values.T.groupby(lambda name: name.partition("_rep")[0]).sum(min_count=1).T


EDGE_METHODS: dict[str, Callable[[pd.DataFrame], Edges]] = {"histnet": ours, "plain": plain, "GraphicalLassoCV": lasso}


def score_edges(title: str, cases: list[tuple[pd.DataFrame, Edges]]) -> None:
    counts: dict[str, Counter] = defaultdict(Counter)
    for table, truth in cases:
        for name, method in EDGE_METHODS.items():
            found = method(table)
            counts[name].update(true=len(found & truth), false=len(found - truth))
    said = "; ".join(f"{name} {own['true']} true, {own['false']} false" for name, own in counts.items())
    print(f"{title}, {sum(len(truth) for _, truth in cases)} edges: {said}", flush=True)


def supported(table: pd.DataFrame) -> Arrows:
    edges = frame(hn.bayes(table, trials=0, null_trials=0)["edges"]).query("supported")
    return set(zip(edges["source"], edges["target"], strict=True))


def plain_arrows(table: pd.DataFrame) -> Arrows:
    """A plain edge x – z points at z if some y is related to z, and independent of x."""
    cor, edges = table.corr("spearman").abs(), plain(table)
    sextiles = table.rank(method="dense", pct=True).apply(pd.qcut, q=6, labels=False, duplicates="drop")
    found = {
        (x, z)
        for x, z, y in permutations(table, 3)
        if {x, z} in edges
        and min(cor[x][z], cor[z][y]) > 0.1
        and cor[x][y] < 0.35 * cor[x][z] * cor[z][y]
        and chi2_contingency(pd.crosstab(sextiles[x], sextiles[y])).pvalue > 0.001
    }
    return {arrow for arrow in found if arrow[::-1] not in found}


def boss(table: pd.DataFrame) -> Arrows:
    from causallearn.search.PermutationBased.BOSS import boss as search

    with contextlib.redirect_stdout(io.StringIO()):
        graph = search(ndtri((table.rank().to_numpy() - 0.5) / len(table)), "local_score_BIC_from_cov", verbose=False)
    return {tuple(table.columns[pair]) for pair in np.argwhere((graph.graph.T == 1) & (graph.graph != 1))}


def light_tunnel() -> None:
    table = read("known/light-tunnel/measurements").query("experiment == 'reference'").drop(columns="experiment")
    truth = set(map(tuple, read("known/light-tunnel/truth").to_numpy()))
    score_edges("light-tunnel", [(table, set(map(frozenset, truth)))])
    for name, method in {"histnet": supported, "plain": plain_arrows, "BOSS": boss}.items():
        found = method(table)
        turned = sum(arrow[::-1] in truth for arrow in found)
        print(f"light-tunnel, arrows: {name} {len(found & truth)} right of {len(found)}, {turned} reversed", flush=True)


def with_expression() -> Iterator[tuple[str, pd.DataFrame, str]]:
    yield "mouse-esc", read("tables/mouse-esc").drop(columns="EB_RPKM"), "ESC_RPKM"
    for cell in ("H1", "GM12878", "K562"):
        yield f"human-{cell}", read(f"tables/human-{cell}").dropna(ignore_index=True), "mRNA_count"
    marks = {mark: read(f"known/transdifferentiation-marks/{mark}").set_index("gene") for mark in TIMED_MARKS.split()}
    yield "transdifferentiation, 0 h", pd.DataFrame({mark: own["0h"] for mark, own in marks.items()}), "expression"


def profiles() -> None:
    """The share of the variance of expression's ranks that two groups explain."""
    for name, table, expression in with_expression():
        data = hn.read_table(table, expression=expression)
        ranks = data["signal"].to_pandas().rank()
        levels = ranks.pop(expression).to_numpy()
        found = {"k-means": np.corrcoef(kmeans2(zscore(ranks.to_numpy()), 2, minit="++", seed=0)[1], levels)[0, 1]}
        for method, preset in (("histnet", "default"), ("--preset paper", "paper")):
            regions = frame(hn.profiles(data, preset=preset)["regions"])
            found[method] = np.corrcoef(regions["group"] == "H", levels[regions["row"]])[0, 1]
        print(f"{name}, profiles: {'; '.join(f'{method} {cor**2:.0%}' for method, cor in found.items())}", flush=True)


def thinned_atac() -> None:
    """The answer is the plain method's at full depth, where counting noise is slight."""
    deep = read("known/erythroid-crispri/atac_counts").set_index("peak")
    deep = deep.loc[deep.sum(axis=1).nlargest(30_000).index].reset_index(drop=True)
    for reads in (30, 10):
        shallow = np.random.default_rng(0).binomial(deep, np.minimum(reads / deep.mean(), 1))
        score_edges(f"ATAC thinned to {reads} reads", [(pd.DataFrame(shallow, columns=deep.columns), plain(deep))])


def real_gaps() -> None:
    """The answer is the plain method's before the gaps were made."""
    tables = {
        "mouse-esc": read("tables/mouse-esc").drop(columns="EB_RPKM").select_dtypes("number"),
        "ccle-histone-ms": read("known/ccle-histone-ms/marks")
        .select_dtypes("number")
        .dropna(axis=1, thresh=880)
        .dropna(),
    }
    for name, table in tables.items():
        gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
        score_edges(f"{name} with 10% gaps", [(gappy, plain(table))])


def complexes(folder: Path) -> None:
    store = folder / "compendium.zarr"
    measure(HISTNET, "count", store, compendium.TRACKS / "samples.tsv", *compendium.REGIONS, repeats=1)
    measure(HISTNET, "spcn", store, "K562", repeats=1)
    names, values = compendium.in_memory(store)
    found = {
        "histnet": compendium.stored_correlations(store),
        "ChromNet's way": pd.DataFrame(np.corrcoef(values, dtype=np.float32), names, names),
    }
    said = "; ".join(f"{name} {compendium.average_precision(cor):.3f}" for name, cor in found.items())
    print(f"encode-compendium, average precision for CORUM: {said}", flush=True)


def simulated(spoilt: str, seed: int, rows: int = 12_000) -> tuple[pd.DataFrame, Edges]:
    rng, p = np.random.default_rng(seed), 30 if spoilt == "5% gaps" else 12
    names, truth = random_truth(p, 18 if spoilt == "0.3 to 3 reads" else p, rng)
    if spoilt == "edges of 0.05 to 0.2":
        truth = {pair: np.sign(size) * rng.uniform(0.05, 0.2) for pair, size in truth.items()}
    levels = hidden_levels(names, truth, rng.standard_normal((rows, p)))
    table = pd.DataFrame(read_counts(levels, rng, 20), columns=names)
    if spoilt == "0.3 to 3 reads":
        table[:] = rng.poisson(np.exp(rng.uniform(np.log(0.3), np.log(3), p) + 0.75 * levels - 0.75**2 / 2))
    if spoilt == "ratios over one input":
        table = np.log2((table + 1) / (rng.poisson(6, (rows, 1)) + 1) / 3)
    if spoilt == "12 plates":
        plate = rng.integers(12, size=rows)
        table = pd.DataFrame(levels + rng.normal(size=(12, p))[plate], columns=names).assign(plate=plate)
    if spoilt == "copy number":
        copies = np.repeat(rng.integers(1, 7, 40), rows // 40)[:, None]
        table[:] = rng.poisson(10 * np.exp(0.6 * levels) * copies)
        table = table.assign(chrom="chr1", start=np.arange(rows) * 50_000, end=np.arange(rows) * 50_000 + 2000)
    if spoilt == "a batch that replicates share":
        each = [rng.poisson(10 * np.exp(0.6 * levels + 0.6 * rng.normal(size=(rows, 1)))) for _ in range(2)]
        table = pd.DataFrame(np.hstack(each), columns=[f"{name}_rep{i}" for i in (1, 2) for name in names])
    if spoilt == "5% gaps":
        table = table.mask(rng.random(table.shape) < 0.05)
    return table, set(map(frozenset, truth))


def main(folder: Path) -> None:
    if SHARED.is_dir():
        light_tunnel()
        profiles()
        thinned_atac()
        real_gaps()
        complexes(folder)
    for spoilt in SPOILT:
        score_edges(f"simulated, {spoilt}", [simulated(spoilt, seed) for seed in SEEDS])

    directions.scoreboard()
    units_links.scoreboard()
