from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import histnet_dask as hn
from histnet_dask import HistnetError
from histnet_dask.analyses.perturb.files import read_spike_reads
from histnet_dask.analyses.perturb.paths import Intervention, Relations, direct_effect
from histnet_dask.analyses.perturb.summary import summary
from histnet_dask.simulate.perturbations import Causes, knock_outs, library, perturbed_levels, perturbed_samples
from histnet_dask.stats.tables import frame

NAMES = list("ABCDE")


def model():
    """A → B → C, a loop of C and D, and a hidden cause of A and E."""
    effects = np.zeros((5, 5))
    effects[[0, 1, 2, 3], [1, 2, 3, 2]] = 0.7, 0.6, 0.5, -0.4
    return Causes(NAMES, effects, np.array([[0.9, 0, 0, 0, 0.9]]))


def arrows(result):
    return set(frame(result["edges"]).query("supported")[["source", "target"]].itertuples(index=False, name=None))


def by_pair(result):
    return frame(result["edges"]).set_index(["source", "target"])


def effects(result):
    return frame(result["effects"]).set_index(["condition", "variable"])


def of_regions(targets="ABCDE", seed=0, **how):
    aims = {f"ko{name}": NAMES.index(name) for name in targets}
    return knock_outs(model(), aims, np.random.default_rng(seed), 6000, **{"least_efficiency": 0.7} | how)


def perturb(table, sheet, **options):
    return hn.perturb(hn.read_table(table, samples=sheet), **options)


@pytest.mark.parametrize("shape", ["regions", "samples"])
def test_loops_hidden_causes_and_effects_that_are_passed_on(shape):
    samples = perturbed_samples(model(), list(range(5)), np.random.default_rng(1), 600)
    result = perturb(*of_regions()) if shape == "regions" else hn.perturb(samples)
    edges = by_pair(result)
    assert arrows(result) == model().arrows
    assert edges.loc[("A", "C"), "status"] == "passed on"
    assert edges.loc[("A", "E"), "status"] == "no effect"
    assert edges.loc[("A", "B"), "reason"].startswith("Losing A lowers B")
    assert edges.loc[("A", "B"), "reason"].endswith("; losing B leaves A alone.")
    assert "loop" in edges.loc[("D", "C"), "reason"]
    assert frame(result["conditions"])["target_moved"].all()


def test_with_one_mark_perturbed_it_says_what_to_do_next():
    result = perturb(*of_regions("A"))
    assert arrows(result) == {("A", "B")}
    assert "B can pass that on" in by_pair(result).loc[("A", "C"), "reason"]
    assert frame(result["next"]).set_index("target").loc["E", "partners"] == "A"
    assert f"Perturbing {frame(result['next'])['target'][0]} next" in summary(result)


def test_direct_effects_are_those_of_the_inverse():
    rng = np.random.default_rng(2)
    causes = Causes.random(7, rng, loops=2)
    totals = [causes.levels(np.zeros((1, 7)), j, 0, -1)[0] for j in range(7)]
    every = {
        j: Intervention("", j, own, np.zeros(7), 30, (own != 0) & (np.arange(7) != j), True)
        for j, own in enumerate(totals)
    }
    for i, j in np.argwhere(np.abs(totals) * (1 - np.eye(7)) > 1e-9):
        others = {k: own for k, own in every.items() if k != i}
        found = direct_effect(every[i], j, others, Relations(np.eye(7), 1000)).effect
        assert np.sign(round(found, 9)) == -np.sign(causes.effects[i, j])


def test_controls_against_controls_show_nothing():
    runs = 0
    for seed in range(20):
        table, sheet = knock_outs(model(), {"x": None}, np.random.default_rng(seed), 3000, least_efficiency=0.2)
        result = perturb(table, sheet.assign(target=np.where(sheet["condition"] == "x", "B", "")))
        runs += bool(result["effects"]["moved"].any() or arrows(result))
    assert runs <= 1
    assert "may have failed" in summary(result)
    assert "no effect" not in result["edges"]["status"].values


