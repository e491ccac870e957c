"""One condition of a series, ready for testing: its features as vectors, their look-alikes, and their units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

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
    keys: np.ndarray
    parents: list[Features]
    units: list[Unit]
    #: Every feature of every unit, as unit × features + feature, sorted.
    nodes: np.ndarray
    lookalikes: Lookalikes
    #: The look-alikes of links: features that are in units, since those often have more in common than the others.
    peers: Lookalikes
    #: layers × samples: what evening out depth took.
    depths: np.ndarray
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
        return np.array([self.keys[list(unit.layers[-1])].min() for unit in self.units])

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
        for layer in range(len(self.layers)):
            features = self.by_key[self.starts[layer] : self.starts[layer + 1]]
            features = features[self.in_unit[features]]
            # Each layer goes by another step, in case two have the same values, and so the same keys.
            source[features] = np.roll(features, layer + 1)
        holder = np.argsort(source)

        def moved(pools: Lookalikes) -> Lookalikes:
            return Lookalikes.of([holder[stratum] for stratum in pools.members], self.nodes, len(self.ids))

        return replace(
            self,
            placed=self.placed[source],
            measured=self.measured[source],
            abundance=self.abundance[source],
            keys=self.keys[source],
            lookalikes=moved(self.lookalikes),
            peers=moved(self.peers),
        )

    def subset(self, samples: np.ndarray) -> "Multiome":
        design = self.design.subset(samples)
        return replace(
            self,
            design=design,
            half_lives=self.half_lives if lags.can_show(design) else self.half_lives[:1],
            placed=self.placed[:, samples],
            measured=self.measured[:, samples],
            depths=self.depths[:, samples],
        )


def _parents(layers: list[UsableLayer], starts: np.ndarray, links: tuple[np.ndarray, ...]) -> list[Features]:
    """Each feature's parents that have ancestors of their own in every earlier layer."""
    numbers = [
        dict(zip(layer.ids, range(first, first + len(layer.ids)), strict=True))
        for layer, first in zip(layers, starts.tolist(), strict=False)
    ]
    place = {layer.name: j for j, layer in enumerate(layers)}
    linked: dict[int, set[int]] = {}
    for name, source, target in zip(*(column.tolist() for column in links), strict=True):
        parent = numbers[place[name]].get(source)
        child = numbers[place[name] + 1].get(target)
        if parent is not None and child is not None:
            linked.setdefault(child, set()).add(parent)
    parents: list[Features] = [()] * starts[-1]
    for child in sorted(linked):
        parents[child] = tuple(sorted(u for u in linked[child] if parents[u] or u < starts[1]))
    return parents


def assemble(
    layers: list[UsableLayer],
    links: tuple[np.ndarray, ...],
    unit_of: np.ndarray,
    design: SeriesDesign,
    half_lives: np.ndarray,
    max_unit: int,
) -> Multiome:
    """Links the layers, drops features with no parent, and forms the units."""
    starts = np.cumsum([0, *(len(layer.ids) for layer in layers)])
    parents = _parents(layers, starts, links)
    tops: dict[str, list[int]] = {}
    for top, name in enumerate(unit_of[layers[-1].rows].tolist(), int(starts[-2])):
        if parents[top]:
            tops.setdefault(str(name), []).append(top)
    every = [with_ancestors(name, tops[name], parents, len(layers)) for name in sorted(tops)]
    units = [unit for unit in every if len(unit.features) <= max_unit]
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
        "samples": len(design.times),
        "times": 0 if design.cohort else len(np.unique(design.times)),
        "too_large": [each.name for each in every if len(each.features) > max_unit],
        "layers": {},
    }
    normal = []
    members = []
    peers = []
    for j, layer in enumerate(layers):
        rows = slice(starts[j], starts[j + 1])
        orphans = sum(not each for each in parents[rows]) if j else 0
        facts["layers"][layer.name] = layer.facts | {"no_parent": orphans, "in_units": int(in_unit[rows].sum())}
        normal.append({"layer": layer.name, **normality(layer.placed[in_unit[rows]], design)})
        traits = design.responsiveness(layer.placed), nan_mean(layer.placed), layer.keys
        members += [starts[j] + stratum for stratum in strata(*traits)]
        chosen = np.flatnonzero(in_unit[rows] | (in_unit[rows].sum() < _MIN_PEERS))
        peers += [starts[j] + chosen[stratum] for stratum in strata(*(trait[chosen] for trait in traits))]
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
        parents=parents,
        units=units,
        nodes=nodes,
        lookalikes=Lookalikes.of(members, nodes, starts[-1]),
        peers=Lookalikes.of(peers, nodes, starts[-1]),
        depths=np.array([layer.depths for layer in layers]),
        normality=normal,
        facts=facts,
    )
