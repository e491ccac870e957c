"""Filling a draft from batches of rows, which begin and end anywhere within its chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from histnet_dask.clusters.graph import ahead
from histnet_dask.store.datasets import Writer, Written, merge_written
from histnet_dask.store.outline import Batch, regrouped

#: So many chunks' statistics are merged at a time.
_MERGED = 8


@dataclass
class Filling:
    """Adjacent rows of a draft. It writes each chunk that it gets whole, and holds the rows before and after those."""

    start: int
    stop: int
    before: list[Batch] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)
    after: list[Batch] = field(default_factory=list)

    def add(self, writer: Writer, batch: Batch) -> None:
        values, labels = batch
        first = self.stop
        while self.stop < first + len(values):
            i = self.stop // writer.step
            stop = min((i + 1) * writer.step, first + len(values))
            part = slice(self.stop - first, stop - first)
            held = self.before if i * writer.step < self.start else self.after
            held.append((values[part], {name: column[part] for name, column in labels.items()}))
            self.stop = stop
            if self.after and (stop == writer.rows or not stop % writer.step):
                (chunk,) = regrouped(self.after, writer.step)
                self.after = []
                self._note(writer.write(i, *chunk))

    def _note(self, written: Written) -> None:
        self.written.append(written)
        if len(self.written) == _MERGED:
            self.written = [merge_written(self.written)]

    @classmethod
    def joining(cls, writer: Writer, parts: Sequence["Filling"]) -> "Filling":
        """Of adjacent ones, with the chunks written that they have between them."""
        whole = cls(parts[0].start, parts[0].start)
        for part in parts:
            for batch in part.before:
                whole.add(writer, batch)
            for written in part.written:
                whole._note(written)
                whole.stop += written.stats.rows
            for batch in part.after:
                whole.add(writer, batch)
        return whole


def write_all(writer: Writer, batches: Iterable[Batch]) -> Written:
    """From all the rows in order. One batch is written while the next is read."""
    filling = Filling(0, 0)
    for batch in ahead(batches):
        filling.add(writer, batch)
    return merge_written(filling.written)
