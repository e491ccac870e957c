"""One condition of a series, ready for testing: its features as vectors, their look-alikes, and their units."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.analyses.units import lags
from histnet_dask.analyses.units.correlating import Conditioned, Gaps, condition
from histnet_dask.analyses.units.design import SeriesDesign, nan_mean, of_length_one
from histnet_dask.analyses.units.layers import UsableLayer
from histnet_dask.analyses.units.lookalikes import Lookalikes, strata
from histnet_dask.analyses.units.normality import normality
from histnet_dask.analyses.units.structure import Features, Unit, with_ancestors
from histnet_dask.errors import HistnetError
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.tables import text

#: A table, as its columns by name.
Columns = dict[str, np.ndarray]
#: With fewer of a layer's features in units, links take their look-alikes from all.
_MIN_PEERS = 300
#: Above this persistence, each replicate has a course of its own.
_LASTING = 0.2
#: With more pairs of features of the first layer within units, as windows of 1 Mb give, those are not tested.
MAX_PAIRS_OF_PEAKS = 2_000_000


@dataclass(frozen=True)
class Multiome:
    """Features are numbered through all the layers. With the k-th half-life, feature f is k × features + f."""

    design: SeriesDesign
    half_lives: np.ndarray
    layers: list[str]
    #: The first feature of each layer, then the number of features.
    starts: np.ndarray
    ids: np.ndarray
    #: features × samples: the normalised values, and which of them were not filled in.
    placed: np.ndarray
    measured: np.ndarray
    abundance: np.ndarray
    is_log: np.ndarray
    keys: np.ndarray
    #: The layers' names, with parallel marks in place of their layer's; and each feature's place among them.
    marks: list[str]
    mark_of: np.ndarray
    parents: list[Features]
    #: Of every link: child × features + parent, sorted; and the bases between the two, or NaN.
    link_keys: np.ndarray
    distances: np.ndarray
    #: From `PairsToSum.tests`, if each sample here is a pool of cells.
    of_cells: np.ndarray | None
    #: Whether its units have too many features in the first layer for tests among them, or given them.
    is_wide: bool
    units: list[Unit]
    #: Every feature of every unit, as unit × features + feature, sorted.
    nodes: np.ndarray
    lookalikes: Lookalikes
    #: The look-alikes of links: features that are in units, since those often have more in common than the others.
    peers: Lookalikes
    #: layers × samples: what evening out depth took.
    depths: np.ndarray
    #: marks × samples: what kinetics gives back of that, and what taking logs added to the `amounts`.
    trends: np.ndarray
    pseudocounts: np.ndarray
    normality: list[dict[str, Any]]
    facts: dict[str, Any]

    @cached_property
    def layer_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.layers)), np.diff(self.starts))

    @cached_property
    def names(self) -> np.ndarray:
        return text(unit.name for unit in self.units)

    @cached_property
    def unit_keys(self) -> np.ndarray:
        keys = self.keys.tolist()
        return np.array([min(keys[v] for v in unit.layers[-1]) for unit in self.units], np.uint64)

    @cached_property
    def in_unit(self) -> np.ndarray:
        return np.bincount(self.nodes % len(self.ids), minlength=len(self.ids)) > 0

    @cached_property
    def by_key(self) -> np.ndarray:
        return np.lexsort((self.keys, self.layer_of))

    @cached_property
    def series(self) -> np.ndarray:
        """features × samples, so that a dot product is a correlation."""
        return self.design.vectors(self.placed)

    @cached_property
    def has_gaps(self) -> bool:
        return not self.measured.all()

    @cached_property
    def _persistence(self) -> list[float]:
        return [
            lags.persistence(self.design, self.placed[some[:2000]]) for some in np.split(self.by_key, self.starts[1:-1])
        ]

    @cached_property
    def can_trail(self) -> np.ndarray:
        """Which features have a course over time. For the others, a choice of lags would only cost power."""
        if len(self.half_lives) == 1:
            return np.zeros(len(self.ids), bool)
        return lags.has_course(self.design, self.placed) | (np.array(self._persistence) > _LASTING)[self.layer_of]

    @property
    def can_show_order(self) -> bool:
        return lags.can_show(self.design)

    @cached_property
    def evenly(self) -> "Multiome":
        """Dynamical weights leave most of a series to its last few samples, too few to tell features apart."""
        return self if self.design.cohort else replace(self, design=replace(self.design, even=True))

    def link_numbers(self, links: Columns) -> np.ndarray:
        return np.searchsorted(self.link_keys, links["y"] * len(self.ids) + links["x"])

    def measured_times(self, features: np.ndarray) -> np.ndarray:
        """features × distinct times: whether any replicate has a value that was not filled in."""
        return np.asarray(self.measured[features] @ self.design.at_time > 0)

    def amounts(self, features: np.ndarray) -> np.ndarray:
        """Their normalised values on the linear scale. They are above 0, since they hold the `pseudocounts`."""
        values = self.placed[features] + self.trends[self.mark_of[features]]
        logs = np.exp2(np.clip(values, -500, 500))
        floors = np.maximum(np.fmax.reduce(values, axis=1, keepdims=True) / 100, 1e-100)
        return np.where(self.is_log[features, None], logs, np.maximum(values, floors))

    @cached_property
    def without_lags(self) -> "Multiome":
        return replace(self, half_lives=self.half_lives[:1])

    @cached_property
    def _filters(self) -> np.ndarray:
        """layers × half-lives × samples × samples: from a feature's values to its lagged series, weighted."""
        filters = []
        for lasting in self._persistence[:-1]:
            matrices = [lags.lagging(self.design, half_life, lasting) for half_life in self.half_lives[1:]]
            filters.append([self.design.weighted(each) for each in (np.eye(len(self.design.times)), *matrices)])
        return np.array(filters)

    def at_every_lag(self, features: np.ndarray) -> np.ndarray:
        """half-lives × features × samples, for features of one layer: weighted, but of their own lengths."""
        if len(self.half_lives) == 1 or not len(features):
            return self.design.weighted(self.placed[features])[None]
        return self.placed[features] @ self._filters[self.layer_of[features[0]]]

    def vectors(self, features: np.ndarray) -> np.ndarray:
        """The series of an array of features, lagged or not, along a new last axis."""
        lag, plain = np.divmod(features, len(self.ids))
        vectors = self.series.take(plain, axis=0)
        if lag.any():
            lagged = np.flatnonzero(lag)
            rows, plain = vectors.reshape(lag.size, -1), plain.ravel()[lagged]
            filters = self.layer_of[plain] * len(self.half_lives) + lag.ravel()[lagged]
            for which in np.flatnonzero(np.bincount(filters)).tolist():
                own = np.flatnonzero(filters == which)
                matrix = self._filters[divmod(which, len(self.half_lives))]
                rows[lagged[own]] = of_length_one(self.placed.take(plain[own], axis=0) @ matrix)
        return vectors

    def gaps(self, given: np.ndarray) -> Gaps | None:
        """For tests with these conditioning sets."""
        if not self.has_gaps:
            return None
        return Gaps(self.measured[given % len(self.ids)].all(axis=1), np.sqrt(self.design.weights))

    def condition(self, members: np.ndarray, matrix: bool = False) -> Conditioned:
        """Each row of `members` is a test: S, then x, then y."""
        return condition(self.vectors(members), self.gaps(members[:, :-2]), self.design.spent, matrix)

    def strangers(self, features: np.ndarray, units: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """For each feature another of its layer, drawn by a hash, from outside the unit wherever that can be found."""
        first = self.starts[self.layer_of[features]]
        size = np.diff(self.starts)[self.layer_of[features]]
        found = features.copy()
        todo = np.arange(len(features))
        for attempt in range(20):
            if not len(todo):
                break
            offsets = (mix(draws[todo], attempt) >> np.uint64(1)).astype(np.int64) % size[todo]
            found[todo] = self.by_key[first[todo] + offsets]
            nodes = units[todo] * len(self.ids) + found[todo]
            todo = todo[self.nodes[np.searchsorted(self.nodes, nodes) % len(self.nodes)] == nodes]
        return found

    def shuffled(self) -> "Multiome":
        """The same units, in which every feature has the values of another of its layer: no link is real."""
        source = np.arange(len(self.ids))
        for mark in range(len(self.marks)):
            features = self.by_key[(self.in_unit & (self.mark_of == mark))[self.by_key]]
            # Each layer goes by another step, in case two have the same values, and so the same keys.
            source[features] = np.roll(features, mark + 1)
        holder = np.argsort(source)

        def moved(pools: Lookalikes) -> Lookalikes:
            return Lookalikes.of([holder[stratum] for stratum in pools.members], self.nodes, len(self.ids))

        return replace(
            self,
            placed=self.placed[source],
            measured=self.measured[source],
            abundance=self.abundance[source],
            keys=self.keys[source],
            of_cells=None if self.of_cells is None else self.of_cells[1:],
            lookalikes=moved(self.lookalikes),
            peers=moved(self.peers),
        )

    def halves(self) -> list["Multiome"]:
        """For the tests of links alone. None where the replicates are too few."""
        if self.of_cells is not None:
            return [replace(self, of_cells=self.of_cells[:, [half]]) for half in (1, 2)]
        return [self._subset(half) for half in self.design.halves()]

    def _subset(self, samples: np.ndarray) -> "Multiome":
        design = self.design.subset(samples)
        return replace(
            self,
            design=design,
            half_lives=self.half_lives if lags.can_show(design) else self.half_lives[:1],
            placed=self.placed[:, samples],
            measured=self.measured[:, samples],
            depths=self.depths[:, samples],
        )


def _linked(layers: list[UsableLayer], starts: np.ndarray, links: Columns) -> tuple[np.ndarray, np.ndarray]:
    """The keys and the rows of the links whose parents have ancestors of their own in every earlier layer."""
    keys, rows, is_reached = [], [], np.arange(starts[-1]) < starts[1]
    for j, (earlier, later) in enumerate(pairwise(layers)):
        own = np.flatnonzero(links["layer"] == earlier.name)
        x, y = (
            pd.Index(earlier.ids).get_indexer(links["source"][own]),
            pd.Index(later.ids).get_indexer(links["target"][own]),
        )
        usable = (x >= 0) & (y >= 0) & is_reached[starts[j] + x]
        is_reached[starts[j + 1] + y[usable]] = True
        keys.append(((starts[j + 1] + y) * starts[-1] + starts[j] + x)[usable])
        rows.append(own[usable])
    distinct, first = np.unique(np.concatenate(keys), return_index=True)
    return distinct, np.concatenate(rows)[first]


def _units(every: list[Unit], max_unit: int) -> tuple[list[Unit], bool]:
    """Those that are small enough, and whether they are wide. The first layer of wide units costs few tests."""
    units = [unit for unit in every if len(unit.features) <= max_unit]
    if sum(len(unit.layers[0]) ** 2 // 2 for unit in units) <= MAX_PAIRS_OF_PEAKS and 2 * len(units) >= len(every):
        return units, False
    if sum(len(unit.layers[0]) ** 2 // 2 for unit in every) <= MAX_PAIRS_OF_PEAKS:
        return units, False
    return [unit for unit in every if len(unit.features) - len(unit.layers[0]) <= max_unit], True


def assemble(
    layers: list[UsableLayer],
    links: Columns,
    unit_of: np.ndarray,
    design: SeriesDesign,
    half_lives: np.ndarray,
    max_unit: int,
    of_cells: np.ndarray | None,
) -> Multiome:
    """Links the layers, drops features with no parent, and forms the units."""
    starts = np.cumsum([0, *(len(layer.ids) for layer in layers)])
    link_keys, link_rows = _linked(layers, starts, links)
    firsts = np.searchsorted(link_keys, np.arange(starts[-1] + 1) * starts[-1]).tolist()
    every_parent = (link_keys % starts[-1]).tolist()
    parents = [tuple(every_parent[first:last]) for first, last in pairwise(firsts)]
    tops: dict[str, list[int]] = {}
    for top, name in enumerate(unit_of[layers[-1].rows].tolist(), int(starts[-2])):
        if parents[top]:
            tops.setdefault(str(name), []).append(top)
    every = [with_ancestors(name, tops[name], parents, len(layers)) for name in sorted(tops)]
    units, is_wide = _units(every, max_unit)
    if not units:
        raise HistnetError(
            f"No feature of {layers[-1].name} has usable ancestors in every layer, within --max-unit {max_unit}. "
            "Check the links: `histnet query STORE series/NAME/links`."
        )
    feature = np.concatenate([unit.features for unit in units])
    unit = np.repeat(np.arange(len(units)), [len(each.features) for each in units])
    in_unit = np.isin(np.arange(starts[-1]), feature)

    facts: dict[str, Any] = {
        "units": len(units),
        "samples": layers[0].facts.get("cells", len(design.times)),
        "pools": 0 if of_cells is None else len(design.times),
        "times": 0 if design.cohort else len(np.unique(design.times)),
        "too_large": sorted({each.name for each in every} - {each.name for each in units}),
        "wide": is_wide,
        "layers": {},
    }
    normal = []
    members: list[np.ndarray] = []
    peers: list[np.ndarray] = []
    for j, layer in enumerate(layers):
        rows = slice(starts[j], starts[j + 1])
        orphans = sum(not each for each in parents[rows]) if j else 0
        facts["layers"][layer.name] = layer.facts | {"no_parent": orphans, "in_units": int(in_unit[rows].sum())}
        normal.append({"layer": layer.name, **normality(layer.placed[in_unit[rows]], design)})
        traits = design.responsiveness(layer.placed), nan_mean(layer.placed), layer.keys
        for mark in dict.fromkeys(layer.marks):
            own = layer.marks == mark
            chosen = own & (in_unit[rows] | (in_unit[rows][own].sum() < _MIN_PEERS))
            for found, some in ((members, np.flatnonzero(own)), (peers, np.flatnonzero(chosen))):
                found += [starts[j] + some[stratum] for stratum in strata(*(trait[some] for trait in traits))]
    mark_of, marks = pd.factorize(np.concatenate([layer.marks for layer in layers]))
    nodes = unit * starts[-1] + feature
    return Multiome(
        design=design,
        half_lives=half_lives,
        layers=[layer.name for layer in layers],
        starts=starts,
        ids=np.concatenate([layer.ids for layer in layers]),
        placed=np.concatenate([layer.placed for layer in layers]),
        measured=np.concatenate([layer.measured for layer in layers]),
        abundance=np.concatenate([layer.abundance for layer in layers]),
        keys=np.concatenate([layer.keys for layer in layers]),
        is_log=np.concatenate([layer.is_log for layer in layers]),
        marks=list(marks),
        mark_of=mark_of,
        parents=parents,
        link_keys=link_keys,
        distances=links["distance"][link_rows],
        of_cells=None if of_cells is None else of_cells[..., link_rows],
        is_wide=is_wide,
        units=units,
        nodes=nodes,
        lookalikes=Lookalikes.of(members, nodes, starts[-1]),
        peers=Lookalikes.of(peers, nodes, starts[-1]),
        depths=np.array([layer.depths for layer in layers]),
        trends=np.concatenate([layer.trends for layer in layers]),
        pseudocounts=np.concatenate([layer.pseudocounts for layer in layers]),
        normality=normal,
        facts=facts,
    )
