"""The kernels' cache, and the private parts of numba that `jit/kernels.py` rests on."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from histnet_dask.jit import cache
from histnet_dask.jit.digests import code_digest
from histnet_dask.jit.kernels import as_pointer, inner, kernel
from tests.helpers import ROOT, with_mounts

CHANGED = "numba has changed a private part that histnet_dask/jit/kernels.py uses"
SOURCES = {
    "__init__": "",
    "numbers": "STEP = 1\nSCALE = 1\n",
    "shapes": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    first: int\n    second: int\n",
    "machine": """
from numba import extending, types
@extending.intrinsic
def combined(context, a, b):
    return types.int64(types.int64, types.int64), lambda context, builder, signature, values: builder.add(*values)
""",
    "helpers": """
from histnet_dask.jit.kernels import inner
from toy import numbers
from toy.machine import combined
from toy.numbers import STEP
@inner
def stepped(value, extra=0):
    return combined(value, STEP) * numbers.SCALE + extra
def unrelated():
    return 5
""",
    "top": """
from histnet_dask.jit.kernels import kernel
from toy.helpers import stepped
@kernel
def after(pair):
    return stepped(pair.first)
""",
}
CALL = "from toy import shapes, top; print(top.after(shapes.Pair(first=10, second=20)))"


class Toy:
    """A package with a kernel that inlines code from several files."""

    def __init__(self, folder):
        self.folder = folder

    def edit(self, name, old, new):
        assert old in SOURCES[name]
        (self.folder / "toy" / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def call(self):
        """The kernel's answer after a fresh import, and whether it had to be compiled."""
        self.forget()
        after = importlib.import_module("toy.top").after
        answer = after(importlib.import_module("toy.shapes").Pair(first=10, second=20))
        return answer, not after.stats.cache_hits

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def process(self, *before, code=CALL):
        environment = os.environ | {"PYTHONPATH": f"{self.folder}:{ROOT}"}
        command = [*before, sys.executable, "-B", "-W", "error", "-c", code]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    (tmp_path / "cache").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    yield Toy(tmp_path)
    Toy(tmp_path).forget()


def test_compiled_code_is_used_again(toy):
    assert [toy.call(), toy.call()] == [(11, True), (11, False)], CHANGED


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:3000],
        lambda content: content[:1000] + bytes(2000) + content[3000:],
        lambda content: bytes(len(content)),
    ],
    ids=["emptied", "cut short", "zeroed in the middle", "all zeros"],
)
def test_a_damaged_file_is_rebuilt(toy, damage):
    toy.call()
    (file,) = cache.kernel_folder().iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [toy.call(), toy.call()] == [(11, True), (11, False)]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("top", "pair.first", "pair.second", (21, True)),
        ("helpers", "+ extra", "+ extra + 100", (111, True)),
        ("helpers", "extra=0", "extra=3", (14, True)),
        ("numbers", "STEP = 1", "STEP = 2", (12, True)),
        ("numbers", "SCALE = 1", "SCALE = 2", (22, True)),
        ("machine", "builder.add", "builder.sub", (9, True)),
        ("shapes", "first: int\n    second", "second: int\n    first", (11, True)),
        ("helpers", "return 5", "return 6", (11, False)),
        ("top", "@kernel", "# A remark.\n@kernel", (11, False)),
    ],
)
def test_a_kernel_is_compiled_again_just_when_what_it_inlines_changes(toy, name, old, new, expected):
    toy.call()
    toy.edit(name, old, new)
    assert toy.call() == expected


def test_the_real_kernels_have_the_same_digest_in_every_process():
    files = [file for file in ROOT.glob("histnet_dask/**/*.py") if "\n@kernel\n" in file.read_text()]
    modules = [importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts)) for file in files]
    digests = {
        f"{module.__name__}:{name}": code_digest(value.py_func)
        for module in modules
        for name, value in vars(module).items()
        if numba.extending.is_jitted(value)
    }
    assert digests
    code = "import pkgutil, sys; from histnet_dask.jit.digests import code_digest\n"
    code += "for name in sys.argv[1:]: print(code_digest(pkgutil.resolve_name(name).py_func))"
    elsewhere = subprocess.check_output([sys.executable, "-c", code, *digests], text=True)
    assert dict(zip(digests, elsewhere.split(), strict=True)) == digests


def test_processes_that_compile_at_once_leave_one_sound_file(toy):
    processes = [toy.process() for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["11\n"] * 3
    assert len(list(cache.kernel_folder().iterdir())) == 1
    assert toy.call() == (11, False)


@pytest.mark.parametrize("options", ["ro", "size=4k"])
def test_a_read_only_or_full_disk_does_without(toy, options):
    disk = with_mounts(f'mount -t tmpfs -o {options} none "$1"', toy.folder / "cache")
    assert toy.process(*disk).communicate()[0] == "11\n"


def test_a_user_without_a_home_does_without(toy, monkeypatch):
    def nobody(uid):
        raise KeyError(uid)

    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", nobody)
    monkeypatch.chdir(toy.folder / "cache")
    assert toy.call() == (11, True)
    assert not list(Path().iterdir())


def test_numba_still_takes_our_private_settings(toy):
    @inner
    def doubled(value):
        return 2 * value

    @kernel
    def of_constants(value):
        return doubled(1) + doubled(2) + value

    @kernel
    def through(function, value):
        return function(value)

    assert of_constants(1) == 7
    assert len(doubled.signatures) == 1, f"{CHANGED}: get_call_template"
    assert through(as_pointer(of_constants, 0), 2) == 8, f"{CHANGED}: CompileResultWAP"
    with pytest.raises((numba.NumbaError, RuntimeError), match="NRT"):
        kernel(lambda: np.empty(3))()


def test_threads_can_be_the_first_to_pass_kernels_at_once(toy):
    code = """
from concurrent.futures import ThreadPoolExecutor
from histnet_dask.jit.kernels import as_pointer
from numba.core.compiler_lock import global_compiler_lock
from toy import shapes, top
context, held = top.after.targetctx, []
refresh = context.refresh
context.refresh = lambda: (held.append(global_compiler_lock.is_locked()), refresh())
pair = shapes.Pair(first=10, second=20)
with ThreadPoolExecutor(4) as pool:
    print(set(pool.map(lambda _: as_pointer(top.after, pair) and top.after(pair), range(4))), set(held))
"""
    assert toy.process(code=code).communicate()[0] == "{11} {True}\n"
