import re

from tests.helpers import snapshot


def test_the_demo_says_what_it_found(demo):
    said = (demo / "said.txt").read_text("utf-8")
    assert "simulated" in said
    scores = re.findall(r"found (\d+) of the (\d+) true edges with their signs, and (\d+) false", said)
    assert len(scores) == 4
    assert all(int(found) >= 0.8 * int(true) and false == "0" for found, true, false in scores)
    found, planted, false = map(
        int, re.search(r"(\d+) of the (\d+) planted edges at q ≤ 0.05, and (\d+)", said).groups()
    )
    assert found >= 0.8 * planted > 0
    assert false <= 0.05 * found
    assert re.search(r"found [34] of the 4 true directions, and 0 false", said)
    assert "perturb   found 2 of the 2 true directions, and 0 false" in said
    assert "timing    found 3 of the 3 true orders, and 0 false" in said
    assert said.splitlines()[-1] == f"The report is {demo / 'study.html'}"
    assert "This data is simulated" in (demo / "study.html").read_text("utf-8")


def test_the_demo_leaves_other_files_alone(histnet, tmp_path):
    (tmp_path / "study.toml").write_text("mine")
    before = snapshot(tmp_path)
    assert "holds other files" in histnet("demo", tmp_path, fails=True).err
    assert snapshot(tmp_path) == before
