"""C: removing shaping from rewards on a set of pairs. Every reward splits as r = C r + M h."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import EPS, Array, any_action, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.graph import one_hot
from irlcheck.engine.least_squares import ACCURACY, Goal, Iteration
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.shaping_fit import ShapingFit
from irlcheck.engine.spectrum import Columns
from irlcheck.thresholds import BEYOND_ROUNDING, THIN_MARGIN, rounding_error

# The solver's own error, as a share of a reward's norm. A constant reward has a potential 1/(1 − β) times its size,
# and the rounding that goes with it.
_POTENTIAL_ROUNDING = 8 * EPS
_UNDISCOUNTED_ERROR = 1e-11  # at β = 1, as for episodes of some thousands of steps
_ITERATIVE_LOSS = 100  # times: an iterative solve stops about two digits short of a direct one,
_ITERATIVE_ERROR = 1e-10  # and never gets below this
_LARGEST_ERROR = 1e-8  # every solve checks its residual to this
_CANCELS = 1e-6  # the squared share of its raw size below which a combination of columns has lost digits
_ROUGH = ACCURACY**0.5  # in C r, which leaves its length as accurate as a full solve makes its entries
_TESTING = _ROUGH / 100  # in the C r that measures the error of a rough one
_PLAINLY_VISIBLE = 1000 * _ROUGH  # the least singular value of Z, in columns of length 1, that a rough C may settle
_MANY_STATES = 10_000  # below which a rough solve saves no time to speak of,
_MANY_COLUMNS = 3  # or no more than testing it costs


class Split(NamedTuple):
    visible: Array  # C r
    potential: Array  # h


class Projection:
    """Works on vectors with one entry for each of the (S, A) `pairs`, in state-then-action order."""

    def __init__(self, mdp: Mdp, pairs: Array) -> None:
        self.mdp = mdp
        self.pairs = pairs
        self.static = mdp.discount == 0  # shaping is then any value of the state, and needs no solver

    @property
    def iterative(self) -> bool:
        return not self.static and not self.fit.solver.dense

    @cached_property
    def fit(self) -> ShapingFit:
        return ShapingFit(self.mdp, self.pairs)

    def split(self, rewards: Array, size: Array | None = None) -> Split:
        """Of each column. `size` is what rounding is judged by."""
        if self.static:
            return self._about_state_means(rewards)
        return Split(*self.fit.solve(rewards, size))

    def _about_state_means(self, rewards: Array) -> Split:
        choices = self.pairs.sum(axis=1)
        states = np.repeat(np.arange(len(choices)), choices)
        means = (one_hot(states, len(choices)).T @ rewards) / np.maximum(choices, 1)[:, None]
        return Split(rewards - np.repeat(means, choices, axis=0), -means)

    def visible(self, reward: Array, size: float | None = None) -> Array:
        """C r, for one reward."""
        return self.split(reward[:, None], None if size is None else np.array([size])).visible[:, 0]

    @property
    def adjustable(self) -> Iteration | None:
        """The solver, if M has full rank and fewer digits take it less time."""
        if self.iterative and isinstance(solver := self.fit.solver, Iteration) and solver.full_rank:
            return solver
        return None

    @cached_property
    def error(self) -> float:
        """The share of a reward's norm that the solver, and rounding in the transitions, can leave in C r."""
        discount = self.mdp.discount
        error = _POTENTIAL_ROUNDING / (1 - discount) if discount < 1 else _UNDISCOUNTED_ERROR
        if self.iterative:
            error = max(_ITERATIVE_LOSS * error, _ITERATIVE_ERROR)
        return max(rounding_error(self.mdp.precision), min(error, _LARGEST_ERROR))

    @cached_property
    def visible_dimensions(self) -> int:
        """The rank of C. For a large, partly covered model it is a lower bound, which is 0 only if the rank is."""
        count = int(self.pairs.sum())
        if self.static:
            return count - int(any_action(self.pairs).sum())
        if count > self.fit.solver.rank or not self.iterative:
            return count - self.fit.solver.rank
        probe = np.random.default_rng(0).normal(size=count)
        return int(norm(self.visible(probe)) > BEYOND_ROUNDING * self.error * norm(probe))

    @cached_property
    def hides_constant(self) -> bool:
        """Whether adding 1 to every pair is pure shaping."""
        if not self.mdp.terminal.any() or self.static:
            return True
        if self.mdp.plainly_endless(self.pairs):  # round and round, shaping sums to 0 and a constant does not
            return False
        ones = np.ones(int(self.pairs.sum()))
        return norm(self.visible(ones)) <= self.error * norm(ones)


def weighted_split(mdp: Mdp, pairs: Array, root: Array, rewards: Array) -> Split:
    """As `Projection.split`, with each pair's row of M and of the rewards multiplied by its entry of `root`."""
    return Split(*ShapingFit(mdp, pairs, root).solve(rewards * root[:, None]))


class Projected:
    """Z = C Φ on a projection's pairs, from the (S·A, K) features."""

    def __init__(self, projection: Projection, features: Array) -> None:
        self.projection = projection
        rows = features if projection.pairs.all() else features[projection.pairs.ravel()]
        self.raw = rows.astype(float, copy=False)
        self.size = column_norms(self.raw)
        self._nearest = self.raw  # the closest to Z so far, which differs from it by shaping

    @property
    def matrix(self) -> Array:
        return self.in_full[0]

    @cached_property
    def in_full(self) -> tuple[Array, Columns]:
        """Each column is accurate relative to itself, so combinations that cancel are projected again."""
        self._nearest = matrix = self.projection.split(self._nearest, self.size).visible
        columns = Columns.of(matrix, self.raw)
        scale, squares, turn = axes = columns.axes()
        weak = turn[:, squares < _CANCELS]
        if self.projection.iterative and weak.size:
            rough = matrix @ (weak / scale[:, None])
            refined = self.projection.split(rough, np.ones(weak.shape[1])).visible
            matrix += (refined - rough) @ (weak.T * scale)  # at right angles to Z, so its Gram matrix stands
        return matrix, columns._replace(known_axes=axes)

    @cached_property
    def columns(self) -> Columns:
        """For measuring lengths. An error in C r is at right angles to it, so a length has twice its digits."""
        states, count = len(self.projection.pairs), len(self.size)
        large = states >= _MANY_STATES and count >= _MANY_COLUMNS
        if large and self._nearest is self.raw and (solver := self.projection.adjustable):
            with suppress(Unsolved):
                self._nearest = solver.residuals(self.raw, self.size, Goal(_ROUGH, hasty=True))
                if self._suffices(rough := Columns.of(self._nearest, self.raw), solver):
                    return rough
        return self.in_full[1]

    def _suffices(self, rough: Columns, solver: Iteration) -> bool:
        """Whether no direction is anywhere near null, and a random one stays put when it is projected with care."""
        lengths = np.sqrt(np.diag(rough.gram))
        if (lengths <= THIN_MARGIN * self.size).any():
            return False
        if np.linalg.eigvalsh(rough.gram / lengths / lengths[:, None])[0] < _PLAINLY_VISIBLE**2:
            return False
        weights = np.random.default_rng(0).normal(size=len(lengths))
        probe = rough.times(weights / lengths)[:, None]
        probe -= solver.residuals(probe, None, Goal(_TESTING))
        return norm(probe) <= _ROUGH * norm(weights)
