"""Sums over the future under a policy: the solutions of (I − β P_π) x = flow.

P_π is the (S, S) matrix of moves under π, without those into terminal states.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from irlcheck.arrays import EPS, TINY, Array, Sparse, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.policy_matrices import PolicyMatrices
from irlcheck.engine.transitions import WRITTEN_ENTRIES

if TYPE_CHECKING:
    from irlcheck.engine.preconditioners import Builder, Inverse

ACCURACY = 1e-10  # of the residual, relative to the flow
_RESIDUAL_SLACK = 10  # an iterative solver's running residual understates the true one
_SOLUTION_ROUNDING = 100 * EPS  # near β = 1 the solution is large, and its rounding shows in the residual,
_WORST_RESIDUAL = 1e-3  # but never by more than this share of the right-hand side
_DENSE_STATES = 400  # up to which LAPACK beats setting up a sparse solver for one column
_TRIAL_ITERATIONS = 60  # before a preconditioner is given up
_PROMISING = 1e-3  # a residual that plain iteration has brought this low by then
_FURTHER_ITERATIONS = 180  # should vanish in these, which for one column cost less than a preconditioner
_OPERATOR_ITERATIONS = 300  # before an operator is written out, or else given a sturdier method
_LAST_ITERATIONS = 3000  # once no other way is left
_RECYCLED = 20  # vectors: the length of that method's cycle, and how many it carries into the next


class Accumulator:
    def __init__(self, mdp: Mdp) -> None:
        self.mdp = mdp
        self.matrices = PolicyMatrices(mdp, small=len(mdp.terminal) <= _DENSE_STATES)
        self.on_operator = not mdp.transitions.prefers_matrix
        self.build: Builder | None = None  # the preconditioner that last worked
        self.builders: Iterator[Builder] | None = None

    def solve(self, policy: Array, flow: Array, forward: bool = False, accuracy: float = ACCURACY) -> Array:
        """For each column of the (S, K) `flow`. With `forward` the system is transposed."""
        transitions = self.mdp.transitions
        if self.mdp.discount == 0:
            return flow
        if isinstance(transitions, Horizon):
            return (self._forward if forward else self._backward)(transitions, policy, flow)
        system = self._operator(policy, forward) if self.on_operator else self.matrices.under(policy, forward)
        attempts = self._operator_attempts if self.on_operator else self._attempts
        size = column_norms(flow)
        for solution in attempts(system, flow, accuracy):
            rounding = np.minimum(_SOLUTION_ROUNDING * column_norms(solution), _WORST_RESIDUAL * size)
            if (column_norms(system @ solution - flow) <= _RESIDUAL_SLACK * accuracy * size + rounding).all():
                return solution
        if self.on_operator and transitions.entries <= WRITTEN_ENTRIES:
            self.on_operator = False
            return self.solve(policy, flow, forward, accuracy)
        self.builders = None  # a singular system says nothing against them for the next one
        raise Unsolved("the linear solver did not converge")

    @cached_property
    def _carried(self) -> Array:
        """(S, 1): the factor on what arrives in each state."""
        return np.where(self.mdp.terminal, 0, self.mdp.discount)[:, None]

    def _plain(self, _system: Sparse) -> "Inverse":
        """Next to no preconditioner. Where no episode ends, it lifts the eigenvalue of a constant from 1 − β to 1."""
        discount = self.mdp.discount
        if discount == 1 or self.mdp.terminal.any():
            return np.asarray
        return lambda values: values + discount / (1 - discount) * values.mean()

    def _backward(self, horizon: Horizon, policy: Array, flow: Array) -> Array:
        total = np.array(flow, dtype=float)
        for stage, now, later in horizon.steps(backward=True):
            total[now] += _mean(policy[now], stage.expect(self._carried[later] * total[later]))
        return total

    def _forward(self, horizon: Horizon, policy: Array, flow: Array) -> Array:
        total = np.array(flow, dtype=float)
        for stage, now, later in horizon.steps():
            total[later] += self._carried[later] * stage.arrivals(_spread(policy[now], total[now]))
        return total

    def _operator(self, policy: Array, forward: bool) -> Sparse:
        """I − β P_π or its transpose, without its matrix."""
        from scipy.sparse.linalg import LinearOperator

        transitions = self.mdp.transitions

        def apply(values: Array) -> Array:
            columns = values.reshape(len(policy), -1)
            if forward:
                return columns - self._carried * transitions.arrivals(_spread(policy, columns))
            return columns - _mean(policy, transitions.expect(self._carried * columns))

        return LinearOperator((len(policy), len(policy)), apply, matmat=apply, dtype=float)

    def _operator_attempts(self, system: Sparse, flow: Array, accuracy: float) -> Iterator[Array]:
        """Long rows mix fast, so plain iteration usually does. It can break down where one variable drifts."""
        yield _iterate(system, flow, accuracy, self._plain, _OPERATOR_ITERATIONS)
        if self.mdp.transitions.entries > WRITTEN_ENTRIES:
            yield _iterate_steadily(system, flow, accuracy)

    def _attempts(self, system: Sparse, flow: Array, accuracy: float) -> Iterator[Array]:
        """Solutions by ever more costly means, for the caller to check."""
        states, columns = flow.shape
        dense = isinstance(system, np.ndarray)
        quick = states**3 <= _DENSE_STATES**3 * max(columns, 1)  # one factorisation serves all the columns
        if dense and not quick:
            yield _iterate(system, flow, accuracy, self._plain, _TRIAL_ITERATIONS)
        if dense or quick:
            try:
                yield np.linalg.solve(system if dense else system.toarray(), flow)
            except np.linalg.LinAlgError:
                raise Unsolved("a linear system is singular") from None
            return
        from irlcheck.engine.preconditioners import candidates

        if self.build:
            with suppress(Unsolved):
                yield _iterate(system, flow, accuracy, self.build, _TRIAL_ITERATIONS)
        yield (plain := _iterate(system, flow, accuracy, self._plain, _TRIAL_ITERATIONS))
        left = flow - system @ plain
        if columns == 1 and (share := norm(left) / norm(flow)) < _PROMISING:
            yield plain + _iterate(system, left, accuracy / share, self._plain, _FURTHER_ITERATIONS)
        self.builders = self.builders or candidates(system, symmetric=False)
        for build in self.builders:
            self.build = build
            with suppress(Unsolved):
                yield _iterate(system, flow, accuracy, build, _TRIAL_ITERATIONS)
        self.build = None
        yield _iterate(system, flow, accuracy, self._plain, _LAST_ITERATIONS)


def _iterate(system: Sparse, flow: Array, accuracy: float, build: "Builder", steps: int) -> Array:
    from scipy.sparse.linalg import LinearOperator, bicgstab

    inverse = LinearOperator(system.shape, build(system), dtype=float)
    lengths = np.maximum(column_norms(flow), TINY)  # unit length keeps SciPy's fixed breakdown thresholds meaningful
    uneven = np.random.default_rng(0).random(len(flow))  # from 0, an even flow is an eigenvector and breaks the method
    with np.errstate(all="ignore"):
        solved = [
            bicgstab(system, unit, uneven * unit, rtol=accuracy, maxiter=steps, M=inverse)[0]
            for unit in (flow / lengths).T
        ]
    return np.column_stack(solved) * lengths


def _iterate_steadily(system: Sparse, flow: Array, accuracy: float) -> Array:
    """By a method whose residual never grows."""
    from scipy.sparse.linalg import gcrotmk

    cycles = 2 * _LAST_ITERATIONS // _RECYCLED  # as many products as `_iterate` takes, at two an iteration
    solved = [gcrotmk(system, column, rtol=accuracy, maxiter=cycles, m=_RECYCLED)[0] for column in flow.T]
    return np.column_stack(solved)


def _mean(policy: Array, values: Array) -> Array:
    """From (S, A, K) to (S, K)."""
    return np.einsum("sa,sak->sk", policy, values)


def _spread(policy: Array, weights: Array) -> Array:
    """From (S, K) to (S, A, K): the transpose of `_mean`."""
    return np.einsum("sa,sk->sak", policy, weights)
