"""Environments side by side, as one model whose states are (environment, state).

No move leaves its environment and the reward is the same in all, so the likelihood adds up over them and no check needs
to know. Under a horizon the period still comes first: the states are (period, environment, state).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from irlcheck.arrays import Array, Values
from irlcheck.engine.blocks import Blocks
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.transitions import Transitions
from irlcheck.model import Model
from irlcheck.model.evidence import SOURCES, Evidence, Panel, Recovered
from irlcheck.model.labels import Labels, Space, States
from irlcheck.model.problem import DecisionProblem, Environment, Scenario
from irlcheck.model.rewards import Features, RewardClass
from irlcheck.model.table import RewardTable

VARIABLE = "environment"


def stated_space(model: Model) -> Space:
    """That of one environment."""
    return (model.top or model).space


class _States(States):
    def __init__(self, own: States, environments: Labels) -> None:
        period = {} if own.periods is None else {"period": own.periods}
        super().__init__(period | {VARIABLE: environments} | own.stage.variables, own.periods)
        self.own = own

    def __getitem__(self, state: int) -> str:
        width = len(self.own.stage)
        block, within = divmod(state, width)
        period, environment = divmod(block, len(self.variables[VARIABLE]))
        return f"{self.own[period * width + within]} in environment {self.variables[VARIABLE][environment]}"


def side_by_side(top: Model, parts: dict[str, Model]) -> Model:
    """The `parts` share their states, actions, reward class and the names of their scenarios."""
    stack = _Stack(parts)
    scenarios = {name: stack.scenario(name) for name in stack.first.scenarios}
    covered = stack.join([part.covered for part in parts.values()])
    stated = any(part.evidence.stated_cover is not None for part in parts.values())
    evidence = Evidence(covered if stated else None, stack.panel(), stack.recovered(), settled_cover=covered)
    return replace(
        top, problem=stack.problem, rewards=stack.rewards, evidence=evidence, scenarios=scenarios, parts=parts, top=top
    )


class _Stack:
    def __init__(self, parts: dict[str, Model]) -> None:
        self.names = list(parts)
        self.parts = list(parts.values())
        self.first = self.parts[0]
        self.own = self.first.space
        self.space = Space(_States(self.own.states, Labels(self.names)), self.own.actions)
        self.origin = self.join([np.arange(len(self.own.states))] * len(parts))  # the own state that each copies

    def join(self, arrays: Sequence[Array]) -> Array:
        """From each part's values over its states."""
        return np.stack([self.own.by_period(array) for array in arrays], axis=1).reshape(-1, *arrays[0].shape[1:])

    def join_given(self, arrays: Sequence[Array | None], fill: float) -> Array | None:
        given = next((array for array in arrays if array is not None), None)
        if given is None:
            return None
        return self.join([np.full(given.shape, fill, given.dtype) if array is None else array for array in arrays])

    def states(self, part: int, own: Array) -> Array:
        """A part's own states, as those of the whole."""
        width = len(self.own.stage.states)
        period, within = np.divmod(own, width)
        return (period * len(self.parts) + part) * width + within

    def pairs(self, part: int, own: Array) -> Array:
        state, action = np.divmod(own, len(self.own.actions))
        return self.states(part, state) * len(self.own.actions) + action

    @cached_property
    def problem(self) -> DecisionProblem:
        problems = [part.problem for part in self.parts]
        starts = [each.initial / each.initial.sum() for each in problems if each.initial is not None]
        problem = replace(
            self.first.problem,
            space=self.space,
            terminal=self.join([each.terminal for each in problems]),
            available=self.join([each.available for each in problems]),
            anchor=self.first.problem.anchor[self.origin],
            initial=self.join(starts) if len(starts) == len(problems) else None,
            terminal_value=self.join_given([each.terminal_value for each in problems], 0),
        )
        if problem.transitions is None:
            return problem
        if problem.discount is None:
            moves = _in_blocks([each.transitions for each in problems if each.transitions], [1.0] * len(problems))
            return replace(problem, transitions=moves)
        discount, moves = _joined([each.dynamics for each in problems])
        return replace(problem, discount=discount, transitions=moves)

    @cached_property
    def rewards(self) -> RewardClass:
        return self.repeated(self.first.rewards)

    def repeated(self, rewards: RewardClass) -> RewardClass:
        if isinstance(rewards, Features):
            return rewards.repeated(self.origin)
        assert isinstance(rewards, RewardTable)
        return replace(rewards, space=self.space, anchor_reward=rewards.anchor_reward_in(self.origin))

    def scenario(self, name: str) -> Scenario:
        """What it leaves alone in every part is today's own object, as in any model."""
        own = [part.scenarios[name] for part in self.parts]
        both = list(zip(own, self.parts, strict=True))
        static = self.problem.transitions is None
        same_dynamics = static or all(each.environment == part.problem.dynamics for each, part in both)
        same_pairs = all(each.available is part.problem.available for each, part in both)
        return own[0]._replace(
            environment=self.problem.dynamics if same_dynamics else _joined([each.environment for each in own]),
            available=self.problem.available if same_pairs else self.join([each.available for each in own]),
            rewards=self.rewards if own[0].rewards is self.first.rewards else self.repeated(own[0].rewards),
            reward_scale=self.join([each.reward_scale for each in own]),
            reward_shift=self.join([each.reward_shift for each in own]),
        )

    def panel(self) -> Panel | None:
        """An id stands for a different individual in each part."""
        own = {at: part.evidence.panel for at, part in enumerate(self.parts) if part.evidence.panel is not None}
        if not own:
            return None
        panels = list(own.values())
        individual = period = None
        if any(panel.individual is not None for panel in panels):
            individual = np.concatenate([panel.people * len(self.parts) + at for at, panel in own.items()])
        if any(panel.period is not None for panel in panels):
            period = np.concatenate([np.zeros_like(p.pair) if p.period is None else p.period for p in panels])
        successors = [np.where(p.successor < 0, -1, self.states(at, p.successor)) for at, p in own.items()]
        return Panel(
            pair=np.concatenate([self.pairs(at, panel.pair) for at, panel in own.items()]),
            successor=np.concatenate(successors),
            individual=individual,
            period=period,
            row=np.concatenate([panel.row for panel in panels]),
            unused=sum(panel.unused for panel in panels),
        )

    def recovered(self) -> Recovered:
        """A value is unknown in the parts that do not give it."""
        own = [part.recovered for part in self.parts]
        values = {key: self.values([each.values.get(key) for each in own]) for key in SOURCES}
        names = dict.fromkeys(name for each in own for name in each.rewards)
        maps = {name: self.values([each.rewards.get(name) for each in own]) for name in names}
        return Recovered(
            values={key: found for key, found in values.items() if found},
            rewards={name: found for name, found in maps.items() if found} | self.rival_thetas(),
            theta=self.first.recovered.theta,
            averaged=any(each.averaged for each in own),
            standard_errors=self.join_given([each.standard_errors for each in own], np.nan),
            covariance=self.over_contrasts([each.covariance for each in own]),
            weights=self.join_given([each.weights for each in own], 0),
            weight_matrix=self.over_contrasts([each.weight_matrix for each in own]),
            g=self.values([each.g for each in own]),
            h=self.values([each.h for each in own]),
        )

    def values(self, own: list[Values | None]) -> Values | None:
        array = self.join_given([None if each is None else each.array for each in own], np.nan)
        return None if array is None else Values(array, max(each.precision for each in own if each))

    def rival_thetas(self) -> dict[str, Values]:
        """Estimates of the one reward that differ are maps to compare."""
        rivals: dict[bytes, tuple[str, Array]] = {}
        for name, part in zip(self.names, self.parts, strict=True):
            if (theta := part.recovered.theta) is not None:
                rivals.setdefault(theta.tobytes(), (name, theta))
        if len(rivals) <= 1:
            return {}
        return {f"θ of {name}": self.reward_at(theta) for name, theta in rivals.values()}

    def reward_at(self, theta: Array) -> Values:
        return Values(np.where(self.problem.available, self.rewards.value(theta), np.nan), self.rewards.precision)

    def over_contrasts(self, matrices: list[Array | None]) -> Array | None:
        """Estimates from different parts are independent."""
        given = {at: matrix for at, matrix in enumerate(matrices) if matrix is not None}
        if not given:
            return None
        from scipy.linalg import block_diag

        order = np.argsort(np.concatenate([self.pairs(at, self.parts[at].contrast_pairs[0]) for at in given]))
        return np.asarray(block_diag(*given.values())[np.ix_(order, order)])


def _joined(environments: list[Environment]) -> Environment:
    discount = max(each.discount for each in environments)
    factors = [each.discount / discount if discount else 1.0 for each in environments]
    return Environment(discount, _in_blocks([each.transitions for each in environments], factors))


def _in_blocks(parts: list[Transitions], factors: list[float]) -> Transitions:
    horizons = [part for part in parts if isinstance(part, Horizon)]
    if not horizons:
        return Blocks(parts, factors)
    stage = cache(lambda own: Blocks(own, factors))  # periods that do not change share one
    return Horizon([stage(own) for own in zip(*(horizon.stages for horizon in horizons), strict=True)])
