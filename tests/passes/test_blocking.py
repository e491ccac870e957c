import numpy as np
import pytest

from histnet_dask import HistnetError
from histnet_dask.analyses.preparing import blocks_of, select
from histnet_dask.options import Cleaning
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.source import Source
from histnet_dask.simulate.marks import smooth_noise
from tests.helpers import dataset

ROW = np.arange(4000)
CHROM = np.full(4000, "chr1")


def usable(neighbours=0.0, **labels):
    return select(
        Source.of(dataset(smooth_noise(4000, 3, neighbours, np.random.default_rng(0)), **labels)),
        Cleaning.parse({"preset": "paper"}),
        9,
    )


@pytest.mark.parametrize(
    ("neighbours", "labels", "choice", "expected"),
    [
        (0, {"chrom": CHROM, "tss": ROW * 50_000, "id": ROW // 4}, "auto", "1 Mb of a chromosome"),
        (0, {"chrom": CHROM, "start": ROW * 200}, "auto", "10 kb of a chromosome"),
        (0.9, {"id": ROW // 4}, "auto", "rows with the same id"),
        (0, {"id": np.minimum(ROW, 3990)}, "auto", "rows with the same id"),
        (0.9, {"id": np.minimum(ROW, 3990)}, "auto", "runs of 80 adjacent rows"),
        (0.9, {"id": ROW // 2000}, "auto", "runs of 80 adjacent rows"),
        (0, {"id": ROW}, "auto", "each row alone"),
        (0, {"id": [f"g{i}" if i % 2 else "NA" for i in ROW]}, "auto", "each row alone"),
        (0, {}, "auto", "each row alone"),
        (0.9, {}, "rows", "each row alone"),
        (0, {"chrom": CHROM, "start": ROW * 200}, "2.5kb", "2.5 kb of a chromosome"),
        (0, {"family": ROW % 99}, "family", "rows with the same family"),
    ],
)
def test_choice(neighbours, labels, choice, expected):
    assert str(blocks_of([usable(neighbours, **labels)], choice)[0]) == expected


def test_keys_follow_chromosome_and_megabase(small_chunks):
    data = usable(chrom=np.where(ROW % 2, "chr1", "chr2"), start=ROW * 50_000)
    keys = np.concatenate([chunk.compute() for chunk in block_keys(data.source, blocks_of([data], "auto")[0])])
    expected = ROW // 20 * 2 + ROW % 2
    assert len(set(keys)) == len(set(expected)) == len(set(zip(keys, expected, strict=True)))


def test_datasets_share_a_rule():
    placed, bare = usable(chrom=CHROM, start=ROW * 50_000, id=ROW // 4), usable(id=ROW // 4)
    assert {str(blocks) for blocks in blocks_of([placed, bare], "auto")} == {"rows with the same id"}


@pytest.mark.parametrize(("choice", "message"), [("1Mb", "needs chrom"), ("id", "does not fit"), ("run:0", "run:N")])
def test_refusals(choice, message):
    with pytest.raises(HistnetError, match=message):
        blocks_of([usable()], choice)