def test_a_drug_that_leaves_its_targets_level_alone():
    table, sheet = of_regions("B")
    unchanged = knock_outs(model(), {"koB": None}, np.random.default_rng(0), 6000, least_efficiency=0.7)[0]
    table[["koB_B_1", "koB_B_2"]] = unchanged[["koB_B_1", "koB_B_2"]]
    result = perturb(table, sheet)
    # C is in a loop with D, so only its own perturbation could show all that it passes on.
    assert arrows(result) - {("B", "D")} == {("B", "C")}
    assert "drug inhibits" in frame(result["conditions"])["note"][0]


def test_without_targets_it_names_what_was_lost_and_draws_no_arrow():
    table, sheet = of_regions("AD")
    result = perturb(table, sheet.drop(columns="target"))
    assert list(result["conditions"]["moved_most"].values) == ["A", "D"]
    assert not arrows(result)
    assert "--targets" in summary(result)
    targets = pd.DataFrame({"Condition": ["koa", "koD"], "Target": ["a", "SETD2"]})
    result = perturb(table, sheet.drop(columns="target"), targets=targets)
    assert arrows(result) == {("A", "B")}
    assert "SETD2 was not measured" in summary(result)


def test_one_library_of_each_condition():
    result = perturb(*of_regions("AD", replicates=1))
    assert list(result["conditions"]["moved_most"].values) == ["A", "D"]
    assert not arrows(result)
    assert "There are no replicates" in summary(result)


def test_two_targets_at_once_are_told_apart():
    rng, causes = np.random.default_rng(3), model()
    inputs = causes.inputs(8000, rng)
    both = {"wt": causes.levels(inputs), "ko": causes.levels(inputs * [0.2, 1, 1, 1, 1], 2, 0.2)}
    rows = [(f"{c}{name}{k}", name, k, c, "A;C" * (c == "ko")) for c in both for name in NAMES for k in (1, 2)]
    table = pd.DataFrame(
        {column: library(both[c][:, NAMES.index(name)] / 1.4, rng, 30, 0.8) for column, name, _, c, _ in rows}
    )
    sheet = pd.DataFrame(rows, columns=["column", "mark", "replicate", "condition", "target"])
    assert arrows(perturb(table, sheet)) == {("A", "B"), ("C", "D")}


def test_spike_ins_show_a_loss_everywhere():
    rng = np.random.default_rng(4)
    table, sheet = knock_outs(model(), {"ko": None}, rng, 4000, least_efficiency=0.94)
    spikes = pd.DataFrame(rng.poisson(table.mean(), (200, len(table.columns))), columns=table.columns)
    table[["ko_B_1", "ko_B_2"]] = rng.binomial(table[["ko_B_1", "ko_B_2"]], 0.25)
    places = {
        "chrom": ["chr1"] * 4000 + ["dm6_2L"] * 200,
        "start": np.arange(4200) * 10**5,
        "end": np.arange(4200) * 10**5 + 99,
    }
    placed = pd.concat([table, spikes], ignore_index=True).assign(**places)
    blind = perturb(table, sheet)
    assert not blind["effects"]["moved"].any()
    assert "a loss everywhere" in summary(blind)
    for result in (
        perturb(placed, sheet),
        perturb(placed.replace("dm6_2L", "fly2L"), sheet, spike_in="fly*"),
        perturb(table, sheet, spike_reads=sheet.assign(spike_in=spikes.sum().to_numpy())),
    ):
        found = effects(result).query("moved")
        assert list(found.index) == [("ko", "B")]
        assert found["effect"].iloc[0] == pytest.approx(-2, abs=0.1)
    with pytest.raises(HistnetError, match="no row for A in wt, replicate 1"):
        perturb(table, sheet, spike_reads=sheet.assign(spike_in=5)[1:])


