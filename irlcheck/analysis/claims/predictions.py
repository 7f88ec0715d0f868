"""A scenario's outcomes over all the rewards that fit today, and what it would take to pin them down."""

from functools import partial
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis
from irlcheck.analysis.claims import outcomes
from irlcheck.analysis.claims.basis import OPEN_FIGURE, Figure
from irlcheck.analysis.claims.curvature import widenings
from irlcheck.analysis.claims.exposure import Direction
from irlcheck.analysis.claims.identified_set import OPEN, Graded, Range
from irlcheck.analysis.claims.least_repair import least_sets
from irlcheck.analysis.claims.outcome_noise import outcome_variance
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.arrays import TINY, Array
from irlcheck.thresholds import BEYOND_ROUNDING, SOLVER_ERROR, THIN_MARGIN, rank_tolerance
from irlcheck.unknown import Unknown


class Drift(NamedTuple):
    """A change of reward that no choice reveals, today or in the scenario, and that moves the change in welfare."""

    direction: Direction
    step: float  # along it
    moves_by: float
    thetas: tuple[Array, Array] | None = None  # before and after that step


def welfare_drift(analysis: Analysis, tomorrow: Tomorrow) -> Drift | None:
    """For a scenario whose choices are identified."""
    search, theta = tomorrow.search, tomorrow.basis.reward.theta
    if search.keeps_shaping and tomorrow.scenario.reward_scale.flat[0] == 1:
        return None
    if not tomorrow.is_linear:
        drift = _along_the_curve(tomorrow)
        if drift or not tomorrow.basis.fitting.null.pivots:
            return drift
    directions = list(search.exact_directions())
    for direction, rate in zip(directions, _welfare_rates(tomorrow, [each.theta for each in directions]), strict=True):
        if rate:
            return Drift(direction, 1.0, rate, None if theta is None else (theta, theta + direction.theta))
    search.require_no_other_direction()
    return None


def _along_the_curve(tomorrow: Tomorrow) -> Drift | None:
    fitting = tomorrow.basis.fitting
    for twin in fitting.twins:
        here, there = (
            outcomes.change(tomorrow, theta, gradients=False).values[0] for theta in (fitting.centre, twin.theta)
        )
        if abs(there - here) > THIN_MARGIN * (abs(here) + tomorrow.solver.temperature):
            return Drift(Direction(twin.direction), twin.step, there - here, (fitting.centre, twin.theta))
    return None


def _welfare_rates(tomorrow: Tomorrow, directions: list[Array]) -> list[float]:
    """Each is 0 unless it is beyond the solvers' error."""
    if not directions:
        return []
    net, gross = outcomes.welfare_slopes(tomorrow)
    precision = max(tomorrow.analysis.model.rewards.precision, tomorrow.mdp.precision)
    error = BEYOND_ROUNDING * max(SOLVER_ERROR, rank_tolerance(precision))
    return [float(net @ each) if abs(net @ each) > error * (gross @ np.abs(each)) else 0.0 for each in directions]


class Openness(NamedTuple):
    """Of an outcome that is not identified, in a class with parameters."""

    confined: bool  # the bounds keep it within a range
    repairs: list[tuple[int, ...]]  # knowing the parameters of any one would identify it


def openness(analysis: Analysis, tomorrow: Tomorrow, welfare: bool) -> Openness:
    fitting = tomorrow.basis.fitting
    null = fitting.null
    moving = _moving(tomorrow, null.directions, welfare)
    confined = False
    if fitting.has_bounds:
        steps = fitting.rays[:, null.pivots]
        least = THIN_MARGIN * (fitting.unit[null.pivots] @ np.abs(moving.T) + TINY)
        confined = not (np.abs(steps @ moving.T) > least).any()
    repairs, changed = least_sets(null, 1 / fitting.unit, moving), tomorrow.changed
    # Holding what the scenario itself changes, at a stand-in such as 0, can leave it changing nothing.
    return Openness(confined, sorted(repairs, key=lambda each: changed[list(each)].sum()))


