"""What a scenario does to welfare and to the shares of the actions, from where episodes start."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, behaviour, once
from irlcheck.analysis.behaviour import Candidate
from irlcheck.analysis.claims.identified_set import Graded
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.foresight import Setting, World
from irlcheck.arrays import Array
from irlcheck.engine.bellman import Bellman, Solution
from irlcheck.thresholds import SOLVER_ERROR


class Course(NamedTuple):
    """How episodes run under a solution."""

    welfare: float  # the mean V
    visits: Array  # (S, A): the discounted number of decisions

    @staticmethod
    def of(solver: Bellman, solution: Solution, start: Array) -> "Course":
        visits = solver.accumulate(solution.policy, start[:, None], forward=True)
        return Course(float(start @ solution.value), visits * solution.policy)

    @property
    def outcomes(self) -> Array:
        """Welfare, then each action's share."""
        return np.append(self.welfare, self.visits.sum(axis=0) / self.visits.sum())


def graded(world: World, start: Array, gradients: bool) -> Graded:
    """The outcomes at one θ and, if they are asked for, their exact derivatives."""
    solver, policy = world.solver, world.solution.policy
    course = Course.of(solver, world.solution, start)
    outcomes = course.outcomes
    if not gradients:
        return Graded(outcomes, np.zeros((len(outcomes), len(world.theta))))
    slopes = np.where(solver.mdp.available[:, :, None], world.slopes(), 0)
    chosen = course.visits[:, :, None] * solver.response(policy, slopes)
    arriving = solver.mdp.arrivals(chosen)
    if world.discount_slopes.any():
        undiscounted = np.where(solver.mdp.terminal, 0, solver.mdp.transitions.arrivals(course.visits))
        arriving += np.outer(undiscounted, world.discount_slopes)
    by_action = chosen.sum(axis=0) + policy.T @ solver.accumulate(policy, arriving, forward=True)
    shares = (by_action - np.outer(outcomes[1:], by_action.sum(axis=0))) / course.visits.sum()
    return Graded(outcomes, np.vstack([np.einsum("sa,sak->k", course.visits, slopes), shares]))


@once
def _today(analysis: Analysis, theta: bytes, gradients: bool) -> Graded:
    """Which every scenario is measured from."""
    return graded(Setting.today(analysis).at(np.frombuffer(theta)), analysis.model.start, gradients)


def change(tomorrow: Tomorrow, theta: Array, gradients: bool) -> Graded:
    """At a θ that fits today's behaviour."""
    after = graded(tomorrow.setting.at(theta), tomorrow.start, gradients)
    before = _before(tomorrow, theta, gradients)
    return Graded(*map(_difference, after, before))


def _difference(after: Array, before: Array) -> Array:
    """It is 0 where the solvers' error could be all of it."""
    difference = after - before
    return np.where(np.abs(difference) <= SOLVER_ERROR * np.abs(before), 0.0, difference)


def _before(tomorrow: Tomorrow, theta: Array, gradients: bool) -> Graded:
    """On a flat set, today's policy is the same everywhere, so its shares are too, and its welfare is linear."""
    analysis, fitting = tomorrow.analysis, tomorrow.basis.fitting
    if not fitting.features.is_linear or theta is fitting.centre:
        return _today(analysis, theta.astype(float).tobytes(), gradients)
    values, slopes = _today(analysis, fitting.centre.astype(float).tobytes(), True)
    return Graded(np.append(values[0] + slopes[0] @ (theta - fitting.centre), values[1:]), slopes)


def change_in_a_table(tomorrow: Tomorrow) -> Array:
    later = Course.of(tomorrow.solver, tomorrow.solution, tomorrow.start)
    return _difference(later.outcomes, _course(tomorrow.analysis, tomorrow.basis.reward).outcomes)


@once
def _course(analysis: Analysis, reward: Candidate) -> Course:
    return Course.of(behaviour.solver(analysis), behaviour.solution(analysis, reward), analysis.model.start)


class WelfareSlopes(NamedTuple):
    """Of the change in welfare, in θ. Along an invisible direction it is the mean of h − h′ over the start."""

    net: Array  # (K,)
    gross: Array  # (K,): before anything cancelled


def welfare_slopes(tomorrow: Tomorrow) -> WelfareSlopes:
    analysis, reward = tomorrow.analysis, tomorrow.basis.reward
    if reward.theta is None:
        cells = analysis.model.rewards.derivatives().T
        later = tomorrow.scenario.reward_scale * Course.of(tomorrow.solver, tomorrow.solution, tomorrow.start).visits
        today = _course(analysis, reward).visits
        return WelfareSlopes(cells @ (later - today).ravel(), cells @ (np.abs(later) + today).ravel())
    later = _terms(tomorrow.setting.at(reward.theta), tomorrow.start)
    today = _terms(Setting.today(analysis).at(reward.theta), tomorrow.start)
    return WelfareSlopes(later.sum(axis=0) - today.sum(axis=0), np.abs(later).sum(axis=0) + np.abs(today).sum(axis=0))


def _terms(world: World, start: Array) -> Array:
    """What each visited pair adds to the slopes of welfare."""
    visits = Course.of(world.solver, world.solution, start).visits
    return visits[visits > 0, None] * world.slopes()[visits > 0]
