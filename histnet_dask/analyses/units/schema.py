"""The tests of units."""

from dataclasses import replace

from histnet_dask.store.schema.tables import Table

_TEST = {
    "unit": ("text", "The unit; between two, both, joined by `;`"),
    "kind": ("text", "The layers of x and y, as `LAYER-LAYER`"),
    "x": ("text", "One feature"),
    "y": ("text", "The other, in the same layer or a later one"),
    "given": ("text", "The conditioning set, joined by `;`"),
    "r": ("float", "Dynamical correlation"),
    "pcor": ("float", "Dynamical partial correlation"),
    "lagged_pcor": ("float", "The one that is tested: `pcor`, but allowing for lag where x or y trails its parents"),
    "p": ("float", "p-value of their independence"),
    "q": ("float", "Its Benjamini–Hochberg q-value, among the tests of its kind"),
    "verdict": ("text", "`consistent` (not refuted), `violated` or `untestable`"),
    "threshold": ("float", "The test is violated where |`lagged_pcor`| is above this"),
    "balanced": ("bool", "No cycle of correlations among x, y and the set has an odd number of negative signs"),
    "inverse_balanced": ("bool", "The same, of their partial correlations"),
    "noise_needed": (
        "float",
        "Of a violated test, the share of the conditioning set's variance that would have to be noise to explain it. "
        "Missing where no noise would",
    ),
}
_TALLY = {
    "tests": ("int", "Tests"),
    "untestable": ("int", "Those that are untestable"),
    "consistent": ("int", "Those that are consistent"),
    "violated": ("int", "Those that are violated"),
    "expected": ("float", "Violations expected by chance"),
}
_BETWEEN = {f"{name}_between": (kind, f"`{name}`, of the tests between layers") for name, (kind, _) in _TALLY.items()}
_BELOW = {
    "below": ("float", "Share of the testable ones whose |`pcor`| is under the paper's threshold"),
    "below_null_y": ("float", "The same with y replaced by a random feature of its layer"),
    "below_null_both": ("float", "The same with y and the conditioning set replaced"),
}
_KIND = {"kind": ("text", "A kind of test, `between layers` or `all`")}
_P = {"p": ("float", "Its p-value"), "q": ("float", "Its Benjamini–Hochberg q-value")}
_SET = {"set": ("text", "The gene set"), "description": ("text", "Its description")}
ENRICHMENT = _SET | {
    "found": ("int", "The group's members in the set"),
    "size": ("int", "The background's members in the set"),
    "fold": ("float", "Their share of the group over their share of the background"),
    "log10_p": ("float", "log10 of the one-sided p-value of Fisher's exact test"),
    "log10_q": ("float", "log10 of its Benjamini–Hochberg q-value, over all the sets"),
}

_LINK = {
    "unit": ("text", "The unit"),
    "kind": _TEST["kind"],
    "x": ("text", "The parent"),
    "y": ("text", "Its child, in the next layer"),
}
_STATUS = {
    "status": (
        "text",
        "`path around`, `passed on`, `follows`, `repressed`, `changes first`, `order in doubt`, "
        "`changes without parent`, "
        "`earlier link only` or `cannot tell`: the first that is shown",
    ),
    "meaning": ("text", "The status in words, with the layers' names"),
}
_SHUFFLED = "The same where every feature has the values of another"

