"""Timing commands and calls, and making stores to time them on."""

import json
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from dask.system import CPU_COUNT

from histnet_dask.io.tables.declared import track_row, tracks_table
from histnet_dask.io.tables.design import Design
from histnet_dask.store.datasets import Draft
from histnet_dask.store.filling import write_all
from histnet_dask.store.layout import Store
from histnet_dask.store.outline import Outline

SHARED = Path(__file__).parents[3] / "shared" / "data"
HISTNET = str(Path(sys.executable).with_name("histnet"))

# A child starts with its parent's peak memory, so a small parent does the measuring.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
cpu = used.ru_utime + used.ru_stime
print(json.dumps([done.returncode, time.perf_counter() - start, peak / 1e9, done.stderr, cpu]))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    #: Peak resident memory of the largest process.
    gigabytes: float
    messages: str
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"

    @property
    def steps(self) -> dict[str, float]:
        """For a command with -v: the seconds of its graphs, by their labels."""
        steps: dict[str, float] = {}
        for label, seconds in re.findall(r"clusters\.graph - INFO - (.+): done in ([\d.]+) s", self.messages):
            steps[label] = steps.get(label, 0) + float(seconds)
        return steps

    @property
    def scaling(self) -> str:
        """For a command with -v: its share outside graphs, and Amdahl's bound on what 100 cores could gain."""
        parallel = sum(self.steps.values())
        serial = self.seconds - parallel
        gain = self.seconds / (serial + parallel * CPU_COUNT / 100)
        return f"{serial:.1f} s serial ({serial / self.seconds:.0%}), at most {gain:.1f}× on 100 workers"


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    models = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    model = models[0].split(": ")[1] if models else platform.processor()
    return f"{CPU_COUNT} cores of {model}, Python {platform.python_version()}"


def side_by_side(*commands: Sequence[object], repeats: int = 3) -> list[Run]:
    """Each command's run with the median time. They take turns, so that a slow spell of the machine hits all."""
    runs: list[list[Run]] = [[] for _ in commands]
    for _ in range(repeats):
        for words, own in zip(commands, runs, strict=True):
            code, *measured = json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, words)]))
            if code:
                sys.exit(f"{words} failed:\n{Run(*measured).messages}")
            own.append(Run(*measured))
    return [sorted(own, key=lambda run: run.seconds)[repeats // 2] for own in runs]


def measure(*words: object, repeats: int = 3) -> Run:
    return side_by_side(words, repeats=repeats)[0]


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds of a call, and what it returns."""
    seconds = []
    for _ in range(repeats):
        start, value = time.perf_counter(), call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), value


def in_turns(
    command: Callable[[], Run], peer: Callable[[], Any], repeats: int, peer_calls: int = 1
) -> tuple[Run, float, str]:
    """The median run of a command, the median seconds of a peer's call, and the range of each in words."""
    runs, seconds = zip(*((command(), timed(peer, peer_calls)[0]) for _ in range(repeats)), strict=True)
    ours = sorted(runs, key=lambda run: run.seconds)
    spread = f"{ours[0].seconds:.1f}–{ours[-1].seconds:.1f} s against {min(seconds):.1f}–{max(seconds):.1f} s"
    return ours[repeats // 2], float(np.median(seconds)), spread


@contextmanager
def worker_peaks() -> Iterator[dict[int, float]]:
    """The peak memory in GB of each worker process that lives during the block, by its id."""
    peaks: dict[int, float] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "spawn_main" in " ".join(child.cmdline()):
                        peaks[child.pid] = max(peaks.get(child.pid, 0), child.memory_info().rss / 1e9)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def save_bins(store: Path, name: str, rows: int, names: list[str], dtype: Any, chunks: Iterable[np.ndarray]) -> None:
    """Stores chunks of values as consecutive 200-bp bins, on chromosomes of 130 Mb."""

    def batches() -> Iterable[Any]:
        done = 0
        for values in chunks:
            chrom, place = np.divmod(np.arange(done, done + len(values)), 650_000)
            done += len(values)
            chroms = np.array([f"chr{number + 1}" for number in range(chrom[-1] + 1)], dtype=object)
            yield values.astype(dtype, copy=False), {"chrom": chroms[chrom], "start": place * 200}

    labels = {"chrom": np.dtype(object), "start": np.dtype(np.int64)}
    are_counts = np.dtype(dtype).kind == "u"
    tracks = tracks_table(
        track_row(own, own, "", "mark", Design(), "counts" if are_counts else "signal") for own in names
    )
    with Store.writing(store, create=True) as target:
        draft = Draft.begin(target, name, Outline(rows, tracks, [are_counts] * len(names), np.dtype(dtype), labels, {}))
        target.publish({f"data/{name}": draft.finish(write_all(draft.writer, batches()))})
