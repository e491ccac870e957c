"""Numbers, lists and lines of a summary, as a reader would write them."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from histnet_dask.errors import listing, one_line

_ARTEFACTS = {
    "blacklisted": "blacklisted",
    "organelle": "of organelles",
    "unmappable": "in empty stretches",
    "dominating": "that would dominate",
}


def shown(value: Any) -> str:
    """A table's cell: three digits or a whole number, and nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:,.0f}" if 999.5 <= abs(float(value)) < 1e15 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else one_line(value)


def prose(names: Iterable[object], most: int = 12, last: str = "and") -> str:
    """a, b and c."""
    every = [one_line(name) for name in names]
    return f"{', '.join(every[:-1])} {last} {every[-1]}" if 1 < len(every) <= most else listing(every, most)


def command(*words: object) -> str:
    """A command to paste into a shell."""
    return "  " + shlex.join(["histnet", *map(str, words)])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share(fraction: float) -> str:
    """A percentage that is 0% or 100% only if it is so exactly."""
    return "<1%" if 0 < fraction < 0.005 else ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def aligned(rows: list[list[str]], total: int | None = None) -> list[str]:
    """Rows as indented columns, with a last line for those of `total` that are not shown."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines + ([f"  and {total - len(rows):,} more"] if total and total > len(rows) else [])


def artefacts(facts: dict[Any, Any]) -> list[str]:
    return [f"{rows:,} {_ARTEFACTS[reason]}" for reason, rows in facts.get("artefacts", {}).items()]


def left_out(facts: dict[Any, Any]) -> str:
    """The rows that an analysis did not use, in brackets; nothing if there are none."""
    # A mistyped name after != leaves every row.
    lost = [f"{facts['rows_unwanted']:,} by --where"] if facts.get("options", {}).get("where") else []
    lost += artefacts(facts)
    lost += [f"{facts['rows_missing']:,} with a missing value"] if facts.get("rows_missing") else []
    return f" (left out: {', '.join(lost)})" if lost else ""


def rows_used(facts: dict[Any, Any]) -> str:
    missing = left_out(facts)
    divided = f"; {listing(facts['per_length'], 6)} divided by region length" if facts.get("per_length") else ""
    constant = f" (left out as constant: {listing(facts['constant'])})" if facts["constant"] else ""
    constant += f" (left out as nearly always missing: {listing(facts['scarce'])})" if facts.get("scarce") else ""
    gaps = f", with {count(facts['gaps'], 'missing value')}" if facts.get("gaps") else ""
    variables = count(len(facts["variables"]), "variable")
    return f"{count(facts['rows'], 'row')}{missing} × {variables}{constant}{gaps}{divided}"


def taken_out(facts: Mapping[Any, Any]) -> list[str]:
    """A sentence for each thing that all tracks shared."""
    sentences = {
        "copy number": "All tracks rise and fall together over long stretches, as copy number makes them do. "
        "Networks hold that level fixed, which is {:.0%} of their variance.",
        "batches": "Replicates of one batch share noise, which moves correlations by up to {:.2f}. Networks "
        "therefore compare marks only across batches.",
        "input": "The tracks share one noise, as ratios over one input do. Networks take it out: it is {:.0%} of "
        "their variance. If they are no such ratios, add --shared keep.",
    }
    held, shares = facts.get("held_fixed", ()), facts.get("shared", {})
    said = [f"Networks hold {name} fixed, which accounts for {share(shares[name])} of the variance." for name in held]
    if rows := facts.get("unlabelled"):
        said.append(f"About {count(rows, 'row')} with no value of a covariate could not be used.")
    return said + [sentence.format(shares[key]) for key, sentence in sentences.items() if key in shares.keys() - held]


def not_held(facts: Mapping[Any, Any]) -> list[str]:
    """A sentence for each column that would change the network."""
    return [
        f"Rows differ by {name} enough to change the network, most of all {a} – {b}. To compare only rows that are "
        f"alike in it, add --covariate {shlex.quote(name)}."
        for name, (a, b) in facts.get("not_held", {}).items()
    ]


def p_value(log10: float, letter: str = "p") -> str:
    return f"{letter} = {10**log10:.2g}" if log10 > -300 else f"{letter} < 1e-300"
