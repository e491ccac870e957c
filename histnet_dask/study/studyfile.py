"""A study file: what to read and what to run, checked whole before anything starts."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from histnet_dask.analyses.record import Analysis
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.counting.options import CountOptions
from histnet_dask.counting.plan import dataset_name
from histnet_dask.counting.regions import Spec
from histnet_dask.counting.samples import read_samples
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.io.files import reading, require_file, without_sheet
from histnet_dask.io.series.layers import layer_files
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables.importing import dataset_names
from histnet_dask.io.tables.opening import table_files
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.samples import ColumnSheet
from histnet_dask.options import Options
from histnet_dask.paths import is_url, user_path
from histnet_dask.store.layout import DATA_KINDS, check_name
from histnet_dask.study.analysing import joint_label
from histnet_dask.study.steps import AnalysisStep, CountStep, ImportStep, SeriesStep, Step
from histnet_dask.toml_files import read_toml

_SHARED = ("seed", "preset")
_OUTPUTS = ("store", "report", "notice")


@dataclass(frozen=True)
class Study:
    #: Its file, or the table that it was made for.
    file: Path
    #: What its paths start from.
    folder: Path
    store: str
    report: Path | None
    steps: list[Step]
    #: How many sections it has of each command.
    sections: dict[str, int]
    #: Words for the top of the report.
    notice: str = ""


@dataclass(frozen=True)
class _StudySection:
    """A section's own keys, and its options with their paths made to start from the study's folder."""

    keys: dict[str, Any]
    options: dict[str, Any]
    folder: Path

    def text(self, key: str) -> str:
        return _text(self.keys, key)

    def file(self, key: str) -> Path:
        return _existing(self.folder / user_path(self.text(key)))


def table_name(path: Path) -> str:
    return check_name(without_sheet(path)[0].name.removesuffix(".gz").rpartition(".")[0] or path.name)


def study_of_table(path: Path, options: dict[str, Any]) -> Study:
    document = {"store": f"stores/{table_name(path)}.zarr", "import": {"table": str(path), **options}}
    return _study(document, path, Path())


def read_study(path: Path) -> Study:
    """Paths are relative to the file. Refuses an unknown key, a bad value and a missing file, naming the section."""
    if is_url(path):
        raise HistnetError(f"{path}: a study's own file must be in a folder. Copy it; the files it names can be URLs.")
    with reading(path):
        document = read_toml(path)
    return _study({"store": f"{path.stem}.zarr"} | document, path, path.parent)


def _study(document: dict[str, Any], file: Path, home: Path) -> Study:
    analyses = {analysis.command: analysis for analysis in ANALYSES.values()}
    known = [*_OUTPUTS, *_SHARED, *_INPUTS, *analyses]
    for key in document.keys() - set(known):
        raise unknown("key", key, known, str(file))
    if not document.keys() & _INPUTS.keys():
        raise HistnetError(f"{file} reads no data: it needs [import], [count] or [series].")
    for key in _OUTPUTS:
        if not isinstance(document.get(key, ""), str):
            raise HistnetError(f'{file} needs {key} = "…", in quotes.')

    # Relative, so that a path which moves with the study can be told from one that the user gave in full.
    folder = Path(os.path.relpath(home.resolve()))
    steps: list[Step] = []
    sections: Counter[str] = Counter()
    for command, given, implied in _sections(document, analyses, file):
        analysis = analyses.get(command)
        if analysis:
            analysis = analysis.for_names(_listed(given.get("data", [])), ())
        model, keys = (analysis.options, ("data", "as")) if analysis else _INPUTS[command][:2]
        for key in given.keys() - {*keys, *model.model_fields}:
            raise unknown("key", key, [*keys, *model.model_fields], f"{file}, [{command}]")
        shared = {key: document[key] for key in _SHARED if key in document and key in model.model_fields}
        try:
            section = _section(shared | given, model, keys, folder)
            steps += _analysis_steps(analysis, section, steps, implied) if analysis else [_INPUTS[command][2](section)]
        except HistnetError as error:
            raise HistnetError(f"{file}, [{command}]: {error}") from None
        sections[command] += 1
    for entry, times in Counter(entry for step in steps for entry in step.makes).items():
        if times > 1:
            raise HistnetError(f"{file} makes {entry} twice. Give one another name, with 'name' or 'as'.")

    store = document["store"] if "://" in document["store"] else str(home / user_path(document["store"]))
    report = home / user_path(document["report"]) if "report" in document else None
    return Study(file, folder, store, report, steps, dict(sections), document.get("notice", ""))


def _sections(
    document: dict[str, Any], analyses: dict[str, Analysis], file: Path
) -> list[tuple[str, dict[str, Any], bool]]:
    """Each section's command, its keys, and whether it is only implied; in the order in which they run."""
    names_analyses = any(command in document and each.in_studies != "always" for command, each in analyses.items())
    found = []
    for command in (*_INPUTS, *analyses):
        analysis = analyses.get(command)
        implied = analysis is not None and command not in document and _is_implied(analysis, names_analyses)
        written = [{}] if implied else document.get(command, [])
        for given in written if isinstance(written, list) else [written]:
            if not isinstance(given, dict):
                raise HistnetError(f"{file}: {command} must be a section, written [{command}].")
            order = analysis.for_names(_listed(given.get("data", [])), ()).order if analysis else 0
            found.append((order, (command, given, implied)))
    return [section for _, section in sorted(found, key=lambda each: each[0])]


