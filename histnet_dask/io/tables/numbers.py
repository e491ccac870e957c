"""Cells as numbers."""

import re
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError

MISSING = ("", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "<na>")
#: Spectronaut's word for a protein that it did not quantify.
_NO_NUMBER = (*MISSING, "filtered", "n.a.")
#: Some write these for zero and some for missing, as bedtools map writes a dot where nothing overlaps.
BLANKS = (".", "-", "--", "–", "—", "nd", "n.d.", "n.d", "ND", "N.D.", "N.D")
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
#: 1,234 and 1.234 can be decimals or thousands.
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBERLIKE = re.compile(r"[+−-]?(\d[\d.,' \u00a0\u202f]*|[.,]\d+)([eE][+-]?\d+)?")


def looks_numeric(cell: str) -> bool:
    return _NUMBERLIKE.fullmatch(cell) is not None


def ungrouped(cell: str) -> str:
    """Of a number that must be whole, so that 1.200, 1,200 and 1 200 all group thousands."""
    return re.sub("[., ]", "", cell) if re.fullmatch(r"[-+−]?[1-9]\d{0,2}([., ]\d{3})+", cell) else cell


def _grouped(marks: str, decimal: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?$"


def _has_decimal_mark(cell: str, mark: str, other: str) -> bool:
    """Also where it groups thousands with the `other`."""
    if re.fullmatch(rf"[+-]?[\d\s]*[{mark}]\d+([eE][+-]?\d+)?", cell):
        return True
    return re.match(_grouped(other, mark), cell) is not None and len(re.findall("[.,]", cell)) > 1


def decimal_mark(columns: Sequence[Sequence[str]], separator: str, where: str) -> str | None:
    """The decimal mark that these cells show; None if they show none. Refuses 1,234 with nothing to settle it."""
    has_commas = False
    doubtful: dict[str, str] = {}
    for column in columns:
        cells = [cell.replace("−", "-") for cell in column if looks_numeric(cell)]
        is_listed = any(cell.count(",") > 1 and not re.match(_grouped(",", "."), cell) for cell in cells)
        if is_listed or 4 * len(cells) <= len(column):
            continue
        for cell in filterfalse(str.isdecimal, cells):
            if grouped := _ONE_GROUP.fullmatch(cell):
                doubtful.setdefault(grouped[1], cell)
            elif _has_decimal_mark(cell, ".", ","):
                return "."
            else:
                has_commas = has_commas or _has_decimal_mark(cell, ",", ".")
    # Only where semicolons show the locale can a point be taken to group thousands: 3,4 may be a list.
    if has_commas and (separator == ";" or "." not in doubtful):
        return ","
    if example := doubtful.get(",") or ((separator == ";" or has_commas) and doubtful.get(".")):
        raise HistnetError(
            f"{where} has numbers such as {example}, which may be decimals or thousands. "
            "Give the decimal mark: --decimal , or --decimal ."
        )
    return None


def as_text(cells: pa.Array) -> pa.Array:
    """Cells as strings without the spaces around them; a missing one is empty."""
    return pc.utf8_trim_whitespace(pc.fill_null(pc.cast(cells, pa.string()), ""))


def as_numbers(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, NaN where missing or text, and the positions of those that are text."""
    no_text = np.zeros(0, np.intp)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.to_numpy(zero_copy_only=False), no_text
    if pa.types.is_boolean(cells.type) or pa.types.is_null(cells.type):
        return pc.cast(cells, pa.uint8()).to_numpy(zero_copy_only=False), no_text
    cells = pc.cast(cells, pa.string())
    if decimal != ",":
        try:
            # A failed cast is slow, so a column of text is turned away at its first cells.
            pc.cast(cells[:16], pa.float64())
            return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), no_text
        except pa.ArrowInvalid:
            pass
    cells = as_text(cells)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.ascii_lower(cells)
    missing = pc.is_in(cells, pa.array(_NO_NUMBER))
    marks = " '" + {".": ",", ",": ".", None: ""}[decimal]
    grouped = pc.match_substring_regex(cells, _grouped(marks, decimal or "."))
    if pc.any(grouped).as_py():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, f"[{marks}]", ""), cells)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    plain = pc.match_substring_regex(cells, _PLAIN)
    values = pc.cast(pc.if_else(plain, cells, "nan"), pa.float64()).to_numpy(zero_copy_only=False)
    return values, np.flatnonzero(~pc.or_(plain, missing).to_numpy(zero_copy_only=False))
