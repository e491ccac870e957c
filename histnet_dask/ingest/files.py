"""Opening users' files, so that every failure names the file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from histnet_dask.errors import HistnetError


def require_file(path: Path) -> None:
    if not path.is_file():
        reason = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise HistnetError(f"{path} {reason}.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read `path` into a HistnetError."""
    require_file(path)
    try:
        yield
    except UnicodeDecodeError:
        raise HistnetError(
            f"{path} is not UTF-8 text. Save it as UTF-8 or, if it is compressed, end its name in .gz."
        ) from None
    except PermissionError:
        raise HistnetError(f"{path} cannot be read: permission denied.") from None
    except (OSError, EOFError, pa.ArrowInvalid) as error:
        raise HistnetError(f"{path} is damaged, cut short or not what its name says ({error}).") from None


def open_text(path: Path) -> TextIO:
    """The file as text, unpacked if its name says that it is compressed."""
    stream = pa.input_stream(path, compression="gzip" if path.suffix.lower() in (".gz", ".bgz") else "detect")
    return io.TextIOWrapper(stream, encoding="utf-8-sig")