def test_a_store_gives_what_memory_does_whatever_the_chunks_and_the_order(
    histnet, store, tmp_path, small_chunks, monkeypatch
):
    monkeypatch.setattr("histnet_dask.analyses.perturb.reading._MAX_VALUES", 40_000)
    table, sheet = of_regions("AB")
    table["koB_A_1"] *= 300
    expected = perturb(table, sheet)
    hn.import_table(store, "x", table.iloc[:, ::-1].assign(gene=[f"g{i}" for i in range(6000)]), samples=sheet[::-1])
    assert "A → B" in histnet("perturb", store, "x").err
    for name in ("effects", "edges"):
        pd.testing.assert_frame_equal(
            hn.query(store, f"perturb/x/{name}"), frame(expected[name]), check_dtype=False, atol=1e-5
        )
    assert expected.attrs["rows_read"] < 3100
    listed = histnet("responders", store, "x", "koB", "B", "--top", 30).out.splitlines()[1:]
    rows = [int(line.split("\t")[1]) for line in listed]
    assert (table["wt_B_1"][rows] > table["wt_B_1"].quantile(0.95)).all()
    for ending in ("graphml", "svg"):
        histnet("export", store, "perturb/x", "-o", tmp_path / f"x.{ending}")
    assert 'source="A" target="B"' in (tmp_path / "x.graphml").read_text()


def test_each_time_has_its_own_control():
    table, sheet = of_regions("A")
    late, late_sheet = of_regions("A", seed=9)
    both = pd.concat([sheet.assign(time="1h"), late_sheet.assign(time="6h", column="late" + late_sheet["column"])])
    result = perturb(table.join(late.add_prefix("late")), both)
    assert list(result["conditions"]["condition"].values) == ["koA-1h", "koA-6h"]
    assert not effects(result).xs("E", level=1)["moved"].any()


def on_plates(rng):
    """ko lowers A by 1. The plate p3 has no control, and `alone` is only on p4."""
    cells = [("wt", "p1"), ("wt", "p2"), ("ko", "p1"), ("ko", "p3"), ("other", "p2"), ("other", "p3"), ("alone", "p4")]
    table = pd.DataFrame(np.repeat(cells, 12, axis=0), columns=["condition", "plate"])
    shifts = table["plate"].str[1].astype(int).to_numpy()[:, None] * 3.0
    table[NAMES] = shifts + rng.normal(0, 0.3, (len(table), 5)) - np.outer(table["condition"] == "ko", [1, 0, 0, 0, 0])
    return table


def test_plates_are_held_fixed_as_by_least_squares():
    table = on_plates(np.random.default_rng(5))
    table.loc[::7, "A"] = np.nan
    result = hn.perturb(table)
    known = table.dropna()
    design = np.column_stack(
        [known["condition"] == "ko", known["condition"] == "other", pd.get_dummies(known["plate"])]
    )
    assert effects(result).loc[("ko", "A"), "effect"] == pytest.approx(np.linalg.lstsq(design * 1.0, known["A"])[0][0])
    assert list(effects(result).query("moved").index) == [("ko", "A")]
    assert effects(result).loc["alone", "effect"].isna().all()
    assert "alone: It shares no plate with the control" in summary(result)


def test_two_groups_give_students_interval():
    table = pd.DataFrame({"x": np.random.default_rng(6).normal(size=8), "condition": ["wt", "ko"] * 4})
    table.loc[1::2, "x"] = table["x"][::2].to_numpy() + 1
    expected, row = stats.ttest_ind(table["x"][1::2], table["x"][::2]), effects(hn.perturb(table)).iloc[0]
    assert [row["low"], row["high"], row["q"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])


