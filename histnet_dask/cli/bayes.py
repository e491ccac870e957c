"""Commands for Bayesian networks and profiles."""

from typing import Annotated, Any

import typer

from histnet_dask.cli.app import JointLabel, Label, NameArgument, StoreArgument, command, tell
from histnet_dask.options.bayes import BayesOptions, SettingsOptions
from histnet_dask.options.profiles import ProfilesOptions


@command("bayes", BayesOptions, placed=True)
def bayes(store: StoreArgument, name: NameArgument, options: dict[str, Any], label: Label = None) -> None:
    """Find a dataset's Bayesian network, and which of its arrows are stable."""
    from histnet_dask.render import summaries
    from histnet_dask.study.bayes import run_bayes

    label = label or name
    tell(summaries.bayesian_network(run_bayes(store, name, label, options)))
    tell(f"Saved as bayes/{label}. To list the stable edges:")
    tell(summaries.command("query", store, f"bayes/{label}/edges", "--where", "consensus or undirected"))


@command("profiles", ProfilesOptions, placed=True)
def profiles(store: StoreArgument, name: NameArgument, options: dict[str, Any], label: Label = None) -> None:
    """Cluster regions and marks by their profiles, and test gene sets in the clusters."""
    from histnet_dask.methods.profiles.analysis import profiles
    from histnet_dask.render import summaries
    from histnet_dask.study.analyses import analyse

    tell(summaries.profiles(analyse("profiles", profiles, store, name, label or name, options)))
    tell(f"Saved as profiles/{label or name}")


@command("bayes-settings", SettingsOptions, placed=True)
def settings(
    store: StoreArgument,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Datasets, such as several windows.")],
    options: dict[str, Any],
    label: JointLabel = None,
) -> None:
    """Compare the stability of windows and numbers of levels, and leave each variable out."""
    from histnet_dask.render import summaries
    from histnet_dask.study.analyses import joint_label
    from histnet_dask.study.bayes import run_settings

    label = label or joint_label(names)
    tell(summaries.settings(run_settings(store, names, label, options)))
    tell(f"Saved as settings/{label}")
