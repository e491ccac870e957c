"""Copy number, seen as a level that all tracks share over long stretches of the genome."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.stats.covariates import Term
from histnet_dask.stats.scores import standardised

#: A window has at least so many sampled rows, and spans about so many bases or more. It takes so many windows.
_MIN_ROWS, _MIN_BASES, _MIN_WINDOWS = 20, 500_000, 20
#: This share of the tracks need not move with the others, since a track can have failed or be no DNA.
_EXCEPTIONS = 0.25
#: The least that they must share, as the deviation of a natural log. Half the genome at 3 copies in place of 2 is 0.2.
_LEAST = 0.14
#: A control must move by this share of what the tracks move by.
_FOLLOWING = 0.25


@dataclass(frozen=True)
class SharedLevel(Term):
    """A term whose values are places: a chromosome's key plus a position. Each has its nearest sampled row's level."""

    borders: np.ndarray
    levels: np.ndarray

    @property
    def width(self) -> int:
        return 2

    def columns(self, values: np.ndarray) -> np.ndarray:
        level = self.levels[np.searchsorted(self.borders, values)]
        return np.column_stack([level, level**2])


def _moving_together(means: np.ndarray, are_logs: np.ndarray, is_control: np.ndarray) -> np.ndarray:
    """From windows × tracks: those of which every two are high together, also two windows apart; or none."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(are_logs, means * np.log(2), np.log(means + means.mean(axis=0) / 20))
    logs = np.nan_to_num(logs - logs.mean(axis=0))
    lagged, deviations = logs[2:].T @ logs[:-2] / len(logs), logs.std(axis=0)
    lagged = (lagged + lagged.T) / 2
    passes = lagged >= np.maximum(_LEAST**2, 2 * np.outer(deviations, deviations) / np.sqrt(len(logs)))
    np.fill_diagonal(passes, True)
    tracks = np.arange(len(passes))
    while len(tracks) >= max(3, (1 - _EXCEPTIONS) * len(passes)):
        if (failures := (~passes[np.ix_(tracks, tracks)]).sum(axis=0)).max() == 0:
            # An input follows copy number as the marks do. If it does not, they share domains.
            following = lagged[np.ix_(is_control, tracks)].mean(axis=1) / lagged[np.ix_(tracks, tracks)].mean()
            return tracks if not is_control.any() or following.max() >= _FOLLOWING else tracks[:0]
        tracks = np.delete(tracks, failures.argmax())
    return tracks[:0]


def shared_level(
    values: np.ndarray, places: np.ndarray, are_logs: np.ndarray, is_control: np.ndarray
) -> SharedLevel | None:
    """From rows × tracks. None unless nearly all tracks are high wherever the others are high some megabases away.

    Broad marks vary over shorter stretches, and do not take all the others with them.
    """
    order = np.argsort(places, kind="stable")
    values, places = values[order].astype(np.float64), places[order]
    if len(values) < _MIN_ROWS * _MIN_WINDOWS:
        return None
    spacing = max(float(np.median(places[_MIN_ROWS:] - places[:-_MIN_ROWS])), 1) / _MIN_ROWS
    size = max(_MIN_ROWS, round(_MIN_BASES / spacing))
    if (windows := len(values) // size) < _MIN_WINDOWS:
        return None
    # A few towering regions would set a window's mean.
    tamed = np.minimum(values, np.nanquantile(values, 0.98, axis=0))
    tamed = np.where(np.isnan(tamed), np.nanmean(tamed, axis=0), tamed)
    means = tamed[: windows * size].reshape(windows, size, -1).mean(axis=1)
    if not len(tracks := _moving_together(means, are_logs, is_control)):
        return None
    # It takes a tenth of a second to load.
    from scipy.ndimage import median_filter

    # A running median keeps the steps between stretches sharp.
    levels = median_filter(standardised(values[:, tracks]).mean(axis=1), 2 * size + 1, mode="mirror")
    return SharedLevel(places[:-1] + (places[1:] - places[:-1]) // 2, levels)
