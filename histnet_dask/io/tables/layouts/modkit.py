"""The table of modkit stats."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.io.tables.base import Cells, Columns, Derived
from histnet_dask.io.tables.numbers import as_numbers


class Called(Derived):
    """modkit writes 0% for a region with no calls, as it does for one that is unmethylated."""

    is_by_rows = True

    def __init__(self, table: Cells) -> None:
        super().__init__(table, list(table.names))
        calls = {
            f"percent_{name.removeprefix('count_valid_')}": j for j, name in enumerate(self.names) if "valid" in name
        }
        #: For each column of percentages, that of its valid calls.
        self._calls = {j: calls[name] for j, name in enumerate(self.names) if name in calls}

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        for columns, places in self.table.batches():
            for j, calls in self._calls.items():
                columns[j] = pc.if_else(pa.array(as_numbers(columns[calls], self.decimal)[0] == 0), None, columns[j])
            yield columns, places
