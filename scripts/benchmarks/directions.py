"""The scoreboard's rows on perturbations and time courses, beside a plain method and GIES."""

import warnings
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import false_discovery_control, ttest_1samp, ttest_ind

import histnet_dask as hn
from histnet_dask.simulate.perturbations import Causes, knock_outs, perturbed_levels, perturbed_samples, time_course
from histnet_dask.stats.tables import frame
from scripts.benchmarks.harness import SHARED

Arrows = set[tuple[str, str]]
#: The methods were developed on seeds below these.
SEEDS = range(9000, 9012)
LOST = {"atx1-2-r7": "H3K4me1", "atx3-4-5": "H3K4me2", "atxr3": "H3K4me3"}


def read(name: str) -> pd.DataFrame:
    return pd.read_table(SHARED / f"known/{name}.tsv.gz")


def supported(result) -> Arrows:
    return set(map(tuple, frame(result["edges"]).query("supported")[["source", "target"]].to_numpy()))


def correlated_changes(table: pd.DataFrame, sheet: pd.DataFrame) -> Arrows:
    """The plain method over regions: a mark's change of normal scores correlates with the target's, by 0.1."""
    pools = table[sheet["column"]].T.groupby([sheet["condition"].to_numpy(), sheet["mark"].to_numpy()]).sum().T
    scores, found = ndtri((pools.rank() - 0.5) / len(pools)), set()
    control = sheet["condition"][sheet["target"] == ""].iloc[0]
    for condition, target in sheet.query("target != ''").groupby("condition")["target"].first().items():
        changes = scores[condition] - scores[control]
        found |= {
            (target, mark) for mark, cor in changes.corrwith(changes[target]).drop(target).items() if abs(cor) > 0.1
        }
    return found


def t_tests(table: pd.DataFrame, control: str) -> pd.DataFrame:
    """The plain method over samples: Welch's test of each condition and variable, with q-values."""
    each = {name: own.drop(columns="condition") for name, own in table.groupby("condition")}
    base, rows = each.pop(control), []
    for name, own in each.items():
        with warnings.catch_warnings(action="ignore"):
            p = ttest_ind(own, base, equal_var=False, nan_policy="omit").pvalue
        rows.append(
            pd.DataFrame(
                {"condition": name, "variable": own.columns, "effect": (own.mean() - base.mean()).values, "p": p}
            )
        )
    tests = pd.concat(rows).dropna()
    return tests.assign(moved=false_discovery_control(tests["p"]) <= 0.05)


def moved_by_targets(table: pd.DataFrame, control: str, targets: dict[str, str]) -> Arrows:
    moved = t_tests(table, control).query("moved")
    return {pair for pair in zip(moved["condition"].map(targets), moved["variable"], strict=True) if pair[0] != pair[1]}


def by_gies(table: pd.DataFrame, control: str, targets: dict[str, str]) -> Arrows:
    import gies

    names = list(table.columns.drop("condition"))
    data = [table.loc[table["condition"] == name, names].to_numpy(float) for name in (control, *targets)]
    graph = gies.fit_bic(data, [[], *([names.index(target)] for target in targets.values())])[0]
    return {(names[a], names[b]) for a, b in np.argwhere((graph != 0) & (graph.T == 0))}


