"""Workers as the jobs of a batch system, through dask-jobqueue."""

import logging
import re
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes
from distributed import Security

from histnet_dask.clusters import internals
from histnet_dask.clusters.keeper import Keeper
from histnet_dask.clusters.options import ClusterOptions
from histnet_dask.clusters.processes import log_threshold, sheltered
from histnet_dask.errors import HistnetError

log = logging.getLogger(__name__)

#: A worker retires at this share of the wall time, give or take the stagger, so that not all go at once.
_LIFETIME = 0.8
_STAGGER = 0.1
#: Where a system has its own word for one of our settings.
_WORDS = {"sge": {"account": "project"}, "lsf": {"account": "project"}, "oar": {"account": "project"}}


def _cluster_class(kind: str) -> Any:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ModuleNotFoundError:
        raise HistnetError(
            f"A {kind} cluster needs dask-jobqueue. Install histnet with its cluster extra: pip install '.[cluster]'"
        ) from None
    # Its import makes Ctrl-C exit as if all had gone well.
    signal.signal(signal.SIGINT, interrupt)
    return next(found for name, found in vars(dask_jobqueue).items() if name.lower() == f"{kind}cluster")


def _of_sge(options: ClusterOptions) -> dict[str, Any]:
    """dask-jobqueue asks SGE for no cores and no memory. SGE counts memory for each core."""
    given = " ".join(options.directives)
    slots = [f"-pe smp {options.cores}"] * (options.cores > 1 and "-pe " not in given)
    memory = f"mem_free={-(-parse_bytes(options.memory or 0) // options.cores // 2**20)}M"
    return {
        "job_extra_directives": [*slots, *options.directives],
        "resource_spec": memory * (not re.search("mem|rss", given)),
    }


def job_arguments(options: ClusterOptions, folder: Path, port: int | None = None) -> dict[str, Any]:
    """The arguments of dask-jobqueue's cluster. One process a job: with several, it fails to replace retired ones."""
    lifetime, stagger = (round(share * options.seconds) for share in (_LIFETIME, _STAGGER))
    header: dict[str, Any] = {"queue": options.queue, "account": options.account, "walltime": options.walltime}
    header["job_extra_directives"] = list(options.directives)
    if options.kind == "lsf":
        header["walltime"] = options.walltime.rpartition(":")[0]
    if options.kind == "sge":
        header |= _of_sge(options)
    if options.kind == "htcondor":
        if options.queue or options.account:
            raise HistnetError("HTCondor has no queue or account. Give its own as directives, such as 'NAME = VALUE'.")
        pairs = (line.partition("=") for line in options.directives)
        header = {"disk": "2GB", "job_extra_directives": {name.strip(): value.strip() for name, _, value in pairs}}
    worker = ["--lifetime", f"{lifetime}s", "--lifetime-stagger", f"{stagger}s"]
    worker += ["--no-dashboard", "--worker-class", f"{internals.__name__}.Worker"]
    scheduler, pages = internals.scheduler_of(port)
    fixed = {
        "cores": options.cores,
        "memory": options.memory,
        "processes": 1,
        "protocol": "tls://",
        "log_directory": str(folder),
        "scheduler_cls": scheduler,
    }
    if taken := sorted({*fixed, "security"} & options.jobqueue.keys()):
        raise HistnetError(f"histnet sets {', '.join(taken)} itself: take it out of [jobqueue].")
    arguments = {_WORDS.get(options.kind, {}).get(name, name): value for name, value in header.items() if value}
    arguments |= {"job_name": "histnet", "python": shlex.quote(sys.executable), "interface": options.interface}
    arguments |= {"job_script_prologue": list(options.prologue), "silence_logs": log_threshold()} | options.jobqueue
    arguments["worker_extra_args"] = [*worker, *arguments.get("worker_extra_args", [])]
    return arguments | fixed | {"scheduler_options": arguments.get("scheduler_options", {}) | pages}


@contextmanager
def _jobs_folder(options: ClusterOptions) -> Iterator[Path]:
    """Its owner's alone. It stays, for its logs, only if something fails."""
    parent = options.jobs_folder
    if shlex.quote(str(parent)) != str(parent):
        raise HistnetError(f"Job scripts cannot name {parent}. Set folder to a path without spaces or quotes.")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
    except OSError as error:
        raise HistnetError(
            f"The jobs' keys and logs cannot go into {parent}: {error.strerror}. "
            "In the cluster's file, set folder to one that you can write and all nodes see."
        ) from None
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _keys(folder: Path) -> Iterator[Any]:
    """A new TLS key, in a file for the jobs to read that lasts as long as the block."""
    made = Security.temporary()
    certificate = folder / "tls.crt"
    key = folder / "tls.key"
    certificate.write_text(made.tls_ca_file)
    key.touch(0o600)
    try:
        key.write_text(made.tls_worker_key)
        files = {
            f"tls_{role}_{part}": str(file)
            for role in ("client", "scheduler", "worker")
            for part, file in (("cert", certificate), ("key", key))
        }
        yield Security(require_encryption=True, tls_ca_file=str(certificate), **files)
    finally:
        key.unlink(missing_ok=True)


@contextmanager
def batch_cluster(options: ClusterOptions, port: int | None = None) -> Iterator[Any]:
    """A cluster whose first worker has started. Leaving the block cancels its jobs."""
    cluster_class = _cluster_class(options.kind)
    submit = options.jobqueue.get("submit_command", cluster_class.job_cls.submit_command).split()[0]
    if not shutil.which(submit):
        raise HistnetError(f"There is no {submit} here. Run this on a node from which {options.kind} takes jobs.")
    with _jobs_folder(options) as folder, _keys(folder) as security, ExitStack() as stack:
        arguments = job_arguments(options, folder, port)
        job_class = internals.tracked(cluster_class.job_cls)
        try:
            with sheltered():
                cluster = stack.enter_context(cluster_class(job_cls=job_class, security=security, **arguments))
        except (ValueError, TypeError, RuntimeError) as error:
            raise HistnetError(f"The {options.kind} cluster cannot be set up: {error}") from None
        log.debug("The header of each job:\n%s", cluster.job_header)
        with Keeper(cluster, options, folder).staffed():
            yield cluster
