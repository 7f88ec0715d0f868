"""Least squares with one sparse matrix or operator, of any rank, and many right-hand sides.

A, b, x   the matrix, a right-hand side, and a solution, which minimises the length of r = b − A x
g         the gradient Aᵀ r, which is 0 at a solution
W         a preconditioner: an approximate inverse of AᵀA. √(gᵀ W g) estimates the error left in r
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import EPS, Array, Sparse, column_norms
from irlcheck.engine import Unsolved, graph
from irlcheck.engine.preconditioners import candidates
from irlcheck.engine.sparse_qr import DampedFit
from irlcheck.engine.threads import THREADS, in_parallel
from irlcheck.thresholds import RESOLUTION

ACCURACY = 1e-8  # of an iterative residual, relative to that residual
_ARITHMETIC = 16 * EPS  # the rounding in b − A x, relative to its terms
_HARMLESS_GROWTH = 1e-9  # a residual that grows by this share has only been summed differently

_PATIENCE = 3000  # iterations in one round
_ROUNDS = 6  # of iteration, each from a fresh residual; two are enough unless the preconditioner is poor
_WINDOW = 15  # iterations between looks at the rate of convergence
LONG_WINDOW = 150  # a rate that is too slow over this many would not finish within that patience
_LEAST_PROGRESS = 30  # in gᵀ W g over a window; any slower, and a costlier preconditioner pays for itself
DIAGONAL_CAUTION = 1e-3  # the diagonal alone can understate the error a thousandfold

_SHARED_ENTRIES = 1_000_000  # in a product that takes long enough to share among threads

_SHIFT = 1e-12  # makes a singular normal matrix factorisable
_MOST_HUBS = 20  # whose block of AᵀA costs no more than a few iterations
_HUB_SHIFT = 1e-8  # of that block's diagonal: less than one row's share, but enough to keep rounding from growing
_LONG_ROW = 100  # entries; a row adds the square of its length to AᵀA
_DENSE_NORMAL = 3000  # unknowns up to which AᵀA is affordable even when it is full
_MANY_COLUMNS = 50  # below which iterating on each takes no time to speak of
_COLUMN_COST = 2e7  # the cube of the unknowns whose AᵀA is factorised in the time that one column iterates

NormalTimes = Callable[[Array], tuple[Array, float]]  # AᵀA x, and the squared length of A x


class _Limits(NamedTuple):
    dense_side: int  # a singular value decomposition takes a matrix whose shorter side is within this,
    dense_cells: int  # and whose size is within this
    reduction: float  # of the error, in one round of iteration


_FULL_RANK = _Limits(dense_side=200, dense_cells=1_000_000, reduction=1e-12)
# A decomposition also settles a doubtful rank, so it is worth more time. Iteration drifts if it is pushed as far.
_ANY_RANK = _Limits(dense_side=1500, dense_cells=20_000_000, reduction=1e-9)


class Goal(NamedTuple):
    accuracy: float
    hasty: bool = False  # the solver takes its own running estimate of the error on trust, so the caller must test it


def can_decompose(rows: int, columns: int, limits: _Limits = _ANY_RANK) -> bool:
    return min(rows, columns) <= limits.dense_side and rows * columns <= limits.dense_cells


class Method(NamedTuple):
    precondition: Callable[[Array], Array]
    caution: float = 1.0  # allows for how far a weak preconditioner understates the error
    window: int | None = _WINDOW  # None for a last resort, which is not given up for being slow
    normal: Sparse | None = None  # AᵀA, if it has been written out. It is quicker than A and Aᵀ, and less accurate


class Iteration(ABC):
    """Conjugate gradients, on the `used` columns of A: those whose squared lengths `squares` are not 0."""

    dense = False
    alone = False  # whether only one column is being solved

    def __init__(self, squares: Array, full_rank: bool, patience: int = _PATIENCE) -> None:
        self.width = len(squares)
        self.patience = patience
        self.full_rank = full_rank
        self.limits = _FULL_RANK if full_rank else _ANY_RANK
        self.used = np.flatnonzero(squares > 0)
        self.scale = np.sqrt(squares[self.used])
        self.rank = len(self.used)  # at most, unless it is `dense`

    @abstractmethod
    def times(self, solution: Array) -> Array:
        """A x."""

    @abstractmethod
    def transposed_times(self, residual: Array) -> Array:
        """Aᵀ r."""

    def normal_times(self, direction: Array) -> tuple[Array, float]:
        """AᵀA x, and the squared length of A x."""
        image = self.times(direction)
        return self.transposed_times(image), _dot(image, image)

    def start(self, methods: Iterator[Method]) -> None:
        """Take the preconditioners, to be tried in this order."""
        self.methods = methods
        self.method: Method | None = next(methods)

    def diagonal(self) -> Method:
        weights = self.scale**-2
        hubs, among_hubs = self.hub_inverse()
        # Near β = 1 a constant potential barely shows, and would stall the diagonal alone.
        constant = float(np.sum(self.times(np.ones(len(weights))) ** 2))
        lift = 1 / constant if constant > _SHIFT * np.sum(self.scale**2) else 0.0

        def precondition(gradient: Array) -> Array:
            direction = weights * gradient
            direction[hubs] = among_hubs @ gradient[hubs]
            direction += lift * gradient.sum()
            return direction

        return Method(precondition, DIAGONAL_CAUTION)

    def hub_inverse(self) -> tuple[Array, Array]:
        """A few columns that are far from right angles, and the inverse of their block of AᵀA."""
        return np.empty(0, int), np.empty((0, 0))

    def solve(self, values: Array, size: Array | None = None) -> tuple[Array, Array]:
        """The residuals and solutions for the columns of `values`, whose raw norms are `size`."""
        solution = np.zeros((self.width, values.shape[1]), order="F")
        return self.residuals(values, size, Goal(ACCURACY), solution), solution

    def residuals(self, values: Array, size: Array | None, goal: Goal, solution: Array | None = None) -> Array:
        """The same to any goal. The solutions are kept only if there is a `solution` of zeros to add them to."""
        sizes = column_norms(values) if size is None else size
        residual = np.empty(values.shape, order="F")  # filled as it is needed, to leave room for building W
        begun = np.zeros(values.shape[1], dtype=bool)

        def improve(column: int) -> bool:
            if not begun[column]:
                residual[:, column], begun[column] = values[:, column], True
            own = np.zeros(self.width) if solution is None else solution[:, column]
            return self._refine(residual[:, column], own, sizes[column], goal)

        pending = list(range(values.shape[1]))
        while pending:  # in small batches, which find out cheaply that a method stalls
            if self.method is None:
                raise Unsolved("the least-squares solver did not converge")
            batch = pending[:THREADS]
            self.alone = len(batch) == 1
            solved = in_parallel(improve, batch)
            stalled = [column for column, done in zip(batch, solved, strict=True) if not done]
            pending = stalled + pending[THREADS:]
            if stalled:
                self.method = next(self.methods, None)
        return residual

    def _refine(self, residual: Array, solution: Array, size: float, goal: Goal) -> bool:
        """Improve both in place until the error, estimated afresh from the residual, is small."""
        assert self.method is not None
        caution, normal = (1.0, self.method.normal) if goal.hasty else (self.method.caution, None)
        normal_times = self.normal_times if normal is None else partial(_written_normal_times, normal)
        length = _length(residual)
        for _ in range(_ROUNDS):
            gradient = self.transposed_times(residual)
            direction = self.method.precondition(gradient)
            error = abs(_dot(gradient, direction)) ** 0.5
            noise = _ARITHMETIC * (size + _length(solution[self.used] * self.scale))
            allowed = caution * (goal.accuracy * length + RESOLUTION * size) + noise
            if error <= allowed:
                return True
            aim = max(allowed / 4, self.limits.reduction * error)  # further, so that the fresh estimate passes
            step, converged = self._conjugate_gradients(gradient, direction, aim, normal_times)
            trial = self.times(step)
            np.subtract(residual, trial, out=trial)
            if (left := _length(trial)) <= length * (1 + _HARMLESS_GROWTH) + noise:
                solution[self.used] += step
                residual[:], length = trial, left
            if not converged:
                break
            if goal.hasty and 2 * aim <= goal.accuracy * length:
                return True
        return False

    def _conjugate_gradients(
        self, gradient: Array, direction: Array, aim: float, normal_times: NormalTimes
    ) -> tuple[Array, bool]:
        """Solve AᵀA x = g, or give up when progress is too slow."""
        # SciPy's `lsqr` and `lsmr` take no preconditioner for AᵀA, and stall on grids. Its `cg` is as fast as this,
        # but stops on the length of g, not on the error in r, and does not notice a stall that calls for a better W.
        assert self.method is not None
        step = np.zeros_like(gradient)
        energy = abs(_dot(gradient, direction))
        earlier = best = energy
        for iteration in range(1, self.patience + 1):
            change, curvature = normal_times(direction)
            if not curvature > 0:
                break
            change *= energy / curvature
            gradient -= change
            step += np.multiply(direction, energy / curvature, out=change)
            smoothed = self.method.precondition(gradient)
            previous = energy
            energy = abs(_dot(gradient, smoothed))
            if energy <= aim**2:
                return step, True
            direction *= energy / previous
            direction += smoothed
            best = min(best, energy)
            if self.method.window and iteration % self.method.window == 0:
                if best > earlier / _LEAST_PROGRESS:
                    break
                earlier = best
        return step, False


class LeastSquares(Iteration):
    """With `cutoff`, the matrix may be rank deficient, and smaller singular values are rounding.

    With `plain`, no costly preconditioner is built, for a caller that has a better way when iteration fails.
    `layered` is for the periods of a horizon. Multigrid takes gigabytes to coarsen those, and then stalls.
    """

    def __init__(
        self, matrix: Sparse, cutoff: float = 0.0, patience: int = _PATIENCE, plain: bool = False, layered: bool = False
    ) -> None:
        super().__init__(_column_squares(matrix), not cutoff, patience)
        self.matrix = matrix if len(self.used) == self.width else matrix[:, self.used]
        self.dense = can_decompose(matrix.shape[0], len(self.used), self.limits)
        if self.dense:
            self.left, inverse = _decomposed(self.matrix.toarray() / self.scale, cutoff)
            self.inverse = inverse / self.scale[:, None]
            self.rank = self.left.shape[1]
        else:
            self.start(_methods(self.diagonal(), self.matrix, self.scale, plain, layered))

    def times(self, solution: Array) -> Array:
        return self.matrix @ solution

    def transposed_times(self, residual: Array) -> Array:
        return self._transposed @ residual

    def hub_inverse(self) -> tuple[Array, Array]:
        """The states that a reset leads to share nearly all their rows, and each would stall the diagonal a while."""
        hubs = np.flatnonzero(graph.hubs(graph.column_counts(self.matrix)))
        if not 1 < len(hubs) <= _MOST_HUBS:
            return super().hub_inverse()
        columns = self.matrix[:, hubs]
        return hubs, np.linalg.inv((columns.T @ columns).toarray() + _HUB_SHIFT * np.diag(self.scale[hubs] ** 2))

    @cached_property
    def _transposed(self) -> Sparse:
        return self.matrix.T

    def normal_times(self, direction: Array) -> tuple[Array, float]:
        """A lone column has the threads to itself, so each takes a band of the rows."""
        if not self.alone or self.matrix.nnz < _SHARED_ENTRIES:
            return super().normal_times(direction)
        changes, squares = zip(*in_parallel(lambda band: band.normal_times(direction), self._bands), strict=True)
        return reduce(np.add, changes), sum(squares)

    @cached_property
    def _bands(self) -> list["_Band"]:
        cuts = np.linspace(0, self.matrix.shape[0], THREADS + 1).astype(int)
        return [_Band(self.matrix, top, bottom) for top, bottom in pairwise(cuts)]

    def solve(self, values: Array, size: Array | None = None) -> tuple[Array, Array]:
        if not self.dense:
            with suppress(np.linalg.LinAlgError):
                if self._are_many(values.shape[1]):
                    return self._together(values, size)
            return super().solve(values, size)
        solution = np.zeros((self.width, values.shape[1]), order="F")
        loadings = self.left.T @ values
        solution[self.used] = self.inverse @ loadings
        return values - self.left @ loadings, solution

    def _are_many(self, columns: int) -> bool:
        unknowns = len(self.used)
        repays = columns >= max(_MANY_COLUMNS, unknowns**3 / _COLUMN_COST)
        return repays and self.full_rank and unknowns <= _DENSE_NORMAL

    def _together(self, values: Array, size: Array | None) -> tuple[Array, Array]:
        """One dense factorisation of AᵀA for all the columns. Iteration then checks each, and adds any lost digits."""
        from scipy.linalg import cho_factor, cho_solve

        normal = (self._transposed @ self.matrix).toarray()
        start = cho_solve(cho_factor(normal, overwrite_a=True), self._transposed @ values, check_finite=False)
        residual, solution = super().solve(values - self.matrix @ start, column_norms(values) if size is None else size)
        solution[self.used] += start
        return residual, solution


class Factorised:
    """For a large matrix whose singular values run down through `cutoff` with no gap, which defeats iteration."""

    dense = False

    def __init__(self, stalled: LeastSquares, cutoff: float) -> None:
        from scipy.sparse import diags_array

        self.columns = stalled
        self.rank = stalled.rank
        self.fit = DampedFit((stalled.matrix @ diags_array(1 / stalled.scale)).tocsr(), cutoff)

    def solve(self, values: Array, size: Array | None = None) -> tuple[Array, Array]:
        residual, scaled = self.fit.solve(values)
        solution = np.zeros((self.columns.width, values.shape[1]))
        solution[self.columns.used] = scaled / self.columns.scale[:, None]
        return residual, solution


class _Band:
    """A run of a matrix's rows and its transpose. Both share its entries, which SciPy's constructors would copy."""

    def __init__(self, matrix: Sparse, top: int, bottom: int) -> None:
        from scipy.sparse import csr_array

        self.rows = csr_array((bottom - top, matrix.shape[1]))
        self.transposed = self.rows.T
        starts = matrix.indptr[top : bottom + 1]
        own = slice(starts[0], starts[-1])
        for each in (self.rows, self.transposed):
            each.data, each.indices, each.indptr = matrix.data[own], matrix.indices[own], starts - starts[0]

    def normal_times(self, direction: Array) -> tuple[Array, float]:
        image = self.rows @ direction
        return self.transposed @ image, _dot(image, image)


def _written_normal_times(normal: Sparse, direction: Array) -> tuple[Array, float]:
    change = normal @ direction
    return change, _dot(direction, change)


def _column_squares(matrix: Sparse) -> Array:
    return graph.with_entries(matrix, matrix.data**2).T @ np.ones(matrix.shape[0])


def _methods(diagonal: Method, matrix: Sparse, scale: Array, plain: bool, layered: bool) -> Iterator[Method]:
    """Ever more costly preconditioners."""
    if not plain:
        yield diagonal
        long = (np.diff(matrix.indptr) > _LONG_ROW) & (len(scale) > _DENSE_NORMAL)
        normal = _normal_matrix(matrix, scale, long)
        for build in candidates(normal, symmetric=True, multigrid=not layered):
            with suppress(Unsolved):
                yield Method(build(normal), normal=None if long.any() else normal)
    yield diagonal._replace(window=LONG_WINDOW if layered else None)


def _normal_matrix(matrix: Sparse, scale: Array, long: Array) -> Sparse:
    """AᵀA, slightly shifted. The `long` rows, which would make it dense, give only their diagonal."""
    from scipy.sparse import diags_array

    diagonal = _SHIFT * scale**2
    if long.any():
        diagonal += _column_squares(matrix[long])
        matrix = matrix[~long]
    return (matrix.T.tocsr() @ matrix + diags_array(diagonal)).tocsr()


def _dot(first: Array, second: Array) -> float:
    return float(np.einsum("i,i->", first, second))  # unlike BLAS, this starts no threads of its own


def _length(values: Array) -> float:
    return _dot(values, values) ** 0.5


def _decomposed(matrix: Array, cutoff: float) -> tuple[Array, Array]:
    """An orthonormal basis U of the columns, and the B for which B Uᵀ is the pseudo-inverse."""
    if not cutoff and matrix.shape[0] >= matrix.shape[1]:  # of full rank, so QR serves, in a third of the time
        from scipy.linalg.lapack import dtrtri

        left, triangle = np.linalg.qr(matrix)
        inverse, singular = dtrtri(triangle)
        if not singular:
            return left, inverse
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    keep = values > cutoff
    return left[:, keep], right[keep].T / values[keep]
