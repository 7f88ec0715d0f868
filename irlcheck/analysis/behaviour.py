"""The behaviour that a reward produces, and the reward that produces a recovered policy."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, once
from irlcheck.analysis.endings import ending
from irlcheck.analysis.printing import printed_probabilities, printing_of
from irlcheck.analysis.rounding import rounding_of
from irlcheck.arrays import EPS, Array, Values
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import Bellman, Solution, soft_maximum
from irlcheck.engine.mdp import Mdp
from irlcheck.model import Model
from irlcheck.model.rewards import RewardClass
from irlcheck.unknown import Unknown

_TIE = 1e-9  # two gaps within this share of each other are one gap, seen from both actions


class Candidate:
    """An (S, A) reward that may be the true one, with its θ if it has one. Each is solved at most once."""

    def __init__(self, reward: Array, theta: Array | None = None) -> None:
        self.reward = reward
        self.theta = theta

    @staticmethod
    def at(rewards: RewardClass, theta: Array) -> "Candidate":
        return Candidate(rewards.value(theta), theta)

    def under(self, rewards: RewardClass) -> Array:
        """Its reward where the class has changed, as when a scenario replaces a feature."""
        return self.reward if self.theta is None else rewards.value(self.theta)


@once
def recovered_reward(analysis: Analysis) -> Candidate:
    return Candidate(analysis.model.recovered.values["reward"].array)


@once
def reward_map(analysis: Analysis, name: str) -> Candidate:
    return Candidate(analysis.model.recovered.rewards[name].array)


@once
def recovered_g(analysis: Analysis) -> Candidate:
    g = analysis.model.recovered.g
    assert g is not None
    return Candidate(np.broadcast_to(g.array[:, None], analysis.model.space.shape))


@once
def solver_for(analysis: Analysis, mdp: Mdp) -> Bellman:
    solvable = dynamics.solvable(analysis, mdp)
    return Bellman(solvable, analysis.model.problem.temperature, ending(analysis, solvable))


def solver(analysis: Analysis) -> Bellman:
    return solver_for(analysis, dynamics.today(analysis))


@once
def solution(analysis: Analysis, candidate: Candidate) -> Solution:
    return solver(analysis).solve(candidate.reward)


class PolicyChange(NamedTuple):
    """The largest difference between two policies."""

    size: float
    pair: int = 0
    before: float = 0.0
    after: float = 0.0


NO_CHANGE = PolicyChange(0.0)


def size_of(change: PolicyChange | Unknown) -> float | Unknown:
    return change if isinstance(change, Unknown) else change.size


def largest_change(before: Array, after: Array, states: Array) -> PolicyChange:
    """Between two (S, A) policies, in the (S,) `states`. Of pairs that tie, it names the rarer action."""
    gap = np.abs(before - after) * states[:, None]
    top = np.flatnonzero(gap >= gap.max() * (1 - _TIE))
    pair = int(top[before.ravel()[top].argmin()])
    return PolicyChange(float(gap.max()), pair, float(before.flat[pair]), float(after.flat[pair]))


def policy_change(analysis: Analysis, first: Candidate, second: Candidate) -> PolicyChange:
    """In the covered states, under today's dynamics."""
    before = solution(analysis, first).policy
    after = solution(analysis, second).policy
    return largest_change(before, after, analysis.model.covered_states)


class Bounded(NamedTuple):
    """An array, and bounds on the error of each entry."""

    array: Array
    bounds: Array  # from rounding
    printing: Array  # from being cut to a few digits, where it evidently was


def bounded(values: Values) -> Bounded:
    return Bounded(values.array, rounding_of(values), printing_of(values))


def log_policy(model: Model, source: str) -> Bounded:
    """τ log π from `policy` or `q`, which is a reward that produces π."""
    values = model.recovered.values[source]
    available, temperature = model.problem.available, model.problem.temperature
    with np.errstate(divide="ignore", invalid="ignore"):
        if source == "q":
            value = soft_maximum(values.array, available & ~np.isnan(values.array), temperature).value[:, None]
            size = np.abs(values.array) + np.abs(value)
            printing = printing_of(values)
            printing = printing + printing.max(axis=1, keepdims=True)
            return Bounded(values.array - value, rounding_of(Values(size, values.precision)), printing)
        whole = (np.isfinite(values.array) == available).all(axis=1, keepdims=True)
        total = np.where(whole, np.nansum(values.array, axis=1, keepdims=True), 1)
        logs = temperature * np.log(values.array / total)
        smallest = np.finfo(np.float32 if values.precision > EPS else float).smallest_subnormal
        underflow = temperature * (smallest / values.array)
        bounds = rounding_of(Values(temperature + np.abs(logs), values.precision)) + underflow
        steps = printed_probabilities(values)
        relative = -np.log1p(-steps / values.array) + steps.sum(axis=1, keepdims=True)
        return Bounded(logs, bounds, temperature * np.nan_to_num(relative))


def reward_behind(analysis: Analysis, source: str) -> Bounded:
    """A reward that produces the recovered `policy` or `q`, beside the terminal value."""
    logs = log_policy(analysis.model, source)
    if analysis.model.problem.terminal_value is None:
        return logs
    known = ending(analysis, dynamics.today(analysis))
    return logs._replace(array=logs.array - known, bounds=logs.bounds + rounding_of(Values(np.asarray(known))))


def whole_policy(analysis: Analysis) -> Array:
    """The recovered policy, which must be known in every reachable state."""
    available = solver(analysis).mdp.available
    policy = np.where(available, analysis.model.recovered.values["policy"].array, 0)
    if np.isnan(policy).any():
        raise Unsolved("the policy is unknown in some reachable states")
    total = policy.sum(axis=1, keepdims=True)
    return policy / np.where(total > 0, total, 1)


def zero_probabilities(model: Model) -> Array:
    """The numbered pairs to which the recovered policy, or else q, gives no chance."""
    values = model.recovered.values
    if "policy" in values:
        return np.flatnonzero(values["policy"].array == 0)
    if "q" in values:
        return np.flatnonzero(values["q"].array == -np.inf)
    return np.empty(0, dtype=int)


def anchored_equivalent(analysis: Analysis, reward: Array) -> Array | None:
    """The reward plus the shaping that makes it meet `anchor_reward`, if exactly one does."""
    model = analysis.model
    mdp = dynamics.today(analysis)
    assert model.rewards.anchor_reward is not None
    anchors = model.problem.anchor_pairs & np.isfinite(reward)
    if not mdp.determines_potential(anchors):
        return None
    excess = np.zeros((len(reward), 1))
    states, actions = np.nonzero(anchors)
    excess[states, 0] = reward[states, actions] - model.rewards.anchor_reward.array[states]
    along_anchor = Bellman(mdp.restricted_to(anchors), model.problem.temperature)
    return reward + mdp.shape(along_anchor.accumulate(anchors.astype(float), excess)[:, 0])
