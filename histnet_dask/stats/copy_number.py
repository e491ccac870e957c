"""Copy number, seen as a level that all tracks share over long stretches of the genome."""

from dataclasses import dataclass

import numpy as np

#: A window has at least so many sampled rows, and spans about so many bases or more. It takes so many windows.
_MIN_ROWS, _MIN_BASES, _MIN_WINDOWS = 20, 500_000, 20
#: This share of the pairs of tracks need not move together, since a track can have failed.
_EXCEPTIONS = 0.1


@dataclass(frozen=True)
class SharedLevel:
    """A term whose values are places: a chromosome's key plus a position. Each has its nearest sampled row's level."""

    borders: np.ndarray
    levels: np.ndarray
    width: int = 2

    def columns(self, values: np.ndarray) -> np.ndarray:
        level = self.levels[np.searchsorted(self.borders, values)]
        return np.column_stack([level, level**2])


def shared_level(scores: np.ndarray, places: np.ndarray) -> SharedLevel | None:
    """From standardised rows × tracks. None unless every track is high wherever the others are high a window away.

    Broad marks vary over megabases too, but they do not take all the others with them.
    """
    order = np.argsort(places, kind="stable")
    scores, places = scores[order], places[order]
    if scores.shape[1] < 3 or len(scores) < _MIN_ROWS * _MIN_WINDOWS:
        return None
    spacing = max(float(np.median(places[_MIN_ROWS:] - places[:-_MIN_ROWS])), 1) / _MIN_ROWS
    size = max(_MIN_ROWS, round(_MIN_BASES / spacing))
    if (windows := len(scores) // size) < _MIN_WINDOWS:
        return None
    means = scores[: windows * size].reshape(windows, size, -1).mean(axis=1)
    means /= np.maximum(means.std(axis=0), 1e-9)
    lagged = means[1:].T @ means[:-1] / windows
    each_pair = (lagged + lagged.T)[np.triu_indices(len(lagged), 1)] / 2
    if np.quantile(each_pair, _EXCEPTIONS, method="lower") < 2 / np.sqrt(windows):
        return None
    # It takes a tenth of a second to load.
    from scipy.ndimage import median_filter

    # A running median keeps the steps between stretches sharp.
    levels = median_filter(scores.mean(axis=1), 2 * size + 1, mode="mirror")
    return SharedLevel(places[:-1] + (places[1:] - places[:-1]) // 2, levels)
