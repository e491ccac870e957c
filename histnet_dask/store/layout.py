"""A store: its format mark, its entries, and how one entry replaces another.

An entry is a group KIND/NAME: a dataset or a result. Its draft is written under `.work/new-*`, marked complete,
and then moved into place, while any older one goes into that folder of drafts. One command writes at a time, and
only a writer tidies. Readers take no lock.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import google_crc32c

from histnet_dask.clusters.sharing import sharing
from histnet_dask.errors import HistnetError, listing, printable, unknown
from histnet_dask.filesystems import Local, Place, place_of
from histnet_dask.paths import is_url, path_of
from histnet_dask.provenance import files_read
from histnet_dask.store.rooms import clear_abandoned_rooms, reading_room
from histnet_dask.store.snapshot import Snapshot
from histnet_dask.version import __version__

FORMAT_VERSION = 2
METADATA = "zarr.json"
_NAME = re.compile(r"(?!__|zarr\.json$)\w[\w .+()-]{0,99}(?<! )")
_CHUNK = re.compile(r"/(c(\.\d+)+|(digest|coded)\.\w+)$")
_CHECKED = re.compile(r"^\w.*/(c|digest|coded|nonzero)(\.\w+)+$")
#: In an entry, a file that names chunks which were found corrupt.
CORRUPT = ".corrupt"

#: The kinds of entry that hold users' data, with what messages call them. Every other kind is a result.
DATA_KINDS = {"data": "dataset", "series": "series"}
#: Who is writing: "hand" for a single command, or "study" for a step of `histnet run`.
writer: ContextVar[str] = ContextVar("writer", default="hand")
_locks_held: ContextVar[tuple[Place, ...]] = ContextVar("locks", default=())

#: The names of the folders of drafts start with this.
_DRAFTS = "new"
_SCRATCH = "scratch"
#: How often a reader starts again because a writer has changed what it was reading.
_READ_ATTEMPTS = 10

StorePath = str | os.PathLike[str]
Answer = TypeVar("Answer")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise HistnetError(
            f"{name!r} cannot name a dataset or a result. Start with a letter or a digit, and use up to 100 "
            "letters, digits, spaces and . _ + - ( )"
        )
    return name


def entry_of(path: str) -> str:
    """spcn/cd4, from spcn/cd4/edges."""
    return "/".join(path.strip("/").split("/")[:2])


def read_attributes(group: Place) -> dict[str, Any]:
    """A group's attributes; none where there is no group."""
    return _attributes_in(group, (group / METADATA).read())


def _attributes_in(group: Place, content: bytes | None) -> dict[str, Any]:
    try:
        return {} if content is None else dict(json.loads(content).get("attributes", {}))
    except (ValueError, AttributeError) as error:
        raise HistnetError(f"{group / METADATA} is damaged ({error}). Restore it from a copy.") from None


def _if_whole(folder: Place) -> tuple[Place, bytes] | None:
    content = (folder / METADATA).read()
    return (folder, content) if content is not None and _attributes_in(folder, content).get("complete") else None


def _if_published(drafts: Place, entry: str) -> tuple[Place, bytes] | None:
    """As `_if_whole`, of a draft. One of several that are published together counts once the last is whole."""
    found = _if_whole(drafts / entry)
    last = found and _attributes_in(*found).get("awaits")
    return found if not last or _if_whole(drafts / last) else None


def is_checked(path: str) -> bool:
    """Whether a file of an entry ends in a checksum."""
    return ".." not in path and bool(_CHECKED.search(path))


def is_corrupt(chunk: bytes | None) -> bool:
    """Over data followed by its own CRC32C, the CRC32C is always the same."""
    return chunk is not None and (len(chunk) <= 4 or google_crc32c.value(chunk) != 0x48674BC7)


def note_corrupt(entry: Place, keys: list[str]) -> None:
    """So that `run` knows. Any reader may do so, since the note counts only while those chunks are corrupt."""
    with suppress(OSError, HistnetError, NotImplementedError):
        (entry / CORRUPT).write("\n".join(keys).encode())


def _extent(entry: Place) -> dict[str, int]:
    """How much an entry's folder holds of what readers need. A file that is lost or cut short lowers a number."""
    sizes = entry.sizes()
    chunks = [size for path, size in sizes.items() if _CHUNK.search(path)]
    nodes = sum(path.endswith(f"/{METADATA}") for path in sizes)
    return {"nodes": nodes, "chunks": len(chunks), "bytes": sum(chunks)}


def write_attributes(group: Place, attributes: dict[str, Any], durable: bool = False) -> None:
    """Makes a group."""
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    content = json.dumps(document, indent=2, allow_nan=False).encode()
    (group.make() / METADATA).write(content, durable=durable)


