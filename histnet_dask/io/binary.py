"""What the readers of binary files share."""

import os
from pathlib import Path
from typing import BinaryIO

from histnet_dask.errors import HistnetError
from histnet_dask.io.files import reading


def file_ends(path: Path, size: int) -> tuple[bytes, bytes]:
    """The first and the last `size` bytes."""
    with reading(path), path.open("rb") as file:
        start = file.read(size)
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return start, file.read()


def bytes_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def cut_short(path: Path) -> HistnetError:
    return HistnetError(f"{path} is cut short: it lacks its end-of-file mark. Copy or make it again.")
