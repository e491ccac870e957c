"""Matching the layers' samples by condition, time and replicate."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.series.names import samples_from_names
from histnet_dask.io.series.sheet import SeriesSheet, read_sample_sheet
from histnet_dask.io.series.times import ASK, Sample, SamplesByLayer, are_enough
from histnet_dask.options import TableSource


def read_samples(
    columns: dict[str, list[str]], path: TableSource | None, conditions: Sequence[str] = (), by_name: bool = False
) -> SeriesSheet:
    """From a sheet, or else from the names. Refuses layers whose samples cannot be matched, and shows both sets."""
    if path:
        sheet = read_sample_sheet(path, columns, conditions, by_name)
    elif set(conditions) - {"none"}:
        raise HistnetError(f"--condition {conditions[0]} names a column of the sample sheet. Give one with --samples.")
    else:
        sheet = SeriesSheet(samples_from_names(columns, conditions=not conditions), {}, [])
    layers = _in_one_unit(sheet.samples)
    if not path:
        _refuse_numbered(sheet.samples, layers)
    layers, notes = _of_shared_conditions(layers)
    return SeriesSheet(layers, sheet.further, sheet.notes + notes)


def _in_one_unit(layers: SamplesByLayer) -> SamplesByLayer:
    """A bare number is in the unit that the other layers use, or in hours where they use several."""
    units = {sample.unit for samples in layers.values() for sample in samples.values()} - {None}
    unit = None if not units else units.pop() if len(units) == 1 else 1.0

    def converted(sample: Sample) -> Sample:
        return sample if sample.unit else replace(sample, time=round(sample.time * (unit or 1), 9), unit=unit)

    return {layer: {name: converted(each) for name, each in samples.items()} for layer, samples in layers.items()}


def _refuse_numbered(given: SamplesByLayer, layers: SamplesByLayer) -> None:
    for layer, samples in given.items():
        numbers = sorted({sample.time for sample in samples.values()})
        bare = not any(sample.unit for sample in samples.values())
        numbered = bare and len(numbers) > 2 and numbers[0] >= 0 and (np.diff(numbers) == 1).all()
        others = {sample.time for name in layers if name != layer for sample in layers[name].values()}
        if numbered and others and not {sample.time for sample in layers[layer].values()} <= others:
            raise HistnetError(f"The samples of {layer} ({listing(samples, 6)}) may be numbered, not timed. {ASK}")


def _match(some: list[Sample], others: list[Sample]) -> bool:
    if len({bool(np.isnan(sample.time)) for sample in some + others}) > 1:
        return False
    labels = {(str(sample.time), sample.replicate) for sample in others}
    return are_enough([sample for sample in some if (str(sample.time), sample.replicate) in labels])


def _of_shared_conditions(layers: SamplesByLayer) -> tuple[SamplesByLayer, list[str]]:
    """Without the conditions in which the layers cannot be matched, and a note on those."""
    conditions = {layer: {sample.condition for sample in samples.values()} for layer, samples in layers.items()}
    every = set.union(*conditions.values())
    usable = set(every)
    for first, second in combinations(layers, 2):
        if not conditions[first] & conditions[second]:
            theirs = [listing(sorted(conditions[layer])) or "none" for layer in (first, second)]
            raise HistnetError(
                f"{first} ({theirs[0]}) and {second} ({theirs[1]}) have no condition in common, and samples of "
                "different conditions are never paired. Spell each condition alike in both, or give --samples a sheet "
                "with a column 'condition'."
            )
        pair = [list(layers[layer].values()) for layer in (first, second)]
        usable = {name for name in usable if _match(*([s for s in each if s.condition == name] for each in pair))}
        if not usable:
            within = " within a condition (--condition none ignores conditions)" if any(every) else ""
            raise HistnetError(
                f"The samples of {first} ({listing(pair[0], 18)}) cannot be matched with those of {second} "
                f"({listing(pair[1], 18)}). They must share 2 times with their replicates, or 4 subjects{within}. {ASK}"
            )
    kept = {layer: {name: s for name, s in each.items() if s.condition in usable} for layer, each in layers.items()}
    note = f"Left out, as the layers share fewer than 2 times or 4 subjects of them: {listing(sorted(every - usable))}"
    return kept, [note] if every - usable else []
