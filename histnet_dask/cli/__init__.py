"""The `histnet` command. It parses, calls and prints; numerical libraries load inside the commands.

This file imports next to nothing, so that Ctrl-C is handled from the first moment.
"""

import gc
import io
import sys

from histnet_dask.cli import stopping


def run(arguments: list[str]) -> None:
    """Runs a command, and exits. Any failure is one message, which follows its traceback only with -v."""
    from histnet_dask.cli import failures, logs
    from histnet_dask.cli.commands import app

    with logs.hidden():
        try:
            app(arguments, prog_name="histnet")
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # A panic in a library written in Rust is no Exception.
            if not stopping.received:
                failures.report(error)
            sys.exit(1)


def main() -> None:
    with stopping.on_signals():
        # Imports make millions of objects that never die, and looking through them costs a tenth of a second.
        gc.set_threshold(200_000, 20, 20)
        import logging

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
        # Also for what libraries log as Python shuts down.
        logging.disable()
        try:
            run(sys.argv[1:])
        finally:
            gc.freeze()
