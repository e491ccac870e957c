"""Matching ids between files."""

import re
import unicodedata
from collections.abc import Iterable

from histnet_dask.errors import HistnetError, listing

_VERSIONED = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MRP]_\d+)\.\d+(?=(_PAR_Y)?$)")


def plain_id(name: object) -> str:
    """An id without its Ensembl or RefSeq version. Other ids keep their dots: AT1G01010.1 is a transcript."""
    text = str(name)
    if not text.isascii():
        text = " ".join(unicodedata.normalize("NFC", text).split())
    return _VERSIONED.sub(r"\1", text) if "." in text else text


def none_match(first: str, some: Iterable[object], second: str, others: Iterable[object]) -> HistnetError:
    def examples(ids: Iterable[object]) -> str:
        return listing([name for name, _ in zip(dict.fromkeys(ids), range(3), strict=False)]) or "none"

    return HistnetError(
        f"No id of {first} ({examples(some)}, …) matches one of {second} ({examples(others)}, …). "
        "Use one kind of id in both."
    )
