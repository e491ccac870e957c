"""deepTools' matrices."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import ZIP_FAULTS, reading
from histnet_dask.io.tables.base import Cells, Columns
from histnet_dask.io.tables.header import Header


class Matrix(Cells):
    """The .npz of multiBamSummary and multiBigwigSummary, which has no coordinates."""

    def __init__(self, path: Path) -> None:
        try:
            with reading(path, *ZIP_FAULTS), path.open("rb") as file, np.load(file) as arrays:
                self._values = arrays["matrix"]
                names = arrays["labels"].astype(str).tolist()
        except (KeyError, ValueError, TypeError):
            raise HistnetError(f"{path} is not deepTools' .npz, with the arrays matrix and labels.") from None
        if self._values.shape[1:] != (len(set(names)),):
            raise HistnetError(f"{path} needs a different label for each column. It has {listing(names)}.")
        super().__init__(path, names, header=Header(layout="deepTools"))

    def columns(self) -> Iterator[Columns]:
        yield [pa.array(column) for column in self._values.T]
