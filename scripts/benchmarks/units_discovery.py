"""Against a known truth: dominant transcripts under lag, violations under noise, and false discovery rates."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import histnet_dask
from histnet_dask.simulate.kinetics import COHORT, DAY, UNEVEN, Sampling
from histnet_dask.stats.tables import frame

DESIGNS = {
    "8 times × 3": DAY,
    "8 times × 3, shared trends": replace(DAY, trends=0.6),
    "6 uneven times × 3": UNEVEN,
    "6 times × 1": Sampling((0, 2, 6, 12, 18, 24), 1),
    "cohort of 108": COHORT,
    "cohort of 108, shared trends": replace(COHORT, trends=0.3),
    "cohort of 15": Sampling((), 15),
}
#: The statuses that are true of each kind of gene in `six_kinds`.
TRUE_OF = {
    "chain": {"passed on", "follows", "earlier link only"},
    "bypass": {"path around", "passed on", "follows", "earlier link only"},
    "no peak": {"follows"},
    "own course": {"changes without parent", "earlier link only"},
    "flat RNA": {"changes without parent"},
    "flat": {"earlier link only"},
}


def two_transcripts(design: Sampling, half_life: float, genes: int, seed: int, shares: tuple = (1, 0)) -> xr.DataTree:
    """Each protein is made from its transcripts a and b in these shares."""
    rng = np.random.default_rng(seed)
    a, b = (design.courses(genes, rng) for _ in "ab")
    protein = design.trailing(shares[0] * a + shares[1] * b, half_life) if any(shares) else design.courses(genes, rng)
    protein = design.measured(protein / protein.std(axis=1, keepdims=True), 0.2, rng)
    rna = pd.concat(design.measured(x, 0.1, rng).rename(index=f"{{}}{name}".format) for name, x in (("a", a), ("b", b)))
    links = pd.DataFrame({"transcript": rna.index, "protein": rna.index.str[:-1]})
    return histnet_dask.read_series({"rna": rna, "protein": protein}, links=links)


def six_kinds(
    design: Sampling, genes: int, seed: int, half_life: float = 0, noise: float = 0.3, gaps: float = 0
) -> tuple[xr.DataTree, pd.Series]:
    """Peak, RNA and protein of genes of each kind in TRUE_OF. Noise differs between features, up to `noise`."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(TRUE_OF), genes, p=[0.3, 0.1, 0.2, 0.1, 0.1, 0.2])
    peak, driver, other, turnover = (design.courses(genes, rng) for _ in range(4))
    rna = np.where((kinds == "no peak")[:, None], driver, 0.9 * peak + 0.44 * driver)
    protein = design.trailing(rna + 1.5 * peak * (kinds == "bypass")[:, None], half_life) + 0.15 * turnover
    rna[kinds == "flat RNA"] = 0
    protein[kinds == "flat RNA"] = other[kinds == "flat RNA"]
    protein[kinds == "own course"] = other[kinds == "own course"]
    protein[kinds == "flat"] = 0
    layers = {"atac": peak, "rna": rna, "protein": protein}
    layers = {name: design.measured(x, noise * rng.uniform(0.3, 1, genes), rng) for name, x in layers.items()}
    layers["protein"] = layers["protein"].mask(rng.random(layers["protein"].shape) < gaps)
    return histnet_dask.read_series(layers), pd.Series(kinds, layers["rna"].index)


def false_discoveries(result: xr.DataTree, kinds: pd.Series) -> dict[str, tuple[int, int]]:
    """For each kind of link and each status, (false ones, all)."""
    links = frame(result["links"]).query("supported")
    unlinked = {"atac-rna": ["no peak", "flat RNA"], "rna-protein": ["own course", "flat RNA", "flat"]}
    found = {
        kind: (int(kinds[units].isin(unlinked[kind]).sum()), len(units))
        for kind, units in links.groupby("kind")["unit"]
    }
    for status, units in frame(result["units"]).query("status != 'cannot tell'").groupby("status")["unit"]:
        found[status] = sum(status not in TRUE_OF[kind] for kind in kinds[units]), len(units)
    return found


def two_conditions(design: Sampling, genes: int, seed: int, half_life: float = 0) -> tuple[xr.DataTree, set[str]]:
    """In a fifth of the genes the treatment cuts the link. Everywhere, it doubles RNA's response and adds noise."""
    rng = np.random.default_rng(seed)
    linked = rng.random(genes) < 0.7
    cut = linked & (rng.random(genes) < 0.2 / 0.7)
    rna = []
    protein = []
    for name, follows, size, noise in (("ctrl", linked, 1, 0.2), ("treated", linked & ~cut, 2, 0.3)):
        x = size * design.courses(genes, rng)
        y = follows[:, None] * design.trailing(x, half_life) + 0.15 * design.courses(genes, rng)
        rna.append(design.measured(x, 0.1, rng, name))
        protein.append(design.measured(y, noise, rng, name))
    layers = {"rna": pd.concat(rna, axis=1), "protein": pd.concat(protein, axis=1)}
    return histnet_dask.read_series(layers), set(layers["rna"].index[cut])


