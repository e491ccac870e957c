"""What a count will read, with every file's header checked before any is counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from histnet_dask.clusters.progress import say
from histnet_dask.clusters.sharing import check_files
from histnet_dask.counting import expression
from histnet_dask.counting.genome import binned_lengths, no_common_chromosome
from histnet_dask.counting.options import CountOptions
from histnet_dask.counting.regions import Chromosomes, Regions, Spec, binned, listed
from histnet_dask.counting.samples import read_samples
from histnet_dask.counting.sheet import SheetRow, opened
from histnet_dask.counting.sources import Sources, read_sources
from histnet_dask.counting.tallying import Targets
from histnet_dask.counting.tracks import given_kinds
from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.annotation.transcripts import Annotation
from histnet_dask.io.tracks.base import Track
from histnet_dask.options import TableSource
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.intervals import CHROM, Bins, Intervals, merged
from histnet_dask.store.layout import check_name

#: A bigWig is read in stretches that hold regions, joined across gaps this small.
_GAP = 10_000


def dataset_name(cell_type: str, spec: Spec, options: CountOptions) -> str:
    return check_name(cell_type if len(options.regions) == 1 else f"{cell_type}-{spec.label}")


@dataclass(frozen=True)
class Plan:
    sheet: TableSource
    options: CountOptions
    cell_types: dict[str, dict[str, list[SheetRow]]]
    annotation: Annotation | None
    regions: list[Regions]
    targets: Targets
    #: How the sheet was read, and which of its columns were not used.
    sheet_note: str
    #: The kind that --kind or the sheet gives a mark, by its cell type and its name.
    kinds: dict[tuple[str, str], str]

    @cached_property
    def tables(self) -> dict[tuple[SheetRow, int], tuple[np.ndarray, str, int]]:
        """Each table of expression, joined to each set of regions."""
        entries = [entry for marks in self.cell_types.values() for own in marks.values() for entry in own]
        return {
            (entry, j): expression.joined(entry, regions, self.annotation, self.options.genes)
            for entry in entries
            for j, regions in enumerate(self.regions)
            if entry.kind == "table"
        }

    def unaligned(self, entries: list[SheetRow]) -> tuple[int, ...]:
        """The chromosomes that the header of one of these BAMs lacks."""
        headers = [
            set(map(plain_chromosome, e.track.sizes)) for e in entries if e.track and e.track.is_reads and e.track.sizes
        ]
        return tuple(i for name, i in self.targets.chromosomes.items() if any(name not in own for own in headers))


def make_plan(sheet: TableSource, options: CountOptions, stored_marks: Callable[[], list[str]]) -> Plan:
    """A target can be one of the sheet's marks, or one that the store has."""
    specs = _specs(options)
    samples = read_samples(sheet)
    if samples.note:
        say(f"{sheet.name}: {samples.note}")
    marks = [sample.mark for sample in samples.samples]
    cell_types = opened(samples.checked([*(stored_marks() if samples.target_places else ()), *marks]))
    kinds = given_kinds(cell_types, options.kind, sheet.name)
    entries = [entry for marks in cell_types.values() for own in marks.values() for entry in own]
    tracks = [entry.track for entry in entries if entry.track]
    check_files([track.path for track in tracks])
    sources = read_sources(specs, tracks, options)
    for file in filter(None, (sources.annotation, *sources.regions.values())):
        say(f"{file.path.name}: read as {file.format}")

    chromosomes = Chromosomes()
    regions = _regions(specs, sources, tracks, chromosomes, options)
    exons = _exons(entries, regions, sources.annotation, chromosomes, options)
    for each in regions:
        _require_common_chromosome(each, tracks)
    places = [_on_all(each.places, len(chromosomes.names)) for each in regions]
    blacklist = _blacklist(sources.blacklist, chromosomes, set(sources.lengths)) if sources.blacklist else None
    # A run of bins must be read from its start, and RNA in the exons.
    whole_genome = Bins(np.full(len(chromosomes.names), 2**32 - 1), 1)
    needed = [whole_genome] if options.binned else [*places, *(exons[:1] if exons else ())]
    wanted = _stretches(needed, chromosomes) if any(track.format.by_stretches for track in tracks) else {}
    targets = Targets(
        chromosomes.numbers, sources.spellings, sources.lengths, places, exons, blacklist, wanted, options
    )
    plan = Plan(sheet, options, cell_types, sources.annotation, regions, targets, samples.note, kinds)
    _ = plan.tables
    return plan


