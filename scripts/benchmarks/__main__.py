"""Runs each benchmark named, or all, in a fresh folder."""

import compileall
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from scripts.benchmarks.harness import hardware

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if path.stem not in ("__main__", "harness"))

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is named {', '.join(unknown)}. There are: {', '.join(NAMES)}.")
# An installed package has its bytecode, as the peers do.
compileall.compile_dir(Path(__file__).parents[2] / "histnet_dask", quiet=1)
print(hardware())
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    with tempfile.TemporaryDirectory(prefix="histnet-benchmark-") as folder:
        import_module(f"scripts.benchmarks.{name}").main(Path(folder))
