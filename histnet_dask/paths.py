"""The paths of users' files, which may be s3:// URLs."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from histnet_dask.errors import HistnetError

#: A Path has made one slash of the two.
_S3 = re.compile(r"s3:/+", re.IGNORECASE)

Answer = TypeVar("Answer")


def is_url(path: str | os.PathLike[str]) -> bool:
    return _S3.match(os.fspath(path)) is not None


def path_of(path: str | os.PathLike[str]) -> Path:
    """A URL becomes a Path that reads from S3."""
    if not is_url(path):
        return Path(path)
    from histnet_dask.filesystems import require_s3

    require_s3(path)
    from histnet_dask.filesystems.s3_path import S3Path

    place = _S3.sub("", os.fspath(path), count=1)
    if not re.fullmatch(r"[\w.-]+", place.partition("/")[0]):
        raise HistnetError(f"{path} does not begin with a bucket's name. Write s3://BUCKET/PATH.")
    return S3Path("/", posixpath.normpath(place))


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as a user gave it, in which ~ is the home folder."""
    if not isinstance(path, str | os.PathLike):
        raise HistnetError(f"A file's path is needed here, not {type(path).__name__}.")
    return path_of(os.path.expanduser(path))


def each_file(action: Callable[[Any], Answer], items: Sequence[Any], files: Iterable[Any]) -> list[Answer]:
    """`map`, for an action that opens these `files`. If any is on S3, many wait for it at once."""
    if not any(map(is_url, files)):
        return list(map(action, items))
    from histnet_dask.filesystems.base import at_once

    context = copy_context()
    return at_once(lambda item: context.copy().run(action, item), items)
