"""A study file: what to read and what to run, checked whole before anything starts."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.ingest.count.plan import dataset_name
from histnet_dask.ingest.count.regions import Spec
from histnet_dask.ingest.count.sheet import sheet_rows
from histnet_dask.ingest.files import reading, require_file, without_sheet
from histnet_dask.ingest.layers import layer_files
from histnet_dask.options.base import Options
from histnet_dask.options.bayes import BayesOptions, SettingsOptions
from histnet_dask.options.count import CountOptions
from histnet_dask.options.profiles import ProfilesOptions
from histnet_dask.options.spcn import CompareOptions, SpcnOptions
from histnet_dask.options.table import TableOptions
from histnet_dask.options.units import SeriesOptions, UnitsOptions
from histnet_dask.store.layout import check_name
from histnet_dask.study.analyses import joint_label

#: Each section's options, and its other keys, in the order in which they run.
SECTIONS: dict[str, tuple[type[Options], tuple[str, ...]]] = {
    "import": (TableOptions, ("table", "name")),
    "count": (CountOptions, ("sheet",)),
    "series": (SeriesOptions, ("layers", "name")),
    "spcn": (SpcnOptions, ("data", "as")),
    "compare": (CompareOptions, ("data", "as")),
    "bayes": (BayesOptions, ("data", "as")),
    "bayes-settings": (SettingsOptions, ("data", "as")),
    "profiles": (ProfilesOptions, ("data", "as")),
    "units": (UnitsOptions, ("data", "as")),
}
_INPUTS = ("import", "count", "series")
_SHARED = ("seed", "preset")
_OUTPUTS = ("store", "report", "notice")


@dataclass(frozen=True)
class Step:
    command: str
    #: What it is run on: names in the store, or its table, sheet or layers.
    subject: Any
    options: dict[str, Any]
    #: The entries that it makes and reads, and the files that it reads.
    makes: list[str]
    needs: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    #: Whether it was not asked for, and so is skipped where it does not apply.
    implied: bool = False


@dataclass(frozen=True)
class Study:
    store: str
    report: Path | None
    steps: list[Step]
    #: Words for the top of the report.
    notice: str = ""


def table_name(path: Path) -> str:
    return check_name(without_sheet(path)[0].name.removesuffix(".gz").rpartition(".")[0] or path.name)


def study_of_table(path: Path, options: dict[str, Any]) -> Study:
    return _study(
        {"store": f"stores/{table_name(path)}.zarr", "import": {"table": str(path), **options}}, Path(), str(path)
    )


def read_study(path: Path) -> Study:
    """Paths are relative to the file. Refuses an unknown key, a bad value and a missing file, naming the section."""
    with reading(path):
        text = path.read_text("utf-8-sig")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Shown in ASCII, since the fault is often a character that looks like a space or a quote.
        line = "".join(text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error)))
        hint = " Write paths with /, or between single quotes." * ("\\" in line)
        raise HistnetError(f"{path} is not valid TOML: {error}{f', in {line!a}' * bool(line)}.{hint}") from None
    return _study({"store": f"{path.stem}.zarr"} | document, path.parent, str(path))


def _study(document: dict[str, Any], folder: Path, where: str) -> Study:
    for key in document.keys() - {*SECTIONS, *_SHARED, *_OUTPUTS}:
        raise unknown("key", key, [*_OUTPUTS, *_SHARED, *SECTIONS], where)
    if not document.keys() & set(_INPUTS):
        raise HistnetError(f"{where} reads no data: it needs [import], [count] or [series].")
    implied, steps = not document.keys() & (SECTIONS.keys() - set(_INPUTS)), list[Step]()
    for command, (model, keys) in SECTIONS.items():
        sections = document.get(command, [{}] * (implied and command not in (*_INPUTS, "bayes-settings")))
        for section in sections if isinstance(sections, list) else [sections]:
            if not isinstance(section, dict):
                raise HistnetError(f"{where}: {command} must be a section, written [{command}].")
            for key in section.keys() - {*keys, *model.model_fields}:
                raise unknown("key", key, [*keys, *model.model_fields], f"{where}, [{command}]")
            given = {key: document[key] for key in _SHARED if key in document and key in model.model_fields} | section
            try:
                steps += _steps(command, given, folder, steps, implied)
            except HistnetError as error:
                raise HistnetError(f"{where}, [{command}]: {error}") from None
    made = [entry for step in steps for entry in step.makes]
    if twice := next((entry for entry in made if made.count(entry) > 1), None):
        raise HistnetError(f"{where} makes {twice} twice. Give one another name, with 'name' or 'as'.")
    for key in (key for key in _OUTPUTS if not isinstance(document.get(key, ""), str)):
        raise HistnetError(f'{where} needs {key} = "…", in quotes.')
    store = document["store"] if "://" in document["store"] else str(_path(folder, document["store"]))
    report = _path(folder, document["report"]) if "report" in document else None
    return Study(store, report, steps, document.get("notice", ""))


def _path(folder: Path, written: str | Path) -> Path:
    return folder / os.path.expanduser(written)


def _text(section: dict[str, Any], key: str) -> str:
    if not isinstance(section.get(key), str):
        raise HistnetError(f'It needs {key} = "…", in quotes.')
    return str(section[key])


def _is_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_is_path, get_args(annotation)))


def _steps(command: str, given: dict[str, Any], folder: Path, earlier: list[Step], implied: bool) -> Iterator[Step]:
    model, keys = SECTIONS[command]
    options, files = {key: value for key, value in given.items() if key not in keys}, list[Path]()
    parsed = model.parse(options)
    for key in (key for key, value in options.items() if _is_path(model.model_fields[key].annotation) and value):
        value = getattr(parsed, key)
        own = [_path(folder.resolve(), each) for each in (value if isinstance(value, tuple) else [value])]
        options[key], files = own if isinstance(value, tuple) else own[0], files + own
    if command == "import":
        table = _path(folder, _text(given, "table"))
        step = Step(
            command,
            table,
            options,
            [f"data/{check_name(str(given.get('name') or table_name(table)))}"],
            [],
            [table, *files],
        )
    elif command == "count":
        step = _count(_path(folder, _text(given, "sheet")), options, folder, files)
    elif command == "series":
        if not isinstance(given.get("layers"), dict):
            raise HistnetError('It needs layers = { NAME = "FILE", … }, in causal order.')
        layers = {name: _path(folder, _text(given["layers"], name)) for name in given["layers"]}
        files += [file for path in layers.values() for file in layer_files(path)]
        step = Step(command, layers, options, [f"series/{check_name(str(given.get('name', 'series')))}"], [], files)
    for file in step.files if command in _INPUTS else files:
        require_file(without_sheet(file)[0])
    if command in _INPUTS:
        yield step
    else:
        yield from _analyses(command, given, options, files, earlier, implied)


def _count(sheet: Path, options: dict[str, Any], folder: Path, files: list[Path]) -> Step:
    named = CountOptions.parse(options).regions
    options["regions"] = [
        str(_path(folder.resolve(), text)) if _path(folder, text).is_file() else text for text in named
    ]
    specs, rows, parsed = (
        [Spec.parse(text) for text in options["regions"]],
        sheet_rows(sheet),
        CountOptions.parse(options),
    )
    if not parsed.annotation and any(spec.kind in ("tss", "body") for spec in specs):
        raise HistnetError("Windows around TSSs and gene bodies need an annotation.")
    names = dict.fromkeys(
        f"data/{dataset_name(row['cell_type'], spec, parsed)}" for _, row, _ in rows for spec in specs
    )
    files = [sheet, *files, *(spec.path for spec in specs if spec.path), *(file for _, _, file in rows)]
    return Step("count", sheet, options, list(names), [], files)


def _analyses(
    command: str, given: dict[str, Any], options: dict[str, Any], files: list[Path], earlier: list[Step], implied: bool
) -> Iterator[Step]:
    made = [entry for step in earlier for entry in step.makes]
    source = "series" if command == "units" else "data"
    known = {entry.split("/")[1]: entry for entry in made if entry.startswith(f"{source}/")}
    names = given.get("data", list(known))
    names = [str(name) for name in (names if isinstance(names, list) else [names])]
    known |= {entry.split("/")[1]: entry for entry in made if entry.startswith("spcn/") and command == "compare"}
    for name in set(names) - known.keys():
        raise unknown("series" if command == "units" else "dataset", name, known, "The study")
    joint = command in ("compare", "bayes-settings")
    if len(names) < 1 + (command == "compare"):
        if implied:
            return
        raise HistnetError(f"The study has {len(names)} to run it on.")
    if "as" in given and len(names) > 1 and not joint:
        raise HistnetError("'as' names one result: give data = \"NAME\" with it.")
    for some in [names] if joint else [[name] for name in names]:
        label = check_name(_text(given, "as") if "as" in given else joint_label(some))
        needs = [entry for name in some for entry in (known[name], f"{source}/{name}") if entry in made]
        yield Step(command, some, options, [f"{command.removeprefix('bayes-')}/{label}"], needs, files, implied)
