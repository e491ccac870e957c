import re


def test_the_demo_says_what_it_found(histnet, tmp_path):
    said = histnet("demo", tmp_path / "demo").err
    assert "simulated" in said
    scores = re.findall(r"found (\d+) of the (\d+) true edges with their signs, and (\d+) false", said)
    assert len(scores) == 4
    assert all(int(found) >= 0.8 * int(true) and false == "0" for found, true, false in scores)
    assert "The report is" in said
    assert "simulated" in (tmp_path / "demo/study.html").read_text("utf-8")
