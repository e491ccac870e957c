"""Ids that spell a place, such as chr1:1000-1800."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.io.tables.numbers import as_text

#: R pastes 100000 into a name as 1e+05.
_POSITION = r"\d{1,3}(?:,\d{3}){1,4}|\d{1,15}|\d(?:\.\d+)?e\+(?:0\d|1[0-4])"
_PLACE = (
    rf"^(?P<chrom>[\w.-]+?)[:_-](?P<start>{_POSITION})(?:[:_–-]|\.\.)(?P<end>{_POSITION})"
    r"(?:[:_ ]?\(?(?P<strand>[+*.-])\)?)?$"
)
#: Samples and dates are named like day_1_2 too, but regions reach further than that.
_MIN_REACH = 100


@dataclass(frozen=True)
class Spelt:
    """The places, with starts as the ids have them."""

    chrom: pa.Array
    start: np.ndarray
    end: np.ndarray
    #: Empty where an id gives none.
    strand: pa.Array

    @property
    def are_ordered(self) -> bool:
        return bool((self.start <= self.end).all())

    @property
    def reach_far(self) -> bool:
        return bool((self.start >= _MIN_REACH).any())

    @property
    def have_strands(self) -> bool:
        return bool(pc.any(pc.is_in(self.strand, pa.array(["+", "-"]))).as_py())


def places_in(ids: pa.Array) -> Spelt | None:
    """None unless every id spells a place."""
    # Most ids are no places, and the first shows that.
    if not len(ids) or pc.extract_regex(as_text(ids[:1]), _PLACE).null_count:
        return None
    found = pc.extract_regex(as_text(ids), _PLACE)
    if found.null_count:
        return None
    start, end = (
        pc.cast(pc.replace_substring(found.field(side), ",", ""), pa.float64()).to_numpy().astype(np.int64)
        for side in ("start", "end")
    )
    return Spelt(found.field("chrom"), start, end, found.field("strand"))