def _listed(names: Any) -> list[str]:
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def _is_implied(analysis: Analysis, names_analyses: bool) -> bool:
    return analysis.in_studies == "always" or (analysis.in_studies == "implied" and not names_analyses)


def _text(keys: dict[str, Any], key: str) -> str:
    if not isinstance(keys.get(key), str):
        raise HistnetError(f'It needs {key} = "…", in quotes.')
    return str(keys[key])


def _existing(file: Path) -> Path:
    require_file(without_sheet(file)[0])
    return file


def _is_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_is_path, get_args(annotation)))


def _section(given: dict[str, Any], model: type[Options], keys: tuple[str, ...], folder: Path) -> _StudySection:
    options = {key: value for key, value in given.items() if key not in keys}
    parsed = model.parse(options)
    for key in [key for key, value in options.items() if value and _is_path(model.model_fields[key].annotation)]:
        paths = getattr(parsed, key)
        if isinstance(paths, tuple):
            options[key] = [_existing(folder / path) for path in paths]
        elif isinstance(paths, Path):
            options[key] = _existing(folder / paths)
    return _StudySection({key: given[key] for key in keys if key in given}, options, folder)


def _import_step(section: _StudySection) -> Step:
    table = section.folder / user_path(section.text("table"))
    files = [_existing(file) for file in table_files(table)]
    if files != [table] and "name" not in section.keys and not table.is_dir():
        raise HistnetError('A pattern of tables needs name = "…", for the dataset that they make.')
    name = check_name(str(section.keys.get("name") or table_name(table)))
    names = dataset_names(name, ColumnSheet(section.options.get("samples")).cells)
    makes = [f"data/{each}" for each in names]
    return ImportStep(makes=makes, experiments={name: names}, options=section.options, name=name, table=table)


def _count_step(section: _StudySection) -> Step:
    regions = []
    for text in CountOptions.parse(section.options).regions:
        file = section.folder / user_path(text)
        # A file that lies where the command runs must not pass for the study's.
        regions.append(text if Spec.is_rule(text) else str(file))
    options = section.options | {"regions": regions}
    parsed, specs = CountOptions.parse(options), [Spec.parse(text) for text in regions]
    if not parsed.annotation and any(spec.kind in ("tss", "body") for spec in specs):
        raise HistnetError("Windows around TSSs and gene bodies need an annotation.")
    sheet = section.file("sheet")
    names = {
        dataset_name(sample.dataset, spec, parsed): dataset_name(sample.experiment, spec, parsed)
        for sample in read_samples(sheet).samples
        for spec in specs
    }
    experiments = {own: [name for name in names if names[name] == own] for own in names.values()}
    return CountStep(makes=[f"data/{name}" for name in names], experiments=experiments, options=options, sheet=sheet)


