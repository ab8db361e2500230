"""Relations as sparse graphs."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.harness import THREADS, Case, close, workload
from resemblance import relations

equal = np.testing.assert_array_equal
NODES = {"tiny": {"n": 40}, "usual": {"n": 150_000}, "large": {"n": 1_500_000}}


def random_graph(n, links=12):
    rng = np.random.default_rng(0)
    ends = np.repeat(np.arange(n, dtype=np.int32), links), rng.integers(0, n, n * links, np.int32)
    graph = sparse.csr_array((np.ones(n * links), ends), (n, n))
    graph.data = 1 - rng.random(graph.nnz)
    return graph


def undirected_graph(n):
    graph = random_graph(n, links=6)
    return graph.maximum(graph.T).tocsr()


def in_graphblas(graph):
    """The library, and the graph already in its own form."""
    import graphblas as gb

    gb.ss.config["nthreads"] = THREADS
    return gb, gb.io.from_scipy_sparse(graph)


@workload("sparse max-min product", target=3, **NODES | {"large": {"n": 600_000}})
def sparse_product(n):
    S = random_graph(n)
    gb, G = in_graphblas(S)

    def agree(ours, other):
        assert ours.nnz == other.nvals
        assert (ours != gb.io.to_scipy_sparse(other)).nnz == 0

    # Both may leave the entries of a row unsorted.
    return Case(
        lambda: relations.compose(S, S, threads=THREADS),
        agree,
        {"python-graphblas": lambda: G.mxm(G, gb.semiring.max_min).new()},
    )


@workload("best paths from 4 nodes of a graph", **NODES)
def best_paths(n):
    S, sources = random_graph(n), [0, 1, 2, 3]
    gb, G = in_graphblas(S)

    def bellman_ford(source):
        best = G[source, :].new()
        improved = best.dup()
        while improved.nvals:
            through = improved.vxm(G, gb.semiring.max_min).new()
            no_better = through.ewise_mult(best, gb.binary.le).new()
            improved = through.dup(mask=~no_better.V)
            best(gb.binary.max) << improved
        return best.to_dense(0)

    return Case(
        lambda: relations.closure(S, sources=sources, threads=THREADS),
        equal,
        {"python-graphblas": lambda: [bellman_ford(source) for source in sources]},
    )


@workload("transitivity test of a graph", **NODES)
def transitivity(n):
    group = np.random.default_rng(0).integers(0, n // 12, n)
    members = sparse.csr_array((np.ones(n), group, np.arange(n + 1)))
    S = (members @ members.T).sorted_indices()
    gb, G = in_graphblas(S)
    return Case(
        lambda: relations.is_transitive(S, threads=THREADS),
        equal,
        {"python-graphblas": lambda: G.mxm(G, gb.semiring.max_min).new().isequal(G)},
    )


@workload("clusters of a graph", **NODES)
def clusters(n):
    S = undirected_graph(n)
    return Case(
        lambda: relations.clusters(S, level=0.9, threads=THREADS),
        equal,
        {"SciPy": lambda: csgraph.connected_components(S >= 0.9, directed=False)[1]},
    )


@workload("linkage of a graph", **NODES)
def linkage(n):
    D = undirected_graph(n)
    return Case(
        lambda: relations.linkage(D, kind="distance", threads=THREADS),
        lambda ours, other: close(0)(ours[: len(other), 2], other),
        {"SciPy's spanning tree": lambda: np.sort(csgraph.minimum_spanning_tree(D).data)},
    )
