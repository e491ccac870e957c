"""Running the steps of a study that are not up to date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from histnet_dask.errors import HistnetError, listing
from histnet_dask.provenance import recording
from histnet_dask.store.layout import Store, writer
from histnet_dask.study.ledger import Ledger
from histnet_dask.study.reporting import check_report, default_report, report, report_is_current
from histnet_dask.study.steps import Step
from histnet_dask.study.studyfile import Study

Tell = Callable[[str], None]


def run_study(study: Study, tell: Tell, dry: bool = False, force: bool = False) -> str:
    """Tells of each step as it goes, and returns the words on the report. `force` replaces others' work."""
    page = study.report or default_report(study.store)
    if study.report or page.exists():
        check_report(page, study.store, only_ours=not force)
    if Store.absent(study.store):
        plan, pending = [f"{', '.join(step.makes)}: {_would_run(step)}" for step in study.steps], True
    else:
        opened = Store.open(study.store)
        plan, pending = opened.steadily(lambda: _plan(study, opened, force, dry))
    if dry or not pending:
        for line in plan:
            tell(line)
        return _report(study, page, dry, pending)
    # Another run may do some of the steps while this one waits, so each is looked at again.
    with Store.writing(study.store, create=True) as store, _writing_as_study():
        _run_steps(study, store, tell, force)
    # The steps can take hours, in which the page may have been edited.
    check_report(page, study.store, only_ours=not force)
    return _report(study, page, dry, False)


@contextmanager
def _writing_as_study() -> Iterator[None]:
    token = writer.set("study")
    try:
        yield
    finally:
        writer.reset(token)


def _refuse_others_work(
    study: Study, steps: list[Step], store: Store, ledger: Ledger, real: Store | None = None
) -> None:
    """A step that is skipped replaces nothing, and its message invites the user to run it by hand.

    Data is read from the `real` store, if this one is a snapshot.
    """
    others: dict[str, list[str]] = {}
    for step in steps:
        found = {entry: how for entry in step.makes if (how := _made_otherwise(step, entry, store, ledger))}
        if found and not (all(map(store.has, step.needs)) and step.reason_to_skip(real or store) is not None):
            for entry, how in found.items():
                others.setdefault(how, []).append(entry)
    if others:
        made = "; ".join(f"{listing(entries)} was {how}" for how, entries in others.items())
        raise HistnetError(
            f"In {study.store}, {made}, and the study would replace it. "
            "To keep it, give the study's own another name with 'as' or 'name', or use another store with --store. "
            "To replace it, use `histnet run --force`."
        )


def _made_otherwise(step: Step, entry: str, store: Store, ledger: Ledger) -> str:
    """How an entry that is not the step's to replace was made; empty for any other."""
    if not store.has(entry):
        return ""
    if not ledger.is_made_by_a_study(entry):
        return "made or changed by hand"
    rival = ledger.rival(step, entry)
    return f"made by `histnet run {rival}`" if rival and not ledger.is_up_to_date(step) else ""


def _plan(study: Study, store: Store, force: bool, dry: bool) -> tuple[list[str], bool]:
    """A line for each step, and whether anything is to be done. It never waits for a writer."""
    real, store = store, store.as_of_now()
    before = store.state()
    ledger = Ledger(store, study)
    if not force:
        _refuse_others_work(study, study.steps, store, ledger, real)
    lines = []
    changing: set[str] = set()
    wanted: set[str] = set()
    for step in study.steps:
        inputs_stay = not changing & set(step.needs)
        if inputs_stay and ledger.is_up_to_date(step):
            state = "up to date"
        elif inputs_stay and (reason := step.reason_to_skip(real)) is not None:
            lines += _skipped(step, reason)
            continue
        else:
            state = "would run" if inputs_stay else _would_run(step)
            changing |= set(step.makes)
        wanted |= set(step.makes)
        lines.append(f"{', '.join(step.makes)}: {state}")
    superseded = ledger.superseded(wanted)
    lines += [f"{entry}: would be removed, as the study no longer makes it" for entry in superseded]
    pending = bool(changing or superseded)
    if ledger.has_changed and not (pending or dry):
        _refresh(real, ledger, before)
    return lines, pending


def _refresh(store: Store, ledger: Ledger, state: object) -> None:
    """Saves what looking at the steps has learnt, unless a writer has come since the store was in this `state`."""
    with store.if_free() as free:
        if free and store.state() == state:
            ledger.save(store)


def _would_run(step: Step) -> str:
    return "would run, if its data is of that kind" if step.seldom_applies else "would run"


def _skipped(step: Step, reason: str) -> list[str]:
    return [f"{', '.join(step.makes)}: skipped. {reason}"] if reason else []


def _run_steps(study: Study, store: Store, tell: Tell, force: bool) -> None:
    ledger = Ledger(store, study)
    if not force:
        _refuse_others_work(study, study.steps, store, ledger)
    wanted: set[str] = set()
    for step in study.steps:
        if ledger.is_up_to_date(step):
            tell(f"{', '.join(step.makes)}: up to date")
        elif (reason := step.reason_to_skip(store)) is not None:
            for line in _skipped(step, reason):
                tell(line)
            continue
        else:
            # With its new inputs, a step may no longer be skipped.
            if not force:
                _refuse_others_work(study, [step], store, ledger)
            tell(f"\n== {', '.join(step.makes)}")
            with recording() as reads:
                said = step.run(store, force)
            ledger.record(step, reads)
            ledger.save(store)
            tell(said)
        wanted |= set(step.makes)
    for entry in ledger.superseded(wanted):
        store.remove(entry)
        tell(f"{entry}: removed, as the study no longer makes it")
    ledger.save(store)


def _report(study: Study, page: Path, dry: bool, pending: bool) -> str:
    if not pending and report_is_current(Store.open(study.store), page, study.notice):
        return f"The report is up to date: {page}"
    if dry:
        return f"{page}: would be written"
    return f"\nThe report is {report(study.store, page, notice=study.notice)}"
