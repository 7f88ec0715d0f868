"""How far the interval of an outcome g must be widened, because g is not linear in θ.

Σ       the covariance of θ̂
bend    of any f(θ): its mean over θ̂ ± d for draws d from Σ, less f(θ̂). That is ½ tr(Σ ∂²f)
bias    of g(θ̂): its bend, plus its gradient times the bias of θ̂, which is −I⁻¹ Σ n(s) score · (the bend of π)

Each parameter adds to the bias, so in a table of rewards it can be several standard errors. With few parameters and
rare choices, g is lopsided instead. That shows at the two θ at which the linear interval ends.
"""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, once
from irlcheck.analysis.claims import outcomes
from irlcheck.analysis.claims.basis import Basis
from irlcheck.analysis.claims.identified_set import Graded
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.foresight import Setting
from irlcheck.analysis.samples.information import critical_root
from irlcheck.analysis.samples.maximum_likelihood import maximum_likelihood, precision
from irlcheck.arrays import Array

_DRAWS = 8  # each costs four solves. With more parameters, their bends average out within each draw


class Widening(NamedTuple):
    below: float = 0.0
    above: float = 0.0


class _Draws(NamedTuple):
    """The bend of f is `weight` times the sum of f(θ) − f(θ̂) over the `thetas`."""

    thetas: list[Array]
    weight: float
    today: list[Array]  # the outcomes at each
    bias: Array  # of θ̂


def widenings(analysis: Analysis, tomorrow: Tomorrow, at_best: Graded) -> list[Widening]:
    """For each outcome, from their values and gradients at θ̂."""
    draws = _draws(analysis, tomorrow.basis)
    changes = (_later(tomorrow, theta) - today for theta, today in zip(draws.thetas, draws.today, strict=True))
    biases = draws.weight * sum(change - at_best.values for change in changes) + at_best.gradients @ draws.bias
    return [_widening(tomorrow, at_best, at, bias) for at, bias in enumerate(biases.tolist())]


def _widening(tomorrow: Tomorrow, at_best: Graded, outcome: int, bias: float) -> Widening:
    """It keeps the linear interval, since the bias is only an estimate too."""
    basis, gradient = tomorrow.basis, at_best.gradients[outcome]
    assert basis.covariance is not None
    error = max(0.0, float(gradient @ basis.covariance @ gradient)) ** 0.5
    if not error:
        return Widening()
    today = Setting.today(tomorrow.analysis)
    ends = [
        _later(tomorrow, theta) - outcomes.graded(today.at(theta), tomorrow.start, gradients=False).values
        for theta in _either_side(basis, critical_root() * basis.covariance @ gradient / error)
    ]
    low, high = (float(end[outcome] - at_best.values[outcome]) for end in ends)
    bias -= (low + high) / 2 / critical_root() ** 2  # the two ends already show the bend along the gradient
    half_width = critical_root() * error
    return Widening(max(0, -low - half_width) + max(0, bias), max(0, high - half_width) + max(0, -bias))


def _later(tomorrow: Tomorrow, theta: Array) -> Array:
    return outcomes.graded(tomorrow.setting.at(theta), tomorrow.start, gradients=False).values


def _either_side(basis: Basis, step: Array) -> list[Array]:
    fitting = basis.fitting
    low, high = np.minimum(fitting.low, fitting.centre), np.maximum(fitting.high, fitting.centre)
    return [np.clip(fitting.centre + sign * step, low, high) for sign in (-1, 1)]


@once
def _draws(analysis: Analysis, basis: Basis) -> _Draws:
    assert basis.covariance is not None
    variances, axes = np.linalg.eigh(basis.covariance)
    steps = (axes * np.sqrt(np.maximum(variances, 0)))[:, variances > 0]
    weight = 1 / 2
    if steps.shape[1] > _DRAWS:
        steps = steps @ np.random.default_rng(0).choice([-1.0, 1.0], (steps.shape[1], _DRAWS))
        weight /= _DRAWS
    thetas = [theta for step in steps.T for theta in _either_side(basis, step)]
    point, setting = maximum_likelihood(basis.fitted).point, Setting.today(analysis)
    bend, today = np.zeros(point.policy.shape), []
    for theta in thetas:
        world = setting.at(theta)
        bend += weight * (world.solution.policy - point.policy)
        today.append(outcomes.graded(world, analysis.model.start, gradients=False).values)
    surplus = (point.likelihood.visits[:, None] * bend).ravel() @ point.scores
    bias = -precision(basis.fitted).from_choices @ surplus
    return _Draws(thetas, weight, today, np.pad(bias, (0, len(variances) - len(bias))))
