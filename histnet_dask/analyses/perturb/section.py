"""The report's section on perturbations, and its account of the method."""

from collections.abc import Iterator

from histnet_dask.analyses.direction import add_direction
from histnet_dask.analyses.perturb import figures, summary
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, when
from histnet_dask.drawing.section import Section, Shown, pairs
from histnet_dask.drawing.words import count, prose


def report_section(entry: Shown) -> Section:
    section, arrows = Section(entry, f"Perturbations: {entry.name}"), summary.arrows(entry.tree)
    effects = entry.table("effects")
    section.findings += [f"In {name}, {outcome}." for name, outcome in summary.outcomes(entry.tree)[:3]]
    if len(arrows):
        listed = pairs(arrows, ("source", "target"), "→", 4)
        section.findings.append(f"The perturbations support {count(len(arrows), 'arrow')}, led by {listed}.")
        section.headline = section.findings[-1]
    section.findings += summary.what_next(entry.tree)
    section.warnings = summary.limits(entry.tree)
    section.caveat = "An arrow assumes that a perturbation acts through its target alone." * bool(len(arrows))
    section.text(summary.heading(entry.tree))
    section.figure(figures.effects, figures.effects_caption(effects))
    add_direction(section)
    section.table("Conditions", "conditions")
    section.table("Effects", "effects", effects.sort_values("q", kind="stable"), keys=["condition", "variable"])
    section.table("Pairs and their reasons", "edges", keys=["source", "target"])
    section.table("What to perturb next", "next")
    return section


def _sentences(facts: Facts, options: Facts) -> Sentences:
    of_regions, is_searched = facts["shape"] == "regions", facts.get("searched")
    shift = facts.get("between_samples", 0)
    return {
        "each condition was compared with {}, and an effect is the {}.": [prose(facts["controls"]), facts["unit"]],
        "a level was read in the tenth of the regions that were highest in another replicate of the control.": when(
            of_regions
        ),
        "a change of pattern was the slope of a mark's normal scores on another mark's in the control, beyond its own, "
        "with one replicate as the instrument for the others.": when(
            of_regions and len(facts["no_instrument"]) < len(facts["variables"])
        ),
        "effects were from a linear model with {} held fixed.": when(
            facts.get("covariates"), prose(facts.get("covariates", ()))
        ),
        "rows that were alike in {} were averaged into one replicate.": when(
            options["replicate"], prose(options["replicate"])
        ),
        "the rows of a condition were taken for the cells of one well, and a shift between wells of {} standard "
        "deviations was added to each error (Efron 2004).": when(shift, f"{shift:.2f}"),
        "variances were moderated (Smyth 2004), and a change needed q ≤ {}, with more weight on what the targets "
        "foretold (Genovese et al. 2006).": [options["fdr"]],
        "an arrow needed an effect that was left after those that other variables could pass on "
        "(Hyttinen et al. 2012).": when(not is_searched),
        "arrows were from the best Bayesian networks of 20 halves of the rows, given the targets "
        "(Cooper and Yoo 1999).": when(is_searched),
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(_sentences, entry.name, entry.attrs, entry.attrs["options"])
