"""The θ, within their bounds, that all give the behaviour of the estimate, and the range of a quantity over them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, named_features
from irlcheck.analysis.claims.least_repair import row_space
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions, reachable_pairs, reportable
from irlcheck.analysis.matching import Matching, Target
from irlcheck.arrays import TINY, Array, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.polytope import ON_A_BOUND, OutsideBounds, Polytope
from irlcheck.model.rewards import Features
from irlcheck.thresholds import EXACT_RESIDUAL, THIN_MARGIN

_FAR = 100  # times the temperature: a reward that has moved this far has left every choice sure, so a search ends there
_ALONG = (0.25, 0.5, 0.75, 1)  # the shares of the way to each corner at which a search starts
_NEAR_THE_MIDDLE = (0.003, 0.01, 0.03, 0.1)  # and on the way to a far one
_STILL = 1e-6  # an outcome that moves by less on the last part of the way out has reached its limit
_PLAUSIBLE = 2  # times the temperature: how far a witness goes where the set has no end
_TWIN_STEPS = (0.5, -0.5, 0.1, -0.1, 0.01, -0.01)  # of the pivot's value, or of 1 if that is 0; tried in turn
_FLAT = 1e-7  # of the largest slope: below this, a direction runs along a curved set
_STRIDES = 8  # along a curved set, from the estimate to a pivot's end
_SHORTEST_STRIDE = 1e-4  # of its unit; the set ends where no longer one stays on it


class Graded(NamedTuple):
    """Some quantities at one θ."""

    values: Array  # (m,)
    gradients: Array  # (m, K)


class End(NamedTuple):
    value: float | None  # None if it is open
    theta: Array | None = None  # at which it is reached
    gradient: Array | None = None  # in the estimate, with the bounds that bind held


class Twin(NamedTuple):
    """Another θ of the set."""

    direction: Array  # in which it sets out
    step: float  # of that direction's pivot
    theta: Array


Quantities = Callable[[Array, bool], Graded]  # at a θ, with their gradients if those are asked for
Range = tuple[End, End]
OPEN: Range = (End(None), End(None))


def _or_its_bound(end: End, bound: float) -> End:
    """A parameter may near its own bound only as another runs off."""
    return End(float(bound)) if end.value is None and np.isfinite(bound) else end


def identified_set(analysis: Analysis, centre: Array) -> "IdentifiedSet":
    """`centre` must be the origin of a class that is not linear."""
    return (FlatSet if named_features(analysis.model).is_linear else CurvedSet)(analysis, centre)


class IdentifiedSet(ABC):
    def __init__(self, analysis: Analysis, centre: Array) -> None:
        self.analysis = analysis
        self.centre = centre
        self.features = named_features(analysis.model)
        self.null = reportable(analysis)
        self.moved = self.null.unidentified
        self.low, self.high = self.features.bounds

    @property
    @abstractmethod
    def points(self) -> list[Array]:
        """Spread over the set, its ends included."""

    @property
    @abstractmethod
    def rays(self) -> Array:
        """Rows that span the directions in which the set has no end."""

    @abstractmethod
    def of_linear(self, value: float, gradient: Array) -> Range:
        """Of a quantity that is linear in θ, and has this value at the centre."""

    @abstractmethod
    def plausible(self, theta: Array) -> Array:
        """This θ of the set or, where the set has no end, one nearer to the estimate."""

    @abstractmethod
    def _climbed(self, start: Array, height: Callable[[Array], tuple[float, Array]]) -> Array:
        """A θ at which the function, which gives its value and gradient, may be higher."""

    @abstractmethod
    def _end(self, value: float, theta: Array, gradient: Array) -> End: ...

    @property
    def bounded(self) -> Array:
        """(K,): the parameters that move, and have a bound."""
        return np.asarray((np.isfinite(self.low) | np.isfinite(self.high)) & self.moved)

    @property
    def has_bounds(self) -> bool:
        return bool(self.bounded.any())

    @property
    def free_within_bounds(self) -> Array:
        """(K,): the bounded parameters, if they move independently, so that no bound can narrow another's."""
        independent = len(row_space(self.null.directions[:, self.bounded].T)) == self.bounded.sum()
        return self.bounded & (independent and self.features.is_linear)

    @cached_property
    def unit(self) -> Array:
        """(K,): the change of each parameter that moves a reward by the temperature, today or else in a scenario."""
        problem = self.analysis.model.problem
        sizes = np.abs(self.features.array[problem.available]).max(axis=0)
        for scenario in self.analysis.model.scenarios.values():
            if not sizes.all() and isinstance(later := scenario.rewards, Features):
                sizes = np.where(sizes > 0, sizes, np.abs(later.array[scenario.available]).max(axis=0))
        return problem.temperature / np.where(sizes > 0, sizes, 1)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The bounds, with a far one in place of each that is missing."""
        nearest = np.clip(self.centre, self.low, self.high)
        stated = np.where(np.isfinite(self.high - self.low), self.high - self.low, 0) + np.abs(nearest - self.centre)
        reach = self.unit * _FAR * max(1, (stated / self.unit)[self.moved].max(initial=0))
        low = np.where(np.isfinite(self.low), self.low, nearest - reach)
        high = np.where(np.isfinite(self.high), self.high, nearest + reach)
        return low, high

    @property
    def confined(self) -> Array:
        """(K,): the parameters that the bounds keep within a range."""
        return np.asarray((np.abs(self.rays) <= THIN_MARGIN * self.unit).all(axis=0))

    def _on_a_bound(self, theta: Array) -> Array:
        return self.moved & (np.minimum(theta - self.low, self.high - theta) <= ON_A_BOUND * self.unit)

    def _is_far(self, theta: Array) -> bool:
        low, high = self.box
        far_below = np.isinf(self.low) & (theta - low <= ON_A_BOUND * self.unit)
        far_above = np.isinf(self.high) & (high - theta <= ON_A_BOUND * self.unit)
        return bool((far_below | far_above)[self.moved].any())

    def _require_one_behaviour(self) -> None:
        """Where the covered states leave more open than further data would, this set only encloses the θ that fit."""
        if len(self.null.pivots) > len(invisible_directions(self.analysis).all.pivots):
            raise Unsolved("too few states are covered to say which θ fit")

    def of_parameter(self, k: int) -> Range:
        weights = (np.arange(len(self.centre)) == k).astype(float)
        value = float(self.centre[k])
        if not self.moved[k]:
            return self.at_the_centre(value, weights)
        low, high = self.of_linear(value, weights) if self.has_bounds else OPEN
        return _or_its_bound(low, self.low[k]), _or_its_bound(high, self.high[k])

    def at_the_centre(self, value: float, gradient: Array) -> Range:
        end = End(value, self.centre, gradient)
        return end, end

    def searched(self, quantities: Quantities, can_be_open: list[bool]) -> list[Range]:
        """The range of each quantity, from many points and then uphill from the best."""
        self._require_one_behaviour()
        values = np.array([quantities(theta, False).values for theta in self.points])
        is_near = np.array([not self._is_far(theta) for theta in self.points])
        found: dict[bytes, Graded] = {}

        def graded(theta: Array, at: int, sign: int) -> tuple[float, Array]:
            if theta.tobytes() not in found:
                found[theta.tobytes()] = quantities(theta, True)
            each = found[theta.tobytes()]
            return sign * float(each.values[at]), sign * each.gradients[at]

        def end(at: int, sign: int) -> End:
            heights = sign * values[:, at]
            theta = self.points[int(heights.argmax())]
            with suppress(Unsolved):
                climbed = self._climbed(theta, lambda theta: graded(theta, at, sign))
                theta = climbed if graded(climbed, at, sign)[0] > heights.max() else theta
            height, gradient = graded(theta, at, sign)
            if can_be_open[at] and self._is_far(theta) and height > heights[is_near].max(initial=-np.inf) + _STILL:
                return End(None)
            return self._end(sign * height, theta, sign * gradient)

        return [(end(at, -1), end(at, 1)) for at in range(len(can_be_open))]

    @cached_property
    def twins(self) -> list[Twin]:
        """One along each invisible direction that goes on beyond the first order."""
        found = []
        for direction, pivot in zip(*self.null, strict=True):
            for share in _TWIN_STEPS:
                step = float(f"{share * (abs(self.centre[pivot]) or 1):.1g}")
                theta = self._nearest(self.centre + step * direction, self.null.pivots)
                if theta is not None and theta[pivot] != self.centre[pivot]:
                    found.append(Twin(direction, theta[pivot] - self.centre[pivot], theta))
                    break
        return found

    @cached_property
    def _matching(self) -> Matching:
        analysis = self.analysis
        targets = [
            Target(mdp, reachable_pairs(analysis, mdp), self.features.under(mdp).value(self.centre))
            for mdp in dynamics.every_environment(analysis)
        ]
        return Matching(analysis, targets)

    @cached_property
    def _own_mismatch(self) -> float:
        """Not 0 if the estimate misses the anchor's reward."""
        return norm(self._matching.at(self.centre).residual)

    def _nearest(self, theta: Array, held: list[int]) -> Array | None:
        """A θ of the set near this one, with the `held` parameters as they are, if there is one."""
        low, high = self.box
        theta = np.where(self.moved, np.clip(theta, low, high), theta)
        stays = ~self.moved | np.isin(np.arange(len(theta)), held)
        try:
            found = self._matching.best(theta, np.where(stays, theta, low), np.where(stays, theta, high))
        except Unsolved:
            return None
        near = EXACT_RESIDUAL * self.analysis.model.problem.temperature
        return found.theta if norm(found.residual) <= self._own_mismatch + near else None


