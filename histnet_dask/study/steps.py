"""The steps of a study. Each says what it was asked to do, and does it. What it reads is noted meanwhile."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import Analysis, NotApplicable
from histnet_dask.counting import datasets
from histnet_dask.counting.options import CountOptions
from histnet_dask.counting.regions import Spec
from histnet_dask.io.series import importing as series
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables import importing as tables
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.paths import path_of
from histnet_dask.store.layout import Store
from histnet_dask.study import data_summaries
from histnet_dask.study.analysing import analyse


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    makes: list[str]
    #: The entries that it can see.
    needs: list[str] = field(default_factory=list)
    #: The datasets of each experiment that it makes.
    experiments: dict[str, list[str]] = field(default_factory=dict)
    options: dict[str, Any]

    @property
    @abstractmethod
    def command(self) -> str: ...

    @abstractmethod
    def recipe(self) -> list[Any]:
        """Its method's revision, and all that the study file tells it, with defaults filled in."""

    @abstractmethod
    def run(self, store: Store, force: bool) -> str:
        """Makes its entries, and returns a summary."""

    def reason_to_skip(self, store: Store) -> str | None:
        """None if it is to run; empty if nobody would have expected it to."""
        return None

    @property
    def seldom_applies(self) -> bool:
        return False

    @property
    def label(self) -> str:
        return self.makes[0].split("/")[1]


@dataclass(frozen=True, kw_only=True)
class ImportStep(Step):
    command = "import"
    name: str
    table: Path

    def recipe(self) -> list[Any]:
        return [tables.REVISION, self.table, dict(TableOptions.parse(self.options))]

    def run(self, store: Store, force: bool) -> str:
        names = tables.import_into(store.path, self.name, self.table, TableOptions.parse(self.options), True, False)
        return data_summaries.imported(store, self.name, names)


@dataclass(frozen=True, kw_only=True)
class CountStep(Step):
    command = "count"
    sheet: Path

    def recipe(self) -> list[Any]:
        options = CountOptions.parse(self.options)
        regions = [text if Spec.is_rule(text) else path_of(text) for text in options.regions]
        return [datasets.REVISION, self.sheet, dict(options) | {"regions": regions}]

    def run(self, store: Store, force: bool) -> str:
        # An update takes the unchanged marks from the stored datasets.
        afresh = force or any(map(store.is_damaged, self.makes))
        names = datasets.count_into(store.path, self.sheet, CountOptions.parse(self.options), afresh, update=True)
        return "\n".join(f"{name}: {data_summaries.counted(store, name)}" for name in names)


@dataclass(frozen=True, kw_only=True)
class SeriesStep(Step):
    command = "series"
    layers: dict[str, Path]

    def recipe(self) -> list[Any]:
        return [series.REVISION, list(self.layers.items()), dict(SeriesOptions.parse(self.options))]

    def run(self, store: Store, force: bool) -> str:
        return data_summaries.series(
            series.import_series(store.path, self.label, self.layers, force=True, **self.options)
        )


@dataclass(frozen=True, kw_only=True)
class AnalysisStep(Step):
    analysis: Analysis
    names: list[str]
    #: Whether it was not asked for, and so is skipped where it does not apply.
    implied: bool

    @property
    def command(self) -> str:
        return self.analysis.command

    def recipe(self) -> list[Any]:
        options = dict(self.analysis.options.parse(self.options))
        # An option that is given wins over a compared result's own, even at its default.
        given = sorted(self.options) if len(self.analysis.takes) > 1 else []
        chooses_options = self.implied and self.analysis.implied_options is not None
        return [self.analysis.revision, self.names, self.needs, options, given, chooses_options]

    def _implied_options(self, store: Store) -> dict[str, Any]:
        if not (self.implied and self.analysis.implied_options):
            return {}
        return dict(self.analysis.implied_options(Inputs(store, _visible=self.needs), self.names))

    @property
    def seldom_applies(self) -> bool:
        return self.implied and self.analysis.of_experiments

    def reason_to_skip(self, store: Store) -> str | None:
        try:
            self._implied_options(store)
        except NotApplicable as reason:
            return str(reason)
        return None

    def run(self, store: Store, force: bool) -> str:
        options = self.options | self._implied_options(store)
        return str(
            self.analysis.summary(analyse(self.analysis, store.path, self.names, self.label, options, self.needs))
        )
