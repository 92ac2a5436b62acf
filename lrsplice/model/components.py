"""Connected components of small graphs, without the cost of importing scipy."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def connected(nodes: Iterable[K], links: Iterable[tuple[K, K]]) -> dict[K, K]:
    """Each node's representative, which it shares with all that it is linked to."""
    parent = {node: node for node in nodes}

    def root(node: K) -> K:
        while parent[node] != node:
            parent[node] = node = parent[parent[node]]
        return node

    for a, b in links:
        parent[root(b)] = root(a)
    return {node: root(node) for node in parent}
