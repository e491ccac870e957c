"""A few lines about a dataset or a result, for the terminal."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

import pandas as pd

from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store
from histnet_dask.store.schema.data import DROPPED

if TYPE_CHECKING:
    import xarray as xr

_SHOWN = 10


def command(*words: object) -> str:
    """A command to paste into a shell."""
    return "  " + shlex.join(["histnet", *map(str, words)])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(rows: list[list[str]], total: int | None = None) -> list[str]:
    """Rows as indented columns, with a last line for those of `total` that are not shown."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines + ([f"  and {total - len(rows):,} more"] if total and total > len(rows) else [])


def dataset(data: xr.Dataset) -> str:
    """What was taken as which."""
    attrs, names, counts = data.attrs, data["variable"].values, data["is_count"].values
    labels = [
        name if name == was else f"{was or 'the unnamed column'} (as {name})" for name, was in attrs["labels"].items()
    ]
    facts = {
        "id": attrs["id"] or "none",
        "describing rows": listing(labels, 30),
        "counts": listing(names[counts], 40),
        "continuous": listing(names[~counts], 40),
        "expression": attrs["expression"] or "none (name it with --expression)",
        "missing values": listing(f"{name} ({gaps:,})" for name, gaps in attrs["missing"].items()),
        "excluded": listing(attrs["excluded"]),
        "decimal mark": "comma" if attrs["decimal"] == "," else "",
        "lengths": "unequal, which correlates raw counts: --per-kb divides by them" * attrs["unequal_lengths"],
        "skipped": count(attrs["comment_lines"], "comment line") if attrs["comment_lines"] else "",
    }
    head = f"{count(data.sizes['region'], 'row')} × {count(len(names), 'variable')}, as {data['signal'].dtype}"
    return "\n".join([head, *aligned([[f"{name}:", value] for name, value in facts.items() if value])])


def counted(store: Store, name: str) -> str:
    """What each file gave."""
    attrs, files = store.attributes(f"data/{name}"), CheckedEntry.of(store, f"data/{name}").frame("files")
    selected = f" of {attrs['regions_before_selection']:,}" if attrs["rows"] < attrs["regions_before_selection"] else ""
    head = f"{attrs['rows']:,}{selected} regions ({attrs['options']['regions'][0]})"
    head += f" × {count(len(attrs['marks']), 'variable')}"
    rows = []
    for file in files.to_dict("records"):
        dropped = listing(f"{file[column]:,} {reason}" for column, reason in DROPPED.items() if file[column])
        said = [
            count(file["records"], "record") * (file["format"] != "table"),
            dropped and f"dropped {dropped}",
            file["note"],
        ]
        rows.append(
            [
                file["mark"] + f" ({file['role']})" * (file["role"] != "mark"),
                file["file"],
                "; ".join(filter(None, said)),
            ]
        )
    notes = [head, "counts are per kb" * attrs["per_kb"], attrs["regions_note"]]
    return "\n".join(["; ".join(filter(None, notes)), *aligned(rows)])


def rows_used(facts: dict[Any, Any]) -> str:
    missing = f" ({facts['rows_missing']:,} left out for a missing value)" if facts["rows_missing"] else ""
    constant = f" (left out as constant: {listing(facts['constant'])})" if facts["constant"] else ""
    return f"{count(facts['rows'], 'row')}{missing} × {count(len(facts['variables']), 'variable')}{constant}"


def network(result: xr.DataTree) -> str:
    facts, pairs = result.attrs, frame(result["edges"])
    edges = pairs[pairs["kept"]]
    lines = [rows_used(facts), f"Blocks: {facts['blocks']}, in {facts['groups']} groups"]
    lines.append(f"{count(len(edges), 'edge')} among {count(len(pairs), 'pair')}, {(edges['pcor'] < 0).sum()} negative")
    shown = [
        [f"{e.a} – {e.b}", f"{e.pcor:+.2f}", f"[{e.low:+.2f}, {e.high:+.2f}]" if pd.notna(e.low) else ""]
        for e in edges[:_SHOWN].itertuples()
    ]
    lines += aligned(shown, len(edges))
    notes = {
        "Added by the expression rule": edges["added"],
        "Antibodies could explain": edges["antibody"] != "",
    }
    for note, which in notes.items():
        if which.any():
            lines.append(f"{note}: {listing(edges['a'][which] + ' – ' + edges['b'][which])}")
    return "\n".join(lines)


