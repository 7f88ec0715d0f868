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
from irlcheck.arrays import Array, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.polytope import ON_A_BOUND, Polytope
from irlcheck.engine.spectrum import Dependencies
from irlcheck.model.rewards import Features
from irlcheck.thresholds import EXACT_RESIDUAL, THIN_MARGIN

_FAR = 100  # times the temperature: a reward that has moved this far has left every choice sure, so a search ends there
_TWIN_STEPS = (0.5, -0.5, 0.1, -0.1, 0.01, -0.01)  # of the pivot's value, or of 1 if that is 0; tried in turn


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
Height = Callable[[Array], tuple[float, Array]]  # one of them, and its gradient
Range = tuple[End, End]
OPEN: Range = (End(None), End(None))


def _or_its_bound(end: End, bound: float) -> End:
    """A parameter may near its own bound only as another runs off."""
    return End(float(bound)) if end.value is None and np.isfinite(bound) else end


class IdentifiedSet(ABC):
    """`centre` must be the origin of a class that is not linear."""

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
    def plausible(self, theta: Array, rays_matter: bool) -> Array:
        """This θ of the set or, where the set has no end, one nearer to the estimate."""

    @abstractmethod
    def _rays_at(self, theta: Array) -> Array:
        """As `rays`, for a θ that is far out."""

    @abstractmethod
    def _climbed(self, start: Array, height: Height) -> Array:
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

    def _rays_of(self, directions: Dependencies, cannot_fall: Array, cannot_rise: Array) -> Array:
        """Rows that span those of these directions which the (K,) masks allow."""
        low = np.where(cannot_fall, 0, -self.unit)
        high = np.where(cannot_rise, 0, self.unit)
        return Polytope(np.zeros(len(low)), directions, self.unit, low, high).corners

    def _runs_on(self, theta: Array, gradient: Array) -> bool:
        """Whether θ is far out, and a quantity with this gradient is still rising there."""
        if not self._is_far(theta):
            return False
        as_far_again = _FAR * self._rays_at(theta) @ gradient
        return bool((as_far_again > THIN_MARGIN * self.analysis.model.problem.temperature).any())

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
            if can_be_open[at] and self._runs_on(theta, gradient):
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
        matching = Matching(analysis, targets)
        matching.negligible = EXACT_RESIDUAL**2 * analysis.model.problem.temperature
        return matching

    @cached_property
    def _own_mismatch(self) -> float:
        """Not 0 if the estimate misses the anchor's reward."""
        return norm(self._matching.at(self.centre).residual)

    def _nearest(self, theta: Array, held: list[int], hasty: bool = False) -> Array | None:
        """A θ of the set near this one, with the `held` parameters as they are, if there is one."""
        low, high = self.box
        theta = np.where(self.moved, np.clip(theta, low, high), theta)
        stays = ~self.moved | np.isin(np.arange(len(theta)), held)
        try:
            found = self._matching.best(theta, np.where(stays, theta, low), np.where(stays, theta, high), hasty)
        except Unsolved:
            return None
        near = EXACT_RESIDUAL * self.analysis.model.problem.temperature
        return found.theta if norm(found.residual) <= self._own_mismatch + near else None
