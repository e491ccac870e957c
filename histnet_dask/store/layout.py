"""A store on disk: its format mark, its entries, and how one entry replaces another.

An entry is a group KIND/NAME: a dataset or a result. It is written under `.work/new`, marked complete, and
then moved into place, after any older one has moved to `.work/old`. One command writes at a time.
"""

import fcntl
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.store.schema import KINDS
from histnet_dask.version import __version__

FORMAT_VERSION = 1
METADATA = "zarr.json"
_NAME = re.compile(r"(?!__|zarr\.json$)\w[\w .+()-]{0,99}(?<! )")

StorePath = str | os.PathLike[str]


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise HistnetError(
            f"{name!r} cannot name a dataset or a result. Start with a letter or a digit, and use up to 100 "
            "letters, digits, spaces and . _ + - ( )"
        )
    return name


def read_attributes(group: Path) -> dict[str, Any]:
    """A group's attributes; none where there is no group."""
    try:
        return dict(json.loads((group / METADATA).read_bytes()).get("attributes", {}))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, AttributeError) as error:
        raise HistnetError(f"{group / METADATA} is damaged ({error}). Restore it from a copy.") from None


def _write_group(group: Path, attributes: dict[str, Any], replace: bool = True) -> None:
    group.mkdir(parents=True, exist_ok=True)
    draft = group / f".{METADATA}.{os.getpid()}"
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    try:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False))
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, group / METADATA)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Store:
    path: Path

    @classmethod
    def open(cls, path: StorePath) -> "Store":
        """The store at `path`, with any interrupted replacement finished."""
        store = cls._checked(path)
        if store._work.exists():
            # A writer is at work, or the store is read-only: `folder` finds every entry all the same.
            with suppress(OSError), store._locked(wait=False):
                store._tidy()
        return store

    @classmethod
    @contextmanager
    def writing(cls, path: StorePath, create: bool = False) -> Iterator["Store"]:
        """The store, for this command alone to change. Waits for a command that already has it."""
        if create and cls.absent(path):
            _write_group(Path(path), {"format_version": FORMAT_VERSION, "created_by": "histnet"}, replace=False)
        store = cls._checked(path)
        with store._locked(wait=True):
            store._tidy()
            try:
                yield store
            finally:
                store._tidy()

    @staticmethod
    def absent(path: StorePath) -> bool:
        """Whether a store could be made at `path` without touching anything else."""
        if "://" in str(path):
            raise HistnetError(f"{path} is a URL, and a store must be a folder on a file system.")
        folder = Path(path)
        if not folder.is_dir():
            return not folder.exists()
        return all(each.name.startswith(f".{METADATA}.") for each in folder.iterdir())

    @classmethod
    def _checked(cls, path: StorePath) -> "Store":
        if cls.absent(path):
            raise HistnetError(f"There is no store at {path}. `histnet import` makes one.")
        version = read_attributes(Path(path)).get("format_version")
        if not isinstance(version, int):
            raise HistnetError(f"{path} is not a histnet store. Give the path of one, or of a new folder.")
        if version > FORMAT_VERSION:
            raise HistnetError(
                f"{path} has store format {version}, and histnet {__version__} reads up to format "
                f"{FORMAT_VERSION}. Upgrade histnet."
            )
        return cls(Path(path))

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.path)).name

    @property
    def _work(self) -> Path:
        return self.path / ".work"

    @contextmanager
    def _locked(self, wait: bool) -> Iterator[None]:
        # The root's metadata is never replaced, so it serves as the lock, which dies with its process.
        with open(self.path / METADATA, "r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not wait:
                    raise
                print(f"Waiting for another command to finish with {self.path}", file=sys.stderr, flush=True)
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _pending(self) -> list[str]:
        """Entries that are whole, but not yet in place."""
        drafts = sorted((self._work / "new").glob("*/*"))
        return [f"{d.parent.name}/{d.name}" for d in drafts if read_attributes(d).get("complete")]

    def _tidy(self) -> None:
        for entry in self._pending():
            place, old = self.path / entry, self._work / "old" / entry
            if not (place.parent / METADATA).exists():
                _write_group(place.parent, {})
            if place.exists():
                shutil.rmtree(old, ignore_errors=True)
                old.parent.mkdir(parents=True, exist_ok=True)
                place.rename(old)
            (self._work / "new" / entry).rename(place)
        shutil.rmtree(self._work, ignore_errors=True)

    def scratch(self) -> Path:
        """A folder for the writer's passing files, which every worker that sees the store can see."""
        folder = self._work / "scratch"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def resumable(self, step: str, name: str) -> Iterator[Path]:
        """A folder for finished pieces of work, which stays until the block ends well, so that a rerun finds them."""
        folder = self.path.absolute() / ".resume" / f"{step}-{name}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield folder
            shutil.rmtree(folder)
        finally:
            with suppress(OSError):
                folder.rmdir()
            with suppress(OSError):
                folder.parent.rmdir()

    @contextmanager
    def workroom(self) -> Iterator[Path | None]:
        """Scratch for a command that only reads; None where the store is read-only or has a writer."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._locked(wait=False))
                stack.callback(self._tidy)
                folder = self.scratch()
            except OSError:
                folder = None
            yield folder

    def draft(self, entry: str) -> Path:
        """An empty group in which to write `entry`. It is thrown away unless it is published."""
        kind, name = entry.split("/", 1)
        folder = self._work / "new" / kind / check_name(name)
        _write_group(folder, {})
        return folder

    def publish(self, entry: str, attributes: dict[str, Any]) -> None:
        """Marks the draft of `entry` complete, and puts it in the place of any older one."""
        draft = self._work / "new" / entry
        if not KINDS[entry.split("/")[0]].result:
            # A result can be made again after a power cut; the data that this replaces may not be.
            for path in draft.rglob("*"):
                descriptor = os.open(path, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)
        _write_group(draft, read_attributes(draft) | attributes | {"version": __version__, "complete": True})
        self._tidy()

    def names(self, kind: str) -> list[str]:
        folders = (self.path / kind).glob("*/")
        placed = {folder.name for folder in folders if read_attributes(folder).get("complete")}
        return sorted(placed | {e.split("/")[1] for e in self._pending() if e.startswith(f"{kind}/")})

    def entries(self) -> list[str]:
        return [f"{kind}/{name}" for kind in KINDS for name in self.names(kind)]

    def folder(self, entry: str) -> Path:
        """Where a whole entry is. Refuses one that the store does not have."""
        kind, name = entry.split("/", 1)
        if kind not in KINDS:
            raise unknown("entry", entry, self.entries(), str(self.path))
        if _NAME.fullmatch(name):
            for folder in (self.path / entry, self._work / "new" / entry):
                if read_attributes(folder).get("complete"):
                    return folder
        raise unknown(KINDS[kind].noun, name, self.names(kind), str(self.path))

    def attributes(self, entry: str) -> dict[str, Any]:
        return read_attributes(self.folder(entry))

    def ledger(self, entry: str) -> dict[str, Any] | None:
        """What `histnet run` noted when it made this entry; None if it did not make it."""
        kind, name = entry.split("/", 1)
        return read_attributes(self.path / kind).get("run", {}).get(name)  # type: ignore[no-any-return,unused-ignore]

    def note(self, entry: str, record: dict[str, Any]) -> None:
        kind, name = entry.split("/", 1)
        _write_group(self.path / kind, {"run": read_attributes(self.path / kind).get("run", {}) | {name: record}})

    def stale_inputs(self, entry: str) -> list[str]:
        """The entries that have changed or gone since this result was made from them."""
        inputs = self.attributes(entry).get("inputs", {})
        return [name for name, then in inputs.items() if read_attributes(self.path / name).get("fingerprint") != then]
