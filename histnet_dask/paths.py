"""The paths of users' files, which may be s3:// URLs."""

import os
import re
from pathlib import Path

from histnet_dask.errors import HistnetError

#: A Path has made one slash of the two.
_S3 = re.compile(r"s3:/+", re.IGNORECASE)


def is_url(path: str | os.PathLike[str]) -> bool:
    return _S3.match(os.fspath(path)) is not None


def path_of(path: str | os.PathLike[str]) -> Path:
    """A URL becomes a Path that reads from S3."""
    if not is_url(path):
        return Path(path)
    from histnet_dask.filesystems import require_s3

    require_s3(path)
    from histnet_dask.filesystems.s3_path import S3Path

    return S3Path("/", _S3.sub("", os.fspath(path), count=1))


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as a user gave it, in which ~ is the home folder."""
    if not isinstance(path, str | os.PathLike):
        raise HistnetError(f"A file's path is needed here, not {type(path).__name__}.")
    return path_of(os.path.expanduser(path))
