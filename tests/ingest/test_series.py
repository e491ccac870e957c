import pytest

from histnet_dask import HistnetError, read_series
from histnet_dask.ingest.samples import read_samples
from histnet_dask.render.summaries import frame


def understood(names, sheet=None, **others):
    return [str(sample) for sample in read_samples({"rna": names.split(), **others}, sheet)["rna"].values()]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("t0h_r1 t0.5h_r1 t0.5h_r2", "0 h/1, 0.5 h/1, 0.5 h/2"),
        ("0h_rep2 24h_rep2 24H_Rep01", "0 h/2, 24 h/2, 24 h/1"),
        ("0min_1 30min_1 2h_2", "0 h/1, 0.5 h/1, 2 h/2"),
        ("Ratio_0 Ratio_6 Ratio_24", "0, 6, 24"),
        ("I/C_0h I/C_2h", "0 h, 2 h"),
        ("day0_A day2_A day2_B", "0 h/a, 48 h/a, 48 h/b"),
        ("rep1.T0 rep1.T12 rep2.T12", "0/1, 12/1, 12/2"),
        ("0 2 6", "0, 2, 6"),
        ("sample_1 sample_2 H18505", "sample_1, sample_2, H18505"),
        ("patient_0 patient_5", "patient_0, patient_5"),
    ],
)
def test_names(names, expected):
    assert ", ".join(understood(names)) == expected


@pytest.mark.parametrize(
    "names",
    ["ctl_0h_1 ko_0h_2 ko_2h_1", "ctl_0h ko_0h", "0h 2h mean", "liver_1 liver_2 liver_3", "0_1 0_2 6_1", "t0_0h t1_2h"],
)
def test_unclear_names_ask_for_a_sheet(names):
    with pytest.raises(HistnetError, match="--samples"):
        understood(names)


def test_bare_numbers_take_the_other_layers_unit():
    assert understood("Ratio_0 Ratio_30", atac=["0min", "30min"]) == ["0 h", "0.5 h"]


def test_layers_that_do_not_match_show_both_sets():
    with pytest.raises(HistnetError, match=r"rna \(0 h, 2 h\) cannot be matched with those of atac \(0 h/1, 2 h/1\)"):
        understood("0h 2h", atac=["0h_r1", "2h_r1"])


def test_a_sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("Layer;Sample ID;Time (h);Rep\nRNA;b;0,5;r1\nrna;a;2 d;1\natac;a;30 min;1\natac;b;48;1\n")
    assert understood("a b c", path, atac=["a", "b"]) == ["0.5 h/1", "48 h/1"]
    path.write_text("sample,time\na,0\nb,0\n")
    with pytest.raises(HistnetError, match="Number the replicates"):
        understood("a b", path)
    path.write_text("sample,time\na,soon\n")
    with pytest.raises(HistnetError, match="line 2: the time 'soon'"):
        understood("a b", path)


@pytest.fixture
def series(tmp_path):
    files = {
        "atac": "chrom,start,end,0h,2h\nchr1,10,20,1,2\nchr2,10,20,2,4\n",
        "rna": "id,2h,0h\nENSG00000000001.5,1,0\nENSG00000000002.1,3,3\n",
        "protein": "id,0h,2h\nENSG00000000002,1,2\n",
    }

    def read(links, **changes):
        for name, content in (files | changes | {"links": links}).items():
            (tmp_path / name).write_text(content)
        return read_series({name: tmp_path / name for name in files}, links=tmp_path / "links")

    return read


@pytest.mark.parametrize(
    "links",
    [
        "gene,End,Chr,Start\nENSG00000000002,20,1,10\nENSG00000000009,20,2,10\n",
        "score\tpeak\tgenes\n3\tchr1:10-20\tENSG00000000002.7;ENSG00000000008\n4\tchr2:10-20\tENSG00000000009\n",
        "chr1:10-20,ENSG00000000002\nchr2:10-20,ENSG00000000009\n",
    ],
)
def test_links_are_known_by_their_ids(series, links):
    tree = series(links)
    assert frame(tree["links"]).values.tolist() == [
        ["atac", "chr1:10-20", "ENSG00000000002.1"],
        ["rna", "ENSG00000000002.1", "ENSG00000000002"],
    ]
    assert "1 rows name no feature of rna (ENSG00000000009)" in tree.attrs["notes"][0]
    assert list(tree["rna"]["time"].values) == [2, 0]


def test_refusals(series):
    with pytest.raises(HistnetError, match=r"peak \(p1, …\).* atac \(chr1:10-20"):
        series("peak,gene\np1,g1\n")
    links = "peak,gene\nchr1:10-20,ENSG00000000002\n"
    with pytest.raises(HistnetError, match="no id in common"):
        series(links, protein="id,0h,2h\nP1,1,2\n")
    with pytest.raises(HistnetError, match="several rows for 'P1'"):
        series(links, protein="id,0h,2h\nP1,1,2\nP1,1,3\n")