def tally(title: str, cases: list[tuple[dict[str, Arrows], Arrows, Arrows]]) -> None:
    """Each case has the methods' arrows, the direct ones that could be found, and all true causes."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for methods, wanted, causes in cases:
        for name, found in methods.items():
            counts[name].update(drawn=len(found), causes=len(found & causes), direct=len(found & wanted))
    said = "; ".join(
        f"{name} {own['direct']} found, {own['causes']} causes of {own['drawn']} drawn" for name, own in counts.items()
    )
    print(f"{title}, {sum(len(case[1]) for case in cases)} direct edges: {said}", flush=True)


def _model(seed: int) -> tuple[np.random.Generator, Causes, list[int], Arrows]:
    rng, marks = np.random.default_rng(seed), (8, 12, 20)[seed % 3]
    model, targets = Causes.random(marks, rng, 2, 2), rng.choice(marks, marks * 2 // 3, replace=False).tolist()
    return rng, model, targets, {arrow for arrow in model.arrows if model.names.index(arrow[0]) in targets}


def simulated() -> None:
    of_regions, of_samples, of_wells = [], [], []
    for seed in SEEDS:
        rng, model, targets, wanted = _model(seed)
        table, sheet = knock_outs(model, {f"ko{j}": j for j in targets}, rng, depth=(5, 20, 60, 20)[seed % 4])
        ours = supported(hn.perturb(hn.read_table(table, samples=sheet)))
        of_regions.append(({"histnet": ours, "plain": correlated_changes(table, sheet)}, wanted, model.causes))
        table, aims = perturbed_samples(model, targets, rng), {model.names[j]: model.names[j] for j in targets}
        methods = {"plain": moved_by_targets(table, "wt", aims), "GIES": by_gies(table, "wt", aims)}
        of_samples.append(({"histnet": supported(hn.perturb(table))} | methods, wanted, model.causes))
        # Each condition is one well, which shifts each variable a little.
        wells = pd.factorize(table["condition"])[0]
        table[model.names] += rng.normal(0, 0.1, (wells.max() + 1, len(model.names)))[wells]
        methods = {"plain": moved_by_targets(table, "wt", aims), "GIES": by_gies(table, "wt", aims)}
        of_wells.append(({"histnet": supported(hn.perturb(table))} | methods, wanted, model.causes))
    tally("simulated knock-outs, regions", of_regions)
    tally("simulated knock-outs, samples", of_samples)
    tally("simulated knock-outs, cells of wells that shift", of_wells)
    runs: Counter = Counter()
    for seed in range(9000, 9060):
        rng, model, _, _ = _model(3 * seed)
        table, sheet = knock_outs(model, {"a": None, "b": None}, rng, 8000)
        sheet["target"] = sheet["condition"].map({"wt": "", "a": "m01", "b": "m02"})
        runs.update(
            histnet=_says_any(hn.perturb(hn.read_table(table, samples=sheet))),
            plain=bool(correlated_changes(table, sheet)),
        )
    print(f"simulated controls against controls, runs of 60 with an effect or arrow: {dict(runs)}", flush=True)


def _says_any(result) -> bool:
    return bool(result["effects"]["moved"].any() or supported(result))


def lincs() -> None:
    samples, known = read("lincs-histone-ms/samples"), read("lincs-histone-ms/known_targets")
    table = samples[["sample", "plate", "pert_iname", "target", "control"]].merge(read("lincs-histone-ms/crispr"))
    values = table.iloc[:, 5:]
    centred = values - values[table["target"] == "EGFP"].groupby(table["plate"]).mean().loc[table["plate"]].to_numpy()
    given = {"data": table.drop(columns="control"), "condition": "target", "control": "EGFP"}
    for name, effects in {
        "histnet": frame(hn.perturb(**given)["effects"]),
        "histnet --replicate": frame(hn.perturb(**given, replicate="pert_iname")["effects"]),
        "plain": t_tests(centred.assign(condition=table["target"]), "EGFP"),
    }.items():
        own = effects.set_index(["condition", "variable"])
        lost = (
            own.loc[list(zip(known["target"], known["check_peptide"], strict=True))].eval("moved and effect < 0").sum()
        )
        crossed = own.loc[
            [("EZH2", "H3K27ac1K36me0"), ("NSD1", "H3K27me3K36me0"), ("EP300", "H3K27me3K36me0")], "moved"
        ]
        print(
            f"lincs, {name}: {lost} of 11 lose their mark; {crossed.tolist()}; "
            f"AKT1 moves {own.loc['AKT1', 'moved'].mean():.0%}"
        )
    controls, runs = table.query("target == 'EGFP'"), Counter()
    for seed in range(100):
        dealt = controls.assign(target=np.random.default_rng(seed).permutation(np.arange(len(controls)) % 2))
        plain = t_tests(centred.loc[controls.index].assign(condition=dealt["target"].astype(str)), "0")["moved"].any()
        runs.update(
            histnet=_says_any(hn.perturb(dealt.drop(columns="control"), condition="target", control="0")),
            plain=int(plain),
        )
    print(f"lincs, control wells dealt in two, runs of 100 with an effect: {dict(runs)}", flush=True)


def arabidopsis() -> None:
    first, second = (read(f"arabidopsis-h3k4-mutants/chip{number}_rpkm").set_index("gene") for number in (1, 2))
    table = first.add_suffix("_1").join(second.filter(like="WT").add_suffix("_2"))
    sheet = pd.DataFrame(
        [(name, *name.split("_")) for name in table], columns=["column", "condition", "mark", "replicate"]
    )
    named = frame(hn.perturb(hn.read_table(table, samples=sheet))["conditions"]).set_index("condition")["moved_most"]
    sheet["target"] = sheet["condition"].map(LOST).fillna("")
    found = {
        "histnet": supported(hn.perturb(hn.read_table(table, samples=sheet))),
        "plain": correlated_changes(table, sheet),
    }
    print(f"arabidopsis: histnet names {sum(named[name] == mark for name, mark in LOST.items())} of 3 lost states")
    for name, arrows in found.items():
        print(f"arabidopsis, {name}: {sorted(arrows)}", flush=True)


def tunnel() -> None:
    table = read("light-tunnel/measurements").rename(columns={"experiment": "condition"})
    targets = {name: name.partition("_")[0] for name in sorted(set(table["condition"]) - {"reference"})}
    truth = set(map(tuple, read("light-tunnel/truth").to_numpy()))
    ours = supported(hn.perturb(table, targets=pd.DataFrame(targets.items(), columns=["condition", "target"])))
    methods = {
        "histnet": ours,
        "plain": moved_by_targets(table, "reference", targets),
        "GIES": by_gies(table, "reference", targets),
    }
    tally(
        "light-tunnel, shifted colours", [(methods, {arrow for arrow in truth if arrow[0] in targets.values()}, truth)]
    )


def alarm() -> None:
    folder, cases = SHARED / "oracles/bnlearn_alarm", []
    levels = pd.read_table(folder / "data.tsv.gz", keep_default_na=False, dtype=str).apply(
        lambda own: pd.factorize(own)[0]
    )
    truth = sorted(map(tuple, pd.read_table(folder / "true_arcs.tsv").to_numpy()[:, :2]))
    for seed in SEEDS[:3]:
        rng = np.random.default_rng(seed)
        targets = list(rng.choice(levels.columns, 10, replace=False))
        table = perturbed_levels(levels, truth, np.repeat(["wt", *targets], [5000] + [500] * 10), rng)
        unperturbed = perturbed_levels(levels, truth, np.full(10_000, "wt"), rng).drop(columns="condition")
        methods = {
            "histnet": supported(hn.perturb(table)),
            "bayes, unperturbed": supported(hn.bayes(unperturbed, trials=0, null_trials=0)),
        }
        cases.append(
            (
                methods | {"plain": moved_by_targets(table, "wt", {name: name for name in targets})},
                set(truth),
                set(truth),
            )
        )
    tally("alarm, where only direct edges count as causes", cases)


def plain_order(a: np.ndarray, b: np.ndarray) -> int:
    """A t test of the signed areas over genes: 1 if a is first."""
    first, second = (np.diff(own - own.mean(axis=0)) for own in (a, b))
    test = ttest_1samp((first[:, :-1] * second[:, 1:] - second[:, :-1] * first[:, 1:]).sum(axis=1), 0)
    return int(np.sign(test.statistic) * (test.pvalue < 0.05))


def _series(layers: dict[str, np.ndarray], times: np.ndarray):
    genes = pd.Index([f"g{i}" for i in range(len(next(iter(layers.values()))))], name="gene")
    return hn.read_series({name: pd.DataFrame(own, genes, [f"{t:g}h" for t in times]) for name, own in layers.items()})


def simulated_times() -> None:
    designs = [[0, 1, 2, 4, 8, 24], [0, 4, 8, 12, 16, 20], [0, 3, 6, 9, 12, 18, 24, 36, 48, 72, 120, 168]]
    for lag in (0, 0.08):
        counts: Counter = Counter()
        for seed in range(9000, 9030):
            times = np.array(designs[seed % 3], float)
            lags = {name: k * lag * times[-1] / 2 for k, name in enumerate("abcde")}
            layers = time_course(lags, times, 3000, np.random.default_rng(seed))
            pairs = frame(hn.timing(_series(layers, times))["pairs"])
            plain = np.array([plain_order(layers[a], layers[b]) for a, b in combinations(layers, 2)])
            true = pairs["b"].map(lags) - pairs["a"].map(lags)
            counts.update(
                {
                    "histnet forward": sum(pairs["first"] == pairs["a"]),
                    "histnet back": sum(pairs["first"] == pairs["b"]),
                }
            )
            counts.update(
                {
                    "plain forward": sum(plain > 0),
                    "plain back": sum(plain < 0),
                    "covered": true.between(pairs["low"], pairs["high"]).sum(),
                }
            )
        print(f"simulated courses, lag {lag}, 300 pairs: { {name: int(n) for name, n in counts.items()} }", flush=True)


def transdifferentiation() -> None:
    layers = {
        name: read(f"transdifferentiation-marks/{name}") for name in ("H3K27ac", "H3K36me3", "H3K4me3", "expression")
    }
    rna = layers["expression"].iloc[:, 1:].to_numpy()
    for row in frame(hn.timing(hn.read_series(layers))["pairs"]).query("b == 'expression'").itertuples():
        plain = ("cannot tell", row.a, row.b)[plain_order(layers[row.a].iloc[:, 1:].to_numpy(), rna)]
        print(f"transdifferentiation, {row.a}: histnet {row.first or 'cannot tell'} ({row.lead:+.1f} h); plain {plain}")


def scoreboard() -> None:
    if SHARED.is_dir():
        for rows in (lincs, arabidopsis, tunnel, alarm, transdifferentiation):
            rows()
    simulated()
    simulated_times()


def main(folder) -> None:
    scoreboard()
