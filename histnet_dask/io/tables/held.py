"""A table in memory, column by column."""

import numpy as np
import pyarrow as pa

from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.columns import assign_roles, named
from histnet_dask.io.tables.numbers import as_numbers, as_text
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.scanning import scan


class Held:
    """Its `variables` as floats, by name; and its `labels` as text, by the names under which `import` stores them."""

    def __init__(self, table: Cells, options: TableOptions) -> None:
        self.path = table.path
        self._decimal = table.decimal
        columns, self.rows = scan(table, [named(table, name) for name in options.exclude])
        self.roles = assign_roles(table, columns, self.rows, options)
        labels: dict[str, list[pa.Array]] = {name: [] for name in self.roles.labels}
        self.variables = {column.name: np.empty(self.rows) for column in self.roles.variables}
        start = 0
        for batch, places in table.batches():
            for name, column in self.roles.labels.items():
                labels[name].append(as_text(batch[column.index]))
            for column in self.roles.variables:
                self.variables[column.name][start : start + len(places)] = self._numbers(batch[column.index])
            start += len(places)
        self.labels = {name: pa.concat_arrays(parts) for name, parts in labels.items()}

    def _numbers(self, cells: pa.Array) -> np.ndarray:
        return as_numbers(cells, self._decimal)[0]

    def numbers(self, label: str) -> np.ndarray:
        return self._numbers(self.labels[label])

    def texts(self, label: str) -> list[str]:
        """Whole numbers are spelt plainly: an id 7157.0 is 7157."""
        if self.roles.labels[label].label_type(self.rows, placed=False).kind == "i":
            return [str(number) for number in self.numbers(label).astype(np.int64).tolist()]
        return list(self.labels[label].to_pylist())
