"""From a dataset to its sparse partial correlation network."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.preparing import blocks_of
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.analyses.spcn import ANALYSIS
from histnet_dask.analyses.spcn.complexes import enrichment_table, shared_complexes
from histnet_dask.analyses.spcn.files import classes_of, cross_reactions, known_complexes
from histnet_dask.analyses.spcn.fitting import Fit, Network, fit_each, group_count, usable_part
from histnet_dask.analyses.spcn.groups import group_edges
from histnet_dask.analyses.spcn.modules import modules
from histnet_dask.analyses.spcn.options import SpcnOptions
from histnet_dask.analyses.spcn.significance import strongest_first
from histnet_dask.analyses.spcn.strata import check_classes, strata_tables
from histnet_dask.clusters.passes import compute
from histnet_dask.passes.adjusting import INPUT
from histnet_dask.stats.tables import frame, result, table, text


@analysis_function(ANALYSIS)
def spcn(data: Data, options: SpcnOptions) -> xr.DataTree:
    """The sparse partial correlation network of a dataset's variables, allowing for noise and artefacts.

    `edges` has every pair with its status, `group_edges` the edges of near-copies together, and `nodes` and
    `predictors` how well the variables predict each other. With `by`, `differences` compares classes of regions.
    Refuses under 15 rows, infinities, collinear variables and swapped replicates.
    """
    source = as_source(data)
    reactions = cross_reactions(options, source.variables)
    if options.by in source.variables:
        options = options.model_copy(update={"exclude": (*options.exclude, options.by)})
    usable = usable_part(source, options, may_shrink=True)
    complexes = known_complexes(options, usable.names)
    classes = compute(classes_of(source, usable.source, options))
    if classes:
        check_classes(classes, usable)
    (blocks,) = blocks_of([usable], options.blocks)
    fit = Fit(usable, blocks, group_count(len(usable.names), options), options, reactions, grouped=None)
    (network,) = fit_each({source.name: fit}).values()
    groups, of_groups = network.groups, table("pair", **group_edges(network.units))
    edges = network.edges | {"complex": shared_complexes(len(usable.names), complexes)}
    tables = {"edges": table("pair", **strongest_first(edges, "pcor")), "group_edges": of_groups, **network.tables}
    tables["nodes"] = tables["nodes"].assign(
        table("node", **_membership(network, groups, frame(of_groups), options.seed))
    )
    if complexes:
        tables["enrichment"] = enrichment_table(complexes, edges)
    facts = network.facts | {"grouped": [[usable.names[j] for j in members] for members in groups]}
    if classes:
        tables |= strata_tables(replace(fit, grouped=facts["grouped"], has_input=INPUT in facts["shared"]), classes)
        facts["rows_of_no_class"] = usable.source.stats.rows - sum(classes.rows.values())
    return result(facts, **tables)


def _membership(network: Network, groups: list[list[int]], of_groups: pd.DataFrame, seed: int) -> dict[str, np.ndarray]:
    """Each variable's group and module. Modules are not built on edges that a batch or a format could have made."""
    names, edges = network.usable.names, network.edges
    group = text([""] * len(names))
    for members in groups:
        group[members] = ";".join(names[j] for j in members)
    first_member = {group[members[0]]: names[members[0]] for members in groups}
    single = pd.DataFrame(
        {"a": edges["a"][edges["kept"]], "b": edges["b"][edges["kept"]], "pcor": edges["pcor_corrected"][edges["kept"]]}
    )
    both = pd.concat([single, of_groups.loc[of_groups["kept"], ["a", "b", "pcor"]]])
    for apart in network.facts["set_apart"].values():
        own = [*apart, *(group[members[0]] for members in groups if {names[j] for j in members} <= set(apart))]
        both = both[~(both["a"].isin(own) & both["b"].isin(own))]
    both = both.replace(first_member)
    return {"group": group, "module": modules(names, both[both["pcor"] > 0], groups, seed)}
