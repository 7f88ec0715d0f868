"""Fitting shaping to rewards on a set of pairs: least squares with M, by its rows or as an operator.

For a horizon, let π weigh the pairs of each state as the fit does, n be their total weight, and B = I − β P_π.
A state's mean of M h is −B h, so MᵀM ≥ Bᵀ n B. Two inductions invert that, and leave only the contrasts between
actions to iterate on, whatever the discount.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from irlcheck.arrays import TINY, Array
from irlcheck.engine import Unsolved
from irlcheck.engine.accumulation import Accumulator
from irlcheck.engine.dense_moves import Dense
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.least_squares import (
    DIAGONAL_CAUTION,
    LONG_WINDOW,
    Factorised,
    Iteration,
    LeastSquares,
    Method,
    can_decompose,
)
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.transitions import WRITTEN_ENTRIES
from irlcheck.thresholds import rank_tolerance

_MODEST_ENTRIES = 3_000_000  # in rows whose factors fit in about a gigabyte
_PROBES = 8  # random vectors, which give the length of each column to within about a half


class ShapingFit:
    """On vectors with an entry for each of the (S, A) `pairs`. Each pair's row of M is multiplied by its `root`."""

    def __init__(self, mdp: Mdp, pairs: Array, root: Array | None = None) -> None:
        self.mdp = mdp
        self.pairs = pairs
        self.root = root
        self.solver: Iteration | Factorised = (
            self._on_rows() if self._prefers_rows() else _OnOperator(mdp, pairs, root, self._closed)
        )
        self.failure: Unsolved | None = None

    def solve(self, rewards: Array, size: Array | None = None) -> tuple[Array, Array]:
        """The residuals and the potentials."""
        while self.failure is None:
            try:
                return self.solver.solve(rewards, size)
            except Unsolved as stall:
                self._move_on(stall)
        raise self.failure

    def _move_on(self, stall: Unsolved) -> None:
        """To a costlier solver, if there is one."""
        if isinstance(self.solver, _OnOperator) and self._rows_could_help():
            self.solver = self._on_rows()
        elif isinstance(self.solver, LeastSquares) and not self._closed:
            try:
                self.solver = Factorised(self.solver, rank_tolerance(self.mdp.precision))
            except Unsolved:
                self.failure = stall
        else:
            self.failure = stall

    @cached_property
    def _closed(self) -> bool:
        return self.mdp.confines_potential(self.pairs)

    @cached_property
    def _entries(self) -> int:
        return int(self.mdp.transitions.outcomes[self.pairs].sum())

    def _prefers_rows(self) -> bool:
        """Where the pairs lead to other states the rank is in doubt, which rows settle best."""
        if self.mdp.transitions.prefers_matrix:
            return not (isinstance(self.mdp.transitions, Dense) and self._closed)
        if self._closed:
            return False
        return self._entries <= _MODEST_ENTRIES or can_decompose(int(self.pairs.sum()), len(self.pairs))

    def _rows_could_help(self) -> bool:
        return self._closed and (self.mdp.transitions.prefers_matrix or self._entries <= WRITTEN_ENTRIES)

    def _on_rows(self) -> Iteration:
        from scipy.sparse import diags_array

        mdp = self.mdp
        rows = mdp.shaping(np.flatnonzero(self.pairs))
        cutoff = 0.0 if self.root is None and mdp.determines_potential(self.pairs) else rank_tolerance(mdp.precision)
        if self.root is not None:
            rows = (diags_array(self.root) @ rows).tocsr()
        return LeastSquares(rows, cutoff, layered=isinstance(mdp.transitions, Horizon))


class _OnOperator(Iteration):
    """`closed` says that only h = 0 gives no shaping, among the states that the pairs touch."""

    def __init__(self, mdp: Mdp, pairs: Array, root: Array | None, closed: bool) -> None:
        self.mdp = mdp
        self.numbered = slice(None) if pairs.all() else np.flatnonzero(pairs)
        self.root = root
        self.ones = np.ones(pairs.shape[1])  # a product with these sums a short last axis faster than `sum` does
        self.weights = self._table(np.ones(int(pairs.sum())) if root is None else root)
        self.own = self.weights @ self.ones  # n
        squares = self.own + self._arriving_squares(int(pairs.sum()))
        super().__init__(np.where(squares > TINY, squares, 0), full_rank=closed)
        self.start(self._methods(closed))

    def _table(self, values: Array) -> Array:
        """(S, A): each pair's entry of `values`, times its root."""
        table = np.zeros(self.mdp.available.shape)
        table.ravel()[self.numbered] = values if self.root is None else values * self.root
        return table

    def _arriving_squares(self, count: int) -> Array:
        """(S,): an estimate of the squared length of each column of βP, on the pairs."""
        random = np.random.default_rng(0)
        probes = (self.mdp.arrivals(self._table(random.normal(size=count))) ** 2 for _ in range(_PROBES))
        first = next(probes)
        return first if (first <= self.own).all() else sum(probes, first) / _PROBES  # long rows add little to n

    def _whole(self, values: Array) -> Array:
        """(S,): from a vector on the states that the pairs touch."""
        if len(self.used) == self.width:
            return values
        whole = np.zeros(self.width)
        whole[self.used] = values
        return whole

    def _touched(self, values: Array) -> Array:
        return values if len(self.used) == self.width else values[self.used]

    def times(self, solution: Array) -> Array:
        potential = self._whole(solution)
        shaping = self.mdp.expect(potential)
        for action in shaping.T:  # NumPy is slow to broadcast along a short last axis
            action -= potential
        shaping = shaping.ravel()[self.numbered]
        return shaping if self.root is None else shaping * self.root

    def transposed_times(self, residual: Array) -> Array:
        table = self._table(residual)
        return self._touched(self.mdp.arrivals(table) - table @ self.ones)

    def _methods(self, closed: bool) -> Iterator[Method]:
        window = None if closed else LONG_WINDOW
        if isinstance(self.mdp.transitions, Horizon):
            yield self._induction()._replace(caution=1.0 if closed else DIAGONAL_CAUTION, window=window)
        elif self.mdp.transitions.prefers_matrix:  # if this is slow, the rows are at hand
            yield self.diagonal()
        else:
            yield self.diagonal()._replace(window=window)

    def _induction(self) -> Method:
        """B⁻¹ n⁻¹ B⁻ᵀ. In a state without pairs, the squared length of its column stands in for n."""
        sums = Accumulator(self.mdp)
        policy = self.weights / np.maximum(self.own, TINY)[:, None]
        own = self._touched(self.own)
        inverse = self._whole(1 / np.where(own > 0, own, self.scale**2))[:, None]

        def precondition(gradient: Array) -> Array:
            spread = sums.solve(policy, self._whole(gradient)[:, None], forward=True)
            return self._touched(sums.solve(policy, inverse * spread)[:, 0])

        return Method(precondition)
