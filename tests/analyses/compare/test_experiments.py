"""Comparing the conditions and times of an experiment."""

import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, compare, import_table, open_store, query, read_table, report, spcn
from histnet_dask.analyses.compare.summary import summary
from histnet_dask.simulate.marks import hidden_levels, read_counts
from histnet_dask.stats.tables import frame
from tests.helpers import assert_same, run_spcn

NAMES = list("abcde")
CORE = {("a", "b"): 0.45, ("b", "c"): -0.4}


def reads(rng, strength, rows=4000, depth=8):
    """Of a network in which d – e has this strength."""
    levels = hidden_levels(NAMES, CORE | {("d", "e"): strength}, rng.standard_normal((rows, 5)))
    return pd.DataFrame(read_counts(levels, rng, depth), columns=NAMES)


def experiment(tmp_path, cells):
    """A table and its sheet, from the reads of each condition and time."""
    columns = {(mark, *cell): values for cell, own in cells.items() for mark, values in own.items()}
    sheet = pd.DataFrame(columns.keys(), columns=["mark", "condition", "time"]).assign(column=lambda own: own.index)
    sheet.assign(column="s" + sheet["column"].astype(str)).to_csv(tmp_path / "sheet.csv", index=False)
    return pd.DataFrame({f"s{j}": own for j, own in enumerate(columns.values())}), tmp_path / "sheet.csv"


def contrasts(differences):
    return set(differences[["first", "second"]].itertuples(index=False, name=None))


def test_each_condition_is_tested_against_the_control(histnet, store, tmp_path):
    rng = np.random.default_rng(0)
    strengths = {"DMSO 0.1%": 0.4, "Kdm6a-/-": 0, "drug": 0.4}
    table, sheet = experiment(tmp_path, {(name, ""): reads(rng, own) for name, own in strengths.items()})
    control, lost, same = import_table(store, "x", table, samples=sheet).children
    histnet("compare", store, "x", "--control", "DMSO 0.1%", "--bootstraps", 0)
    found = query(store, "compare/x/differences")
    assert contrasts(found) == {(f"x-{lost}", f"x-{control}"), (f"x-{same}", f"x-{control}")}
    assert found.query("differs")[["first", "a", "b"]].values.tolist() == [[f"x-{lost}", "d", "e"]]

    for tree in (read_table(table, samples=sheet), open_store(store)["data/x"]):
        in_python = frame(compare(tree, control="dmso 0.1%", bootstraps=0)["differences"])
        np.testing.assert_allclose(in_python["z"], found["z"])
    assert len(contrasts(frame(compare(tree, bootstraps=0)["differences"]))) == 3
    assert "Kdm6a-/-" in histnet("compare", store, "x", "--control", "wt", "--as", "y", fails=True).err
    assert "no conditions or times" in histnet("compare", store, f"x-{lost}", fails=True).err


def test_an_edge_is_followed_over_time_whatever_the_depth(histnet, store, tmp_path):
    rng, times = np.random.default_rng(1), ["0h", "30 min", "2h", "12h", "1d"]
    cells = {("aux", time): reads(rng, 0.5 - 0.12 * i) for i, time in enumerate(times)}
    # Falling depth weakens every plain correlation, and is no trend.
    cells |= {("mock", time): reads(rng, 0.5, depth=16 / 2**i) for i, time in enumerate(times)}
    table, sheet = experiment(tmp_path, cells)
    import_table(store, "x", table, samples=sheet)
    said = histnet("compare", store, "x", "--control", "mock", "--bootstraps", 0).err
    assert "weakens in aux" in said
    assert len(contrasts(query(store, "compare/x/differences"))) == 5 + 2 * 4
    trends = query(store, "compare/x/trends", where="trend != ''")
    assert trends[["condition", "a", "b", "trend"]].values.tolist() == [["aux", "d", "e", "weakens"]]
    course = query(store, "compare/x/course", where="a == 'd' and b == 'e' and condition == 'aux'")
    assert list(course["time"]) == [0, 0.5, 2, 12, 24]
    np.testing.assert_allclose(course["pcor"], 0.5 - 0.12 * np.arange(5), atol=0.06)
    assert ((course["low"] < course["pcor"]) & (course["pcor"] < course["high"])).all()
    assert "d – e weakens in aux" in report(store, tmp_path / "page.html").read_text("utf-8")

    histnet("compare", store, "x-aux", "--bootstraps", 0)
    assert set(query(store, "compare/x-aux/differences")["second"]) == {"x-aux-0h"}


