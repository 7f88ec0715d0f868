"""The profile likelihood of β, over its whole range."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from irlcheck.analysis import Analysis, behaviour, named_features, once
from irlcheck.analysis.discounts.family import DiscountFit, Family, family, shortened
from irlcheck.analysis.discounts.noise import Allowance, allowance
from irlcheck.analysis.plane import flat_tolerance, searched_plane
from irlcheck.analysis.samples.panel import choice_counts, require_one_population
from irlcheck.analysis.variants import at_discount, discount_is_free
from irlcheck.arrays import Array
from irlcheck.engine import Unsolved
from irlcheck.engine.existence import highest_point
from irlcheck.engine.likelihood import Likelihood, Point
from irlcheck.engine.sweep import grid, near_top
from irlcheck.thresholds import DISCOUNT_RESOLUTION

_GOOD_START = 100  # of ℓ: a start that lacks no more than this is a few steps from the top
_SAME_VALUE = 0.005  # of ℓ, which a witness gives to two decimals


class Profile:
    """The best θ at each discount that is asked for, and its ℓ."""

    def __init__(self, members: Family, counts: Array) -> None:
        self.members = members
        self.counts = counts
        self.plane = searched_plane(members.at(members.stated), np.flatnonzero(members.held).tolist())
        self.onto_plane = self.plane.basis @ np.linalg.pinv(self.plane.basis)
        self.thetas: dict[float, Array] = {}
        self.values: dict[float, float] = {}
        self.futures: dict[float, Array] = {}  # V, from which the solver starts at the next discount
        self.allowances: dict[float, Allowance] = {}
        self.grid = grid(*members.searched)
        for point in members.outwards(self.grid):
            self.value(point)

    def _likelihood(self, analysis: Analysis, discount: float, bounds: tuple[Array, Array] | None = None) -> Likelihood:
        solver = behaviour.solver(analysis)
        if self.values:
            solver.last_value = self.futures[self._nearest(discount)]
        return Likelihood(solver, named_features(analysis.model), self.counts, bounds)

    def value(self, discount: float) -> float:
        if discount not in self.values:
            point = self._highest(discount)
            self.thetas[discount], self.values[discount] = point.theta, point.value
            self.futures[discount] = point.solution.value
        return self.values[discount]

    def theta(self, discount: float) -> Array:
        self.value(discount)
        return self.thetas[discount]

    def _highest(self, discount: float) -> Point:
        likelihood = self._likelihood(self.members.at(discount), discount, self.members.bounds(discount))
        for start in self._starts(likelihood, discount):
            with suppress(Unsolved):
                return highest_point(start, self.plane.basis, flat_tolerance(self.members.features))
        raise Unsolved(f"the maximum-likelihood fit did not converge at β = {discount:.6g}")

    def _starts(self, likelihood: Likelihood, discount: float) -> Iterator[Point]:
        """The best first. One that is about as likely as the nearest fit saves solving the others."""
        origin = self.plane.origin
        enough = self.values[self._nearest(discount)] - _GOOD_START if self.values else -np.inf
        poor = []
        for theta in self.members.starts(discount, self.thetas):
            try:
                start = likelihood.at(origin + self.onto_plane @ (theta - origin))
            except Unsolved:
                continue
            if start.value >= enough:
                yield start
            else:
                poor.append(start)
        yield from sorted(poor, key=lambda point: -point.value)

    def _nearest(self, discount: float) -> float:
        return min(self.values, key=lambda other: abs(other - discount))

    def noise(self, discount: float) -> Allowance:
        members = self.members
        if not members.model.problem.estimated:
            return Allowance()
        if discount == 0:  # no move matters, and the rewards of states are arbitrary
            return self.noise(DISCOUNT_RESOLUTION)._replace(cost=0.0)
        if discount not in self.allowances:
            theta = self.theta(discount)
            free = at_discount(members.model, discount, theta, free=True)
            point = self._likelihood(free, discount).at(named_features(free.model).origin)
            own = members.held if members.name else np.append(members.held, True)
            others = np.pad(self.plane.basis, ((0, len(own) - len(theta)), (0, 0)))
            self.allowances[discount] = allowance(free, point, own.astype(float), others)
        return self.allowances[discount]

    def height(self, discount: float) -> float:
        """ℓ, with what the noise of estimated transitions costs it given back."""
        return self.value(discount) + self.noise(discount).cost

    def fit(self, discount: float) -> DiscountFit:
        """In as few digits as leave ℓ as it is."""
        for short, theta in shortened(discount, self.theta(discount)):
            value = self._likelihood(self.members.at(short), short).at(theta).value
            if abs(value - self.value(discount)) <= _SAME_VALUE:
                break
        return self.members.fit(short, theta, value)


@once
def discount_profile(analysis: Analysis) -> Profile:
    require_one_population(analysis.model)
    return Profile(family(analysis), choice_counts(analysis))


def likeliest_theta(analysis: Analysis) -> Array | None:
    """Over the whole range of the discount, if that is a free parameter."""
    if not discount_is_free(analysis.model):
        return None
    profile = discount_profile(analysis)
    return profile.theta(near_top(profile.value, lambda _: 0.0, profile.grid)[0])
