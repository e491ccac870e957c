"""The regions that tracks are counted in: windows around TSSs, gene bodies, bins, or a BED file's."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.counting.genome import Length
from histnet_dask.counting.options import CountOptions
from histnet_dask.errors import HistnetError
from histnet_dask.io.annotation.transcripts import Annotation, tss_of
from histnet_dask.paths import user_path
from histnet_dask.stats.hashing import label_keys, plain_chromosome
from histnet_dask.stats.intervals import CHROM, Bins, Intervals

MAX_ROWS = 2**31 - 1
_SIZE = r"(\d{1,9})(kb?|bp|)"
_STRANDS = np.array([".", "+", "-"], object)


@dataclass(frozen=True)
class Spec:
    kind: str
    #: Upstream and downstream for `tss`, and the width for `bins`.
    sizes: tuple[int, ...] = ()
    path: Path | None = None

    @classmethod
    def parse(cls, text: str) -> "Spec":
        if rule := cls._rule(text):
            return rule
        if not user_path(text).exists():
            raise HistnetError(
                f"--regions {text} is not tss:2000, tss:8000,2000, body, bins:200 or a file that exists."
            )
        return cls("bed", path=user_path(text))

    @classmethod
    def is_rule(cls, text: str) -> bool:
        """Whether it says how to make regions, and so is no file."""
        return cls._rule(text) is not None

    @classmethod
    def _rule(cls, text: str) -> "Spec | None":
        if match := re.fullmatch(rf"(tss|bins):{_SIZE}(?:,{_SIZE})?", text.lower().replace(" ", "")):
            sizes = [int(n) * (1000 if "k" in unit else 1) for n, unit in (match.group(2, 3), match.group(4, 5)) if n]
            if sum(sizes) and (match[1] == "tss" or len(sizes) == 1):
                return cls(match[1], (sizes[0], sizes[-1]) if match[1] == "tss" else (sizes[0],))
        return cls("body") if text == "body" else None

    @property
    def label(self) -> str:
        """What a dataset's name ends in, where there are several."""
        if self.path:
            return re.sub(r"[^\w.-]+", "_", re.sub(r"(\.\w+)?(\.gz)?$", "", self.path.name, count=1))
        return self.kind + "_".join(map(str, dict.fromkeys(self.sizes)))


@dataclass
class Chromosomes:
    """Numbers them as they come, under the first spelling seen."""

    numbers: dict[str, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)

    def number(self, names: Any) -> np.ndarray:
        codes, distinct = pd.factorize(np.asarray(names, object))
        for name in distinct:
            if self.numbers.setdefault(plain_chromosome(name), len(self.names)) == len(self.names):
                self.names.append(name)
        return np.array([self.numbers[plain_chromosome(name)] for name in distinct], np.int64)[codes]


