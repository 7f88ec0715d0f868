"""The θ that fit in a linear class, which form a polytope."""

from functools import cached_property

import numpy as np

from irlcheck.analysis.claims.identified_set import End, Height, IdentifiedSet, Range
from irlcheck.analysis.claims.least_repair import row_space
from irlcheck.arrays import Array
from irlcheck.engine.polytope import ON_A_BOUND, Polytope

_ALONG = (0.25, 0.5, 0.75, 1)  # the shares of the way to each corner at which a search starts
_NEAR_THE_MIDDLE = (0.003, 0.01, 0.03, 0.1)  # and on the way to a far one
_PLAUSIBLE = 2  # times the temperature: how far a witness goes where the set has no end


class FlatSet(IdentifiedSet):
    @cached_property
    def _stated(self) -> Polytope:
        return Polytope(self.centre, self.null, self.unit, self.low, self.high)

    @cached_property
    def _boxed(self) -> Polytope:
        return Polytope(self.centre, self.null, self.unit, *self.box)

    @cached_property
    def points(self) -> list[Array]:
        corners = self._boxed.corners
        inside = ((self.low <= self.centre) & (self.centre <= self.high))[self.moved].all()
        middle = self.centre if inside else corners.mean(axis=0)
        points = [middle]
        for corner in corners:
            shares = _NEAR_THE_MIDDLE + _ALONG if self._is_far(corner) else _ALONG
            points += [corner - (1 - share) * (corner - middle) for share in shares]
        return points

    @cached_property
    def rays(self) -> Array:
        return self._rays_of(self.null, np.isfinite(self.low), np.isfinite(self.high))

    def of_linear(self, value: float, gradient: Array) -> Range:
        def end(sign: int) -> End:
            theta = self._stated.furthest(sign * gradient)
            return End(None) if theta is None else self._end(value + gradient @ (theta - self.centre), theta, gradient)

        return end(-1), end(1)

    def plausible(self, theta: Array, rays_matter: bool) -> Array:
        middle, reach = self.points[0], _PLAUSIBLE if rays_matter else 0
        way = (theta - middle) / self.unit
        endless = row_space(self.rays / self.unit)
        along_rays = endless.T @ (endless @ way)
        if (distance := np.abs(along_rays).max()) <= max(reach, ON_A_BOUND):
            return theta
        nearer = theta - self.unit * along_rays * (1 - reach / distance)
        within = np.where(self.moved, np.clip(nearer, self.low, self.high), nearer)
        if np.abs((within - nearer) / self.unit).max() <= ON_A_BOUND:
            return within
        return middle + (theta - middle) * min(1, _PLAUSIBLE / np.abs(way).max())

    def _rays_at(self, theta: Array) -> Array:
        return self.rays

    def ends_along(self, direction: Array) -> tuple[Array, Array]:
        self._require_one_behaviour()
        low, high = (self._boxed.furthest(sign * direction / self.unit**2) for sign in (-1, 1))
        assert low is not None and high is not None
        return low, high

    def _climbed(self, start: Array, height: Height) -> Array:
        return self._boxed.uphill(start, height)

    def _end(self, value: float, theta: Array, gradient: Array) -> End:
        held = self._on_a_bound(theta)
        directions = self.null.directions
        gradient = gradient.copy()
        gradient[held] -= np.linalg.lstsq(directions[:, held], directions @ gradient, rcond=None)[0]
        return End(float(value), theta, gradient)
