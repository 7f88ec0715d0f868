"""Approximate inverses of a sparse square matrix, and the choice among them by the shape of its graph.

Chains and small grids factorise with little fill. Large grids and products of state variables suit
multigrid. Both are ruinous on random graphs, which need neither: those mix so fast that plain
iteration converges. So callers try plain iteration first, and come here when it stalls.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from irlcheck.arrays import Array, Sparse
from irlcheck.engine import Unsolved, graph

Inverse = Callable[[Array], Array]
Builder = Callable[[Sparse], Inverse]

_ALWAYS_FACTORISE = 3000  # states; even full factors then take about a second
_NARROW = 400  # a bandwidth up to which factorising beats multigrid
_ROAD_ENTRIES = 6  # in a row, for a graph as sparse as a road map,
_ROAD_WIDENING = 3  # which fills in so little that it may be this much wider,
_QUICK_ROADS = 200_000  # and beats multigrid up to this many states
_RANDOM_WIDTH = 1 / 8  # of the states; only a graph with no geometry has a wider band
_PLANAR = 2.5  # a flat grid's bandwidth is within this multiple of √states, and its factors stay sparse
_FACTORS_FIT = 1_500_000  # states of a flat grid whose factors fit in a few GiB
_BAND_FITS = 3e8  # states times bandwidth for which those of any other graph do
_COARSEST = 1000  # unknowns on the last level of multigrid, which is factorised
_STUCK = 5 * _COARSEST  # a last level this large shows that coarsening broke down
_STRONG_LINK = 0.25  # of a row's strongest; the usual choice for classical multigrid
_STRONG_NORMAL_LINK = 0.35  # AᵀA also links states two moves apart, and counting those fills the coarse levels
_RELAXATION = 1.7  # over a row's absolute sum; below 2, the cycle is positive definite for any such matrix


def candidates(matrix: Sparse, symmetric: bool, multigrid: bool = True) -> Iterator[Builder]:
    """Ways to invert matrices with this one's pattern, most promising first."""
    size = matrix.shape[0]
    degree = np.diff(matrix.indptr) + graph.column_counts(matrix)
    hubs = graph.hubs(degree)
    factorise = partial(_factorise, ordering="COLAMD" if hubs.any() else "MMD_AT_PLUS_A")
    width = 0 if size <= _ALWAYS_FACTORISE else _bandwidth(matrix, hubs, symmetric) + int(hubs.sum())
    like_roads = symmetric and matrix.nnz <= _ROAD_ENTRIES * size and width <= _ROAD_WIDENING * _NARROW
    if width <= _NARROW or (like_roads and size <= _QUICK_ROADS):
        yield factorise
    elif width < _RANDOM_WIDTH * size:
        if multigrid and _has_multigrid():
            # On roads, aggregation is as good and thinner.
            for classical in (False, True) if like_roads else (True, False):
                yield partial(_multigrid, symmetric=symmetric, classical=classical)
        flat = width <= _PLANAR * size**0.5 and size <= _FACTORS_FIT
        if flat or like_roads or size * width <= _BAND_FITS:
            yield factorise


def _has_multigrid() -> bool:
    """pyamg is optional, since it has no wheel for some platforms."""
    try:
        import pyamg  # noqa: F401
    except ImportError:
        return False
    return True


def _factorise(matrix: Sparse, ordering: str) -> Inverse:
    from scipy.sparse.linalg import splu

    try:  # these matrices are positive definite or diagonally dominant, so they need no pivoting
        return splu(matrix.tocsc(), ordering, diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    except RuntimeError:
        raise Unsolved("a linear system is singular") from None


def _bandwidth(matrix: Sparse, hubs: Array, symmetric: bool) -> int:
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    if hubs.any():
        matrix = matrix[~hubs][:, ~hubs]
    if not matrix.nnz:
        return 0
    order = reverse_cuthill_mckee(matrix, symmetric_mode=symmetric)
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    return int(np.abs(np.repeat(position, np.diff(matrix.indptr)) - position[matrix.indices]).max())


def _multigrid(matrix: Sparse, symmetric: bool, classical: bool) -> Inverse:
    hierarchy = _coarsen(matrix, symmetric, classical)
    coarsest = hierarchy.levels[-1].A
    if coarsest.shape[0] > _STUCK:
        raise Unsolved("multigrid cannot coarsen this model")
    solve = partial(hierarchy.coarse_solver, coarsest)
    try:  # factorise now: pyamg would do it on first use, when threads may race
        solve(np.ones(coarsest.shape[0]))
    except RuntimeError:
        raise Unsolved("a linear system is singular") from None
    if not symmetric:
        return hierarchy.aspreconditioner().matvec
    inverse: Inverse = solve
    for level in reversed(hierarchy.levels[:-1]):
        inverse = _cycle(level.A.tocsr(), level.P.tocsr(), inverse)
    return inverse


def _coarsen(matrix: Sparse, symmetric: bool, classical: bool) -> Any:
    import pyamg
    from scipy.sparse import csr_array

    matrix.sort_indices()  # pyamg would sort the shared entries, and needs 32-bit indices
    positions = (each.astype(np.int32, copy=False) for each in (matrix.indices, matrix.indptr))
    matrix = csr_array((matrix.data, *positions), matrix.shape)
    options = {
        "max_coarse": _COARSEST,
        "coarse_solver": "splu",
        "presmoother": ("gauss_seidel", {"sweep": "forward"}),
        "postsmoother": ("gauss_seidel", {"sweep": "backward"}),
    }
    with warnings.catch_warnings(action="ignore"):
        if classical:  # the default interpolation can print to standard output
            strength = "classical", {"theta": _STRONG_NORMAL_LINK if symmetric else _STRONG_LINK, "norm": "min"}
            return pyamg.ruge_stuben_solver(matrix, strength, interpolation="direct", **options)
        return pyamg.smoothed_aggregation_solver(
            matrix,
            symmetry="symmetric" if symmetric else "nonsymmetric",
            smooth=("jacobi", {"weighting": "local"}),
            improve_candidates=None,
            **options,
        )


def _cycle(matrix: Sparse, refine: Sparse, coarser: Inverse) -> Inverse:
    """One level of a V-cycle for a positive definite matrix, with a step of Jacobi's method on each side.

    pyamg's own cycle takes twice as long, and holds the interpreter lock, so that threads would take turns.
    """
    weights = _RELAXATION / (graph.with_entries(matrix, np.abs(matrix.data)) @ np.ones(matrix.shape[0]))
    coarsen = refine.T

    def inverse(values: Array) -> Array:
        solution = weights * values
        solution += refine @ coarser(coarsen @ (values - matrix @ solution))
        solution += weights * (values - matrix @ solution)
        return solution

    return inverse