_BY_CONDITION = {
    "links": Table(
        "One row for each edge of each unit, in the order of units.",
        _LINK
        | {
            "r": ("float", "Their correlation, at the lag that fits best"),
            "p": ("float", "p-value of their independence, allowing for the choice of lag"),
            "probability": ("float", "That the link is real. It errs downwards"),
            "q": ("float", "The share that are unreal, of the links of its kind and sign that are as probable or more"),
            "supported": ("bool", "`q` is at most `--fdr`, and `probability` is over a half"),
            "half_life": ("float", "Of y, if it is made in proportion to x; in the series' unit of time"),
            "half_life_low": ("float", "The lower end of its 95% interval; 0 if the times set none"),
            "half_life_high": ("float", "The upper end; infinite if the times set none"),
            "distance": ("float", "In bases, where the series has it"),
            "score": (
                "float",
                "For ranking the links that have a distance: activity ÷ distance, raised by `probability`",
            ),
        },
    ),
    "support": Table(
        "For each kind of link, what the data support, beside shuffled links.",
        {
            "kind": ("text", "The two layers, as `LAYER-LAYER`"),
            "links": ("int", "Its links"),
            "supported": ("int", "Those that are supported"),
            "supported_shuffled": ("int", _SHUFFLED),
            "real_share": ("float", "At least this share of the links are real, whether or not they pass"),
            "real_share_low": ("float", "The lower end of its 95% interval"),
            "real_share_high": ("float", "The upper end"),
            "real_share_shuffled": ("float", "`real_share` of the shuffled links"),
            "lead": ("float", "How long the parents change before their children, as `timing` finds it"),
            "may_be_reversed": ("bool", "The children change first in most genes, whether or not that is shown"),
            "reversed": ("bool", "The children are shown to change first"),
            "median_r": ("float", "The links' median `r`"),
            "needed_r": (
                "float",
                "The `r` that a typical link needs for p ≤ 0.005. Near 1, the design can show little",
            ),
            "halves_both": (
                "float",
                "Share of up to 1,000 links with p ≤ 0.05 and one sign in both halves of the replicates",
            ),
            "halves_both_shuffled": ("float", _SHUFFLED),
            "halves_r": ("float", "The correlation between those links' `r` in the two halves"),
            "halves_r_shuffled": ("float", _SHUFFLED),
        },
    ),
    "statuses": Table(
        "How many units have each status, beside shuffled units.",
        _STATUS | {"units": ("int", "The units that have it"), "shuffled": ("int", _SHUFFLED)},
    ),
    "tests": Table("One row for every pair of a unit's features that has no edge, in the order of units.", _TEST),
    "coupled": Table("The tests between units that share a feature of the first layer.", _TEST),
    "summary": Table("The paper's Table 1, with both null models.", _KIND | _TALLY | _BELOW),
    "units": Table(
        "One row per unit.",
        {
            "unit": ("text", "Its name"),
            "names": ("text", "Up to 6 other names that `--id-map` gives it, joined by `;`"),
            **_STATUS,
            "p": ("float", "p-value of its status, or of the link that gives it; missing for `cannot tell`"),
            "q": ("float", "Its q-value"),
            "r": ("float", "`r` of its best link into the last layer"),
            "probability": ("float", "That this link is real. It ranks the units, also where none passes"),
            "links": ("int", "Its links"),
            "supported": ("int", "Those that are supported"),
            "features": ("int", "Its features"),
            "sizes": ("text", "Those in each layer, joined by `;`"),
            **_TALLY,
            **_BETWEEN,
        },
    ),
    "nodes": Table(
        "One row for each feature of each unit.",
        {
            "unit": ("text", "The unit"),
            "layer": ("text", "The feature's layer"),
            "feature": ("text", "Its id"),
            **_TALLY,
            **_BETWEEN,
            **_BELOW,
        },
    ),
    "candidates": Table(
        "The violated tests between adjacent layers: edges that may be missing. The least p first.",
        {name: _TEST[name] for name in ("unit", "kind", "x", "y", "pcor", "lagged_pcor")}
        | _P
        | {"noise_needed": _TEST["noise_needed"]},
    ),
    "dominant": Table(
        "One row per unit whose last feature has two parents or more: the transcripts of a protein.",
        {
            "unit": ("text", "The unit"),
            "transcripts": ("int", "Those parents"),
            "dominant": ("text", "The one that is shown to fit the protein best; empty if none is"),
            "q": ("float", "q-value that the best one is linked to the protein, and fits better than the next"),
            "explained": (
                "int",
                "The others that are independent of the protein given the best; 0 if that is unrelated",
            ),
            "mean_pcor": ("float", "The mean |`pcor`| of all the others given it"),
            "r": ("float", "Its correlation with the protein"),
            "best_correlated": ("text", "The transcript with the greatest correlation, each at its best lag"),
            "best_r": ("float", "That correlation"),
            "most_abundant": ("text", "The transcript with the greatest mean"),
            "appris": ("text", "The dominant one's APPRIS label"),
            "explained_random": ("int", "`explained`, with the protein of a random other unit"),
        },
    ),
    "comparisons": Table(
        "What was seen beside chance: null models, dominant transcripts, APPRIS, TFs and complexes.",
        {
            "topic": ("text", "`nulls`, `dominant`, `appris`, `tfs` or `complexes`"),
            "measure": ("text", "What is measured"),
            "against": ("text", "What it is compared with"),
            "n": ("int", "The units or pairs behind it"),
            "observed": ("float", "Its value"),
            "expected": ("float", "The value that it is compared with"),
            "p": ("float", "Two-sided p-value of the difference"),
            "q": _P["q"],
        },
    ),
    "balance": Table(
        "The paper's Table 3, of the testable tests.",
        {
            "property": ("text", "`balanced` or `inverse_balanced`"),
            "holds": ("bool", "Whether the tests have it"),
            "consistent": _TALLY["consistent"],
            "violated": _TALLY["violated"],
            "expected": _TALLY["expected"],
            "shrinks": ("float", "Of those with a conditioning set, the share with |`pcor`| < |`r`|"),
            "roc_area": ("float", "Area under the property's ROC curve"),
            "pr_area": ("float", "Its average precision"),
        },
    ),
    "curves": Table(
        "How |`pcor`| under a threshold predicts each property, in steps of 0.005.",
        {
            "property": ("text", "`balanced` or `inverse_balanced`"),
            "threshold": ("float", "The threshold"),
            "recall": ("float", "Share of the tests with the property that are under it"),
            "false_rate": ("float", "Share of the others that are"),
            "precision": ("float", "Share of those under it that have the property"),
        },
    ),
    "normality": Table(
        "Lilliefors' test at 0.01, on each layer's features that are in a unit and have no gap.",
        {
            "layer": ("text", "The layer"),
            "features": ("int", "Features tested"),
            "rejected": ("float", "Share that are not normal"),
            "rejected_detrended": ("float", "The same, less each time's mean or, without replicates, a line"),
        },
    ),
    "gene_sets": Table(
        "With `--gene-sets`: the paper's Table 2, for each set with 5 to 2,000 units that have such tests.",
        _SET
        | _KIND
        | {
            "units": ("int", "Its units with such tests"),
            "tests": ("int", "Their testable tests"),
            "consistent": ("float", "The share that are consistent"),
            "overall": ("float", "That share in all units"),
            **_P,
        },
        optional=True,
    ),
    "enrichment": Table(
        "With `--gene-sets`: sets among the units of each status, and among those with `none` or `all` of their "
        "tests between layers consistent.",
        {"group": ("text", "A status, `none` or `all`"), **ENRICHMENT},
        optional=True,
    ),
    "complexes": Table(
        "With `--complexes`: the test between the proteins of two subunits, and as many random pairs.",
        _TEST
        | {
            "complex": ("text", "A complex that has both; empty for a random pair"),
            "transcript_r": ("float", "Mean correlation between the one's transcripts and the other's"),
            "coupled": ("bool", "The units also share a peak"),
        },
        optional=True,
    ),
}
_CONDITION = {"condition": ("text", "Empty in a series without conditions")}

SCHEMA = {name: replace(table, columns=table.columns | _CONDITION) for name, table in _BY_CONDITION.items()}
SCHEMA["differences"] = Table(
    "With conditions: each link in each two of them. The least p first.",
    _LINK
    | {
        "condition": ("text", "One condition"),
        "other": ("text", "The other"),
        "r": ("float", "The link's correlation in the one, at the lag that suits both best"),
        "other_r": ("float", "That in the other"),
        "slope": ("float", "The slope of y on x in the one"),
        "other_slope": ("float", "That in the other"),
        "p": ("float", "p-value that the correlation and the slope both differ"),
        "q": ("float", "Its Benjamini–Hochberg q-value, among the links of its kind"),
        "differs": ("bool", "`q` is at most `--fdr`"),
    },
    optional=True,
)