class FlatSet(IdentifiedSet):
    """Of a linear class."""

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
        low = np.where(np.isfinite(self.low), 0, -self.unit)
        high = np.where(np.isfinite(self.high), 0, self.unit)
        return Polytope(np.zeros(len(low)), self.null, self.unit, low, high).corners

    def of_linear(self, value: float, gradient: Array) -> Range:
        def end(sign: int) -> End:
            theta = self._stated.furthest(sign * gradient)
            return End(None) if theta is None else self._end(value + gradient @ (theta - self.centre), theta, gradient)

        return end(-1), end(1)

    def plausible(self, theta: Array) -> Array:
        middle = self.points[0]
        distance = np.abs((theta - middle) / self.unit).max()
        if self.confined.all() or distance <= _PLAUSIBLE:
            return theta
        return middle + (theta - middle) * _PLAUSIBLE / distance

    def ends_along(self, direction: Array) -> tuple[Array, Array]:
        self._require_one_behaviour()
        low, high = (self._boxed.furthest(sign * direction / self.unit**2) for sign in (-1, 1))
        assert low is not None and high is not None
        return low, high

    def _climbed(self, start: Array, height: Callable[[Array], tuple[float, Array]]) -> Array:
        return self._boxed.uphill(start, height)

    def _end(self, value: float, theta: Array, gradient: Array) -> End:
        held = self._on_a_bound(theta)
        directions = self.null.directions
        gradient = gradient.copy()
        gradient[held] -= np.linalg.lstsq(directions[:, held], directions @ gradient, rcond=None)[0]
        return End(float(value), theta, gradient)


class CurvedSet(IdentifiedSet):
    """It is searched only at its points."""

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
            if (reached := self._nearest(goal, [pivot])) is None:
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

    def plausible(self, theta: Array) -> Array:
        return theta if self.confined.all() else self.points[0]

    def _climbed(self, start: Array, height: Callable[[Array], tuple[float, Array]]) -> Array:
        return start

    def _end(self, value: float, theta: Array, gradient: Array) -> End:
        """A change in the estimate changes behaviour, and the parameters that are off their bounds follow that."""
        if self._is_far(theta):
            return End(float(value), theta)
        free = ~self._on_a_bound(theta)
        there = self._matching.at(theta)
        size = np.maximum(there.size[free], TINY)
        weights = np.linalg.lstsq((there.slopes[:, free] / size).T, gradient[free] / size, rcond=_FLAT)[0]
        return End(float(value), theta, self._matching.at(self.centre).slopes.T @ weights)
