"""The likelihood of observed choices, its exact derivatives, and its maximum.

n(s,a), n(s)   the counts
ℓ(θ)           Σ n(s,a) log π(a|s)
ψ              ∂Q/∂θ = Φ + βP (I − βP_π)⁻¹ Φ_π, where Φ_π is Φ averaged under π
score          ∂log π/∂θ = (ψ − Σₐ π ψ) / τ
I              the information, Σ n(s) π score scoreᵀ
−∂²ℓ           the same sum, with n(s) replaced by (I − βP_π)⁻ᵀ (n(s) − βPᵀ n(s,a)), whose mean it is
"""

from contextlib import suppress
from functools import cached_property
from typing import Protocol

import numpy as np

from irlcheck.arrays import TINY, Array, any_action
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import Bellman

_GAIN_AT_MAXIMUM = 1e-9  # of ℓ, that Newton's method still promises; θ is then within 0.00005 standard errors
_GAIN_IF_STUCK = 1e-4  # a search that can find no better point this near the top has only met the solver's rounding
NEWTON_STEPS = 100  # under ten are usual, and some thirty where ℓ rises for ever
_RETREAT = 3  # the factor by which a step that does not gain is shortened,
_RETREATS = 20  # and how often
_LONGEST_STEP = 30  # in log-odds; further than that a probability is 0 or 1, and the quadratic model says nothing
_NO_CHANCE = 1e-12  # an expected count that adds nothing to ℓ, however large the pair's score
_NO_ROOM = 1e-9  # of a step: a parameter this near its bound is on it
_MANY = 50  # parameters, from which the eigenvectors of the curvature are worth avoiding
_FLATTEST = 1e-15  # a curvature below this share of the largest is rounding


class Rewards(Protocol):
    def value(self, theta: Array) -> Array: ...

    def derivatives(self, theta: Array) -> Array: ...


def log_likelihood(counts: Array, policy: Array) -> float:
    """It is −∞ if an observed choice has probability 0."""
    seen = counts > 0
    with np.errstate(divide="ignore"):
        return float(counts[seen] @ np.log(policy[seen]))


class Likelihood:
    """`counts` is (S, A), and is 0 wherever `solver` has no available pair. `bounds` holds the lowest and highest θ."""

    def __init__(
        self, solver: Bellman, rewards: Rewards, counts: Array, bounds: tuple[Array, Array] | None = None
    ) -> None:
        self.low: Array = bounds[0] if bounds else np.array(-np.inf)
        self.high: Array = bounds[1] if bounds else np.array(np.inf)
        self.solver = solver
        self.rewards = rewards
        self.counts = counts
        self.visits = counts.sum(axis=1).astype(float)
        self.observed = np.flatnonzero(counts)
        self.choices = solver.mdp.available & any_action(counts > 0)[:, None]  # the pairs of the visited states

    def at(self, theta: Array) -> "Point":
        return Point(self, np.clip(theta, self.low, self.high))

    def on_a_bound(self, theta: Array) -> Array:
        """(K,)."""
        near = _NO_ROOM * (1 + np.abs(theta))
        return (theta - self.low <= near) | (self.high - theta <= near)

    def room(self, theta: Array, step: Array) -> Array:
        """(K,): the share of a step that each parameter can take before it meets a bound."""
        ends = np.where(step > 0, self.high, self.low)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(step == 0, np.inf, (ends - theta) / step)


class Point:
    """The likelihood at one θ."""

    def __init__(self, likelihood: Likelihood, theta: Array) -> None:
        self.likelihood = likelihood
        self.theta = theta
        solver = likelihood.solver
        reward = likelihood.rewards.value(theta)
        self.solution = solver.solve(reward)
        self.policy = self.solution.policy
        chances = self.policy.ravel()[likelihood.observed]
        logs = np.log(np.maximum(chances, TINY))
        if chances.min() < TINY:  # it has underflowed, and the advantage has not
            advantage = (reward + solver.ending + solver.mdp.shape(self.solution.value)).ravel()[likelihood.observed]
            logs = np.where(chances < TINY, advantage / solver.temperature, logs)
        self.least_log_chance = float(logs.min())
        self.value = float(likelihood.counts.ravel()[likelihood.observed] @ logs)

    @cached_property
    def expected(self) -> Array:
        """(S, A): the counts that the model predicts."""
        return self.likelihood.visits[:, None] * self.policy

    @cached_property
    def scores(self) -> Array:
        """(S·A, K), and 0 where a pair is not available."""
        derivatives = self.likelihood.rewards.derivatives(self.theta)
        changes = derivatives.reshape(*self.policy.shape, -1)
        return self.likelihood.solver.response(self.policy, changes).reshape(derivatives.shape)

    @cached_property
    def gradient(self) -> Array:
        return (self.likelihood.counts - self.expected).ravel() @ self.scores

    @cached_property
    def information(self) -> Array:
        weighted = self.scores * np.sqrt(self.expected).reshape(-1, 1)
        return weighted.T @ weighted

    @cached_property
    def curvature(self) -> Array:
        """−∂²ℓ."""
        solver = self.likelihood.solver
        if solver.mdp.discount == 0:
            return self.information
        surprise = solver.mdp.arrivals(self.likelihood.counts - self.expected)
        excess = solver.accumulate(self.policy, surprise[:, None], forward=True)
        weights = (self.expected - excess * self.policy).reshape(-1, 1)
        if weights.min() < 0:
            return (self.scores * weights).T @ self.scores
        weighted = self.scores * np.sqrt(weights)  # a product with its own transpose takes half the time
        return weighted.T @ weighted

    @cached_property
    def reward_effect(self) -> Array:
        """(S·A, K): what an error of 1 in each pair's reward does to ∂ℓ, up to its sign."""
        solver = self.likelihood.solver
        direct = self.scores.reshape(*self.policy.shape, -1) * self.expected[:, :, None] / solver.temperature
        earlier = solver.accumulate(self.policy, solver.mdp.arrivals(direct), forward=True)
        return (direct + self.policy[:, :, None] * earlier[:, None, :]).reshape(self.scores.shape)

    @cached_property
    def live(self) -> Array:
        """(S·A,): the pairs of the visited states, less those that were never chosen and have lost all chance."""
        return ((self.likelihood.counts > 0) | (self.expected > _NO_CHANCE)).ravel()

    def log_odds_change(self, steps: Array) -> Array:
        """The most that a step in θ, or each column of steps, moves the log-probability of a live pair."""
        changes = steps.T @ self.scores.T
        changes = changes if self.live.all() else changes[..., self.live]
        return np.maximum(changes.max(axis=-1), -changes.min(axis=-1))


