"""Where a store's files are: in a folder, or under a prefix of an S3 bucket."""

import os
from importlib.util import find_spec
from pathlib import Path

from histnet_dask.errors import HistnetError
from histnet_dask.filesystems.base import Place
from histnet_dask.filesystems.local import Local

__all__ = ["Local", "Place", "place_of", "require_s3"]


def require_s3(url: object) -> None:
    if not find_spec("botocore"):
        raise HistnetError(f"{url} needs botocore. Install histnet with its s3 extra: pip install '.[s3]'")


def place_of(path: str | os.PathLike[str]) -> Place:
    """The place of a path or an s3:// URL. Refuses other URLs."""
    scheme, is_url, rest = os.fspath(path).partition("://")
    if not is_url:
        if scheme.startswith("s3:/"):
            raise HistnetError(f"{path} is no URL. Write s3://BUCKET/PATH, as a string: a Path loses a slash.")
        return Local(Path(os.path.expanduser(path)).absolute())
    if scheme.lower() != "s3":
        raise HistnetError(f"{path} cannot be a store. Give a folder, or s3://BUCKET/PATH.")
    require_s3(path)
    from histnet_dask.filesystems.s3 import S3

    bucket, _, key = rest.partition("/")
    if not (bucket and key.strip("/")):
        raise HistnetError(f"{path} lacks a bucket or a path. Give a URL such as s3://BUCKET/study.zarr.")
    return S3(bucket, "/".join(filter(None, key.split("/"))))
