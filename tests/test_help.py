"""--help is whole, and its examples run."""

import shlex

from typer.main import get_command

from histnet_dask.cli.commands import app
from histnet_dask.cli.helping import ABOUT
from tests.test_docs import copy_of

COMMANDS = get_command(app).commands


def test_no_summary_is_cut_off(histnet):
    listed = histnet("--help").out
    assert [name for name in COMMANDS if f"{ABOUT[name][0]}\n" not in listed] == []


def test_common_options_come_first_and_an_example_last(histnet):
    for name, command in COMMANDS.items():
        assert set(ABOUT[name][1].split()) <= {parameter.name for parameter in command.params}, name
        said = histnet(name, "--help").out
        assert said.index("Common options") < said.index("Further options")
        assert said.splitlines()[-1].startswith(f"  histnet {name} ")


def test_the_examples_run(demo, undrawn, histnet, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of(demo, tmp_path / "here"))
    for name, (_, _, example) in ABOUT.items():
        # The fixture has run the demo, and `count` would find the name that `import` took.
        if name != "demo":
            said = histnet(name, *shlex.split(example.replace("my.zarr", f"{name}.zarr")))
            assert said.out + said.err, name
