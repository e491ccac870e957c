"""The report's account of the method."""

from collections.abc import Iterator

from histnet_dask.analyses.bayes.methods import sentences
from histnet_dask.drawing.methods import MethodUse
from histnet_dask.drawing.section import Shown


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(sentences, f"the settings of {entry.name}", entry.attrs, entry.attrs["options"])
