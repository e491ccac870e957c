"""Networks as files: GraphML, Cytoscape's JSON, DOT and BIF."""

import json
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import pandas as pd
import xarray as xr

from histnet_dask.errors import HistnetError, printable
from histnet_dask.render.summaries import stable_edges
from histnet_dask.stats.tables import frame

_BIF_WORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}


@dataclass(frozen=True)
class Graph:
    """Nodes have a `name`, and edges a `source` and a `target`. In a directed graph, edges also say if they are."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    directed: bool


def graph_of(kind: str, result: xr.DataTree) -> Graph:
    if kind == "bayes":
        tried = result.attrs["options"]["trials"]
        edges = stable_edges(result) if tried else frame(result["best"])
        return Graph(frame(result["nodes"]), edges.assign(directed=edges["consensus" if tried else "compelled"]), True)
    if kind not in ("spcn", "compare"):
        raise HistnetError("Only spcn, compare and bayes results are networks. Export a figure, or query a table.")
    edges = frame(result["edges"]).query("kept") if kind == "spcn" else frame(result["consensus"]).query("consensus")
    return Graph(
        pd.DataFrame({"name": result.attrs["variables"]}), edges.rename(columns={"a": "source", "b": "target"}), False
    )


def _records(table: pd.DataFrame) -> list[dict]:
    return [{key: value for key, value in row.items() if pd.notna(value)} for row in table.to_dict("records")]


def graphml(graph: Graph) -> str:
    """Readers take no mixed graph, so an unresolved edge is one edge whose `directed` is false."""
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for part, table in (("node", graph.nodes), ("edge", graph.edges.drop(columns=["source", "target"]))):
        for name in table:
            kind = {"b": "boolean", "i": "long", "u": "long", "f": "double"}.get(table[name].dtype.kind, "string")
            ElementTree.SubElement(
                root, "key", {"id": f"{part}-{name}", "for": part, "attr.name": name, "attr.type": kind}
            )
    body = ElementTree.SubElement(root, "graph", edgedefault="directed" if graph.directed else "undirected")
    for part, table in (("node", graph.nodes), ("edge", graph.edges)):
        for row in _records(table):
            ends = {"id": row["name"]} if part == "node" else {side: row.pop(side) for side in ("source", "target")}
            element = ElementTree.SubElement(body, part, {key: printable(name) for key, name in ends.items()})
            for name, value in row.items():
                text = str(value).lower() if isinstance(value, bool) else printable(str(value))
                ElementTree.SubElement(element, "data", key=f"{part}-{name}").text = text
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def cytoscape(graph: Graph) -> str:
    """Cytoscape knows a node by its id, and networkx by its value."""
    nodes = [{"data": {"id": row["name"], "value": row["name"], **row}} for row in _records(graph.nodes)]
    return json.dumps(
        {"data": {}, "elements": {"nodes": nodes, "edges": [{"data": row} for row in _records(graph.edges)]}}, indent=1
    )


def dot(graph: Graph) -> str:
    def quoted(name: str) -> str:
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines = [f"  {quoted(name)};" for name in graph.nodes["name"]]
    for edge in _records(graph.edges):
        colour = "black" if "pcor" not in edge else "#D55E00" if edge["pcor"] > 0 else "#0072B2"
        link = "->" if graph.directed else "--"
        plain = ", dir=none" if graph.directed and not edge["directed"] else ""
        lines.append(f'  {quoted(edge["source"])} {link} {quoted(edge["target"])} [color="{colour}"{plain}];')
    return "\n".join([f"{'digraph' if graph.directed else 'graph'} histnet {{", *lines, "}\n"])


def bif(result: xr.DataTree) -> str:
    """The best network with its probabilities. BIF cannot quote, so a name that is no identifier is spelt as one."""
    tables, plain = dict(list(frame(result["probabilities"]).groupby("name", sort=False))), dict[str, str]()
    best, lines = frame(result["best"]), ["network histnet {", "}"]
    for name, own in tables.items():
        word = re.sub(r"[^A-Za-z0-9_]", "_", name)
        word = word if word[0].isalpha() and word.lower() not in _BIF_WORDS else f"v_{word}"
        while word in plain.values() or (word != name and word in tables):
            word += "_"
        plain[name], levels = word, own["level"].max() + 1
        lines += [f"// {word} is {json.dumps(name)}"] * (word != name)
        states = ", ".join(f"level{level}" for level in range(levels))
        lines += [f"variable {word} {{", f"  type discrete [ {levels} ] {{ {states} }};", "}"]
    for name, own in tables.items():
        parents = [plain[parent] for parent in best["source"][best["target"] == name]]
        lines.append(f"probability ( {plain[name]}{' | ' * bool(parents)}{', '.join(parents)} ) {{")
        for given, row in own.groupby("given", sort=False):
            head = f"({', '.join(f'level{level}' for level in given.split(';'))})" if parents else "table"
            lines.append(f"  {head} {', '.join(f'{p:.15f}' for p in row['probability'])};")
        lines.append("}")
    return "\n".join(lines) + "\n"