def noisy_chains(design: Sampling, genes: int, noise: float, seed: int, effect: float = 2) -> xr.DataTree:
    """A peak makes two transcripts, and those a protein, which the first tenth of peaks also reach by another path.

    Each feature is measured with white noise of this share of its deviation.
    """
    rng = np.random.default_rng(seed)
    peak, *others = (design.courses(genes, rng) for _ in range(4))
    a, b = (peak + 0.7 * other for other in others[:2])
    protein = (a + b) / 2 + 0.7 * others[2] + effect * peak * (np.arange(genes) < genes // 10)[:, None]

    def measured(courses: np.ndarray) -> pd.DataFrame:
        return design.measured(courses, np.hypot(noise * design.at_samples(courses).std(axis=1), 0.02), rng)

    rna = pd.concat([measured(a).add_suffix("a", axis=0), measured(b).add_suffix("b", axis=0)])
    links = pd.DataFrame({"atac": rna.index.str[:-1], "rna": rna.index, "protein": rna.index.str[:-1]})
    return histnet_dask.read_series({"atac": measured(peak), "rna": rna, "protein": measured(protein)}, links=links)


def false_and_found(result: xr.DataTree) -> tuple[float, float]:
    """Of `noisy_chains`: the true independencies that are violated, in the worst kind, and the paths that are found."""
    tests = frame(result["tests"])
    planted = (tests["unit"].str[1:].astype(int) < result.attrs["units"] // 10) & (tests["kind"] == "atac-protein")
    violated = tests["verdict"] == "violated"
    return violated[~planted].groupby(tests["kind"]).mean().max(), violated[planted].mean()


def lag() -> None:
    for half_life in (0, 1, 2, 4, 6, 8):
        result = histnet_dask.units(two_transcripts(DAY, half_life, 1000, half_life))
        called = frame(result["dominant"])["dominant"].str[-1]
        print(
            f"Half-life {half_life} h: dominant right {np.mean(called == 'a'):.1%}, wrong {np.mean(called == 'b'):.1%}"
        )
    for words, shares in (("An unrelated protein", (0, 0)), ("Both transcripts alike", (1, 1))):
        called = frame(histnet_dask.units(two_transcripts(DAY, 4, 1000, 0, shares))["dominant"])["dominant"]
        print(f"{words}: {np.mean(called != ''):.1%} have a dominant one")


def noise() -> None:
    """Without lag and noise, the tests are those of 0.2.0."""
    for name in ("8 times × 3", "cohort of 15", "cohort of 108"):
        for share in (0, 0.25, 0.5):
            series = noisy_chains(DESIGNS[name], 2000, share, 0)
            ours = false_and_found(histnet_dask.units(series))
            plain = false_and_found(histnet_dask.units(series, noise="none", lag="none"))
            print(
                f"{name}, noise {share}: violated {ours[0]:.1%}, power {ours[1]:.0%}; "
                f"not allowed for, {plain[0]:.1%} and {plain[1]:.0%}"
            )


def statuses() -> None:
    totals: dict[str, np.ndarray] = {}
    for seed, (name, design) in enumerate(DESIGNS.items()):
        for half_life, share, gaps in ((0, 0.5, 0.1), (4, 0.2, 0)):
            series, kinds = six_kinds(design, 2000, seed, half_life, share, gaps)
            result = histnet_dask.units(series)
            found = false_discoveries(result, kinds)
            totals |= {what: totals.get(what, 0) + np.array(counts) for what, counts in found.items()}
            real = frame(result["support"])["real_share"].round(2).tolist()
            print(f"{name}, half-life {half_life if design.times else 0}, noise to {share}, gaps {gaps}")
            print(f"  (false, all): {found}; real shares {real}, of a true 0.7 and 0.6")
    for what, (false, every) in totals.items():
        print(f"In all, {what}: {false} false of {every} ({false / every:.1%})")


def differences() -> None:
    for name, design in DESIGNS.items():
        series, cut = two_conditions(design, 2000, 0, half_life=2)
        differ = set(frame(histnet_dask.units(series)["differences"]).query("differs")["unit"])
        print(f"{name}: {len(differ & cut)} of {len(cut)} cut links differ, and {len(differ - cut)} others")


def main(folder: Path) -> None:
    lag()
    noise()
    statuses()
    differences()
