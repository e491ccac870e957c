"""Tables as TSV, CSV, Parquet, BED and bedGraph."""

import errno
import gzip
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from histnet_dask.errors import HistnetError, listing, one_line
from histnet_dask.paths import is_url

# A spreadsheet would run these as formulas, also in their full-width forms, and behind characters that it drops.
# A lone sign is a strand, and a signed number is harmless.
_FORMULA = re.compile(r"^(?=[\s\x00-\x1f\x7f\u200b\ufeff]*(?:[=@\uff1d\uff20\uff0b\uff0d]|[+-](?![\d.]*\Z))|[\t\r\n])")
#: So many cells are turned into text at a time.
_TEXT_CELLS = 2**21
#: Ensembl writes 1 and -1. BED has a dot for anything else, such as R's star.
_STRANDS = {"+": "+", "1": "+", "+1": "+", "1.0": "+", "-": "-", "-1": "-", "-1.0": "-"}
_REMEDIES = {
    errno.ENOSPC: "Free some space, or write it elsewhere.",
    errno.EDQUOT: "Free some space, or write it elsewhere.",
    errno.ENAMETOOLONG: "Give a shorter name.",
}


def _cannot_write(path: object, error: OSError) -> HistnetError:
    cause = os.strerror(error.errno) if error.errno else error
    return HistnetError(f"Cannot write {path}: {cause}. {_REMEDIES.get(error.errno or 0, 'Write it elsewhere.')}")


