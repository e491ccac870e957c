"""Opening users' files, so that every failure names the file."""

import errno
import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import pyarrow as pa

from histnet_dask.decoding import decoded
from histnet_dask.errors import HistnetError
from histnet_dask.io.truncation import TAIL_BYTES, incomplete, require_whole_end, require_whole_last_line
from histnet_dask.options import InMemory, TableSource, is_frame, not_a_table
from histnet_dask.paths import is_url, user_path
from histnet_dask.provenance import note_file

_COMPRESSED = re.compile(r"\.(b?gz|bz2|zst)$")
_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_BLOCK_BYTES = 2**18
_SLASHES = " If its key has two slashes in a row, copy it to one that has not."
#: What reading a damaged zip archive raises, such as an .xlsx or an .npz.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, NotImplementedError)


def refuse_url(path: Path) -> None:
    if url := re.search(r"(?:^|/)(gs|https?|ftp):/+(.*)", str(path)):
        raise HistnetError(f"{url[1]}://{url[2]} cannot be read. Give a file on a file system, or an s3:// URL.")


def require_file(path: Path) -> None:
    if not path.is_file():
        refuse_url(path)
        reason = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise HistnetError(f"{path} {reason}.{_SLASHES * is_url(path)}")


def _not_text(path: Path) -> HistnetError:
    return HistnetError(
        f"{path} is not text in UTF-8, UTF-16 or Windows-1252, or is damaged or cut short. Save it again as UTF-8 text."
    )


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turns a failure to read `path` into a HistnetError. `faults` are what its format's library raises.

    Every reader must open its file within this block: it is how a step comes to depend on the file.
    """
    require_file(path)
    try:
        note_file(path)
        yield
        note_file(path)
    except (HistnetError, pa.ArrowMemoryError):
        raise
    except UnicodeDecodeError:
        raise _not_text(path) from None
    except PermissionError:
        raise HistnetError(f"{path} cannot be read: permission denied.") from None
    except (OSError, EOFError, pa.ArrowException, *faults) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOMEM:
            raise MemoryError(error.strerror) from None
        raise HistnetError(f"{path} is damaged, cut short or not what its name says ({error}).") from None
    except BaseException as error:
        # Readers written in Rust raise this, which is no Exception, and which no module exports.
        if type(error).__name__ == "PanicException":
            raise HistnetError(f"{path} is damaged ({error}).") from None
        raise


def compression(path: Path) -> str | None:
    """Told by the first bytes: computeMatrix gzips under any name, and browsers unpack a .gz and keep its name."""
    with path.open("rb") as file:
        start = file.read(4)
    return next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)


def unpacked(path: Path) -> io.BufferedReader:
    """The file's bytes, unpacked if it is compressed."""
    source = pa.PythonFile(path.open("rb"), "r") if is_url(path) else path
    return io.BufferedReader(pa.input_stream(source, compression=compression(path)))


@contextmanager
def on_disk(path: Path, most: int | None = None) -> Iterator[Path]:
    """For a library that must open a file itself. Of a URL it is a copy, perhaps of only the first `most` bytes."""
    if not is_url(path):
        yield path.absolute()
        return
    with tempfile.NamedTemporaryFile(suffix=path.suffix) as copy:
        with path.open("rb") as file:
            shutil.copyfileobj(io.BytesIO(file.read(most)) if most else file, copy)
        copy.flush()
        yield Path(copy.name)


def _whole_text(path: Path, stream: io.BufferedReader, ragged: bool) -> Iterator[bytes]:
    """The text in UTF-8, which is refused where it proves to be a part of the file."""
    blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
    tail = b""
    done = 0
    for text in decoded(blocks):
        block = text.encode()
        if (hole := block.find(b"\0")) >= 0:
            if not done and b"\n" not in block[:hole]:
                raise _not_text(path)
            raise incomplete(path, f"it has NUL bytes after {done + hole:,} bytes of text")
        tail = (tail + block[-TAIL_BYTES:])[-TAIL_BYTES:]
        done += len(block)
        yield block
    if not ragged:
        require_whole_last_line(path, tail)


class _Stream(io.RawIOBase):
    """Blocks of bytes as a file. Closing it closes their `source`."""

    def __init__(self, blocks: Iterator[bytes], source: io.BufferedReader) -> None:
        self._blocks = filter(None, blocks)
        self._source = source
        self._held = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        held = self._held or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(held))
        buffer[:size] = held[:size]
        self._held = held[size:]
        return size

    def close(self) -> None:
        self._source.close()
        super().close()


def open_text(path: Path, ragged: bool = False) -> TextIO:
    """The file as text, unpacked and decoded. Refuses half a file.

    In a `ragged` format, lines differ in their number of cells, so a short last one is no sign of that.
    """
    require_whole_end(path, compressed=compression(path) is not None, ragged=ragged)
    source = unpacked(path)
    text = _Stream(_whole_text(path, source, ragged), source)
    return io.TextIOWrapper(io.BufferedReader(text, _BLOCK_BYTES), encoding="utf-8")


def lines_between(path: Path, start: int, stop: int) -> bytes:
    """The lines of a plain file that start in this range of its bytes. Refuses what cannot be cut at line feeds."""
    with reading(path), path.open("rb") as file:
        file.seek(max(0, start - 1))
        earlier = file.readline(stop - start) if start else b"\n"
        content = file.read(max(0, stop - file.tell()))
        if content and not content.endswith(b"\n"):
            content += file.readline(stop - start)
        is_cut = not (earlier.endswith(b"\n") and content.endswith(b"\n")) and file.read(1)
    if is_cut or b"\0" in content:
        raise _not_text(path)
    return content


def format_of(path: Path) -> str:
    """The end of a file's name before any .gz, in lower case."""
    return _COMPRESSED.sub("", path.name.lower()).rpartition(".")[2]


def without_sheet(path: Path) -> tuple[Path, str]:
    """The file and the sheet of book.xlsx#Sheet2. R's objects and an AnnData's layers are named likewise."""
    match = re.fullmatch(r"(?i)(.*\.(?:xls[xm]|rds|rdata|rda|h5ad))#(.+)", path.name)
    return (path.with_name(match[1]), match[2]) if match else (path, "")


def extra(module: str, name: str, path: Path) -> ModuleType:
    """The library that reads `path`, which comes with the package's extra of this `name`."""
    try:
        return import_module(module)
    except ImportError:
        raise HistnetError(f"Reading {path} needs {module}: pip install 'histnet-dask[{name}]'.") from None


def user_table(table: object, role: str = "") -> TableSource:
    """A table as a user gave it: a path, or a frame, which messages will call by its `role`."""
    if isinstance(table, InMemory):
        return table
    if isinstance(table, str | os.PathLike):
        return user_path(table)
    if not is_frame(table):
        raise HistnetError(f"{f'The table for {role}' if role else 'A table'} {not_a_table(table)}.")
    return InMemory(table, role)