def _moving(tomorrow: Tomorrow, directions: Array, welfare: bool) -> Array:
    """Rows M, such that Σ tᵢ·directionᵢ moves an outcome that is not identified exactly if M t ≠ 0."""
    every = np.eye(len(directions))
    if len(directions) == 1:
        return every
    moving = tomorrow.search.revealed_part(directions)
    if welfare:
        moving = np.vstack([moving, _welfare_rates(tomorrow, list(directions))])
    return moving if moving.any() else every  # on a curved set, it may move only beyond the first order


class Prediction(NamedTuple):
    welfare: Figure
    shares: list[Figure]  # by action
    searched: bool = False  # a range was found by search, and is not proved
    extremes: tuple[Array, Array] | None = None  # the θ at the two ends of the widest range of a share
    without_errors: Unknown | None = None  # why it has no sampling error, although there is a panel

    def with_errors_of(self, other: "Prediction") -> "Prediction":
        both = zip([self.welfare, *self.shares], [other.welfare, *other.shares], strict=True)
        welfare, *shares = (
            own if own == OPEN_FIGURE else Figure(own.low, own.high, each.errors, each.interval) for own, each in both
        )
        return self._replace(welfare=welfare, shares=shares)


def prediction(analysis: Analysis, tomorrow: Tomorrow, choices: bool, welfare: bool) -> Prediction:
    """Given which of the two are identified."""
    basis = tomorrow.basis
    actions = len(analysis.model.space.actions)
    has_bounds = basis.reward.theta is not None and basis.fitting.has_bounds
    if not choices and not has_bounds:
        return Prediction(OPEN_FIGURE, [OPEN_FIGURE] * actions)
    if basis.reward.theta is None:
        first, *shares = (Figure(value, value) for value in outcomes.change_in_a_table(tomorrow).tolist())
        if tomorrow.search.unchanged.revealed():  # today's own shares turn on choices that nobody observed
            shares = [OPEN_FIGURE] * actions
        return Prediction(first if welfare else OPEN_FIGURE, shares)

    fitting = basis.fitting
    change = partial(outcomes.change, tomorrow)
    if not choices:
        ranges = fitting.searched(change, [True] + [False] * actions)
        first, *shares = _figures(tomorrow, ranges)
        return Prediction(first, shares, True, _extremes(ranges[1:]))
    at_centre = change(fitting.centre, basis.covariance is not None or not welfare)
    values, gradients = at_centre
    ranges = [fitting.at_the_centre(*each) for each in zip(values.tolist(), gradients, strict=True)]
    searched = not welfare and has_bounds and not tomorrow.is_linear
    if searched:
        ranges[0] = fitting.searched(change, [True])[0]
    elif not welfare:
        ranges[0] = fitting.of_linear(values[0], gradients[0]) if has_bounds else OPEN
    first, *shares = _allowing_for_curvature(tomorrow, at_centre, _figures(tomorrow, ranges))
    return Prediction(first, shares, searched)


def _allowing_for_curvature(tomorrow: Tomorrow, at_centre: Graded, figures: list[Figure]) -> list[Figure]:
    """For the outcomes that are identified. The model may have no solution around θ̂, and they then stay linear."""
    if tomorrow.basis.source != "likelihood" or tomorrow.basis.covariance is None:
        return figures
    found = tomorrow.analysis.attempt(widenings, tomorrow, at_centre)
    if isinstance(found, Unknown):
        return figures
    return [each if each.is_a_range else each.widened(*by) for each, by in zip(figures, found, strict=True)]


def _figures(tomorrow: Tomorrow, ranges: list[Range]) -> list[Figure]:
    return [tomorrow.basis.figure(ends, partial(outcome_variance, tomorrow, at)) for at, ends in enumerate(ranges)]


def _extremes(shares: list[Range]) -> tuple[Array, Array]:
    low, high = max(shares, key=lambda ends: (ends[1].value or 0) - (ends[0].value or 0))
    assert low.theta is not None and high.theta is not None
    return low.theta, high.theta
