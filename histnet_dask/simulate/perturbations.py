"""Knock-outs of marks and time courses, from a known model."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Causes:
    """A linear model of the marks' log levels, with loops and hidden causes."""

    names: list[str]
    #: [a, b] is the direct effect of a on b.
    effects: np.ndarray
    #: Hidden causes × marks.
    hidden: np.ndarray

    @classmethod
    def random(cls, marks: int, rng: np.random.Generator, loops: int = 1, hidden: int = 1) -> "Causes":
        sizes = rng.uniform(0.3, 0.7, (marks, marks)) * rng.choice([1, 1, -1], (marks, marks))
        effects = np.triu(rng.random((marks, marks)) < 2.8 / marks, 1) * sizes
        for a, b in rng.permutation(np.argwhere(effects))[:loops]:
            effects[b, a] = rng.choice([-0.35, 0.35])
        effects *= min(1, 0.7 / max(np.abs(np.linalg.eigvals(effects)).max(), 1e-9))
        shared = np.array([0.8 * np.isin(np.arange(marks), rng.choice(marks, 3, replace=False)) for _ in range(hidden)])
        order = rng.permutation(marks)
        return cls(
            [f"m{j:02}" for j in range(marks)], effects[np.ix_(order, order)], shared.reshape(-1, marks)[:, order]
        )

    @property
    def arrows(self) -> set[tuple[str, str]]:
        return {(self.names[a], self.names[b]) for a, b in np.argwhere(self.effects)}

    @property
    def causes(self) -> set[tuple[str, str]]:
        """Direct or not."""
        reach = np.linalg.matrix_power(np.eye(len(self.names)) + (self.effects != 0), len(self.names))
        return {(self.names[a], self.names[b]) for a, b in np.argwhere(reach) if a != b}

    def inputs(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return (
            rng.standard_normal((rows, len(self.names))) + rng.standard_normal((rows, len(self.hidden))) @ self.hidden
        )

    def levels(
        self, inputs: np.ndarray, target: int | None = None, left: float = 1.0, shift: float = 0.0
    ) -> np.ndarray:
        """The target keeps the share `left` of what drives it, and is moved by `shift`."""
        kept, moved = np.ones(len(self.names)), np.zeros(len(self.names))
        if target is not None:
            kept[target], moved[target] = left, shift
        return np.asarray((inputs * kept + moved) @ np.linalg.inv(np.eye(len(kept)) - self.effects * kept))


def library(levels: np.ndarray, rng: np.random.Generator, depth: float, least_efficiency: float) -> np.ndarray:
    """Reads of standardised levels. The library has its own depth, and its own share of reads from the background."""
    signal = np.exp(0.9 * levels + 0.15 * rng.standard_normal(len(levels)))
    efficiency = rng.uniform(least_efficiency, 0.95)
    return rng.poisson(depth * rng.uniform(0.5, 1.5) * (1 - efficiency + efficiency * signal / signal.mean()))


def knock_outs(
    model: Causes,
    targets: dict[str, int | None],
    rng: np.random.Generator,
    rows: int = 12_000,
    *,
    replicates: int = 2,
    depth: float = 20,
    least_efficiency: float = 0.4,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Regions × libraries, and their sheet. Beside wt, each condition loses 60% to 95% of its target, if it has one."""
    inputs, columns, sheet = model.inputs(rows, rng), {}, []
    deviations = model.levels(inputs).std(axis=0)
    for condition, target in ({"wt": None} | targets).items():
        levels = model.levels(inputs, target, rng.uniform(0.05, 0.4)) / deviations
        for name, own in zip(model.names, levels.T, strict=True):
            for number in range(1, replicates + 1):
                columns[column := f"{condition}_{name}_{number}"] = library(own, rng, depth, least_efficiency)
                sheet.append((column, name, number, condition, "" if target is None else model.names[target]))
    return pd.DataFrame(columns), pd.DataFrame(sheet, columns=["column", "mark", "replicate", "condition", "target"])


def perturbed_samples(model: Causes, targets: list[int], rng: np.random.Generator, rows: int = 300) -> pd.DataFrame:
    """Samples × marks. Beside wt, each `condition` has the name of its target, which it lowers by two deviations."""
    parts = {"wt": model.levels(model.inputs(3 * rows, rng))}
    parts |= {model.names[j]: model.levels(model.inputs(rows, rng), j, 0.3, -2) for j in targets}
    tables = [pd.DataFrame(own, columns=model.names).assign(condition=name) for name, own in parts.items()]
    return pd.concat(tables, ignore_index=True)


def perturbed_levels(
    observed: pd.DataFrame, arrows: list[tuple[str, str]], conditions: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """New rows of a discrete table with known arrows. A `condition` that names a variable sets it at random."""
    parents = {name: [a for a, b in arrows if b == name] for name in observed}
    levels, found = observed.max() + 1, pd.DataFrame(index=range(len(conditions)))
    for name in TopologicalSorter(parents).static_order():
        radix = np.cumprod([1, *levels[parents[name]]])
        counts = np.full((radix[-1], levels[name]), 0.01)
        np.add.at(counts, (observed[parents[name]].to_numpy(int) @ radix[:-1], observed[name]), 1)
        chances = counts[found[parents[name]].to_numpy(int) @ radix[:-1]]
        chances[conditions == name] = 1
        found[name] = rng.multinomial(1, chances / chances.sum(axis=1, keepdims=True)).argmax(axis=1)
    return found.assign(condition=conditions)


def time_course(
    lags: dict[str, float], times: np.ndarray, genes: int, rng: np.random.Generator, spoilt: float = 1.0
) -> dict[str, np.ndarray]:
    """Genes × times of log levels. Each gene rises, falls or peaks, and each layer follows that by its lag.

    Layers have unequal noise. Samples have their own efficiency and GC bias, and some noise is shared within a time.
    """
    span = times[-1] - times[0]
    onsets = times[0] + span * rng.uniform(0, 1, (2, genes, 1)) ** 1.5
    sizes = rng.standard_normal((2, genes, 1)) * (rng.random((genes, 1)) < 0.5)
    widths = span * rng.uniform(0.04, 0.15, (2, genes, 1))
    gc, shared, layers = rng.standard_normal((genes, 1)), rng.standard_normal((genes, len(times))), {}
    for name, lag in lags.items():
        base = rng.normal(6, 1.5, (genes, 1))
        course = (sizes * np.tanh((times - lag - onsets) / widths)).sum(axis=0) * rng.uniform(0.3, 1, (genes, 1))
        of_samples = rng.normal(0, 0.1, len(times)) * (base - 6) + rng.normal(0, 0.08, len(times)) * gc + 0.05 * shared
        noise = rng.uniform(0.05, 0.4) * rng.uniform(0.6, 1.4, len(times)) * rng.standard_normal(shared.shape)
        layers[name] = base + course + spoilt * (of_samples + rng.normal(0, 0.3, len(times))) + noise
    return layers
