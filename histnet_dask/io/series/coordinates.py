"""Links by place and by annotation: peaks to the coding transcripts near them, and those to their gene's proteins."""

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.io.annotation.transcripts import Annotation, tss_of
from histnet_dask.io.ids import none_match
from histnet_dask.io.knowledge.genes import Genes
from histnet_dask.io.series.layers import Layer
from histnet_dask.io.series.links import Features, Links
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.passes.series import MAX_LINKS
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.intervals import CHROM, Intervals, spans


def coding(annotation: Annotation) -> pd.DataFrame:
    """All the transcripts, where the file does not say which code."""
    every = annotation.transcripts
    return every[every["coding"]] if every["coding"].any() else every


def measured(transcripts: pd.DataFrame, features: Features) -> tuple[list[list[int]], str]:
    """For each transcript the features that measure it, and whether they are named by transcript, gene or symbol."""
    found = {
        name: [features.find(cell) if cell else [] for cell in transcripts[name]]
        for name in ("transcript", "gene", "symbol")
    }
    best = max(found, key=lambda name: len({i for own in found[name] for i in own}))
    if not any(found[best]):
        raise none_match(features.layer, features.ids, "the annotation's coding transcripts", transcripts["transcript"])
    return found[best], best


def starts_of(later: Layer, annotation: Annotation | None) -> pd.DataFrame:
    """The feature, chrom, start and end of each TSS; without an annotation, of the features' own places."""
    if annotation is None:
        columns = dict(zip(("chrom", "start", "end"), later.places or ([], [], []), strict=True))
        if later.strands is not None and later.places:
            start, end = later.places[1:]
            columns["start"] = np.where(np.isin(later.strands, ["-", "-1"]), end - 1, start)
            columns["end"] = np.where(np.isin(later.strands, ["+", "1"]), start + 1, end)
        return pd.DataFrame(columns).rename_axis("feature").reset_index().query("chrom != ''")
    transcripts = coding(annotation)
    transcripts = transcripts[transcripts["strand"] != 0]
    if not len(transcripts):
        raise HistnetError(f"{annotation.path} gives no strand, so it has no TSS to link peaks to.")
    tss, features = tss_of(transcripts), measured(transcripts, later.features)[0]
    found = pd.DataFrame(
        {"feature": features, "chrom": transcripts["chrom"].to_numpy(object), "start": tss, "end": tss + 1}
    )
    return found.explode("feature").dropna().astype({"feature": int}).drop_duplicates()


def _on_one_line(peaks: Layer, starts: pd.DataFrame) -> list[np.ndarray]:
    """The starts and ends of the peaks and then of the TSSs, with the chromosomes laid far apart."""
    assert peaks.places is not None
    chrom, start, end = peaks.places
    number, names = pd.factorize(np.concatenate([chrom, starts["chrom"].to_numpy(object)]))
    codes = pd.factorize(np.array([plain_chromosome(str(name)) for name in names], object))[0][number] * CHROM
    own, theirs = codes[: len(chrom)], codes[len(chrom) :]
    return [own + start, own + end, *(theirs + starts[side].to_numpy(np.int64) for side in ("start", "end"))]


def distances_of(peaks: Layer, starts: pd.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """For each (peak, feature), the bases from the peak's edge to the nearest TSS; NaN if none is on its chromosome."""
    first, last, tss_first, tss_last = _on_one_line(peaks, starts)
    order = np.argsort(starts["feature"].to_numpy(), kind="stable")
    bounds = (np.searchsorted(starts["feature"].to_numpy()[order], pairs[:, 1], side) for side in ("left", "right"))
    tss, link = spans(*bounds)
    gaps = np.maximum(first[pairs[link, 0]] - tss_last[order[tss]], tss_first[order[tss]] - last[pairs[link, 0]]) + 1
    found = np.full(len(pairs), np.nan)
    np.fmin.at(found, link, np.where(gaps < CHROM // 2, np.maximum(gaps, 0), np.nan))
    return found


def peak_links(annotation: Annotation | None, peaks: Layer, later: Layer, distance: int) -> Links:
    starts, name = starts_of(later, annotation), later.features.layer
    first, last, tss_first, tss_last = _on_one_line(peaks, starts)
    count = np.searchsorted(np.sort(first), tss_last + distance) - np.searchsorted(np.sort(last), tss_first - distance)
    if (links := pd.Series(count).groupby(starts["feature"].to_numpy()).max().sum()) > MAX_LINKS:
        raise HistnetError(f"--distance {distance:,} gives about {links:,} links, and the limit is {MAX_LINKS:,}.")
    peak, row = Intervals(tss_first - distance, tss_last + distance).overlaps(first, last)
    keys = np.unique(peak.astype(np.int64) * len(later.features.ids) + starts["feature"].to_numpy()[row])
    pairs = set(zip(*(own.tolist() for own in np.divmod(keys, len(later.features.ids))), strict=True))
    if not pairs:
        assert peaks.places is not None
        raise HistnetError(
            f"No feature of {peaks.features.layer} (on {peaks.places[0][0]}, …) lies within {distance:,} bases of a "
            f"TSS in {annotation.path if annotation else name} (on {starts['chrom'].iloc[0]}, …). Check that they are "
            "of one assembly."
        )
    what = f"the places of {name}"
    if annotation:
        what = f"the TSSs of {'coding ' * bool(annotation.transcripts['coding'].any())}transcripts"
    note = (
        f"{f'{annotation.path.name}: ' if annotation else ''}{len(pairs):,} links from {peaks.features.layer} "
        f"to {name}, within {distance:,} bases of {what}; "
        f"{len({i for _, i in pairs}):,} of its {len(later.features.ids):,} features have one"
    )
    return Links(0, pairs, note)


def gene_links(annotation: Annotation, earlier: Features, later: Features, layer: int, options: SeriesOptions) -> Links:
    transcripts = coding(annotation)
    proteins = Genes(f"features of {later.layer}", later.names, options.id_map)
    sources = measured(transcripts, earlier)[0]
    known = transcripts.groupby("gene")[["gene", "symbol", "protein"]].agg(set)
    made = {gene: proteins.find(set().union(*own)).tolist() for gene, *own in known.itertuples()}
    pairs = {(x, y) for gene, own in zip(transcripts["gene"], sources, strict=True) for x in own for y in made[gene]}
    if not pairs:
        error = none_match(later.layer, later.ids, f"the genes of {annotation.path}", made)
        raise HistnetError(f"{error} --id-map can join two kinds.")
    note = f"{annotation.path.name}: {len(pairs):,} links from {earlier.layer} to {later.layer}, through their genes"
    return Links(layer, pairs, f"{note}; {len({y for _, y in pairs}):,} of its {len(later.ids):,} features have one")
