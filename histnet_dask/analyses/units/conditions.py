"""A series' conditions, each with its own samples and design."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.units import covariates, lags
from histnet_dask.analyses.units.correlating import MIN_DIMENSIONS
from histnet_dask.analyses.units.design import SeriesDesign
from histnet_dask.analyses.units.layers import Samples
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.stats.tables import frame, text

MAX_TIMED_SAMPLES = 1000


@dataclass(frozen=True)
class Condition:
    #: Empty in a series without conditions.
    name: str
    #: By layer.
    samples: dict[str, Samples]
    design: SeriesDesign
    half_lives: np.ndarray


def sample_tables(series: xr.DataTree) -> dict[str, pd.DataFrame]:
    """For each layer, a row for each sample: its time, replicate, condition and covariates."""
    sheet = frame(series.children["covariates"]) if covariate_names(series) else None
    tables = {}
    for name in series.attrs["layers"]:
        layer = series.children[name].to_dataset()
        table = pd.DataFrame({"time": layer["time"].values, "replicate": layer["replicate"].values.astype(object)})
        table["condition"] = layer["condition"].values.astype(object) if "condition" in layer.variables else ""
        if sheet is not None:
            for covariate, rows in sheet.groupby("covariate", sort=False):
                rows = rows[rows["layer"] == name]
                words = dict(zip(rows["sample"], rows["value"], strict=True))
                table[f"covariate {covariate}"] = [words.get(sample, "") for sample in layer["sample"].values]
        tables[name] = table
    return tables


def covariate_names(series: xr.DataTree) -> list[str]:
    if "covariates" not in series.children or "covariates" in series.attrs["layers"]:
        return []
    return list(dict.fromkeys(frame(series.children["covariates"])["covariate"]))


def _covariate(
    name: str, tables: dict[str, pd.DataFrame], samples: dict[str, Samples], design: SeriesDesign
) -> np.ndarray:
    """The design's samples × the covariate's terms."""
    stored = [column.removeprefix("covariate ") for column in next(iter(tables.values())) if " " in column]
    spelling = {each.lower(): each for each in stored}.get(name.lower())
    if spelling is None:
        built_in = {} if design.cohort else {"replicate": design.replicates, "time": text(map(str, design.times))}
        if name.lower() in built_in:
            return covariates.as_columns(name, built_in[name.lower()])
        error = unknown("covariate", name, [*stored, *built_in], "The series")
        raise HistnetError(f"{error} Covariates are further columns of the sheet that import-series takes (--samples).")
    by_layer = []
    for layer, table in tables.items():
        words = np.append(table[f"covariate {spelling}"].to_numpy(object)[samples[layer].columns], "")
        by_layer.append(words[design.columns(samples[layer].labels)])
    return np.column_stack([covariates.as_columns(name, words) for words in covariates.merged(by_layer)])


def _samples(table: pd.DataFrame, condition: str) -> Samples:
    times = table["time"].to_numpy(float)
    replicates = table["replicate"].to_numpy(object)
    order = np.lexsort((replicates.astype(str), times))
    columns = order[table["condition"].to_numpy(object)[order] == condition]
    return Samples(columns, (times[columns], replicates[columns]))


def split_conditions(series: xr.DataTree, options: UnitsOptions) -> list[Condition]:
    """The conditions that every layer has. Refuses options that name no layer, and covariates that leave nothing."""
    tables = sample_tables(series)
    for choice in (*options.normalise, *options.zeros, *options.log_base):
        if (layer := choice.rpartition("=")[0]) and layer not in (*tables, *series.attrs.get("parallel", ())):
            raise unknown("layer", layer, tables, "The series")
    names = sorted(set.intersection(*(set(table["condition"]) for table in tables.values())))
    if not names:
        raise HistnetError("The layers have no condition in common, and different conditions are never paired.")
    conditions = []
    for name in names:
        samples = {layer: _samples(table, name) for layer, table in tables.items()}
        design = SeriesDesign.shared_by([each.labels for each in samples.values()], options.interpolate == "spline")
        if not design.cohort and len(design.times) > MAX_TIMED_SAMPLES:
            raise HistnetError(
                f"The series has {len(design.times):,} samples over time, and the limit is {MAX_TIMED_SAMPLES:,}. If "
                "they are cells, import them with --pool."
            )
        if options.covariate:
            terms = [_covariate(covariate, tables, samples, design) for covariate in options.covariate]
            design = replace(design, covariates=np.column_stack(terms))
            if len(design.times) - design.spent < MIN_DIMENSIONS:
                raise HistnetError(
                    f"The covariates ({listing(options.covariate)}) take {design.spent - 1} dimensions of "
                    f"{len(design.times)} samples, which leaves nothing to test. Take out fewer."
                )
        conditions.append(Condition(name, samples, design, np.zeros(1)))
    if options.lag == "none":
        return conditions
    # Conditions try the same half-lives, so that their links can be compared.
    tried = lags.half_lives(np.concatenate([each.design.times for each in conditions]))
    return [replace(each, half_lives=tried) if lags.can_show(each.design) else each for each in conditions]
