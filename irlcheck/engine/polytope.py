"""The points θ = centre + Σ tᵢ·directionᵢ that lie within bounds, and the furthest of them in any sense."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from irlcheck.arrays import TINY, Array
from irlcheck.engine import Unsolved
from irlcheck.engine.spectrum import Dependencies

ON_A_BOUND = 1e-7  # of a parameter's unit, which is the solver's own tolerance
UPHILL = {"maxiter": 30, "ftol": 1e-9}  # the most steps of a climb, and the gain below which a step is its last
_RANDOM_CORNERS = 8  # for each dimension beyond the first
_SAME_GOAL = 10  # decimals
_EMPTY = 2  # SciPy's statuses of a linear programme
_UNBOUNDED = 3


class OutsideBounds(Unsolved):
    def __init__(self) -> None:
        super().__init__("no θ within the bounds gives this behaviour")


class Polytope:
    """`unit` is a like change in each parameter. Bounds on those that no direction moves are not applied."""

    def __init__(self, centre: Array, null: Dependencies, unit: Array, low: Array, high: Array) -> None:
        self.centre = centre
        self.unit = unit
        self.moved = null.unidentified
        self.bounds = low, high
        self.steps = (null.directions * unit[null.pivots, None]).T
        self.rows = (self.steps / unit[:, None])[self.moved]
        self.found: dict[bytes, Array | None] = {}

    def furthest(self, goal: Array) -> Array | None:
        """The θ that maximises goal·θ, or None if there is no end to it."""
        slope = goal @ self.steps
        slope = (slope / (np.abs(slope).max() + TINY)).round(_SAME_GOAL)
        if slope.tobytes() not in self.found:
            self.found[slope.tobytes()] = self._solve(slope)
        return self.found[slope.tobytes()]

    def _room(self, start: Array) -> tuple[Array, Array]:
        low, high = (((end - start) / self.unit)[self.moved] for end in self.bounds)
        return low, high

    def _solve(self, slope: Array) -> Array | None:
        from scipy.optimize import linprog

        low, high = self._room(self.centre)
        limits = np.append(high, -low)
        binding = np.isfinite(limits)
        rows = np.vstack([self.rows, -self.rows])[binding]
        # Presolving cannot always tell an empty set from an endless one.
        found = linprog(-slope, rows, limits[binding], bounds=(None, None), options={"presolve": False})
        if found.status == _UNBOUNDED:
            return None
        if found.status == _EMPTY:
            raise OutsideBounds
        if not found.success:
            raise Unsolved("a linear programme did not converge")
        theta = self.centre + self.steps @ found.x
        for bound in self.bounds:  # so that an end prints as the user typed it
            theta = np.where(self.moved & (np.abs(theta - bound) <= ON_A_BOUND * self.unit), bound, theta)
        return theta

    @cached_property
    def corners(self) -> Array:
        """Of a bounded set: at each end of each parameter, and some at random."""
        each = np.eye(len(self.unit))[self.moved]
        count = _RANDOM_CORNERS * (self.steps.shape[1] - 1)
        random = np.random.default_rng(0).standard_normal((count, len(self.unit))) / self.unit
        corners = np.array([self.furthest(goal) for goal in (*each, *-each, *random)])
        return corners[np.unique((corners / self.unit).round(_SAME_GOAL), axis=0, return_index=True)[1]]

    def uphill(self, start: Array, height: Callable[[Array], tuple[float, Array]]) -> Array:
        """To a local maximum of a function, which gives its value and gradient."""
        from scipy.optimize import LinearConstraint, minimize

        def depth(along: Array) -> tuple[float, Array]:
            value, gradient = height(start + self.steps @ along)
            return -value, -gradient @ self.steps

        within = LinearConstraint(self.rows, *self._room(start))
        here = np.zeros(self.steps.shape[1])
        along = minimize(depth, here, jac=True, method="SLSQP", constraints=within, options=UPHILL).x
        inside = min(each.min() for each in within.residual(along)) >= -ON_A_BOUND
        return start + self.steps @ along if inside else start
