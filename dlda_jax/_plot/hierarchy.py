"""The tree of clusters, as lines."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Dendrogram:
    """`clusters` from the top down, and for each merge a line through four (distance, place).

    The first merge is of the `closest` pair.
    """

    clusters: list[int]
    links: np.ndarray
    closest: list[int]


def dendrogram(linkage: np.ndarray) -> Dendrogram:
    n_clusters = len(linkage) + 1
    pairs = linkage[:, :2].astype(int).tolist()
    leaves = [[cluster] for cluster in range(n_clusters)]
    for pair in pairs:
        first, second = sorted((leaves[node] for node in pair), key=min)
        leaves.append(first + second)
    nodes = [(0.0, float(place)) for place in np.argsort(leaves[-1])]
    links = []
    for (a, b), distance in zip(pairs, linkage[:, 2].tolist(), strict=True):
        links.append([nodes[a], (distance, nodes[a][1]), (distance, nodes[b][1]), nodes[b]])
        nodes.append((distance, (nodes[a][1] + nodes[b][1]) / 2))
    closest = sorted(pairs[0]) if pairs else []
    return Dendrogram(clusters=leaves[-1], links=np.reshape(links, (-1, 4, 2)), closest=closest)