@dataclass(frozen=True)
class Regions:
    spec: Spec
    places: Intervals | Bins
    chromosomes: list[str]
    #: Each row's id, strand and so on. Bins have none.
    described: pd.DataFrame
    #: Whether counts are divided by length.
    per_kb: bool
    #: For genes: each row's locus in the annotation.
    loci: np.ndarray | None = None
    note: str = ""

    @property
    def id(self) -> str | None:
        return next(iter(self.described), None)

    def labels(self, rows: np.ndarray) -> dict[str, Any]:
        starts, ends = self.places.bounds(rows)
        own = {name: self.described[name].to_numpy()[rows] for name in self.described}
        late = {name: own.pop(name) for name in ("strand", "tss") if name in own}
        chrom = pd.Categorical.from_codes(starts // CHROM, self.chromosomes, validate=False)
        return own | {"chrom": chrom, "start": starts & (CHROM - 1), "end": ends & (CHROM - 1)} | late

    @cached_property
    def signature(self) -> str:
        """The same for the same rows."""
        content = hashlib.sha256(str((len(self.places), self.per_kb)).encode())
        ends = self.places.covered(0) if isinstance(self.places, Bins) else (self.places.starts, self.places.ends)
        for places in ends:
            content.update(
                (
                    label_keys(np.array(self.chromosomes, object), True)[places // CHROM]
                    + (places % CHROM).view(np.uint64)
                ).data
            )
        content.update(
            label_keys(self.described[self.id].to_numpy()).data if self.id else str(self.spec.sizes).encode()
        )
        return content.hexdigest()[:32]


def binned(spec: Spec, lengths: dict[str, Length], chromosomes: Chromosomes, options: CountOptions) -> Regions:
    """Call it first, so that bins follow the order of `lengths`."""
    numbers = chromosomes.number([length.name for length in lengths.values()])
    sizes = np.zeros(len(chromosomes.names), np.int64)
    sizes[numbers] = [length.size for length in lengths.values()]
    bins = Bins(sizes, spec.sizes[0])
    if len(bins) > MAX_ROWS:
        raise HistnetError(f"bins:{spec.sizes[0]} makes {len(bins):,} rows, and the limit is {MAX_ROWS:,}.")
    return Regions(spec, bins, chromosomes.names, pd.DataFrame(), options.normalise == "length")


def listed(
    spec: Spec,
    source: Annotation | None,
    lengths: dict[str, Length],
    chromosomes: Chromosomes,
    options: CountOptions,
) -> Regions:
    """The regions of a file, or those made from genes, in the file's order, cut at their chromosomes' ends."""
    if source is None:
        raise HistnetError(f"--regions {spec.kind} needs the genes: give --annotation.")
    table, note = source.loci("transcript" if spec.path else options.per)[0], ""
    loci, starts, ends = np.arange(len(table)), table["start"].to_numpy(), table["end"].to_numpy()
    if spec.kind == "tss":
        loci = np.flatnonzero(table["strand"] != 0)
        if len(loci) < 0.9 * len(table):
            raise HistnetError(
                f"{source.path} gives no strand for {len(table) - len(loci):,} of its {len(table):,} genes, so they "
                "have no TSS. Give an annotation with strands, or count in --regions body."
            )
        note = f"left out {len(table) - len(loci):,} genes with no strand" if len(loci) < len(table) else ""
        table = table.iloc[loci]
        left, right = np.where(table["strand"].to_numpy()[:, None] > 0, spec.sizes, spec.sizes[::-1]).T
        starts, ends = np.maximum(tss_of(table) - left, 0), tss_of(table) + right
    chrom = chromosomes.number(table["chrom"])
    known = [lengths.get(name) for name in chromosomes.numbers]
    sizes = np.array([length.size if length else CHROM // 2 for length in known])[chrom]
    if len(beyond := np.flatnonzero(np.maximum(starts, table["start"]) >= sizes)):
        row, length = table.iloc[beyond[0]], lengths[plain_chromosome(table["chrom"].iloc[beyond[0]])]
        raise HistnetError(
            f"These files are of different assemblies: {source.path} has {row['gene']} at {row['chrom']}:"
            f"{row['start']:,}, and {length.name} has {length.size:,} bases in {length.source}."
        )
    if len(empty := np.flatnonzero(ends <= starts)) and spec.path:
        raise HistnetError(f"{spec.path} has a region with no bases: {table['gene'].iloc[empty[0]]}.")
    ends = np.minimum(ends, sizes)
    # A window that a chromosome's end cut short does not make the regions uneven.
    short, uncut = ends - starts < (ends - starts).max(), (starts > 0) & (ends < sizes)
    uneven = spec.kind != "tss" and bool((short & (uncut | (spec.kind == "body"))).any())
    per_kb = options.normalise == "length" or (options.normalise == "auto" and uneven)
    places = Intervals(chrom * CHROM + starts, chrom * CHROM + ends)
    return Regions(
        spec, places, chromosomes.names, _described(table, spec, options), per_kb, None if spec.path else loci, note
    )


def _described(table: pd.DataFrame, spec: Spec, options: CountOptions) -> pd.DataFrame:
    names = {"name": "gene"} if spec.path else {name: name for name in dict.fromkeys((options.per, "gene", "symbol"))}
    columns = {name: table[column].to_numpy(object) for name, column in names.items() if (table[column] != "").any()}
    if table["strand"].any():
        columns["strand"] = _STRANDS[table["strand"].to_numpy()]
    return pd.DataFrame(columns, dtype=object).assign(**{} if spec.path else {"tss": tss_of(table)})
