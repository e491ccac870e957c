"""What an edge may rest on, other than a direct association. Pairs are in the order of np.triu_indices."""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.passes.selection import Usable
from histnet_dask.stats.tables import text

OPPOSITE, FEW_REGIONS, BATCH, FORMAT = "opposite sign", "few regions", "one batch", "one format"
#: A track is rare if it is above 0 in fewer regions than this, and than this share of them.
_FEW, _FEW_SHARE = 100, 0.05
#: Where a set of tracks has twice the usual share of edges, each is as likely to come from what they have in common.
_EXCESS, _CHANCE = 2, 0.05


def _batches(usable: Usable) -> np.ndarray:
    """Each variable's, if all its replicates are of one."""
    given, source = usable.source.dataset.attrs.get("batches", {}), usable.source
    replicates = list(source.dataset["replicate"].values if source.replicate_of else ())
    mark_of, found = dict(zip(replicates, source.replicate_of, strict=True)), dict[str, set[str]]()
    for track, (batch, _) in given.items():
        found.setdefault(mark_of.get(track, track), set()).add(batch)
    return text(min(found[name]) if len(found.get(name, ())) == 1 else "" for name in usable.names)


def _keep_to_themselves(labels: np.ndarray, positive: np.ndarray) -> dict[str, np.ndarray]:
    """The labels whose variables have too many `positive` edges among them, each with those variables."""
    found = {}
    for label in sorted(set(labels) - {""}):
        members = labels == label
        within = pairs_of(np.outer(members, members))
        pairs, edges = np.count_nonzero(within), np.count_nonzero(positive & within)
        usual = (np.count_nonzero(positive) - edges + 0.5) / (len(within) - pairs + 1)
        if edges >= _EXCESS * usual * pairs > 0 and bdtrc(edges - 1, pairs, usual) < _CHANCE:
            found[label] = members
    return found


def cautions(usable: Usable, edges: Mapping[str, np.ndarray]) -> tuple[np.ndarray, dict[str, list[str]]]:
    """Each edge's, joined by '; '. Also the variables of each batch or format that cannot be told from biology."""
    kept, pcor, names = edges["kept"], edges["pcor_corrected"], text(usable.names)
    filled = usable.stats.present - usable.stats.zeros
    rare = (filled < _FEW) & (filled < _FEW_SHARE * usable.rows)
    marked = {OPPOSITE: edges["cor"] * pcor < 0, FEW_REGIONS: pairs_of(rare[:, None] | rare)}
    formats, apart = usable.source.dataset.attrs.get("formats", {}), {}
    for caution, labels in {BATCH: _batches(usable), FORMAT: text(formats.get(name, "") for name in names)}.items():
        marked[caution] = np.zeros(len(kept), bool)
        for label, members in _keep_to_themselves(labels, kept & (pcor > 0)).items():
            marked[caution] |= pairs_of(np.outer(members, members)) & (pcor > 0)
            apart[f"the {caution.removeprefix('one ')} {label}"] = list(names[members])
    said = np.full(len(kept), "", object)
    for pair in np.flatnonzero(kept):
        said[pair] = "; ".join(caution for caution, holds in marked.items() if holds[pair])
    return said, apart
