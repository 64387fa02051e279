"""Clusters of users by normalised cut, on a sparse graph of nearest neighbours."""

from typing import TYPE_CHECKING

import numpy as np

from trustrec.data.dataset import Dataset
from trustrec.data.rows import Entries, Tables
from trustrec.models.core.pearson import Correlations, correlate_user, new_correlations
from trustrec.models.core.spectral import as_matrix, leading_eigenpairs, unit_rows
from trustrec.support import threads
from trustrec.support.arrays import Array, Floats, Indices
from trustrec.support.jit import kernel
from trustrec.support.progress import track

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_RATERS = 2_000  # without a cap, one item that everyone rates makes the graph quadratic
_LEAST_CLUSTER = 10
_EIGEN_ROUNDS, _FILTER_DEGREE = 4, 8
_KMEANS_ROUNDS = 20


@kernel
def _nearest(
    tables: Tables, first: int, nearest: Indices, best: Floats, found: Correlations
) -> None:
    """Fill each row with a user's most similar others, best first. Unused places keep 0."""
    for row in range(len(nearest)):
        correlate_user(tables, first + row, _MAX_RATERS, found)
        for slot in range(found.others.size[0]):
            value, place = found.damped[slot + 1], best.shape[1] - 1
            if value <= best[row, place]:
                continue
            while place and best[row, place - 1] < value:
                best[row, place] = best[row, place - 1]
                nearest[row, place] = nearest[row, place - 1]
                place -= 1
            best[row, place], nearest[row, place] = value, found.others.members[slot]


def affinities(data: Dataset, neighbours: int, trust_share: float) -> "csr_array":
    """A symmetric graph of similar users. Trust links get `trust_share` of its whole weight."""
    users = len(data.users)
    nearest, best = np.zeros((users, neighbours), np.int32), np.zeros((users, neighbours))
    threads.run(
        lambda rows: _nearest(
            data.tables, rows.start, nearest[rows], best[rows], new_correlations(users)
        ),
        threads.slices(users, 1024),
        "Finding similar users",
    )
    owners = np.repeat(np.arange(users, dtype=np.int32), neighbours)
    similar = Entries(owners, nearest.ravel(), best.ravel(), np.empty(0))

    def symmetric(links: Entries, share: float) -> "csr_array":
        matrix = as_matrix(links.take(links.value > 0), users, users)
        matrix = matrix.maximum(matrix.T)
        return matrix * (share / (matrix.sum() or 1))

    graph: csr_array = symmetric(similar, 1 - trust_share) + symmetric(data.links, trust_share)
    return graph


def normalised_cut(graph: "csr_array", clusters: int, seed: int) -> Indices:
    """Each node's cluster, from 1; 0 for a node without edges.

    A small component costs nothing to cut off, so it is a cluster beyond the number asked for.
    """
    from scipy.sparse.csgraph import connected_components

    component = connected_components(graph, directed=False)[1]
    size = np.bincount(component)[component]
    labels = np.where(size > 1, component + clusters + 1, 0).astype(np.int32)
    large = np.flatnonzero(size >= max(2 * _LEAST_CLUSTER, size.max(initial=0) // clusters))
    count = min(clusters, len(large) // _LEAST_CLUSTER)
    if count:
        with threads.plain_blas():
            labels[large] = 1 + _kmeans(_embed(graph[large][:, large], count, seed), count, seed)
    return labels


def _embed(graph: "csr_array", dimensions: int, seed: int) -> Array:
    """Unit rows of the leading eigenvectors of D^-1/2 W D^-1/2."""
    from scipy.sparse import diags_array, eye_array

    size = graph.shape[0]
    scale = diags_array(graph.sum(axis=1) ** -0.5)
    # A Chebyshev polynomial of this flattens eigenvalues from -1 to 0 and magnifies the rest.
    shifted = (2 * scale @ graph @ scale + eye_array(size)).tocsr().astype(np.float32)

    def magnify(block: Array) -> Array:
        def work(columns: slice) -> Array:
            previous = block[:, columns].astype(np.float32)
            current = shifted @ previous
            for _ in range(_FILTER_DEGREE - 1):
                previous, current = current, 2 * (shifted @ current) - previous
            return np.asarray(current)

        return np.hstack(threads.run(work, threads.slices(block.shape[1], 32)))

    vectors = leading_eigenpairs(magnify, size, dimensions, _EIGEN_ROUNDS, seed)[1]
    return unit_rows(vectors).astype(np.float32)


def _kmeans(points: Array, count: int, seed: int) -> Array:
    """Lloyd's algorithm on unit vectors, from centres that lie as far apart as possible.

    SciPy's `kmeans2` takes several times as long to choose its centres.
    """
    size = len(points)
    chosen = [int(np.random.default_rng(seed).integers(size))]
    closeness = np.full(size, -1, np.float32)
    while len(chosen) < count:
        np.maximum(closeness, points @ points[chosen[-1]], out=closeness)
        chosen.append(int(closeness.argmin()))
    centres, labels = points[chosen], np.full(size, -1, np.int32)
    for _ in track(range(_KMEANS_ROUNDS), "Clustering"):
        before, labels = labels, (points @ centres.T).argmax(axis=1).astype(np.int32)
        if (labels == before).all():
            break
        members = Entries(labels, np.arange(size, dtype=np.int32), np.ones(size), np.empty(0))
        centres = unit_rows(as_matrix(members, count, size).astype(np.float32) @ points)
    return labels
