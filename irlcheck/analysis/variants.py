"""The same model with its parameters moved, freed or held, each as an analysis of its own."""

from dataclasses import replace

import numpy as np

from irlcheck.analysis import Analysis, once
from irlcheck.analysis.foresight import Foresight, with_foresight
from irlcheck.arrays import Array
from irlcheck.engine import Unsolved
from irlcheck.model import Model
from irlcheck.model.parameters import Form, Parameter, Utility
from irlcheck.model.rewards import Features, RewardClass
from irlcheck.model.table import RewardTable

DISCOUNT = "β"  # its name as a parameter, where the spec gives it none
LARGEST_TABLE = 500  # free rewards that are taken as parameters. The work is dense in them,
_LARGEST_ARRAY = 10**7  # and in the pairs


def discount_name(model: Model) -> str | None:
    """The parameter that `discount` names."""
    flow = model.features and model.features.flow
    return flow.form.discount if isinstance(flow, Utility) else None


def discount_is_free(model: Model) -> bool:
    """Whether β is an entry of θ."""
    return model.features is not None and discount_name(model) in model.features.names


def as_written(analysis: Analysis) -> Model:
    """With flow rewards, and scenarios that keep their own scale and shift."""
    model = analysis.model
    if not isinstance(model.rewards, Foresight):
        return model
    written = model.rewards.setting.analysis.model
    declared = {"state_only": model.rewards.state_only, "anchor_reward": model.rewards.anchor_reward}
    flows = written.with_rewards(lambda rewards: replace(rewards, **declared))
    return replace(model, rewards=flows.rewards, scenarios=flows.scenarios)


def moved_to(analysis: Analysis, theta: Array) -> Analysis:
    """With every reward class at another origin."""
    return Analysis(analysis.model.with_rewards(lambda rewards: rewards.at(theta)))


def cells_as_features(model: Model) -> Model:
    """With an indicator feature for each cell of its table that is available, today or in a scenario."""
    table = model.rewards
    assert isinstance(table, RewardTable)
    available = np.logical_or.reduce([model.problem.available, *(each.available for each in model.scenarios.values())])
    cells = np.flatnonzero(table.tying.cells_of(available))
    if len(cells) > LARGEST_TABLE or len(cells) * available.size > _LARGEST_ARRAY:
        raise Unsolved(f"the table has over {LARGEST_TABLE:,} free rewards, or {_LARGEST_ARRAY:,} rewards times pairs")
    array = (table.tying.cells[:, :, None] == cells).astype(float)
    features = Features(names=tuple(map(str, cells)), array=array, anchor_reward=table.anchor_reward)
    return model.with_rewards(lambda _: features)


def normalised_values(rewards: RewardClass) -> dict[str, float]:
    flow = rewards.flow if isinstance(rewards, Features) else None
    if not isinstance(flow, Utility):
        return {}
    return {name: flow.form.parameters[name].start for name in flow.form.named("normalised")}


@once
def freed(analysis: Analysis) -> Analysis:
    """With the normalised parameters free again. They come last in θ."""
    held = normalised_values(analysis.model.rewards)
    if not held:
        return analysis

    def free(rewards: Utility) -> Utility:
        return rewards.form.rewards(rewards, (*rewards.names, *held), np.append(rewards.origin, [*held.values()]))

    model = as_written(analysis).with_rewards(free)
    if (theta := model.recovered.theta) is not None:
        model = model.with_recovered(model.recovered._replace(theta=np.append(theta, [*held.values()])))
    return with_foresight(Analysis(model))


def at_discount(model: Model, discount: float, origin: Array | None = None, free: bool = False) -> Analysis:
    """A model as it is written, at another β, which is known unless `free`. Scenarios and estimates are left out."""
    problem = model.problem
    if len({part.problem.discount for part in model.parts.values()}) > 1:
        raise Unsolved("the environments with their own evidence have different discounts")
    environments = {
        name: other._replace(discount=discount) if other.discount == problem.discount else other
        for name, other in problem.environments.items()
    }
    rewards = model.rewards
    if isinstance(rewards, Utility) or (free and isinstance(rewards, Features)):
        rewards = _with_discount(rewards, discount, rewards.origin if origin is None else origin, free)
    problem = replace(problem, discount=discount, environments=environments)
    model = replace(model, problem=problem, rewards=rewards, scenarios={})
    return with_foresight(Analysis(model.with_recovered(model.recovered._replace(theta=None))))


def _with_discount(rewards: Features, discount: float, origin: Array, free: bool) -> Features:
    form = Form.of(rewards)
    values = dict(zip(rewards.names, origin.tolist(), strict=True))
    name = form.discount or DISCOUNT
    if free or name in values:
        values[name] = discount
    parameters = form.parameters | {name: Parameter(discount, 0.0, 1.0)}
    form = replace(form, parameters=parameters, discount=name if free else None)
    return form.rewards(rewards, tuple(values), np.array([*values.values()]))
