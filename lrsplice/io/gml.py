"""Undirected graphs in GML, which Cytoscape, igraph and NetworkX read."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd


def write_gml(path: Path, nodes: pd.DataFrame, edges: pd.DataFrame) -> None:
    """Every column becomes an attribute. Nodes need an `id`, and edges a `source` and a `target`."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write("graph [\n  directed 0\n")
        file.writelines(_records("node", nodes))
        file.writelines(_records("edge", edges))
        file.write("]\n")


def _records(kind: str, table: pd.DataFrame) -> Iterator[str]:
    columns = [[f" {name} {_value(cell)}" if pd.notna(cell) else "" for cell in table[name].tolist()] for name in table]
    return (f"  {kind} [{''.join(cells)} ]\n" for cells in zip(*columns, strict=True))


def _value(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.9E}"
    if isinstance(cell, int):
        return str(int(cell))
    return '"' + re.sub(r'[^ -~]|["&]', lambda match: f"&#{ord(match[0])};", str(cell)) + '"'
