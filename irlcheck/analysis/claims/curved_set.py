"""The θ that fit in a class that is not linear. They lie on a curved surface, which is followed step by step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlcheck.analysis.claims.identified_set import End, Graded, Height, IdentifiedSet, Range
from irlcheck.arrays import TINY, Array
from irlcheck.engine.polytope import ON_A_BOUND, UPHILL, OutsideBounds
from irlcheck.engine.spectrum import reduced_span

_FLAT = 1e-7  # of the largest slope: below this, a direction runs along a curved set
_STRIDES = 8  # along a curved set, from the estimate to a pivot's end
_SHORTEST_STRIDE = 1e-4  # of its unit; the set ends where no longer one stays on it


class _Normals(NamedTuple):
    """The directions that leave the set at one θ, in units of the parameters that move."""

    rows: Array
    distances: Array  # gives how far a change in the residual has gone along each


class CurvedSet(IdentifiedSet):
    @cached_property
    def points(self) -> list[Array]:
        start = self._nearest(self.centre, [])
        if start is None:
            raise OutsideBounds
        ways = (self._towards(start, k, end[k]) for k in np.flatnonzero(self.moved).tolist() for end in self.box)
        return [start, *(theta for way in ways for theta in way)]

    def _towards(self, theta: Array, pivot: int, end: float) -> list[Array]:
        """Move one parameter, for as long as the others can make up for it."""
        points = []
        stride = (end - theta[pivot]) / _STRIDES
        while theta[pivot] != end and abs(stride) > _SHORTEST_STRIDE * self.unit[pivot]:
            goal = theta.copy()
            goal[pivot] = end if abs(end - theta[pivot]) <= abs(stride) else theta[pivot] + stride
            if (reached := self._nearest(goal, [pivot], hasty=True)) is None:
                stride /= 2
            else:
                points.append(theta := reached)
        return points

    @cached_property
    def rays(self) -> Array:
        return self.null.directions if any(map(self._is_far, self.points)) else self.null.directions[:0]

    def of_linear(self, value: float, gradient: Array) -> Range:
        def quantity(theta: Array, _: bool) -> Graded:
            return Graded(np.array([value + gradient @ (theta - self.centre)]), gradient[None])

        return self.searched(quantity, [True])[0]

    def plausible(self, theta: Array, rays_matter: bool) -> Array:
        return self.points[0] if self._is_far(theta) else theta

    def _rays_at(self, theta: Array) -> Array:
        """A curve can near a bound for ever, so only those that θ is on are in the way."""
        across = self._across(theta).rows
        tangents = np.zeros((len(theta), across.shape[1] - len(across)))
        tangents[self.moved] = np.linalg.svd(across)[2][len(across) :].T
        along = reduced_span(tangents * self.unit[:, None], 1 / self.unit)
        near = ON_A_BOUND * self.unit
        return self._rays_of(along, theta - self.low <= near, self.high - theta <= near)

    def _across(self, theta: Array) -> "_Normals":
        slopes = (self._matching.at(theta).slopes * self.unit)[:, self.moved]
        left, values, right = np.linalg.svd(slopes, full_matrices=False)
        rank = self.moved.sum() - len(self.null.pivots)
        return _Normals(right[:rank], left[:, :rank].T / np.maximum(values[:rank, None], TINY))

    def _climbed(self, start: Array, height: Height) -> Array:
        from scipy.optimize import Bounds, NonlinearConstraint, minimize

        steps = np.diag(self.unit)[:, self.moved]
        distances = self._across(start).distances
        on_the_set = self._matching.at(start).residual

        def depth(along: Array) -> tuple[float, Array]:
            value, gradient = height(start + steps @ along)
            return -value, -gradient @ steps

        def off_the_set(along: Array) -> Array:
            return distances @ (on_the_set - self._matching.at(start + steps @ along).residual)

        def its_slopes(along: Array) -> Array:
            return distances @ self._matching.at(start + steps @ along).slopes @ steps

        box = Bounds(*(((end - start) / self.unit)[self.moved] for end in self.box))
        stays = [NonlinearConstraint(off_the_set, 0, 0, its_slopes)] if len(distances) else []
        here = np.zeros(steps.shape[1])
        along = minimize(depth, here, jac=True, method="SLSQP", bounds=box, constraints=stays, options=UPHILL).x
        reached = self._nearest(start + steps @ along, [])
        return start if reached is None else reached

    def _end(self, value: float, theta: Array, gradient: Array) -> End:
        """A change in the estimate changes behaviour, and the parameters that are off their bounds follow that."""
        if self._is_far(theta):
            return End(float(value), theta)
        free = ~self._on_a_bound(theta)
        there = self._matching.at(theta)
        size = np.maximum(there.size[free], TINY)
        weights = np.linalg.lstsq((there.slopes[:, free] / size).T, gradient[free] / size, rcond=_FLAT)[0]
        return End(float(value), theta, self._matching.at(self.centre).slopes.T @ weights)