def comparison(result: xr.DataTree) -> str:
    facts, pairs = result.attrs, frame(result["consensus"])
    edges, overlap, tested = (frame(result[name]) for name in ("edges", "overlap", "differences"))
    sizes = edges.groupby("network")["kept"].sum()
    lines = [f"{count(len(facts['networks']), 'network')}, compared on {count(len(facts['variables']), 'variable')}"]
    each = [
        [name, count(sizes[name], "edge"), own["options"]["transform"], rows_used(own)]
        for name, own in facts["networks"].items()
    ]
    lines += [*aligned(each), f"Blocks: {next(iter(facts['networks'].values()))['blocks']}"]

    k = max(1, min(round(sizes.mean()), len(pairs) // 2))
    at_k = overlap[overlap["k"] == k]
    curves = [
        [
            row.networks.replace(";", ", "),
            f"{row.shared} shared",
            f"{row.expected * k:.1f} by chance",
            p_value(row.log10_p),
        ]
        for row in at_k[::-1][:_SHOWN].itertuples()
    ]
    lines += [f"Of the {count(k, 'strongest pair')} in each", *aligned(curves, len(at_k))]

    agreed, conflicts = pairs[pairs["consensus"]], pairs[pairs["conflict"]]
    signs = {1: "positive", -1: "negative", 0: "both signs"}
    shown = [
        [f"{e.a} – {e.b}", signs[e.sign], e.found_in.replace(";", ", ")] for e in agreed[: 2 * _SHOWN].itertuples()
    ]
    lines += [f"Consensus: {count(len(agreed), 'edge')}", *aligned(shown, len(agreed))]
    if len(conflicts):
        lines.append(f"With conflicting signs: {listing(conflicts['a'] + ' – ' + conflicts['b'])}")

    differing = tested[tested["differs"]].sort_values("z", key=abs, ascending=False, kind="stable")
    shown = [
        [
            f"{e.a} – {e.b}",
            f"{e.pcor_first:+.2f} in {e.first}",
            f"{e.pcor_second:+.2f} in {e.second}",
            p_value(e.log10_q, "q"),
        ]
        for e in differing[:_SHOWN].itertuples()
    ]
    return "\n".join([*lines, f"Differences: {len(differing):,}", *aligned(shown, len(differing))])


def p_value(log10: float, letter: str = "p") -> str:
    return f"{letter} = {10**log10:.2g}" if log10 > -300 else f"{letter} < 1e-300"


def stable_edges(result: xr.DataTree) -> pd.DataFrame:
    """The consensus arrows, and each undirected edge once."""
    edges = frame(result["edges"]).query("consensus or undirected")
    return edges[~pd.Series(map(frozenset, edges[["source", "target"]].values), edges.index, object).duplicated()]


def bayesian_network(result: xr.DataTree) -> str:
    facts, edges, best = result.attrs, frame(result["edges"]), frame(result["best"])
    options = facts["options"]
    if facts["proven"]:
        gap = facts["score"] - facts["search_score"]
        sure = "proven; the search " + (f"was {gap:,.2f} short" if gap > 0.005 else "found it too")
    else:
        sure = (
            f"reached by {facts['searches_at_best']} of {facts['searches']} searches"
            if facts["searches"] > 1
            else "one climb"
        )
    lines = [
        rows_used(facts),
        f"Best network on all rows: {count(len(best), 'edge')}, {best['compelled'].sum()} compelled; "
        f"{'BDeu' if options['score'] == 'bdeu' else 'BIC'} {facts['score']:,.2f} ({sure})",
    ]
    if facts["at_parent_cap"] and options["max_parents"] < len(facts["variables"]) - 1:
        lines.append(f"At the cap of --max-parents {options['max_parents']}: {listing(facts['at_parent_cap'])}")
    if not options["trials"]:
        return "\n".join(lines)

    lines.append(f"{count(options['trials'], 'trial')} × {options['folds']} folds. Blocks: {facts['blocks']}")
    point = frame(result["stability"]).iloc[facts["n"] - 1]
    if facts["area"] is None:
        lines.append(f"No fit has a compelled edge, so no direction can be told. N = {facts['n']}")
    elif not point["arrows"]:
        lines.append(f"No arrow is compelled in most fits of any trial, so no direction can be told. N = {facts['n']}")
    else:
        lines.append(
            f"N = {facts['n']}: accuracy {point['accuracy']:.2f}, coverage {point['coverage']:.2f}; "
            f"area {facts['area']:.2f}"
        )
    if facts["null_p"] is not None:
        null = frame(result["null"])["arrows"].mean()
        lines.append(
            f"A trial agrees on {point['arrows']:.1f} arrows, and a shuffled copy on {null:.1f} "
            f"(p = {facts['null_p']:.2g})"
        )
    undirected = stable_edges(result).query("undirected")
    for noun, link, found in (("arrow", "->", edges[edges["consensus"]]), ("undirected edge", "–", undirected)):
        strongest = found.sort_values("pcor", key=abs, ascending=False, kind="stable")[:_SHOWN]
        shown = [
            [f"{e.source} {link} {e.target}", f"pcor {e.pcor:+.2f}", "doubtful" * e.doubtful]
            for e in strongest.itertuples()
        ]
        doubt = f", {found['doubtful'].sum()} doubtful" if found["doubtful"].any() else ""
        lines += [f"{count(len(found), noun)} in every trial{doubt}", *aligned(shown, len(found))]
    if options["require"] or options["forbid"]:
        rules = [*options["require"], *(f"not {edge}" for edge in options["forbid"])]
        lines.append(f"Some of these follow from your rules: {listing(rules)}")
    if edges["consensus"].any():
        lines.append("An arrow is a causal hypothesis only if no cause is hidden and there is no feedback.")
    return "\n".join(lines)


def settings(result: xr.DataTree) -> str:
    rows, changes = frame(result["summary"]), frame(result["changes"])["without"].value_counts()
    shown = [
        [
            f"{row.dataset}, {row.levels} levels" + (f", without {row.without}" if row.without else ""),
            f"area {row.area:.2f}" if pd.notna(row.area) else "no compelled edge",
            count(row.arrows, "arrow"),
            f"{row.undirected} undirected",
            count(changes.get(row.without, 0), "change") if row.without else "",
        ]
        for row in rows.itertuples()
    ]
    return "\n".join(["Stability of each setting (1 is perfect)", *aligned(shown)])


def profiles(result: xr.DataTree) -> str:
    facts, marks = result.attrs, frame(result["marks"]).groupby("group")["name"].agg(listing)
    lines = [rows_used(facts), f"{facts['kept']:,} of them have 3 non-zero marks or more", *facts["notes"]]
    if facts["clustered"] < facts["kept"]:
        lines.append(
            f"Clustered a seeded sample of {facts['clustered']:,}, and assigned the rest to the nearest subcluster"
        )
    lines += [f"Marks, group {group}: {names}" for group, names in marks.items()]
    rows = [
        [
            g.cluster,
            count(g.regions, "region"),
            f"mean log2 expression {g.expression:.2f}, {p_value(g.log10_p)}" * bool(facts["expression"]),
        ]
        for g in frame(result["clusters"]).query("cluster.str.len() == 1").itertuples()
    ]
    lines += aligned(rows)
    if "enrichment" in result.children:
        found = frame(result["enrichment"])
        lines.append(
            f"{count(found['set'][10 ** found['log10_q'] <= 0.05].nunique(), 'gene set')} enriched in some "
            f"cluster, with q ≤ 0.05"
        )
    return "\n".join(lines)
