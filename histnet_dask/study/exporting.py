"""A stored result as a graph file or a figure."""

import os
from pathlib import Path

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.render import graphs
from histnet_dask.render.figures import plot
from histnet_dask.render.tables import replacing
from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store, StorePath
from histnet_dask.store.reading import open_entry

_GRAPHS = {
    ".graphml": graphs.graphml,
    ".cyjs": graphs.cytoscape,
    ".json": graphs.cytoscape,
    ".dot": graphs.dot,
    ".gv": graphs.dot,
}
_PICTURES = (".svg", ".pdf", ".png")


def export(store: StorePath, result: str, path: str | os.PathLike[str], *, figure: str | None = None) -> None:
    """Writes a result, such as "spcn/cd4", in the format that the end of `path` names. `figure` chooses a picture."""
    opened, file, entry = Store.open(store), Path(path), "/".join(result.strip("/").split("/")[:2])
    ending, (kind, _, name) = file.suffix.lower(), entry.partition("/")
    if entry not in opened.entries() or kind == "series":
        raise unknown(
            "result", result, (each for each in opened.entries() if not each.startswith("series/")), str(store)
        )
    if ending not in (*_GRAPHS, ".bif", *_PICTURES):
        raise HistnetError(
            f"Cannot tell the format of {file}. End its name in one of {listing((*_GRAPHS, '.bif', *_PICTURES))}."
        )
    if (figure and ending not in _PICTURES) or (ending == ".bif" and kind != "bayes"):
        raise HistnetError("BIF is for bayes results, and --figure for .svg, .pdf and .png files.")
    tree = open_entry(opened, entry, dask=False)
    with replacing(file) as draft:
        if ending in _PICTURES:
            plot(open_source(opened, name) if kind == "data" else tree, figure).savefig(draft, dpi=200)
        else:
            draft.write_text(
                graphs.bif(tree) if ending == ".bif" else _GRAPHS[ending](graphs.graph_of(kind, tree)), "utf-8"
            )
