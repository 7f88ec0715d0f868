"""Whether the user's own reward maps still agree in a scenario."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, behaviour, once
from irlcheck.analysis.behaviour import Candidate, PolicyChange, largest_change
from irlcheck.analysis.claims.basis import basis
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.foresight import Setting
from irlcheck.analysis.reference import completed
from irlcheck.arrays import Array

_REWARD = "`reward`"
_ESTIMATE = "the estimate of θ"
_ESTIMATED_TABLE = "the likeliest table"


class Transfer(NamedTuple):
    """Of the two maps that part furthest."""

    first: str
    second: str
    change: PolicyChange
    today: float  # the largest gap between any two today


def transfer(analysis: Analysis, tomorrow: Tomorrow) -> Transfer | None:
    """None without two maps, or if the scenario changes features or parameters, which a map cannot follow."""
    maps, setting = _maps(analysis), tomorrow.setting
    with_estimate = _REWARD in maps and basis(analysis).source in ("theta", "likelihood")
    estimate = _ESTIMATE if analysis.model.features else _ESTIMATED_TABLE
    names = [*maps, estimate] if with_estimate else list(maps)
    if len(names) < 2 or setting.rewards is not Setting.today(tomorrow.analysis).rewards:
        return None
    policies = [setting.solve(completed(analysis.model, each.reward)).policy for each in maps.values()]
    if with_estimate:
        policies.append(tomorrow.solution.policy)
    first, second, change = _furthest_apart(policies, ~tomorrow.solver.mdp.terminal)
    return Transfer(names[first], names[second], change, _gap_today(analysis, with_estimate))


@once
def _maps(analysis: Analysis) -> dict[str, Candidate]:
    """The user's own. `reward` takes part if it is whole, and is then held against the estimate too."""
    model = analysis.model
    maps = {name: behaviour.reward_map(analysis, name) for name in model.recovered.rewards}
    reward = model.recovered.values.get("reward")
    if reward is None or np.isnan(reward.array[model.problem.available]).any():
        return maps
    return maps | {_REWARD: behaviour.recovered_reward(analysis)}


@once
def _gap_today(analysis: Analysis, with_estimate: bool) -> float:
    rewards = [*_maps(analysis).values(), *([basis(analysis).reward] if with_estimate else [])]
    policies = [behaviour.solution(analysis, each).policy for each in rewards]
    return _furthest_apart(policies, analysis.model.covered_states)[2].size


def _furthest_apart(policies: list[Array], states: Array) -> tuple[int, int, PolicyChange]:
    pair = largest_change(np.minimum.reduce(policies), np.maximum.reduce(policies), states).pair
    chances = [policy.flat[pair] for policy in policies]
    first, second = sorted((int(np.argmin(chances)), len(chances) - 1 - int(np.argmax(chances[::-1]))))
    return first, second, largest_change(policies[first], policies[second], states)