def _series_step(section: _StudySection) -> Step:
    given = section.keys.get("layers")
    if not isinstance(given, dict):
        raise HistnetError('It needs layers = { NAME = "FILE", … }, in causal order.')
    layers = {name: section.folder / user_path(_text(given, name)) for name in given}
    for path in layers.values():
        for file in layer_files(path):
            _existing(file)
    name = check_name(str(section.keys.get("name", "series")))
    return SeriesStep(makes=[f"series/{name}"], options=section.options, layers=layers)


#: The sections that read data: their options, their other keys, and what makes their step.
_INPUTS: dict[str, tuple[type[Options], tuple[str, ...], Callable[[_StudySection], Step]]] = {
    "import": (TableOptions, ("table", "name"), _import_step),
    "count": (CountOptions, ("sheet",), _count_step),
    "series": (SeriesOptions, ("layers", "name"), _series_step),
}


def _experiment_steps(analysis: Analysis, section: _StudySection, earlier: list[Step], implied: bool) -> list[Step]:
    """One for each experiment, series or lone dataset. Where none is named, those that it does not fit are skipped."""
    wholes = {name: [f"data/{each}" for each in own] for step in earlier for name, own in step.experiments.items()}
    series = [
        entry for step in earlier for entry in step.makes if entry.startswith("series/") and "series" in analysis.takes
    ]
    wholes |= {
        entry.removeprefix("series/"): [entry]
        for entry in series
        if len(wholes.get(entry.removeprefix("series/"), ())) < 2
    }
    # Only a series or an experiment has times.
    fitting = [
        name for name, own in wholes.items() if len(own) > 1 or "series" not in analysis.takes or own[0] in series
    ]
    names = _listed(section.keys.get("data", fitting))
    for name in set(names) - wholes.keys():
        raise unknown("experiment", name, wholes, "The study")
    if not names and not implied:
        raise HistnetError("The study has 0 to run it on.")
    if "as" in section.keys and len(names) > 1:
        raise HistnetError("'as' names one result: give data = \"NAME\" with it.")
    return [
        AnalysisStep(
            makes=[f"{analysis.name}/{check_name(section.text('as')) if 'as' in section.keys else name}"],
            needs=wholes[name],
            options=section.options,
            analysis=analysis,
            names=[name],
            implied=implied
            or (len(names) > 1 and "data" not in section.keys and not section.options.keys() - {*_SHARED}),
        )
        for name in names
    ]


def _analysis_steps(analysis: Analysis, section: _StudySection, earlier: list[Step], implied: bool) -> list[Step]:
    if analysis.of_experiments:
        return _experiment_steps(analysis, section, earlier, implied)
    made = [entry.split("/") for step in earlier for entry in step.makes]
    known = [name for kind, name in made if kind in analysis.takes]
    names = _listed(section.keys.get("data", [name for kind, name in made if kind == analysis.takes[0]]))
    first = analysis.takes[0]
    asked = names
    if first == "data":
        experiments = {name: own for step in earlier for name, own in step.experiments.items() if name not in known}
        names = [each for name in asked for each in experiments.get(name, [name])]
    # Results are spelt KIND/NAME, since they often share their datasets' names.
    prefix = "" if first in DATA_KINDS else f"{first}/"
    for name in set(names) - {prefix + name for name in known}:
        raise unknown(DATA_KINDS.get(first, f"{first} result"), name, [prefix + name for name in known], "The study")
    if len(names) < (analysis.min_together or 1):
        if implied:
            return []
        raise HistnetError(f"The study has {len(names)} to run it on.")
    if "as" in section.keys and len(names) > 1 and not analysis.min_together:
        raise HistnetError("'as' names one result: give data = \"NAME\" with it.")

    steps: list[Step] = []
    for some in [names] if analysis.min_together else [[name] for name in names]:
        label = check_name(
            section.text("as") if "as" in section.keys else joint_label(asked if analysis.min_together else some)
        )
        named = [f"{kind}/{name}" for kind, name in made if kind in analysis.takes and prefix + name in some]
        # A result comes with the data that it was made from.
        behind = [entry for step in earlier if set(step.makes) & set(named) for entry in step.needs]
        steps.append(
            AnalysisStep(
                makes=[f"{analysis.name}/{label}"],
                needs=list(dict.fromkeys(named + behind)),
                options=section.options,
                analysis=analysis,
                names=some,
                implied=implied,
            )
        )
    return steps