class NoConvergence(Unsolved):
    def __init__(self) -> None:
        super().__init__("the maximum-likelihood fit did not converge; if no estimate exists, bound the `parameters`")


def newton_step(point: Point, basis: Array, precision: float = _GAIN_AT_MAXIMUM) -> Point | None:
    """A better point along the columns of `basis`, or None if less than `precision` is left to gain.

    The columns' scores should be about orthonormal, since a step that is too long is shortened in their units.
    """
    model = _within_bounds(point, basis)
    if model.gain <= precision:
        return None
    better = _better_point(point, model)
    if better is None and model.gain > _GAIN_IF_STUCK:
        raise NoConvergence
    return better


def maximise(point: Point, basis: Array, precision: float) -> Point:
    for _ in range(NEWTON_STEPS):
        if (better := newton_step(point, basis, precision)) is None:
            return point
        point = better
    raise NoConvergence


class _Quadratic:
    """ℓ near a point. Where it is not concave, the information takes the place of its curvature."""

    def __init__(self, point: Point, basis: Array) -> None:
        self.point = point
        self.basis = basis
        self.curvature = basis.T @ point.curvature @ basis
        self.slopes = basis.T @ point.gradient
        along = _solved_if_plainly_positive(self.curvature, self.slopes) if len(self.slopes) > _MANY else None
        along = self._damped(0.0) if along is None else along
        self.step = basis @ along
        self.gain = float(self.slopes @ along) / 2

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """The curvature along each, and their directions."""
        values, turn = np.linalg.eigh(self.curvature)
        if values.min(initial=1) <= 0:
            values, turn = np.linalg.eigh(self.basis.T @ self.point.information @ self.basis)
        return np.maximum(values, _FLATTEST * max(values.max(initial=0), 1.0)), turn

    def _damped(self, damping: float) -> Array:
        curvatures, turn = self._axes
        return turn @ (turn.T @ self.slopes / (curvatures + damping))

    def step_within(self, reach: float) -> tuple[Array, float]:
        """A step that moves no log-odds further than `reach`, and how far it does. Flat directions give way first."""
        step, damping = self.step, 0.0
        while not (length := float(self.point.log_odds_change(step))) <= reach:
            if not np.isfinite(length):
                raise NoConvergence
            damping = _RETREAT * max(damping, self._axes[0].min())
            step = self.basis @ self._damped(damping)
        return step, length


def _solved_if_plainly_positive(matrix: Array, right: Array) -> Array | None:
    """By Cholesky's factors, which cost a tenth of the eigenvectors."""
    from scipy.linalg import cho_factor, cho_solve

    with suppress(np.linalg.LinAlgError):
        factor = cho_factor(matrix, check_finite=False)
        if factor[0].diagonal().min() ** 2 > _FLATTEST * matrix.trace():
            return cho_solve(factor, right, check_finite=False)
    return None


def _within_bounds(point: Point, basis: Array) -> _Quadratic:
    """Along the directions that leave alone each parameter which presses against its bound."""
    while True:
        model = _Quadratic(point, basis)
        pressing = np.flatnonzero(point.likelihood.room(point.theta, model.step) <= _NO_ROOM)
        if not len(pressing):
            return model
        basis = holding(basis, int(pressing[0]))


def holding(basis: Array, parameter: int) -> Array:
    """The directions of `basis` that leave alone a parameter which it moves."""
    basis = basis @ np.linalg.svd(basis[parameter : parameter + 1])[2][1:].T
    basis[parameter] = 0
    return basis


def _better_point(point: Point, model: _Quadratic) -> Point | None:
    reach = max(_LONGEST_STEP, -point.least_log_chance)
    for _ in range(_RETREATS if model.gain > _GAIN_IF_STUCK else 1):
        step, length = model.step_within(reach)
        room = point.likelihood.room(point.theta, step)
        share = min(1.0, room[room > _NO_ROOM].min(initial=1))
        length *= share
        with suppress(Unsolved):  # the value may diverge there, or the utility be undefined
            trial = point.likelihood.at(point.theta + share * step)
            if trial.value > point.value and np.isfinite(trial.gradient).all():
                return trial
        reach = length / _RETREAT
    return None
