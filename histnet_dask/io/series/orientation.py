"""Whether a layer's samples are its table's columns or its rows."""

import re
from collections.abc import Sequence

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.series.layers import Layer, turned
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.series.times import has_unit
from histnet_dask.io.tables.cells import read_text_columns

_SAMPLE = re.compile(r"(sample|subject|patient|donor|mouse|rat|animal)[ _.-]?\d+|(GSM|[SE]RR)\d+|TCGA[.-].*", re.I)
_FEATURE = re.compile(r"ENS[A-Z]*\d{6}.*|[NXY][MRP]_\d.*|[OPQ]\d[A-Z\d]{3}\d|chr\w+[:_-]\d.*|(?i:gene|peak|g)_?\d.*")
#: A table with more columns than this, and twice as many as rows, is not taken on trust.
_WIDE = 100


def _lean(names: Sequence[str], samples: set[str]) -> float:
    """From −1 where all are plainly features' names, to 1 where all are samples'."""
    some = names[:: max(1, len(names) // 500)]
    like_samples = sum(name in samples or has_unit(name) or bool(_SAMPLE.fullmatch(name)) for name in some)
    return (like_samples - sum(bool(_FEATURE.fullmatch(name)) for name in some)) / max(1, len(some))


def _upright(layer: Layer, samples: set[str]) -> Layer | None:
    """None where its names do not tell."""
    lean = _lean(layer.features.ids, samples) - _lean(layer.samples, samples)
    return None if abs(lean) < 0.3 else turned(layer) if lean > 0 else layer


def samples_as_columns(layers: dict[str, Layer], options: SeriesOptions) -> dict[str, Layer]:
    """Turns the layers whose rows are samples, as their names, the sheet or the other layers show."""
    if options.samples_in != "auto":
        return {
            name: turned(layer) if options.samples_in == "rows" and layer.described is None else layer
            for name, layer in layers.items()
        }
    samples: set[str] = set()
    if options.samples:
        names, columns, _ = read_text_columns(options.samples, unnamed=True)
        samples.update(names, *columns)
    found = {}
    # The tallest come first, since they are the likeliest to be as they should.
    for name in sorted(layers, key=lambda name: len(layers[name].samples) - len(layers[name].features.ids)):
        layer = layers[name]
        upright = _upright(layer, samples) or (None if layer.described is None else layer)
        if upright is None and len(layer.samples) > max(_WIDE, 2 * len(layer.features.ids)):
            raise HistnetError(
                f"The layer {name} has {len(layer.features.ids):,} rows ({listing(layer.features.ids, 3)}) and "
                f"{len(layer.samples):,} columns ({listing(layer.samples, 3)}), so its samples may be in rows. "
                "Say which with --samples-in rows or --samples-in columns."
            )
        found[name] = upright or layer
        samples.update(found[name].samples)
    return {name: found[name] for name in layers}
