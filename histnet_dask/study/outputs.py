"""Where a command may write a file."""

from itertools import filterfalse
from pathlib import Path

from histnet_dask.errors import HistnetError
from histnet_dask.io.outputs import require_replaceable
from histnet_dask.paths import is_url
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store, enclosing_store


def check_output(path: Path, store: Store | None) -> None:
    """Refuses a path inside any store, and a file that something in `store` was made from."""
    require_replaceable(path)
    if outer := enclosing_store(path):
        raise HistnetError(f"{path} lies inside the store {outer}, which only histnet may change. Write it elsewhere.")

    def made_from_it(now: Store) -> str | None:
        return next((entry for entry in now.entries() if _is_input(path, now, entry)), None)

    if store and path.exists() and (entry := store.surveyed(made_from_it)):
        raise HistnetError(f"{path} is a file that {entry} was made from. Give the output another name.")


def _is_input(path: Path, store: Store, entry: str) -> bool:
    attrs = store.attributes(entry)
    if "files_read" not in attrs:
        return path.name in _names_of_inputs(store, entry)
    # Where the store or a file has been moved since, only the name is left to go by.
    files = map(store.file_spelt, filterfalse(is_url, attrs["files_read"]))
    return any(path.samefile(file) if file.exists() else path.name == file.name for file in files)


def _names_of_inputs(store: Store, entry: str) -> set[str]:
    """Entries from before 0.3.0 have their files' names in their source, their options and their table of files."""
    attrs = store.attributes(entry)
    words = attrs.get("source", "").split(", ")
    for value in attrs.get("options", {}).values():
        words += value if isinstance(value, list) else [value]
    if "files" in attrs.get("tables", ()):
        words += list(CheckedEntry.of(store, entry).frame("files")["file"])
    return {Path(word).name for word in words if isinstance(word, str)}
