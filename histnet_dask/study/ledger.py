"""What `histnet run` notes of the steps that it has done, and the one rule for whether a step is up to date.

A step is up to date if it was asked the same, by the same revision of its method; if every file, folder and entry
that it read is as it was; and if what it made is still there, whole. The notes are attributes of each kind's group.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from histnet_dask.paths import path_of
from histnet_dask.provenance import FilesRead, FileState, matches
from histnet_dask.store.fingerprints import fingerprint
from histnet_dask.store.layout import Store, read_attributes, write_attributes
from histnet_dask.study.steps import Step
from histnet_dask.study.studyfile import Study


class Ledger:
    def __init__(self, store: Store, study: Study) -> None:
        self._store = store
        self._study = study
        self._kinds: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()

    def _notes(self, kind: str) -> dict[str, Any]:
        if kind not in self._kinds:
            self._kinds[kind] = read_attributes(self._store.root / kind).get("run", {})
        return self._kinds[kind]

    def _note_of(self, entry: str) -> dict[str, Any]:
        kind, name = entry.split("/")
        return dict(self._notes(kind).get(name, {}))

    def _put(self, entry: str, note: dict[str, Any]) -> None:
        kind, name = entry.split("/")
        if self._note_of(entry) != note:
            self._notes(kind)[name] = note
            self._changed.add(kind)

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def save(self, store: Store) -> None:
        """The caller holds the store."""
        for kind in self._changed:
            if names := store.names(kind):
                notes = {name: note for name, note in self._notes(kind).items() if name in names}
                write_attributes(store.root / kind, {"run": notes}, durable=True)
        self._changed.clear()

    def _spelt(self, value: Any) -> Any:
        """JSON in which paths start from the study's folder, so that a study stays up to date when it is moved."""
        if isinstance(value, Path):
            folder = self._study.folder
            return str(value.relative_to(folder) if value.is_relative_to(folder) else value.absolute())
        if isinstance(value, dict):
            return {key: self._spelt(each) for key, each in value.items()}
        return [self._spelt(each) for each in value] if isinstance(value, list | tuple) else value

    def _recipe(self, step: Step) -> str:
        return fingerprint(step.command, step.makes, self._spelt(step.recipe()))

    def _maker(self, step: Step) -> dict[str, Any]:
        sections = self._study.sections[step.command]
        return {"study": self._study_name(), "command": step.command, "sections": sections, "let_go": False}

    def _study_name(self) -> str:
        """Several studies can share a store."""
        return self._store.spelling_of(self._study.file)

    def _other_maker(self, entry: str) -> Path | None:
        """The file of the study that made the entry, unless that is this one."""
        name = self._note_of(entry).get("study")
        return None if name in (None, self._study_name()) else self._store.file_spelt(name)

    def rival(self, step: Step, entry: str) -> Path | None:
        """The other study whose work the step would replace, if it asked for something else or of other files."""
        other = self._other_maker(entry)
        if other is None or self._note_of(entry).get("recipe") != self._recipe(step):
            return other
        # The same words mean the same files in the same folder. A study that is gone was moved or renamed.
        return other if other.exists() and other.parent != self._study.file.resolve().parent else None

    def _stays_with_its_maker(self, entry: str) -> bool:
        """An entry that two studies share is that of the first, for as long as its file is there."""
        other = self._other_maker(entry)
        return other is not None and other.exists()

    def record(self, step: Step, reads: FilesRead) -> None:
        """Notes a step that has just been done. Its first entry has what it read."""
        read = {
            "files": {self._spelt(path): asdict(state) for path, state in reads.files.items()},
            "searches": [[self._spelt(folder), pattern, found] for (folder, pattern), found in reads.searches.items()],
        }
        for entry in step.makes:
            is_shared = self._stays_with_its_maker(entry) and not self.rival(step, entry)
            note = self._note_of(entry) if is_shared else self._maker(step)
            note |= {"recipe": self._recipe(step), "fingerprint": self._store.attributes(entry)["fingerprint"]}
            self._put(entry, note | read if entry == step.makes[0] else note)

    def is_up_to_date(self, step: Step) -> bool:
        note, folder = self._note_of(step.makes[0]), self._study.folder
        if note.get("recipe") != self._recipe(step):
            return False
        for entry in step.makes:
            if not self._store.holds(entry, self._note_of(entry).get("fingerprint", "")):
                return False
            if self._store.stale_inputs(entry) or self._store.is_damaged(entry):
                return False
        if any(matches(folder / path_of(where), pattern) != found for where, pattern, found in note["searches"]):
            return False
        files = {}
        for spelling, noted in note["files"].items():
            then = FileState(**noted)
            if not (file := folder / path_of(spelling)).is_file():
                return False
            now = FileState.of(file, then)
            if now.digest != then.digest:
                return False
            files[spelling] = asdict(now)
        # A file that was only touched or copied need not be read the next time.
        self._put(step.makes[0], note | {"files": files})
        for entry in step.makes:
            if not self._stays_with_its_maker(entry):
                self._put(entry, self._note_of(entry) | self._maker(step))
        return True

    def is_made_by_a_study(self, entry: str) -> bool:
        """Whether `run` wrote what the entry now holds."""
        attrs, note = self._store.attributes(entry), self._note_of(entry)
        if "written_by" not in attrs:
            # Before 0.3.0, only the ledger said so.
            return bool(note.get("written") == attrs["written"])
        return bool(attrs["written_by"] == "study" or note.get("fingerprint") == attrs["fingerprint"])

    def superseded(self, wanted: set[str]) -> list[str]:
        """The entries that a section of this study made, and that it has since been changed not to make.

        Those of a section that was taken out are let go instead: they stay, and so does whatever they were made from.
        """
        entries = self._store.entries()
        found = []
        for entry in entries:
            note = self._note_of(entry)
            if entry in wanted or note.get("study") != self._study_name() or not self.is_made_by_a_study(entry):
                continue
            if note.get("let_go") or self._study.sections.get(note["command"], 0) < note["sections"]:
                self._put(entry, note | {"let_go": True})
            else:
                found.append(entry)
        staying = [entry for entry in entries if entry not in found and entry not in wanted]
        needed = {each for entry in staying for each in self._store.attributes(entry).get("inputs", ())}
        return [entry for entry in found if entry not in needed]
