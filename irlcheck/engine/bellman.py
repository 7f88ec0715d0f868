"""The soft Bellman equation, and sums over the future under a policy.

    Q = r + β P V        V = τ log Σₐ exp(Q / τ)        π = exp((Q − V) / τ)

P_π is the (S, S) matrix of moves under π, without those into terminal states.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import EPS, TINY, Array, any_action, norm
from irlcheck.engine import Diverges, Unsolved
from irlcheck.engine.accumulation import Accumulator
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.mdp import Mdp

_NEWTON_STEPS = 500  # tens are usual; a long corridor can take hundreds
_VALUE_ERROR = 1e-11  # times the temperature: the Bellman residual at which to stop
_VALUE_ROUNDING = 64 * EPS  # what rounding leaves in that residual, relative to the value
_STEP_ACCURACY = 1e-6  # the next Newton step corrects what a linear solve leaves
_LOOSE_STEPS = 20  # that may leave more; after those, each is that of plain policy iteration, which surely converges
_ENDLESS_STEPS = 1e9  # at β = 1, an episode this long is one that never ends
_REMEMBERED = 8  # solutions; rewards come in families, so one of these is a good start
_SAMPLED_STATES = 100  # whose rewards show which


class Logit(NamedTuple):
    value: Array  # (S,), 0 where no action is available
    policy: Array  # (S, A)


class Solution(NamedTuple):
    policy: Array  # (S, A)
    value: Array  # (S,)
    steps: int


def soft_maximum(q: Array, available: Array, temperature: float) -> Logit:
    q = np.where(available, q, -np.inf).T.copy()  # NumPy reduces much faster over the first axis
    top = q.max(axis=0)
    top[~np.isfinite(top)] = 0
    q -= top
    q /= temperature
    weights = np.exp(q, out=q)
    total = weights.sum(axis=0)
    total[total == 0] = 1
    weights /= total
    return Logit(top + temperature * np.log(total), np.ascontiguousarray(weights.T))


class Bellman:
    """`ending` is (S, A): the discounted terminal value that each pair expects, which is added to every reward."""

    def __init__(self, mdp: Mdp, temperature: float, ending: Array | float = 0.0) -> None:
        if not mdp.complete:
            raise Unsolved("the data give no transitions for some reachable pairs")
        self.mdp = mdp
        self.temperature = temperature
        self.ending = ending
        self.last_value = np.zeros(len(mdp.terminal))
        self.earlier: deque[tuple[Array, Array]] = deque(maxlen=_REMEMBERED)  # a sample of a reward, and its value
        self.last_policy: Array | None = None
        self.sums = Accumulator(mdp)

    def solve(self, reward: Array) -> Solution:
        mdp = self.mdp
        reward = np.where(mdp.available, reward + self.ending, 0)
        if not np.isfinite(reward).all():
            raise Unsolved("the reward is unknown on some reachable pairs")
        if mdp.discount == 0:
            value, policy = soft_maximum(reward, mdp.available, self.temperature)
            return Solution(policy, value, 0)
        if isinstance(mdp.transitions, Horizon):
            return self._by_induction(mdp.transitions, reward)
        return self._by_newton(reward)

    def _by_induction(self, horizon: Horizon, reward: Array) -> Solution:
        available = self.mdp.available
        value = np.empty(len(reward))
        policy = np.empty(reward.shape)
        last = horizon.period(horizon.periods - 1)
        value[last], policy[last] = soft_maximum(reward[last], available[last], self.temperature)
        for stage, now, later in horizon.steps(backward=True):
            q = reward[now] + self.mdp.discount * stage.expect(value[later])
            value[now], policy[now] = soft_maximum(q, available[now], self.temperature)
        return Solution(policy, value, 0)

    def _by_newton(self, reward: Array) -> Solution:
        """Here it is policy iteration, which needs tens of steps at any discount."""
        mdp = self.mdp
        sample = reward[:: len(reward) // _SAMPLED_STATES + 1].copy()
        value = self._value_of_a_policy(reward) if mdp.discount == 1 else self._value_nearest(sample)
        for step in range(_NEWTON_STEPS):
            improved, policy = soft_maximum(reward + mdp.expect(value), mdp.available, self.temperature)
            height = np.abs(value).max() + np.abs(policy * reward).max()
            slack = _VALUE_ERROR * self.temperature + _VALUE_ROUNDING * height
            gap = np.abs(improved - value).max()
            converged = gap <= slack
            if mdp.discount == 1:
                value = self._undiscounted_step(reward, value, Logit(improved, policy), converged)
            elif not converged:
                accuracy = self._useful_accuracy(gap, slack) if step < _LOOSE_STEPS else 0
                value = value + self._newton_step(policy, improved - value, max(accuracy, _STEP_ACCURACY))
            if converged:
                self.last_value, self.last_policy = value, policy
                self.earlier.appendleft((sample, value))
                return Solution(policy, value, step)
        raise Unsolved("the soft Bellman solver did not converge")

    def _value_nearest(self, sample: Array) -> Array:
        """Of the earlier reward that is most like this one."""
        return min(self.earlier, key=lambda each: norm(each[0] - sample))[1] if self.earlier else self.last_value

    def _value_of_a_policy(self, reward: Array) -> Array:
        """Of one that surely ends: the last solution or, at first, choosing at random."""
        policy = self.last_policy
        if policy is None:
            policy = soft_maximum(np.zeros(reward.shape), self.mdp.available, 1.0).policy
        flow = policy * (reward - self.temperature * np.log(np.maximum(policy, TINY)))
        return self.accumulate(policy, flow.sum(axis=1, keepdims=True))[:, 0]

    def _useful_accuracy(self, gap: float, slack: float) -> float:
        """Of a step from a Bellman residual of `gap`. More would be lost in the next residual, or in its `slack`."""
        left_by_newton = gap / self.temperature / 5
        keeps_contracting = (1 - self.mdp.discount) / 5
        return min(max(left_by_newton, slack / gap / 10), keeps_contracting, 0.01)

    def _newton_step(self, policy: Array, flow: Array, accuracy: float = _STEP_ACCURACY) -> Array:
        return self.sums.solve(policy, flow[:, None].astype(float), accuracy=accuracy)[:, 0]

    def _undiscounted_step(self, reward: Array, value: Array, improved: Logit, converged: bool) -> Array:
        """Each step's value is that of a policy, so the soft value is at least as large."""
        try:
            if converged:  # at the edge of divergence the residual vanishes too, and only an episode's length tells
                endless = self._newton_step(improved.policy, any_action(self.mdp.available)).max() > _ENDLESS_STEPS
            else:
                value = value + self._newton_step(improved.policy, improved.value - value)
                endless = not value.max() < _ENDLESS_STEPS * max(self.temperature, float(np.abs(reward).max()))
        except Unsolved:
            if not self._can_stay_for_ever(reward, value):
                raise
            endless = True
        if endless:
            raise Diverges
        return value

    def _can_stay_for_ever(self, reward: Array, value: Array) -> bool:
        """Whether some states can be kept to without losing value, which proves that the soft value diverges."""
        q = reward + self.mdp.expect(value)
        slack = self.temperature / _ENDLESS_STEPS + _VALUE_ROUNDING * np.abs(value).max()
        inside = ~self.mdp.terminal
        while inside.any():
            staying = self.mdp.available & ~self.mdp.transitions.leading_to(~inside)
            holds = any_action(staying) & (soft_maximum(q, staying, self.temperature).value >= value - slack)
            if holds[inside].all():
                return True
            inside &= holds
        return False

    def response(self, policy: Array, changes: Array) -> Array:
        """(S, A, K): the change in log π for each of K small changes in the reward, and 0 where it has none."""
        mdp = self.mdp
        everywhere = mdp.available.all()
        q = changes if everywhere else np.where(mdp.available[:, :, None], changes, 0)
        mean = np.matmul(policy[:, None, :], q)[:, 0]
        if mdp.discount > 0:
            q = q + mdp.expect(self.accumulate(policy, mean))
            mean = np.matmul(policy[:, None, :], q)[:, 0]
        response = q - mean[:, None, :]
        response *= 1 / self.temperature if everywhere else mdp.available[:, :, None] / self.temperature
        return response

    def occupancy(self, policy: Array, start: Array) -> Array:
        """(S, A): the discounted share of time on each pair, from the (S,) weights `start`."""
        visits = self.accumulate(policy, (start / start.sum())[:, None], forward=True)
        shares = np.maximum(visits, 0) * policy
        return shares / shares.sum()

    def accumulate(self, policy: Array, flow: Array, forward: bool = False) -> Array:
        """Solve (I − β P_π) x = flow for each column, or with `forward` the transposed system."""
        return self.sums.solve(policy, flow, forward)