def require_replaceable(path: Path) -> None:
    """Refuses what a new file must not take the place of, as a shell's > would not."""
    if is_url(path):
        raise HistnetError(f"Cannot write {path}: only a store can be on S3. Write the file to a folder, and copy it.")
    try:
        if not path.parent.is_dir():
            raise HistnetError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or a device"
            raise HistnetError(f"Cannot write {path}: it is {what}. Give a file's name.")
    except OSError as error:
        raise _cannot_write(path, error) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` only once it is whole. It keeps the old file's permissions."""
    require_replaceable(path)
    draft = path.with_name(f".histnet-{os.urandom(6).hex()}{path.suffix}")
    try:
        draft.touch()
        if path.exists():
            if not os.access(path, os.W_OK):
                raise HistnetError(f"Cannot write {path}: it is write-protected. Remove it, or give another name.")
            # Not every file system has permissions.
            with suppress(OSError):
                draft.chmod(path.stat().st_mode & 0o777 | 0o200)
        yield draft
        draft.replace(path)
    except OSError as error:
        # The block may read a store as it writes, and those failures name their own file.
        if error.filename not in (None, draft, str(draft)):
            raise
        raise _cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _without_formula(cell: object) -> str:
    return _FORMULA.sub("'", str(cell))


def _cells(column: pd.Series, separator: str, guard: Callable[[object], str] | None, is_alone: bool) -> pa.Array:
    """As text. Numbers have every digit that they need, and a cell is quoted only where it must be."""
    if column.dtype.kind == "b":
        cells = pc.if_else(pa.array(column), "True", "False")
    elif column.dtype.kind in "iu":
        cells = pa.array(column).cast(pa.string())
    elif column.dtype.kind == "f":
        # The shortest decimal of a float32 is not its value.
        values = column.to_numpy(np.float64, na_value=np.nan)
        cells = pa.array(values, from_pandas=True).cast(pa.string())
        is_whole = pc.and_(pa.array(values == np.rint(values)), pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")))
        cells = pc.binary_join_element_wise(cells, pc.if_else(is_whole, ".0", ""), "")
    else:
        words = column.map(guard, na_action="ignore") if guard else column
        cells = pa.chunked_array(pa.array(words.astype("str"))).combine_chunks().cast(pa.string())
        # A row of one empty cell would be an empty line.
        is_quoted = pc.match_substring_regex(cells, f'[{separator}"\r\n]' + "|^$" * is_alone)
        if pc.any(is_quoted).as_py():
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
            cells = pc.if_else(is_quoted, quoted, cells)
    return cells.fill_null("NA")


def _write_text(
    frames: Iterable[pd.DataFrame],
    file: TextIO,
    separator: str,
    guard: Callable[[object], str] | None = None,
    has_header: bool = True,
) -> None:
    def write(frame: pd.DataFrame) -> None:
        for start in range(0, len(frame), step := max(1, _TEXT_CELLS // frame.shape[1])):
            columns = (column for _, column in frame[start : start + step].items())
            cells = [_cells(column, separator, guard, frame.shape[1] == 1) for column in columns]
            file.write("\n".join(pc.binary_join_element_wise(*cells, separator).to_pylist()) + "\n")

    for i, frame in enumerate(frames):
        if has_header and not i:
            write(pd.DataFrame([list(map(str, frame.columns))]))
        write(frame)


def _intervals(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Each row's start and end, or else the one base of its TSS or its start. Rows may be of different tables."""
    if "chrom" not in frame or not ({"start", "end"} <= {*frame} or "tss" in frame):
        own = listing(name for name in frame if name != "id")
        raise HistnetError(f"{path} needs the columns chrom, start and end, and the table has {own}.")
    given = frame.reindex(columns=["start", "end", "tss"])
    start, end, tss = (pd.to_numeric(column, errors="coerce").astype(float) for _, column in given.items())
    point = tss.fillna(start)
    start, end = start.where(end.notna(), point), end.fillna(point + 1)
    if (is_nowhere := start.isna() | frame["chrom"].fillna("").eq("")).any():
        whose = f" of {frame['entry'][is_nowhere].iloc[0]}" if "entry" in frame else ""
        gap = "chrom" if frame["chrom"].eq("").any() else "start" if "start" in frame else "tss"
        raise HistnetError(
            f"{path} needs a chromosome and whole numbers for the place of each row, and some rows{whose} have none. "
            f'Leave them out, as with --where "not missing({gap})", or write a .tsv.'
        )
    return pd.DataFrame({"chrom": frame["chrom"], "start": start.astype(np.int64), "end": end.astype(np.int64)})


def _as_bed(frame: pd.DataFrame, path: Path, is_graph: bool) -> pd.DataFrame:
    """BED has a name, a score of 0 and a strand. bedGraph has one value, and no row where that is missing."""
    frame = frame.reset_index(drop=True)
    bed = _intervals(frame, path)
    rest = frame.drop(columns=["chrom", "start", "end", "tss", "strand", "length"], errors="ignore")
    numbers = rest.select_dtypes(["number", "bool"])
    if not is_graph:
        names = (
            rest[name].astype("str").fillna("")
            for name in rest
            if name == "id" or ("id" not in rest and name not in numbers)
        )
        strands = frame["strand"].astype("str").map(_STRANDS).fillna(".") if "strand" in frame else "."
        bed = bed.assign(name=next(names, ""), score=0, strand=strands)
    elif len(numbers.columns) == 1:
        bed = bed.assign(value=numbers.iloc[:, 0] * 1).dropna()
    else:
        raise HistnetError(
            f"A bedGraph has one value, and the table has {listing(numbers) or 'none'}. Choose it with "
            "--columns chrom,start,end,NAME."
        )
    return bed.replace({r"\s": "_", "^$": "."}, regex=True)


def output_format(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]


def write_table(frames: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Writes batches of rows to a file in the format that its name ends in, or as TSV to stdout.

    In CSV, text that a spreadsheet would take for a formula gets a leading apostrophe.
    """
    if path is None:
        _print_table(frames)
        return
    kind = output_format(path)
    if kind not in ("tsv", "txt", "csv", "bed", "bedgraph", "bg") and path.suffix.lower() != ".parquet":
        raise HistnetError(
            f"Cannot tell the format of {path}. End its name in .tsv, .csv, .parquet, .bed or .bedGraph."
        )
    with replacing(path) as draft:
        if kind == "parquet":
            _write_parquet(iter(frames), draft)
            return
        with open(draft, "wb") as raw:
            # gzip records the file's name, which must not be the draft's.
            packed = gzip.GzipFile(path, "wb", fileobj=raw, mtime=0) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(packed, encoding="utf-8", newline="") as file:
                if kind == "csv":
                    _write_text(frames, file, ",", _without_formula)
                elif kind in ("tsv", "txt"):
                    _write_text(frames, file, "\t")
                else:
                    _write_text((_as_bed(frame, path, kind != "bed") for frame in frames), file, "\t", has_header=False)


def _print_table(frames: Iterable[pd.DataFrame]) -> None:
    try:
        _write_text(frames, sys.stdout, "\t", one_line if sys.stdout.isatty() else None)
        sys.stdout.flush()
    except OSError as error:
        if error.filename or isinstance(error, BrokenPipeError):
            raise
        # Or Python would try the same bytes again as it exits, and complain.
        with suppress(OSError):
            sys.stdout.close()
        raise _cannot_write("the table to standard output", error) from None


def _write_parquet(frames: Iterator[pd.DataFrame], path: Path) -> None:
    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))