def _specs(options: CountOptions) -> list[Spec]:
    specs = [Spec.parse(text) for text in options.regions]
    if len({spec.label for spec in specs}) < len(specs):
        raise HistnetError(f"--regions names one set twice: {listing(spec.label for spec in specs)}.")
    if options.select != "all" and not all(spec.kind in ("tss", "body") for spec in specs):
        raise HistnetError("Representative genes can be selected only in --regions tss or body: add --select all.")
    return specs


def _regions(
    specs: list[Spec], sources: Sources, tracks: list[Track], chromosomes: Chromosomes, options: CountOptions
) -> list[Regions]:
    bins = [spec for spec in specs if spec.kind == "bins"]
    whole = binned_lengths(sources.lengths, tracks, sources.given, sources.spellings, options) if bins else {}
    made = {spec: binned(spec, whole, chromosomes, options) for spec in bins}
    for spec in specs:
        if spec not in made:
            file = sources.regions.get(spec, sources.annotation)
            made[spec] = listed(spec, file, sources.lengths, chromosomes, options)
    return [made[spec] for spec in specs]


def _require_common_chromosome(regions: Regions, tracks: list[Track]) -> None:
    names = [regions.chromosomes[i] for i in np.unique(regions.places.covered(0)[0] // CHROM)]
    plain = set(map(plain_chromosome, names))
    for track in tracks:
        if track.sizes is not None and plain.isdisjoint(map(plain_chromosome, track.sizes)):
            raise no_common_chromosome(track, track.sizes, names)


def _on_all(places: Intervals | Bins, chromosomes: int) -> Intervals | Bins:
    """Bins, with none on the chromosomes that only other regions are on."""
    if isinstance(places, Bins):
        return Bins(np.pad(places.sizes, (0, chromosomes - len(places.sizes))), places.width)
    return places


def _exons(
    entries: list[SheetRow],
    regions: list[Regions],
    annotation: Annotation | None,
    chromosomes: Chromosomes,
    options: CountOptions,
) -> Any:
    entry = next((entry for entry in entries if entry.kind == "exons"), None)
    if entry is None:
        return None
    if annotation is None:
        raise HistnetError(f"{entry.path} is RNA-seq, which is counted in exons: give --annotation.")
    for each in regions:
        expression.loci_of(each, annotation, options.per, entry)
    return expression.merged_exons(annotation, options.per, chromosomes)


def _blacklist(file: Annotation, chromosomes: Chromosomes, known: set[str]) -> Intervals | None:
    plain = {name: plain_chromosome(name) for name in file.chromosomes}
    if known.union(chromosomes.numbers).isdisjoint(plain.values()):
        raise HistnetError(
            f"The blacklist {file.path} ({listing(sorted(plain), 3)}) has no chromosome of the regions or the tracks."
        )
    numbers = file.transcripts["chrom"].map({name: chromosomes.numbers.get(plain[name], -1) for name in plain})
    offsets = numbers.to_numpy(np.int64) * CHROM
    starts, ends = ((offsets + file.transcripts[side].to_numpy())[offsets >= 0] for side in ("start", "end"))
    return Intervals(*merged(starts, ends)) or None


def _stretches(
    places: Sequence[Intervals | Bins], chromosomes: Chromosomes
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    starts, ends = (np.concatenate(each) for each in zip(*(own.covered(_GAP) for own in places), strict=True))
    starts, ends = merged(starts, ends, _GAP)
    cuts = np.searchsorted(starts, np.arange(1, len(chromosomes.names)) * CHROM)
    pieces = zip(chromosomes.numbers, np.split(starts % CHROM, cuts), np.split(ends % CHROM, cuts), strict=True)
    return {name: (low, high) for name, low, high in pieces}
