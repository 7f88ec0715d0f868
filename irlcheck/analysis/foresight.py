"""Parameters that act through the future: a free discount, and those of the terminal value.

With the flow reward u, the terminal value W and the discount β, all functions of θ, Q = u + β P (W + V). The reward

    r(θ) = u + β P W − β₀ P W₀ + (β − β₀) P V

gives the same Q at the stated β₀ and W₀. So the checks see one reward class on one MDP, and β has the feature P V.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irlcheck.analysis import Analysis, behaviour, dynamics, endings
from irlcheck.arrays import Array, in_digits
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import Bellman, Solution
from irlcheck.engine.jets import Jet
from irlcheck.engine.mdp import Mdp
from irlcheck.model import Model
from irlcheck.model.parameters import Utility
from irlcheck.model.problem import Scenario
from irlcheck.model.rewards import Features, RewardClass
from irlcheck.thresholds import SOLVER_ERROR

_ANY_DISCOUNT = 0.5  # which pairs bear on a choice is the same at every positive one
_SEEDED = (0.3, 1.0)  # times the temperature: the most that a parameter without a value adds to a reward
_FLAT_VALUE = 100 * SOLVER_ERROR  # a value function that varies by less than this share of its size is a constant


class Setting:
    """Today's problem or a scenario's, at any θ. Its flow reward is `scale` × that of `rewards` + `shift`."""

    def __init__(
        self, analysis: Analysis, mdp: Mdp, rewards: RewardClass, scale: Array | float = 1.0, shift: Array | float = 0.0
    ) -> None:
        self.analysis = analysis
        self.mdp = mdp
        self.rewards = rewards
        self.scale = scale
        self.shift = shift
        self.last: World | None = None

    @staticmethod
    def today(analysis: Analysis) -> "Setting":
        rewards = analysis.model.rewards
        return (
            rewards.setting if isinstance(rewards, Foresight) else Setting(analysis, dynamics.today(analysis), rewards)
        )

    @staticmethod
    def of(analysis: Analysis, scenario: Scenario) -> "Setting":
        if isinstance(scenario.rewards, Foresight):
            return scenario.rewards.setting
        mdp = dynamics.in_scenario(analysis, scenario)
        return Setting(analysis, mdp, scenario.rewards, scenario.reward_scale, scenario.reward_shift)

    @cached_property
    def solvable(self) -> Mdp:
        return dynamics.solvable(self.analysis, Mdp(self.mdp.transitions, _ANY_DISCOUNT, self.mdp.available))

    def flow(self, reward: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return self.scale * reward + self.shift

    def solve(self, reward: Array) -> Solution:
        """At the stated discount and terminal value."""
        return behaviour.solver_for(self.analysis, self.mdp).solve(self.flow(reward))

    def at(self, theta: Array) -> "World":
        if self.last is None or not np.array_equal(theta, self.last.theta):
            self.last = World(self, theta, self.last)
        return self.last


class World:
    """A setting at one θ, solved when a figure needs that."""

    def __init__(self, setting: Setting, theta: Array, earlier: "World | None") -> None:
        self.setting = setting
        self.theta = theta
        self.discount = Jet(setting.mdp.discount)
        self.terminal_value: Jet | None = None
        self.names: tuple[str, ...] = ()
        if isinstance(rewards := setting.rewards, Utility):
            self.names = rewards.names
            values = rewards.form.jets(rewards.names, theta)
            self.discount = values[rewards.form.discount] if rewards.form.discount else self.discount
            self.terminal_value = None if rewards.form.terminal_value is None else rewards.form.terminal_value(values)
        if not 0 <= self.discount.value <= 1:
            raise Unsolved("the discount is outside 0 to 1")
        self.solver = self._solver()
        if earlier is not None:
            self.solver.last_value = earlier.solver.last_value

    def _solver(self) -> Bellman:
        setting = self.setting
        if not self.discount.slopes and self.terminal_value is None:
            return behaviour.solver_for(setting.analysis, setting.mdp)
        mdp = Mdp(setting.solvable.transitions, float(self.discount.value), setting.solvable.available)
        return Bellman(mdp, setting.analysis.model.problem.temperature, mdp.discount * self.at_the_end)

    @cached_property
    def at_the_end(self) -> Array | float:
        """(S, A): P W."""
        problem = self.setting.analysis.model.problem
        values = problem.terminal_value if self.terminal_value is None else self.terminal_value.value
        return 0.0 if values is None else endings.expected(problem, self.setting.solvable.transitions, values)

    @cached_property
    def flow(self) -> Array:
        return self.setting.flow(self.setting.rewards.value(self.theta))

    @cached_property
    def solution(self) -> Solution:
        return self.solver.solve(self.flow)

    @cached_property
    def ahead(self) -> Array:
        """(S, A): P V."""
        return self.solver.mdp.transitions.expect(self.solution.value)

    @cached_property
    def discount_slopes(self) -> Array:
        """(K,)."""
        return self.discount.stacked(self.names) if self.discount.slopes else np.zeros(len(self.theta))

    def slopes(self, without_level: bool = False) -> Array:
        """(S, A, K): ∂Q/∂θ with V held as it is. Where no episode ends, the level of V is shaping, and may go."""
        setting = self.setting
        features = setting.rewards.derivatives(self.theta).reshape(*self.flow.shape, -1)
        with np.errstate(invalid="ignore"):
            slopes = features * np.asarray(setting.scale)[..., None]
        if self.terminal_value is not None:
            ending = self.terminal_value.stacked(self.names)
            slopes += self.discount.value * endings.expected(
                setting.analysis.model.problem, self.solver.mdp.transitions, ending
            )
        if self.discount.slopes:
            future = self.ahead + self.at_the_end
            slopes += (self._about_its_level(future) if without_level else future)[:, :, None] * self.discount_slopes
        return slopes

    def _about_its_level(self, future: Array) -> Array:
        """The level grows as 1/(1 − β), and would drown the differences that choices turn on."""
        problem = self.setting.analysis.model.problem
        if problem.ends.any():
            return future
        values = self.solution.value[~self.solver.mdp.terminal]
        varies = np.ptp(values) > _FLAT_VALUE * (problem.temperature + np.abs(values).max())
        return future - values.mean() if varies else np.zeros(future.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Foresight(Features):
    """r(θ), in one setting."""

    setting: Setting
    inner: Utility  # the setting's flow reward
    linear: bool

    @staticmethod
    def of(setting: Setting, theta: Array) -> "Foresight":
        assert isinstance(setting.rewards, Utility)
        inner = setting.rewards.at(theta)
        world = setting.at(theta)
        ending = world.terminal_value
        return Foresight(
            names=inner.names,
            array=_derivatives(world),
            setting=setting,
            inner=inner,
            linear=inner.is_linear and not world.discount.slopes and (ending is None or ending.linear),
            state_features=inner.state_features,
            state_only=inner.state_only,
            anchor_reward=inner.anchor_reward,
            precision=max(inner.precision, SOLVER_ERROR) if world.discount.slopes else inner.precision,
        )

    @property
    def flow(self) -> Utility:
        return replace(self.inner, state_only=self.state_only, anchor_reward=self.anchor_reward)

    @property
    def declared(self) -> Array:
        return self.flow.declared

    @property
    def origin(self) -> Array:
        return self.inner.origin

    @property
    def is_linear(self) -> bool:
        return self.linear

    @property
    def has_values(self) -> bool:
        return self.inner.has_values

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.inner.bounds

    @cached_property
    def offset(self) -> Array:
        return self.value(self.origin) - self.change(self.origin)

    @property
    def terminal_slopes(self) -> Array | None:
        ending = self.setting.at(self.origin).terminal_value
        return None if ending is None else ending.stacked(self.names)

    def value(self, theta: Array) -> Array:
        setting = self.setting
        world = setting.at(theta)
        stated = behaviour.solver_for(setting.analysis, setting.mdp).ending
        reward = world.flow + world.solver.ending - stated
        excess = float(world.discount.value) - setting.mdp.discount
        return reward + excess * world.ahead if excess else reward

    def at(self, theta: Array) -> Features:
        moved = self if np.array_equal(theta, self.origin) else Foresight.of(self.setting, theta)
        return replace(moved, state_only=self.state_only, anchor_reward=self.anchor_reward)

    def under(self, mdp: Mdp) -> Features:
        own = self.setting.mdp
        if mdp.transitions is own.transitions and mdp.discount == own.discount:
            return self
        inner = self.inner
        if mdp.discount != own.discount:  # the environment states its own
            inner = replace(inner.form, discount=None).rewards(inner, inner.names, inner.theta)
        return Foresight.of(Setting(self.setting.analysis, mdp, inner), self.origin)


def _derivatives(world: World) -> Array:
    """∂r/∂θ. Away from the stated discount, r holds P V, and so its derivative too."""
    slopes = world.slopes(without_level=True)
    excess = float(world.discount.value) - world.setting.mdp.discount
    if not excess:
        return slopes
    solver, policy = world.solver, world.solution.policy
    flows = np.einsum("sa,sak->sk", policy, np.where(solver.mdp.available[:, :, None], slopes, 0))
    values = solver.accumulate(policy, flows)
    if not world.setting.analysis.model.problem.ends.any():
        values = values - values[~solver.mdp.terminal].mean(axis=0)
    return slopes + excess * solver.mdp.transitions.expect(values)


def with_foresight(analysis: Analysis) -> Analysis:
    """The analysis that the checks run on. It is the same one, unless some parameter acts through the future."""
    model = analysis.model
    rewards = model.rewards
    classes = [rewards, *(scenario.rewards for scenario in model.scenarios.values())]
    if not isinstance(rewards, Utility) or not any(map(_looks_ahead, classes)):
        return analysis
    origin = _origin(model, rewards)
    today = Foresight.of(Setting.today(analysis), origin)
    scenarios = {
        name: scenario._replace(
            rewards=Foresight.of(Setting.of(analysis, scenario), origin),
            reward_scale=np.broadcast_to(1.0, model.space.shape),
            reward_shift=np.broadcast_to(0.0, model.space.shape),
        )
        for name, scenario in model.scenarios.items()
    }
    return Analysis(replace(model, rewards=today, scenarios=scenarios))


def _origin(model: Model, rewards: Utility) -> Array:
    """With no reward the future is flat, and β could not show. So beside a free β, seeded values fill the gaps."""
    if model.recovered.theta is not None or rewards.has_values or rewards.form.discount not in rewards.names:
        return rewards.theta
    sizes = np.abs(rewards.array[model.problem.available]).max(axis=0)
    seeded = np.random.default_rng(0).uniform(*_SEEDED, rewards.size) * model.problem.temperature
    seeded = in_digits(seeded / np.where(sizes > 0, sizes, 1), 2)
    low, high = rewards.bounds
    seeded = np.clip(rewards.theta + np.where(rewards.theta + seeded <= high, seeded, -seeded), low, high)
    unstated = [rewards.form.parameters[name].value is None for name in rewards.names]
    return np.where(unstated & (rewards.theta == 0), seeded, rewards.theta)


def _looks_ahead(rewards: RewardClass) -> bool:
    if not isinstance(rewards, Utility):
        return False
    form = rewards.form
    if form.discount and form.jets(rewards.names, rewards.theta)[form.discount].slopes:
        return True
    return form.terminal_value is not None and not form.terminal_value.reads.isdisjoint([*rewards.names, *form.changes])