def test_wells_of_one_guide_are_one_replicate():
    rng = np.random.default_rng(7)
    guides = np.repeat(np.arange(12), 30)
    table = pd.DataFrame(rng.normal(size=(12, 5))[guides] + rng.normal(0, 0.3, (360, 5)), columns=NAMES)
    table = table.assign(guide=[f"g{i}" for i in guides], gene=guides // 4)
    assert hn.perturb(table, condition="gene", control="0")["effects"]["moved"].any()
    result = hn.perturb(table, condition="gene", control="0", replicate="guide")
    assert not result["effects"]["moved"].any()
    assert list(result["conditions"]["replicates"].values) == [4, 4]


def test_amounts_give_fold_changes(small_chunks):
    table = perturbed_samples(model(), [4], np.random.default_rng(8), 2000)
    table[NAMES] = 2 ** table[NAMES]
    assert effects(hn.perturb(table)).loc[("E", "E"), "effect"] == pytest.approx(-2, abs=0.1)


def test_a_discrete_chain_is_directed_from_its_one_target():
    rng = np.random.default_rng(9)
    observed = pd.DataFrame({"A": rng.integers(3, size=3000) // 2 * 2})
    for parent, child in pairwise(NAMES):
        observed[child] = np.where(rng.random(3000) < 0.7, observed[parent], rng.choice([0, 0, 2], 3000))
    chain = list(pairwise(NAMES))
    result = hn.perturb(perturbed_levels(observed, chain, np.repeat(["wt", "B"], 3000), rng))
    assert arrows(result) == set(chain)
    assert "assumes no hidden cause" in by_pair(result).loc[("C", "D"), "reason"]


def test_in_a_discrete_table_a_failure_shows_nothing_and_a_drug_what_it_blocks():
    rng, conditions = np.random.default_rng(12), np.array(["wt", "A"] * 2000)
    for blocks in (False, True):
        a = rng.random(4000) < 0.5
        b = rng.random(4000) < 0.15 + 0.7 * a * ((conditions == "wt") | (not blocks))
        table = pd.DataFrame({"A": a, "B": b, "C": rng.random(4000) < 0.15 + 0.7 * b}).astype(int)
        assert arrows(hn.perturb(table.assign(condition=conditions))) == ({("A", "B")} if blocks else set())


def libraries(states, rng, bias=0, replicates=2):
    """Of each condition's marks × regions. The last 300 rows are a spike-in, and `bias` follows the mark A."""
    columns, sheet = {}, []
    for condition, marks in states.items():
        for name, number in product(marks, range(2 if condition == "wt" else replicates)):
            signal = (marks[name] + 0.2) * states["wt"]["A"] ** rng.normal(0, bias)
            columns[column := f"{condition}_{name}_{number}"] = rng.poisson(20 * np.append(signal, np.ones(300)))
            sheet.append((column, name, number, condition, "A" * (condition == "ko")))
    table = pd.DataFrame(columns)
    table.insert(0, "id", [f"g{i}" if i < len(table) - 300 else f"spike{i}" for i in table.index])
    return table, pd.DataFrame(sheet, columns=["column", "mark", "replicate", "condition", "target"])


def test_a_mark_that_is_lost_evenly_is_never_said_to_be_left_alone():
    rng = np.random.default_rng(13)
    a, b, c, d = rng.lognormal(0, 0.8, (4, 4000))
    wt = {"A": a, "B": a * b, "C": c, "D": d}
    table, sheet = libraries({"wt": wt, "ko": wt | {"A": a / 3, "B": a * b / 3}}, rng, 0.02)
    assert arrows(perturb(table, sheet)) == {("A", "B")}
    assert by_pair(perturb(table[:-300], sheet)).loc[("A", "B"), "status"] == "undecided"
    table.loc[4000:, "ko_B_1"] = 0
    assert "spike-in could not be used for B," in summary(perturb(table, sheet))


def test_each_librarys_own_bias_makes_no_arrow():
    rng, runs = np.random.default_rng(14), 0
    for _ in range(20):
        marks = dict(zip("ABCD", rng.lognormal(0, 0.5, (4, 3000)) * rng.lognormal(0, 0.6, 3000), strict=True))
        table, sheet = libraries({"wt": marks, "ko": marks}, rng, 0.08, 1)
        runs += bool(arrows(perturb(table[:-300], sheet)))
    assert runs <= 1


def test_logs_empty_libraries_swaps_and_two_controls():
    table, sheet = of_regions("A")
    lost = effects(perturb(table, sheet)).loc[("koA", "A"), "effect"]
    assert effects(perturb(np.log2(table + 1), sheet)).loc[("koA", "A"), "effect"] == pytest.approx(lost, abs=0.3)
    assert effects(perturb(table.assign(koA_A_1=0, koA_A_2=0), sheet)).loc[("koA", "A"), "effect"] < lost
    with pytest.raises(HistnetError, match="koA has replicates that do not belong together"):
        perturb(table.rename(columns={"koA_C_1": "koA_E_1", "koA_E_1": "koA_C_1"}), sheet)
    sheet.loc[(sheet["condition"] == "wt") & (sheet["replicate"] == 2), "condition"] = "dmso"
    assert arrows(perturb(table, sheet, control=["wt", "dmso"])) == {("A", "B")}


def test_noise_settings_gaps_and_broad_effects_among_samples():
    rng, conditions = np.random.default_rng(15), np.repeat(["wt", "A"], 400)
    a = rng.normal(size=800) - 3 * (conditions == "A")
    b = 0.8 * a + rng.normal(0, 0.6, 800)
    table = pd.DataFrame({"A": a, "B": b, "C": 0.8 * b + rng.normal(0, 0.6, 800)}) + rng.normal(0, 0.4, (800, 3))
    result = hn.perturb(table.assign(condition=conditions, dose=10 * (conditions == "A"), replicate=table.index % 3))
    assert (result.attrs["variables"], arrows(result)) == (["A", "B", "C"], {("A", "B")})
    assert ("A", "B") in arrows(hn.perturb(table.assign(condition=conditions, A=table["A"][:400])))
    wide = pd.DataFrame(a[:, None] + rng.normal(size=(800, 45))).add_prefix("p").add_suffix("x")
    assert hn.perturb(wide.assign(condition=(conditions == "A") * 0.5), control=0.0)["effects"]["moved"].all()


def in_wells(rng, effects, targets, shift=0.0, cells=600):
    """The cells of one well for each condition. A target falls by 3, and a well shifts each variable by `shift`."""
    names, tables = [f"P{j}x" for j in range(len(effects))], []
    for name, j in {"dmso": None, **targets}.items():
        own = rng.normal(size=(cells, len(names))) - 3 * (np.arange(len(names)) == j)
        levels = own @ np.linalg.inv(np.eye(len(names)) - effects) + rng.normal(0, shift, len(names))
        tables.append(pd.DataFrame(levels, columns=names).assign(condition=name))
    return pd.concat(tables, ignore_index=True)


def test_in_a_loop_every_effect_is_real():
    loop = 0.9 * np.eye(10, k=1) + 0.5 * np.eye(10, k=-9)
    result = hn.perturb(in_wells(np.random.default_rng(16), loop, {f"P{j}x": j for j in range(0, 10, 2)}))
    assert result["effects"]["moved"].all()
    assert arrows(result) == {(f"P{j}x", f"P{j + 1}x") for j in range(0, 10, 2)}


@pytest.mark.parametrize("conditions", [2, 6])
def test_wells_that_differ_by_chance_give_no_arrow(conditions):
    rng, failed = np.random.default_rng(17), dict.fromkeys(f"P{j}x" for j in range(conditions))
    results = [hn.perturb(in_wells(rng, 0.6 * np.eye(10, k=1), failed, 0.15)) for _ in range(20)]
    assert sum(bool(arrows(own)) for own in results) <= 1
    assert np.median([own.attrs["between_samples"] for own in results]) == pytest.approx(0.15 * 2**0.5 / 1.2, rel=0.3)


@pytest.mark.parametrize("fault", ["outlier", "outlier in the control", "negative amount", "gaps in the mediator"])
def test_a_fault_elsewhere_changes_no_arrow_among_samples(fault):
    rng = np.random.default_rng(18)
    table = in_wells(rng, 0.8 * np.eye(4, k=1), {"P0x": 0, "P3x": 3}, cells=1500)
    if fault == "negative amount":
        table.iloc[:, :4] = 100 * np.exp(table.iloc[:, :4])
        table.loc[5, "P3x"] = -1
    elif fault == "gaps in the mediator":
        table["P1x"] = table["P1x"].mask(rng.random(len(table)) < 0.5)
    else:
        table.loc[0 if "control" in fault else 4000, "P1x"] = 999 if fault == "outlier" else 99
    result = hn.perturb(table)
    assert arrows(result) == {("P0x", "P1x")}
    assert by_pair(result).loc[("P0x", "P2x"), "status"] == "passed on"
    assert (result.attrs["unit"] == "log2 fold change") == (fault == "negative amount")


def test_a_discrete_table_with_no_complete_row_gives_arrows():
    rng, conditions = np.random.default_rng(19), np.array(["wt", "A"] * 1000)
    a = rng.random(2000) < np.where(conditions == "A", 0.1, 0.6)
    table = pd.DataFrame({"A": a, "B": rng.random(2000) < 0.15 + 0.7 * a}).astype(int).assign(condition=conditions)
    panel = rng.integers(2, size=2000).astype(float)
    table = table.assign(C=np.where(table.index < 1000, panel, np.nan), D=np.where(table.index < 1000, np.nan, panel))
    assert arrows(hn.perturb(table)) == {("A", "B")}


@pytest.mark.parametrize("fault", ["amplicon", "negative amount", "gaps in the spike-in"])
def test_a_fault_in_a_few_regions_moves_no_level(fault):
    rng = np.random.default_rng(20)
    wt = dict(zip("ABC", rng.lognormal(0, 0.8, (3, 4000)), strict=True))
    table, sheet = libraries({"wt": wt, "ko": wt | {"A": wt["A"] / 4}}, rng, 0.02)
    table, spoilt = table.set_index("id") / 2, ["ko_B_0", "ko_B_1"]
    table = table if "spike" in fault else table[:-300]
    clean = effects(perturb(table, sheet))
    if "spike" in fault:
        table.loc[table.index[-40:], spoilt] = np.nan
    else:
        table.loc["g7", spoilt] = 1e5 if fault == "amplicon" else -0.01
    found = effects(perturb(table, sheet))
    assert list(found.query("moved").index) == [("ko", "A")]
    np.testing.assert_allclose(found["effect"], clean["effect"], atol=0.05)


def test_a_lone_control_is_not_favoured_by_its_own_noise():
    rng = np.random.default_rng(21)
    flat = dict(zip("AB", rng.lognormal(-2, 0.3, (2, 4000)), strict=True))
    table, sheet = libraries({"wt": flat, "ko": flat}, rng, replicates=3)
    sheet = sheet.query("condition == 'ko' or replicate == 0")
    assert np.abs(perturb(table[sheet["column"]][:-300], sheet)["effects"]["effect"]).max() < 0.06


def test_responders_allow_for_depth_in_logs_and_for_spike_ins():
    rng = np.random.default_rng(22)
    wt = dict(zip("AB", rng.lognormal(1, 0.5, (2, 3000)), strict=True))
    lost = np.where(np.arange(3000) < 5, wt["B"] / 20, wt["B"])
    table, sheet = libraries({"wt": wt, "ko": {"A": (wt["A"] + 0.2) / 4 - 0.2, "B": lost}}, rng)
    listed = hn.responders(hn.read_table(table, samples=sheet), "ko", "A", top=20)
    assert listed["log2_change"].median() == pytest.approx(-2, abs=0.4)
    logs = np.log2(table.set_index("id")[:-300] + 1)
    logs[["ko_B_0", "ko_B_1"]] += 2
    assert set(hn.responders(hn.read_table(logs, samples=sheet), "ko", "B", top=5)["row"].values) == set(range(5))


SAMPLES = on_plates(np.random.default_rng(10))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (SAMPLES.replace("wt", "EGFP"), {}, "Give --control one of: EGFP, alone, ko, other"),
        (SAMPLES, {"control": "kO2"}, "Did you mean 'ko'"),
        (SAMPLES.query("condition == 'wt'"), {}, "no condition but the control"),
        (SAMPLES.drop(columns="condition"), {}, "has no conditions"),
        (SAMPLES.drop_duplicates("condition").drop(columns="plate"), {}, "has one replicate"),
        (SAMPLES.query("condition in ['wt', 'alone']"), {}, "No condition shares a plate"),
        (SAMPLES, {"covariate": "condition"}, "cannot be a covariate"),
        (SAMPLES, {"spike_in": "x"}, "rows are regions"),
        (SAMPLES, {"targets": pd.DataFrame({"condition": ["k0"], "target": ["A"]})}, "line 1: .*condition"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(HistnetError, match=message):
        hn.perturb(table, **options)


def test_run_does_it_where_it_applies(histnet, undrawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = perturbed_samples(model(), [0, 1], np.random.default_rng(11), 100)
    table.to_csv("t.tsv", sep="\t", index=False)
    (tmp_path / "s.toml").write_text("[import]\ntable = 't.tsv'\n[perturb]\n")
    assert "A → B" in histnet("run", "s.toml").err
    assert "perturb/t: up to date" in histnet("run", "s.toml").err
    assert "== perturb/t" in histnet("run", "t.tsv").err
    table.drop(columns="condition").to_csv("t.tsv", sep="\t", index=False)
    assert "perturb/t: removed" in histnet("run", "t.tsv").err


def test_real_mutants_lose_their_states(shared):
    first, second = (
        pd.read_table(shared / f"known/arabidopsis-h3k4-mutants/chip{k}_rpkm.tsv.gz", index_col=0) for k in (1, 2)
    )
    table = first.add_suffix("_1").join(second.filter(like="WT").add_suffix("_2"))
    sheet = pd.DataFrame(
        [(name, *name.split("_")) for name in table], columns=["column", "condition", "mark", "replicate"]
    )
    lost = {"atx1-2-r7": "H3K4me1", "atx3-4-5": "H3K4me2", "atxr3": "H3K4me3"}
    result = perturb(table, sheet)
    assert frame(result["conditions"]).set_index("condition")["moved_most"].to_dict() == lost
    assert not effects(result).xs("H3", level=1)["moved"].any()
    aimed = perturb(table, sheet.assign(target=sheet["condition"].map(lost).fillna("")))
    # The two wild types differ by more than these do, so they are the largest effects and yet no arrows.
    largest = by_pair(aimed)["total"].abs().nlargest(2).index
    assert set(largest) == {("H3K4me1", "H3K4me2"), ("H3K4me2", "H3K4me3")}
    assert arrows(aimed) <= set(largest)


def test_spike_in_reads_may_group_thousands_and_may_not_be_absent(tmp_path):
    (file := tmp_path / "s.tsv").write_text("condition\tmark\tspike_in\n")
    with pytest.raises(HistnetError, match="a header and no rows"):
        read_spike_reads(file)
    file.write_text(file.read_text() + "wt\tA\t950\nwt\tB\t1.200\nko\tA\t1,250,300\nko\tB\t45 120\n")
    assert list(read_spike_reads(file).values()) == [950, 1200, 1_250_300, 45_120]
