"""Options of the tests of protein-coding units."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from histnet_dask.io.knowledge.options import GeneSetOptions
from histnet_dask.options import Names, Table


def for_layer(choices: Sequence[str], layer: str) -> str:
    """What choices such as `none` and `protein=log` say of a layer. One that names it wins."""
    by_layer = {name: way for name, _, way in (choice.rpartition("=") for choice in choices)}
    return by_layer.get(layer, by_layer.get("", "auto"))


def _require_ways(choices: tuple[str, ...], ways: tuple[str, ...]) -> tuple[str, ...]:
    for choice in choices:
        if choice.rpartition("=")[2] not in ways:
            raise ValueError(f"it should be one of {', '.join(ways)}, alone or after LAYER=")
    return choices


class UnitsOptions(GeneSetOptions):
    paper: ClassVar[dict[str, Any]] = {
        "normalise": "none",
        "zeros": "kept",
        "test": "fisher",
        "interpolate": "spline",
        "lag": "none",
        "noise": "none",
        "dominant": "any",
        "permute": "tests",
    }

    covariate: Names = Field(
        (), description="Take out this column of the sample sheet, such as sex, batch or age. Repeat for more."
    )
    normalise: Names = Field(
        ("auto",),
        description="auto, none, log, depth or log+depth; for one layer, LAYER=none. Repeat for more. "
        "'auto' logs linear values and evens out depth, in layers of 500 features or more.",
    )
    log_base: Names = Field(
        ("auto",),
        description="For half-lives from values that are logs already: auto, 2, e or 10; for one layer, LAYER=10. "
        "'auto' takes 2, unless the values speak against that.",
    )
    zeros: Names = Field(
        ("auto",),
        description="auto, missing or kept; for one layer, LAYER=missing. Repeat for more. "
        "'auto' takes zeros as missing among intensities, and keeps them among counts.",
    )
    fdr: float = Field(
        0.05, gt=0, le=0.5, description="The false discovery rate of links, statuses, dominant calls and differences."
    )
    test: Literal["surrogate", "fisher"] = Field("surrogate", description="p-values from look-alikes, or Fisher's z.")
    alpha: float = Field(0.05, gt=0, le=0.25, description="A test is violated where p is at most this.")
    fisher_n: int | None = Field(
        None, ge=4, description="N of Fisher's z; by default what the samples are worth, or the interpolated times."
    )
    lag: Literal["auto", "none"] = Field(
        "auto", description="'auto' lets a layer trail the one before it, in series of 4 times or more."
    )
    noise: Literal["auto", "none"] = Field(
        "auto", description="'auto' estimates the noise of what a test conditions on, and allows for it."
    )
    interpolate: Literal["linear", "spline"] = Field(
        "linear", description="'linear' fills only what is lacking; 'spline' goes to every half hour."
    )
    dominant: Literal["associated", "any"] = Field(
        "associated",
        description="'associated': a dominant transcript is shown to fit its protein better than the others do. "
        "'any': it need only explain others away.",
    )
    permute: Literal["units", "tests"] = Field("units", description="What comparisons of rates take as independent.")
    max_unit: int = Field(500, ge=2, le=5000, description="Units with more features are left out, and named.")
    appris: Table | None = Field(None, description="APPRIS's table of principal isoforms.")
    complexes: Table | None = Field(None, description="CORUM's table of protein complexes.")
    tfs: Table | None = Field(None, description="A table of peaks and the transcription factors that bind them.")

    @field_validator("normalise")
    @classmethod
    def _ways_to_normalise(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        return _require_ways(choices, ("auto", "none", "log", "depth", "log+depth"))

    @field_validator("log_base")
    @classmethod
    def _bases_of_logs(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        return _require_ways(choices, ("auto", "2", "e", "10"))

    @field_validator("zeros")
    @classmethod
    def _meanings_of_zero(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        return _require_ways(choices, ("auto", "missing", "kept"))
