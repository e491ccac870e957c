"""The chance that each link is real, from one model of all the links of a kind: two groups (Efron 2008).

A link is unreal, activating or repressing. An unreal one has a uniform p. A real one's p, as a normal score, is shifted
by one of a few sizes, in one of its tests: with a lag or without. The prior odds are log-linear in the link's traits
(Scott et al. 2015). The odds, their slopes and the share of each size and test are fitted to the links themselves.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri, softmax

#: Smaller shifts could not be told from unreal links, which makes the probabilities err downwards.
_SHIFTS = np.array([1.5, 2.25, 3.25, 5])
#: So many imaginary unreal links keep a few real ones from proving each other.
_IMAGINED = 3
#: A link's prior is fitted to the other folds, so that it cannot vouch for itself (Ignatiadis and Huber 2021).
_FOLDS, _MAX_FITTED = 4, 12_000


def _cost(
    numbers: np.ndarray, ratios: np.ndarray, is_negative: np.ndarray, traits: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the log posterior, and its gradient. Slopes and the logs of the shares have normal priors."""
    bases, logs, slopes = np.split(numbers, [2, 2 + ratios.shape[1]])
    shares, tilt, odds = softmax(logs), np.exp(traits @ slopes), np.exp(bases)
    evidence = ratios @ shares
    real, either = odds[is_negative] * tilt * evidence, odds.sum() * tilt
    posterior, prior = real / (1 + real), either / (1 + either)
    cost = np.sum(np.log1p(either) - np.log1p(real)) + _IMAGINED * np.log1p(odds.sum())
    by_sign = odds * (prior.sum() / odds.sum() + _IMAGINED / (1 + odds.sum())) - np.bincount(is_negative, posterior, 2)
    by_size = shares * (posterior.sum() - posterior / evidence @ ratios)
    gradient = np.concatenate([by_sign, by_size + logs / 4, (prior - posterior) @ traits + slopes])
    return float(cost + logs @ logs / 8 + slopes @ slopes / 2), gradient


def chances(p: np.ndarray, is_negative: np.ndarray, traits: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """From links × tests of one-sided p, each in the link's direction, and links × standardised traits.

    The `keys` are random, and deal the links into folds.
    """
    scores = -ndtri(np.clip(p, 1e-30, 1 - 1e-9))[..., None]
    ratios = np.exp(scores * _SHIFTS - _SHIFTS**2 / 2).reshape(len(p), p.shape[1] * len(_SHIFTS))
    known, is_negative = np.flatnonzero(~np.isnan(p).any(axis=1)), is_negative.astype(np.intp)
    order, folds = known[np.argsort(keys[known], kind="stable")], np.unique(keys, return_inverse=True)[1] % _FOLDS
    numbers, found = np.append([-2.0, -2.0], np.zeros(ratios.shape[1] + traits.shape[1])), np.empty(len(p))
    for fold in range(_FOLDS):
        others, own = order[folds[order] != fold][:_MAX_FITTED], folds == fold
        given = ratios[others].astype(np.float32).astype(float), is_negative[others], traits[others]
        fitted = minimize(_cost, numbers, given, "L-BFGS-B", True, bounds=[(-9, 8)] * len(numbers), tol=1e-6).x
        bases, logs, slopes = np.split(fitted, [2, 2 + ratios.shape[1]])
        found[own] = expit(bases[is_negative[own]] + traits[own] @ slopes + np.log(ratios[own] @ softmax(logs)))
    return found


def of_tests(p: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability and the q of other hypotheses, of which many may hold, from their p alone."""
    probability = chances(p[:, None], np.zeros(len(p), bool), np.zeros((len(p), 0)), keys)
    return probability, false_share(probability)


def false_share(probability: np.ndarray) -> np.ndarray:
    """Each one's q: the expected share of unreal ones among those that are at least as probable."""
    falling = np.sort(1 - probability[~np.isnan(probability)])
    means = np.append(np.cumsum(falling) / np.arange(1, len(falling) + 1), np.nan)
    return np.where(np.isnan(probability), np.nan, means[np.searchsorted(falling, 1 - probability, side="right") - 1])


def passes(probability: np.ndarray, q: np.ndarray, fdr: float) -> np.ndarray:
    """Company alone makes no discovery: each must also be likelier than not."""
    return np.asarray((q <= fdr + 1e-12) & (probability > 0.5))


def real_share(probability: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """The mean probability, and its 95% interval with whole groups taken as independent."""
    tested = ~np.isnan(probability)
    if not tested.any():
        return np.nan, np.nan, np.nan
    own, share = probability[tested], probability[tested].mean()
    margin = 1.96 * np.sqrt(1 + np.sum(np.bincount(groups[tested], own - share) ** 2) + own @ (1 - own)) / len(own)
    return float(share), max(share - margin, 0), min(share + margin, 1)
