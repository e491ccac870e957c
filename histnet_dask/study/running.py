"""Running the steps of a study that are not up to date."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from histnet_dask.errors import HistnetError
from histnet_dask.ingest.count.datasets import count_into
from histnet_dask.ingest.files import stamp
from histnet_dask.ingest.series import import_series
from histnet_dask.ingest.table import import_table
from histnet_dask.methods.profiles.analysis import marks_of, profiles
from histnet_dask.options.count import CountOptions
from histnet_dask.options.profiles import ProfilesOptions
from histnet_dask.render import summaries, summaries_units
from histnet_dask.render.report.page import has_notice
from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store
from histnet_dask.store.writing import fingerprint
from histnet_dask.study.analyses import analyse
from histnet_dask.study.reporting import check_report, default_report, report
from histnet_dask.study.spcn import run_compare, run_spcn
from histnet_dask.study.studyfile import SECTIONS, Step, Study
from histnet_dask.study.units import run_units

#: Past this, a Bayesian network takes hours, and is run only when asked for.
_MOST_IMPLIED_VARIABLES = 64


def run_study(study: Study, dry: bool = False, force: bool = False) -> Iterator[str]:
    """Tells of each step as it goes, and ends with the report. Data that the study did not import needs `force`."""
    if study.report:
        check_report(study.report)
    if not Store.absent(study.store):
        store = Store.open(study.store)
        present = store.entries()
        for entry in (entry for step in study.steps if not step.needs for entry in step.makes):
            if entry in present and not store.ledger(entry) and not force:
                raise HistnetError(f"{study.store} has {entry}, which no study made. Replace it with --force.")
    changed: set[str] = set()
    for step in study.steps:
        title = ", ".join(step.makes)
        if _is_current(study, step) and not (dry and changed & set(step.needs)):
            yield f"{title}: up to date"
        elif step.implied and not changed & set(step.needs if dry else ()) and (reason := _inapplicable(study, step)):
            yield f"{title}: skipped. {reason}"
        else:
            yield f"{title}: would run" if dry else f"\n== {title}"
            changed |= set(step.makes)
            if not dry:
                yield _run(study, step, force)
    path = study.report or default_report(study.store)
    if not changed and _report_is_current(Store.open(study.store), path, study.notice):
        yield f"The report is up to date: {path}"
    else:
        yield (
            f"{path}: would be written" if dry else f"\nThe report is {report(study.store, path, notice=study.notice)}"
        )


def _signature(step: Step) -> str:
    """Files count by their names and stamps and not by their folders, so a study that is moved stays up to date."""
    names = {str(file): file.name for file in step.files}

    def portable(value: Any) -> Any:
        return list(map(portable, value)) if isinstance(value, list) else names.get(value, value)

    given = SECTIONS[step.command][0].parse(step.options).model_dump(mode="json")
    options = {key: portable(value) for key, value in given.items()}
    subject = list(step.subject) if isinstance(step.subject, list | dict) else None
    return fingerprint(options, subject, [stamp(file) for file in step.files])


def _is_current(study: Study, step: Step) -> bool:
    if Store.absent(study.store):
        return False
    store = Store.open(study.store)
    if not set(step.makes) <= set(store.entries()):
        return False
    signature = _signature(step)
    return all(
        store.ledger(entry) == {"signature": signature, "written": store.attributes(entry)["written"]}
        and not store.stale_inputs(entry)
        for entry in step.makes
    )


def _report_is_current(store: Store, path: Path, notice: str) -> bool:
    latest = max(datetime.fromisoformat(store.attributes(entry)["written"]) for entry in store.entries())
    return path.is_file() and path.stat().st_mtime > latest.timestamp() and has_notice(path, notice)


def _inapplicable(study: Study, step: Step) -> str:
    if step.command in ("spcn", "units"):
        return ""
    sources = [open_source(Store.open(study.store), name) for name in step.subject]
    if step.command == "compare" and len(set.intersection(*(set(source.variables) for source in sources))) < 2:
        return "The datasets have under 2 variables in common."
    if step.command == "bayes" and len(sources[0].variables) > _MOST_IMPLIED_VARIABLES:
        return f"With over {_MOST_IMPLIED_VARIABLES} variables it is slow, so it runs only when asked for."
    try:
        if step.command == "profiles":
            marks_of(sources[0], ProfilesOptions.parse({}))
    except HistnetError as error:
        return str(error)
    return ""


def _run(study: Study, step: Step, force: bool) -> str:
    signature = _signature(step)
    # Claimed first, so that a run which is killed in this step can replace what it left.
    with Store.writing(study.store, create=True) as store:
        for entry in step.makes:
            store.note(entry, store.ledger(entry) or {"signature": None})
    said = _STEPS[step.command](study.store, step, step.makes[0].split("/")[1], force)
    with Store.writing(study.store) as store:
        for entry in step.makes:
            store.note(entry, {"signature": signature, "written": store.attributes(entry)["written"]})
    return said


def _count(store: str, step: Step, label: str, force: bool) -> str:
    names = count_into(store, step.subject, CountOptions.parse(step.options), force, update=True)
    return "\n".join(f"{name}: {summaries.counted(Store.open(store), name)}" for name in names)


def _bayes(store: str, step: Step, label: str, force: bool) -> str:
    from histnet_dask.study.bayes import run_bayes

    source, options = open_source(Store.open(store), step.subject[0]), step.options
    if step.implied:
        flat = source.survey.low == source.survey.high
        options = options | {
            "exclude": [name for name, constant in zip(source.variables, flat, strict=True) if constant]
        }
    return summaries.bayesian_network(run_bayes(store, step.subject[0], label, options))


def _settings(store: str, step: Step, label: str, force: bool) -> str:
    from histnet_dask.study.bayes import run_settings

    return summaries.settings(run_settings(store, step.subject, label, step.options))


_STEPS: dict[str, Callable[[str, Step, str, bool], Any]] = {
    "import": lambda store, s, name, _: summaries.dataset(
        import_table(store, name, s.subject, force=True, **s.options)
    ),
    "count": _count,
    "series": lambda store, s, name, _: summaries_units.series(
        import_series(store, name, s.subject, force=True, **s.options)
    ),
    "spcn": lambda store, s, label, _: summaries.network(run_spcn(store, s.subject[0], label, s.options)),
    "compare": lambda store, s, label, _: summaries.comparison(run_compare(store, s.subject, label, s.options)),
    "bayes": _bayes,
    "bayes-settings": _settings,
    "profiles": lambda store, s, label, _: summaries.profiles(
        analyse("profiles", profiles, store, s.subject[0], label, s.options)
    ),
    "units": lambda store, s, label, _: summaries_units.units(run_units(store, s.subject[0], label, s.options)),
}