def test_classes_of_rows_and_datasets_get_one_test():
    rng = np.random.default_rng(2)
    halves = {"x": reads(rng, 0.4, depth=2), "y": reads(rng, 0.1, depth=10)}
    table = pd.concat([own.assign(half=name) for name, own in halves.items()], ignore_index=True)
    by, between = spcn(table, by="half", bootstraps=0), compare(halves, bootstraps=0)
    by, between = (frame(own["differences"]).set_index(["a", "b"]).sort_index() for own in (by, between))
    by = by[by.index.isin(between.index)]
    np.testing.assert_allclose(by["difference"], between["difference"][by.index], atol=1e-9)
    # Their errors come from leaving out other groups of rows.
    np.testing.assert_allclose(by["z"], between["z"][by.index], rtol=0.25, atol=0.1)
    assert list(by.index[by["differs"]]) == list(between.index[between["differs"]]) == [("d", "e")]
    assert by.loc[("d", "e"), "difference"] == pytest.approx(0.3, abs=0.06)


def test_a_copy_compares_as_the_frame_does():
    table = reads(np.random.default_rng(3), 0.3)
    settings = {"exclude": "e"}
    itself, copy = (compare({"x": table, "y": (own, settings)}, bootstraps=0) for own in (table, table.copy()))
    assert_same(itself, copy)


def test_the_marks_that_had_replicates_are_named():
    rng = np.random.default_rng(4)

    def with_replicates(table):
        first = rng.binomial(table["a"].astype(int), 0.5)
        return table.drop(columns="a").assign(a_rep1=first, a_rep2=table["a"] - first)

    said = summary(compare({name: with_replicates(reads(rng, 0.3)) for name in "xy"}, bootstraps=0))
    assert "what replicates differ by, in a." in said
    assert "no replicates of b, c, d and e" in said


def test_a_stale_result_is_never_refitted_in_silence(histnet, store):
    rng = np.random.default_rng(5)
    for name in "xy":
        import_table(store, name, reads(rng, 0.3, 500))
    for label in ("x", "earlier"):
        run_spcn(store, "x", label, {"bootstraps": 0})
    import_table(store, "x", reads(rng, 0, 500), force=True)
    assert "spcn/earlier is stale" in histnet("compare", store, "earlier", "y", fails=True).err
    assert "spcn/x is stale, as data/x has changed" in histnet("compare", store, "x", "y").err


def test_times_in_mixed_units_are_refused(tmp_path):
    table = reads(np.random.default_rng(6), 0.3, 100)
    table, sheet = experiment(tmp_path, {("wt", "2"): table, ("wt", "4h"): table + 1})
    with pytest.raises(HistnetError, match="unit"):
        read_table(table, samples=sheet)


@pytest.mark.parametrize("seed", range(6))
def test_real_reads_do_not_differ_from_a_quarter_of_themselves(shared, seed):
    table = pd.read_table(shared / "tables/bins-with-input-GM12878.tsv.gz").drop(columns=["region", "bin"])
    quarter = pd.DataFrame(np.random.default_rng(seed).binomial(table, 0.25), columns=table.columns)
    assert not compare({"all": table, "quarter": quarter}, bootstraps=0)["differences"]["differs"].any()


def test_a_time_that_the_control_lacks_is_named_or_refused(tmp_path):
    rng = np.random.default_rng(7)

    def compared(*times):
        cells = [("mock", "1h"), ("mock", "2h"), *(("drug", time) for time in times)]
        table, sheet = experiment(tmp_path, {cell: reads(rng, 0.3, 500) for cell in cells})
        return compare(read_table(table, samples=sheet), control="mock", bootstraps=0)

    assert "for want of one at the same time: drug-6h." in summary(compared("2h", "6h"))
    with pytest.raises(HistnetError, match="No other condition has a time of the control"):
        compared("3h", "6h")
