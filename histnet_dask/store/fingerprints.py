"""Hashes that tell whether two entries hold the same.

`fingerprint` covers all that an entry stores. `values` leaves out where that came from, so an analysis of the values
stays up to date when a file is renamed, or an option changes no number. A new attribute is in both by default.
"""

import hashlib
import json
from typing import Any

from histnet_dask.provenance import without_folders

#: Attributes that say when and by whom an entry was written, and not what it holds.
_OF_THE_WRITING = {"written", "version", "complete", "extent", "written_by", "files_read", "fingerprint", "values"}
_OF_THE_WRITING |= {"awaits", "shapes"}
#: Attributes that say what it was made from.
_OF_THE_ORIGIN = {"source", "options", "mark_options", "marks", "regions", "selection", "notes", "labels", "decimal"}
_OF_THE_ORIGIN |= {"comment_lines", "excluded", "unlisted", "pooled", "reach", "experiment", "shared"}
_OF_THE_ORIGIN |= {"kinds_given"}


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def without_writing(attrs: dict[Any, Any]) -> dict[Any, Any]:
    """The attributes that `fingerprint` covers."""
    return {key: value for key, value in attrs.items() if key not in _OF_THE_WRITING}


def without_origin(attrs: dict[Any, Any]) -> dict[Any, Any]:
    """The attributes that `values` covers."""
    return {key: value for key, value in attrs.items() if key not in _OF_THE_WRITING | _OF_THE_ORIGIN}


def fingerprints(attrs: dict[str, Any], arrays: Any, origin_arrays: Any = None) -> dict[str, str]:
    """An entry's two fingerprints, from its attributes and the hashes of its arrays."""
    return {
        "fingerprint": fingerprint(without_folders(without_writing(attrs)), arrays, origin_arrays),
        "values": fingerprint(without_origin(attrs), arrays),
    }


def values_fingerprint(attrs: dict[str, Any]) -> str:
    """Entries from before 0.3.0 have only the one."""
    return str(attrs.get("values", attrs["fingerprint"]))