def enclosing_store(path: Path) -> Path | None:
    """The store that a file or a folder would lie in."""
    # A link in a store that points out of it is replaced where it stands.
    for folder in dict.fromkeys([*path.resolve().parents, *(path.parent.resolve() / path.name).parents]):
        with suppress(HistnetError, PermissionError):
            if "format_version" in read_attributes(Local(folder)):
                return folder
    return None


@dataclass(frozen=True)
class Store:
    #: As the user gave it.
    path: str
    root: Place
    #: The workers of a killed command can go on writing, so no two commands have their drafts in one folder.
    _drafts: str = field(default_factory=lambda: f"{_DRAFTS}-{os.urandom(6).hex()}")
    #: Whether this command has locked and tidied it, so that every entry is in its place.
    _is_held: bool = False
    #: Whether its readers may skip the look, after each read, that the entry has not been replaced.
    defers: bool = False

    @classmethod
    def open(cls, path: StorePath) -> "Store":
        """The store at `path`, for reading. After an interrupted replacement, `folder` finds every entry still."""
        version = read_attributes(root := place_of(path)).get("format_version")
        if version is None and root.is_vacant():
            raise HistnetError(f"There is no store at {path}. `histnet import` makes one.")
        if not isinstance(version, int):
            raise HistnetError(f"{path} is not a histnet store. Give the path of one, or of a new folder.")
        if version > FORMAT_VERSION:
            raise HistnetError(
                f"{path} has store format {version}, and histnet {__version__} reads up to format "
                f"{FORMAT_VERSION}. Upgrade histnet."
            )
        return cls(os.fspath(path), root)

    @classmethod
    @contextmanager
    def writing(cls, path: StorePath, create: bool = False) -> Iterator["Store"]:
        """The store, for this command alone to change. Waits for a command that already has it."""
        if create and cls.absent(path):
            if outer := "://" not in os.fspath(path) and enclosing_store(Path(os.path.expanduser(path))):
                raise HistnetError(f"{path} lies inside the store {outer}. Put the new store elsewhere.")
            attributes = {"format_version": FORMAT_VERSION, "created_by": "histnet"}
            write_attributes(place_of(path), attributes, durable=True)

        def say_waiting(holder: str) -> None:
            message = f"Waiting for another command to finish with {path}"
            print(printable(f"{message} ({holder})" if holder else message), file=sys.stderr, flush=True)

        with cls.open(path)._held(say_waiting) as store:
            yield store

    @staticmethod
    def absent(path: StorePath) -> bool:
        """Whether a store could be made at `path` without touching anything else."""
        return place_of(path).is_vacant()

    @property
    def name(self) -> str:
        return self.root.name

    def spelling_of(self, file: Path) -> str:
        """A user's file as the store records it: relative to a store in a folder, so that both can move together."""
        if isinstance(self.root, Local) and not is_url(file):
            return os.path.relpath(file.resolve(), self.root.path.resolve())
        return str(file.resolve())

    def file_spelt(self, spelling: str) -> Path:
        file = path_of(spelling)
        return (self.root.path.resolve() / file).resolve() if isinstance(self.root, Local) else file

    @property
    def _work(self) -> Place:
        return self.root / ".work"

    @contextmanager
    def _held(self, waiting: Callable[[str], None] | None) -> Iterator["Store"]:
        """The store, locked, and tidy before and after. Meanwhile, a cluster's workers share its scratch folder."""
        with self._locked(waiting), sharing(self.scratch, str(self.root)):
            self._tidy()
            try:
                yield replace(self, _is_held=True, defers=True)
            except BaseException:
                # What stopped the work may well stop this too, and the next command does it.
                with suppress(OSError, HistnetError):
                    self._tidy()
                raise
            self._tidy()

    @contextmanager
    def _locked(self, waiting: Callable[[str], None] | None) -> Iterator[None]:
        """A study holds the lock from its first step to its last, and each step takes it again within that."""
        if self.root in _locks_held.get():
            yield
            return
        with self.root.locked(waiting):
            token = _locks_held.set((*_locks_held.get(), self.root))
            try:
                yield
            finally:
                _locks_held.reset(token)

    def _pending(self) -> dict[str, Place]:
        """Entries that are whole, but not yet in place."""
        folders = [self._work / name for name in self._work.children() if name.startswith(_DRAFTS)]
        found = [
            (entry, whole)
            for folder in folders
            for kind in filter(_NAME.fullmatch, folder.children())
            for entry in (f"{kind}/{name}" for name in (folder / kind).children())
            if (whole := _if_published(folder, entry))
        ]
        # The draft that others await must be the last to move.
        found.sort(key=lambda each: "awaits" not in _attributes_in(*each[1]))
        return {entry: folder for entry, (folder, _) in found}

    def _spare(self, entry: str) -> Place:
        """Where an entry goes when it is replaced or removed."""
        return self._work / self._drafts / ".old" / entry

    def _move_in(self, entry: str, draft: Place) -> None:
        kind = self.root / entry.split("/")[0]
        if (kind / METADATA).read() is None:
            write_attributes(kind, {}, durable=True)
        draft.move_over(self.root / entry, METADATA, self._spare(entry))

    def _tidy(self) -> None:
        """Finishes the moves of earlier writers, and clears away what they left. One of them may yet wake up."""
        self._work.seize(_DRAFTS, self._drafts)
        for kind in filter(_NAME.fullmatch, self.root.children()):
            (self.root / kind).drop_unfinished()
        for entry, draft in self._pending().items():
            self._move_in(entry, draft)
        # Nothing is removed under a name that the next writer would use, in case this one is suspended here.
        if _SCRATCH in self._work.children():
            # A full disk may have no room for the detour.
            with suppress(OSError):
                (self._work / _SCRATCH).discard(METADATA, self._spare(_SCRATCH))
        for name in self._work.children():
            (self._work / name).remove()
        self._work.remove(if_empty=True)
        clear_abandoned_rooms(self.root)

    def scratch(self) -> Place:
        """A folder for the writer's passing files, which every worker that sees the store can see."""
        return (self._work / _SCRATCH).make()

    @contextmanager
    def resumable(self, step: str, name: str) -> Iterator[Place]:
        """A folder for finished pieces of work, which stays until the block ends well, so that a rerun finds them."""
        parent = self.root / ".resume"
        folder = (parent / f"{step}-{name}").make()
        try:
            yield folder
            folder.remove()
        finally:
            folder.remove(if_empty=True)
            parent.remove(if_empty=True)

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Holds the store for a moment's work, and gives True, unless it is read-only or has a writer."""
        if self.root.is_read_without_keys():
            yield False
            return
        with ExitStack() as stack:
            try:
                stack.enter_context(self._locked(None))
            except OSError:
                yield False
            else:
                yield True

    @contextmanager
    def workroom(self) -> Iterator[Place | None]:
        """Scratch for a command that only reads, which a cluster's workers share; None where the store is read-only."""
        with reading_room(self.root) as room, ExitStack() as stack:
            if room is not None:
                stack.enter_context(sharing(room.make, str(self.root)))
            yield room

    def as_of_now(self) -> "Store":
        """For one look at all its entries. On a server, that takes one listing and each entry's metadata once."""
        if isinstance(self.root, Local | Snapshot):
            return self
        root = Snapshot.of(self.root)
        root.fetch(path for path in root.sizes() if path.endswith(METADATA) and path.count("/") <= 2)
        return replace(self, root=root)

    def surveyed(self, look: Callable[["Store"], Answer]) -> Answer:
        """What `look` finds in the store `as_of_now`. It is called again if it fails while a writer is at work."""
        try:
            return look(self.as_of_now())
        except (HistnetError, OSError):
            return self.steadily(lambda: look(self.as_of_now()))

    def state(self) -> dict[str, bytes | None]:
        """Differs once any entry, or the notes on a kind, have been written, moved or removed."""
        if (now := self.as_of_now()) is not self:
            return now.state()
        groups = list(self._pending().values())
        for kind in filter(_NAME.fullmatch, self.root.children()):
            names = filter(_NAME.fullmatch, (self.root / kind).children())
            groups += [self.root / kind, *(self.root / kind / name for name in names)]
        return {str(group): (group / METADATA).read() for group in groups}

    def steadily(self, read: Callable[[], Answer], entry: str | None = None) -> Answer:
        """What `read` returns. It takes no lock, and is called again if it fails while a writer changes the store.

        Naming the one `entry` that it reads spares a look at all the others.
        """

        def look() -> object:
            return self.state() if entry is None else self._find(entry)

        for _ in range(_READ_ATTEMPTS - 1):
            before = look()
            try:
                return read()
            except (HistnetError, OSError):
                if look() == before:
                    raise
        return read()

    def draft(self, entry: str) -> Place:
        """An empty group in which to write `entry`. It is thrown away unless it is published."""
        kind, name = entry.split("/", 1)
        folder = self._work / self._drafts / kind / check_name(name)
        folder.remove()
        return folder.make()

    def publish(self, entries: Mapping[str, dict[str, Any]]) -> None:
        """Marks the drafts of these entries complete, with these attributes, and puts them in the place of older ones.

        However this is interrupted, either none of them is published or the next writer publishes all.
        """
        drafts = {entry: self._work / self._drafts / entry for entry in entries}
        *_, last = entries
        # A result can be made again after a power cut; the data that this replaces may not be.
        for entry in entries:
            if entry.split("/")[0] in DATA_KINDS:
                drafts[entry].settle()
        # Only datasets differ between the formats.
        if last.startswith("data/") and (root := read_attributes(self.root))["format_version"] < FORMAT_VERSION:
            write_attributes(self.root, root | {"format_version": FORMAT_VERSION}, durable=True)
        writing = {
            "written": datetime.now(UTC).isoformat(timespec="microseconds"),
            "written_by": writer.get(),
            "files_read": list(dict.fromkeys(map(self.spelling_of, files_read()))),
            "version": __version__,
            "complete": True,
        }
        for entry, draft in drafts.items():
            own = {"extent": _extent(draft)} | ({} if entry == last else {"awaits": last})
            write_attributes(draft, entries[entry] | writing | own, durable=True)
        for entry, draft in drafts.items():
            self._move_in(entry, draft)

    def remove(self, entry: str) -> None:
        (self.root / entry).discard(METADATA, self._spare(entry))
        kind = self.root / entry.split("/")[0]
        if kind.children() == [METADATA]:
            kind.discard(METADATA, self._spare(kind.name))

    def _find(self, entry: str) -> tuple[Place, bytes] | None:
        """Where a whole entry is, with its metadata as it was there."""
        kind, _, name = entry.partition("/")
        if not (_NAME.fullmatch(kind) and _NAME.fullmatch(name)):
            return None
        placed = self.root / entry
        if self._is_held:
            return _if_whole(placed)
        # A dataset can be one of several that were published together, of which only some have moved.
        if kind != "data" and (found := _if_whole(placed)):
            return found
        # A writer may start or finish its move between any two looks.
        for _ in range(2 if kind == "data" else 1):
            for drafts in self._work.children():
                if drafts.startswith(_DRAFTS) and (found := _if_published(self._work / drafts, entry)):
                    return found
            if found := _if_whole(placed):
                return found
        return None

    def has(self, entry: str) -> bool:
        return self._find(entry) is not None

    def names(self, kind: str) -> list[str]:
        # An entry that is being replaced is in place before and after, and among the drafts in between.
        names = set((self.root / kind).children())
        names |= {entry.split("/")[1] for entry in self._pending() if entry.startswith(f"{kind}/")}
        names |= set((self.root / kind).children())
        ordered = sorted(names)
        return list(compress(ordered, self.root.together(lambda name: self.has(f"{kind}/{name}"), ordered)))

    def entries(self) -> list[str]:
        """Users' data, and then the results by the names of their kinds."""
        kinds = dict.fromkeys([*DATA_KINDS, *filter(_NAME.fullmatch, self.root.children())])
        return [f"{kind}/{name}" for kind in kinds for name in self.names(kind)]

    def locate(self, entry: str) -> tuple[Place, bytes]:
        """Where a whole entry is, with its metadata. Refuses one that the store does not have."""
        if found := self._find(entry):
            return found
        kind, name = entry.split("/", 1)
        if kind not in DATA_KINDS and kind not in self.root.children():
            raise unknown(f"{kind} result", name, self.entries(), self.path)
        if kind not in DATA_KINDS and (each := [own for own in self.names(kind) if own.startswith(f"{name}-")]):
            raise HistnetError(
                f"{self.path} has no {kind} result {name!r}. An experiment has one for each of its datasets, so give "
                f"one of: {listing(each, 20)}."
            )
        raise unknown(DATA_KINDS.get(kind, f"{kind} result"), name, self.names(kind), self.path)

    def folder(self, entry: str) -> Place:
        return self.locate(entry)[0]

    def attributes(self, entry: str) -> dict[str, Any]:
        return _attributes_in(*self.locate(entry))

    def holds(self, entry: str, fingerprint: str) -> bool:
        """Whether the entry is there, with this fingerprint of all that it stores or of its values."""
        attrs = _attributes_in(*found) if (found := self._find(entry)) else {}
        return fingerprint in (attrs.get("fingerprint"), attrs.get("values"))

    def is_damaged(self, entry: str) -> bool:
        """Whether a file of the entry has been lost or cut short, or was found corrupt and still is."""
        if (found := self._find(entry)) is None:
            return False
        now = _extent(found[0])
        has_less = any(now[what] < then for what, then in _attributes_in(*found).get("extent", {}).items())
        suspects = ((found[0] / CORRUPT).read() or b"").decode().split("\n")
        has_less |= any(is_corrupt((found[0] / key).read()) for key in suspects if is_checked(key))
        # A writer may have moved it during the listing.
        return has_less and self._find(entry) == found

    def stale_inputs(self, entry: str) -> list[str]:
        """The entries that have changed or gone since this result was made from them."""
        inputs = self.attributes(entry).get("inputs", {})
        return list(compress(inputs, self.root.together(lambda each: not self.holds(*each), inputs.items())))
