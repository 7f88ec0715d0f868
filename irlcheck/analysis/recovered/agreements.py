"""Each recovered value against what the spec declares, and against the other recovered values."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, dynamics, named_features, once
from irlcheck.analysis.behaviour import Bounded, Candidate, PolicyChange, bounded, largest_change
from irlcheck.analysis.endings import ending
from irlcheck.analysis.matching import anchor_rows
from irlcheck.analysis.plane import Plane, onto_anchor
from irlcheck.analysis.recovered import equations, estimates
from irlcheck.analysis.recovered.approximations import rounding_at
from irlcheck.analysis.recovered.bounded_fit import within_bounds
from irlcheck.analysis.recovered.equations import Gap
from irlcheck.analysis.recovered.linear_fit import LinearFit, linear_fit, stated_noise
from irlcheck.analysis.recovered.misfit import Misfit, misfit
from irlcheck.analysis.reference import fit_if_any, stated
from irlcheck.analysis.samples.resolution import Shortfall, even_loss, in_panel
from irlcheck.arrays import Array, Values, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.table_fit import beyond_table
from irlcheck.model import Model
from irlcheck.model.table import RewardTable
from irlcheck.thresholds import SOLVER_ERROR
from irlcheck.unknown import Unknown

_SAME_THETA = 1e-9  # relative: two θ this close need no solve to show that they behave alike
_ITERATIONS = 30  # along the θ that fit alike; under ten are usual

Key = tuple[str, ...]
Subject = Literal["theta", "bounds", "anchor_reward", "state_only", "depends_on", "contrasts", "saddle", "behaviour"]


class Equality(NamedTuple):
    """Two things that should be equal entry by entry."""

    gap: Gap
    change: PolicyChange | Unknown | None = None  # in behaviour from one to the other, where that is asked
    noise: float = np.inf  # the gap in units of the stated errors
    shares_cell_with: int | None = None  # the numbered pair whose value is wanted


class Behaviours(NamedTuple):
    """Two policies from one estimator. Without a panel nothing says how far training leaves them apart."""

    change: PolicyChange
    loss: float  # if every covered state were visited alike, and for ever
    in_panel: Shortfall | Unknown | None


class Agreement(NamedTuple):
    subject: Subject
    key: Key  # of the value
    other: Key  # of what it is held against
    found: Equality | Behaviours | Unknown


@once
def agreements(analysis: Analysis) -> list[Agreement]:
    """Those for which the spec gives both sides."""
    found = [*_with_theta(analysis), *declarations(analysis), *_with_each_other(analysis)]
    return [each for each in found if not (isinstance(each.found, Unknown) and each.found.needs)]


@once
def declarations(analysis: Analysis) -> list[Agreement]:
    """The agreements with what other checks take on trust."""
    return [
        *_with_anchor(analysis),
        *_with_state_only(analysis),
        *_with_depends_on(analysis),
        *_policy_with_table(analysis),
    ]


def _rewards(model: Model) -> dict[Key, Bounded]:
    """The recovered values that give the reward itself. Of `reward`, θ and g, the first speaks for the rest."""
    recovered = model.recovered
    found = {key: bounded(values) for key, values in recovered.tables("reward").items()}
    if "reward" in recovered.values:
        return found
    if recovered.theta is not None:
        return {("recovered", "theta"): flow_at(model, recovered.theta), **found}
    if recovered.g is not None:
        g = Bounded(*(np.broadcast_to(part[:, None], model.space.shape) for part in bounded(recovered.g)))
        return {("recovered", "g"): g, **found}
    return found


def flow_at(model: Model, theta: Array) -> Bounded:
    """The reward of one period, which is what the spec declares and an estimator recovers."""
    flow = named_features(model).flow
    return Bounded(flow.value(theta), rounding_at(flow, theta), np.zeros(flow.shape))


def _in_stated_errors(model: Model, gap: Gap) -> float:
    """A single entry's gap, against the length of all the stated errors together."""
    return gap.size / noise if (noise := stated_noise(model)) else np.inf


def _with_theta(analysis: Analysis) -> Iterator[Agreement]:
    """The stated θ, or else the bounds, against the θ that fit the recovered values."""
    if (fitted := fit_if_any(analysis)) is None:
        return
    source = ("recovered", fitted.source)
    if analysis.model.recovered.theta is not None:
        yield Agreement("theta", ("recovered", "theta"), source, _against_the_fit(analysis, fitted, stated(analysis)))
    elif (theta := within_bounds(analysis, fitted)) is not None:
        features = named_features(analysis.model)
        nearest = fitted.nearest(theta)
        outside = np.abs(np.clip(nearest, *features.bounds) - nearest)
        if outside.max() > _SAME_THETA * np.abs(nearest).max():
            found = analysis.attempt(_against_the_fit, fitted, Candidate.at(features, theta))
            yield Agreement("bounds", ("parameters", features.names[int(outside.argmax())]), source, found)


def _against_the_fit(analysis: Analysis, fitted: LinearFit, given: Candidate) -> Equality:
    """From a θ to the nearest of those that fit."""
    model = analysis.model
    assert given.theta is not None
    nearest = fitted.nearest(given.theta)
    of_a_policy = fitted.source in ("policy", "q")
    found = Equality(Gap(0, 0.0, 0.0, 0.0)) if of_a_policy else _in_contrasts(model, fitted, given.theta, nearest)
    if not model.problem.has_dynamics or np.allclose(given.theta, nearest, rtol=_SAME_THETA, atol=0):
        return found
    candidate = Candidate.at(model.rewards, nearest)
    change = analysis.attempt(behaviour.policy_change, candidate, given)
    recovered = estimates.given_policy(analysis, fitted.source) if of_a_policy else _as_recovered(fitted, candidate)
    return found._replace(gap=found.gap._replace(in_panel=in_panel(analysis, recovered, given)), change=change)


def _in_contrasts(model: Model, fitted: LinearFit, theta: Array, nearest: Array) -> Equality:
    own, other = flow_at(model, theta), flow_at(model, nearest)
    gap = equations.contrast_gap(model, own, other._replace(printing=fitted.printing))
    pairs, anchors = model.contrast_pairs
    difference = (own.array - other.array).ravel()
    errors = stated_noise(model)
    return Equality(gap, noise=norm(difference[pairs] - difference[anchors]) / errors if errors else np.inf)


def _as_recovered(fitted: LinearFit, nearest: Candidate) -> Candidate:
    return Candidate(nearest.reward + fitted.misfit) if fitted.residual else nearest


def _with_anchor(analysis: Analysis) -> Iterator[Agreement]:
    model = analysis.model
    if model.rewards.anchor_reward is None:
        return
    rewards: dict[Key, Bounded | Unknown] = {**_rewards(model)}
    if not rewards and (fitted := fit_if_any(analysis)) is not None and not fitted.residual:
        rewards["recovered", fitted.source] = analysis.attempt(_nearest_to_anchor)
    for key, reward in rewards.items():
        if isinstance(reward, Unknown):
            yield Agreement("anchor_reward", key, ("anchor_reward",), reward)
        elif (gap := equations.anchor_gap(analysis, reward)) is not None:
            yield Agreement(
                "anchor_reward", key, ("anchor_reward",), Equality(gap, noise=_in_stated_errors(model, gap))
            )


def _nearest_to_anchor(analysis: Analysis) -> Bounded:
    """Of the rewards that the features fit to contrasts or a policy. If those lie on a curve, it is followed."""
    model = analysis.model
    features = named_features(model)
    fitted = linear_fit(analysis)
    level_is_free = not model.problem.terminal.any()
    for _ in range(_ITERATIONS):
        theta = onto_anchor(analysis, Plane(fitted.theta, fitted.null), any_level=level_is_free).origin
        if features.is_linear or norm(theta - fitted.theta) <= SOLVER_ERROR * (1 + norm(theta)):
            reward = flow_at(model, theta)
            level = anchor_rows(model, theta)[:, 0].mean() if level_is_free else 0.0
            return reward._replace(array=reward.array + level)
        fitted = linear_fit(Analysis(replace(model, rewards=features.at(np.clip(theta, *features.bounds)))))
    raise Unsolved("the search among the parameters that fit did not converge; start from other `parameters`")


def _with_state_only(analysis: Analysis) -> Iterator[Agreement]:
    """With features, their own fit tests the first of the recovered values."""
    model = analysis.model
    recovered = model.recovered
    if not model.rewards.state_only:
        return
    sources = [key for key in ("contrasts", "reward") if model.features is None or key != recovered.source]
    for key, values in recovered.tables(*sources).items():
        gap = equations.action_spread(analysis, values)
        yield Agreement(
            "state_only", key, _leaves_out_action(model), Equality(gap, noise=_in_stated_errors(model, gap))
        )


def _leaves_out_action(model: Model) -> Key:
    declared = isinstance(model.rewards, RewardTable) and model.rewards.depends_on is not None
    return ("depends_on",) if declared else ("state_only",)


def _with_depends_on(analysis: Analysis) -> Iterator[Agreement]:
    """States that share a cell of the table have one reward."""
    model = analysis.model
    table, recovered = model.rewards, model.recovered
    if not isinstance(table, RewardTable) or not table.tying.joins_states:
        return
    given = recovered.tables("contrasts", "reward")
    if (g := recovered.g) is not None:
        given["recovered", "g"] = Values(np.broadcast_to(g.array[:, None], table.shape), g.precision)
    by_action = replace(table.tying, state_only=False)  # `_with_state_only` compares the actions
    for key, values in given.items():
        gap, other = equations.cell_spread(analysis, by_action, values, key == ("recovered", "contrasts"))
        found = Equality(gap, noise=_in_stated_errors(model, gap), shares_cell_with=other)
        yield Agreement("depends_on", key, ("depends_on",), found)


def _policy_with_table(analysis: Analysis) -> Iterator[Agreement]:
    model = analysis.model
    table, source = model.rewards, model.recovered.source
    if not (isinstance(table, RewardTable) and table.tying.joins_pairs and model.problem.has_dynamics):
        return
    if source in ("policy", "q"):
        found = analysis.attempt(_from_the_table, table, source)
        if table.tying.joins_states:
            yield Agreement("depends_on", ("recovered", source), ("depends_on",), found)
        else:
            yield Agreement("state_only", ("recovered", source), _leaves_out_action(model), found)


def _from_the_table(analysis: Analysis, table: RewardTable, source: str) -> Behaviours:
    """The recovered policy against the nearest that a reward in the table gives."""
    model = analysis.model
    policy = estimates.given_policy(analysis, source)
    pairs = model.covered & (policy > 0)
    weights = np.where(pairs, policy, 0)
    if model.evidence.panel is not None:
        weights = weights * np.maximum(model.counts.sum(axis=1, keepdims=True), 1)
    logs = np.log(np.where(pairs, policy, 1))
    today = dynamics.today(analysis)
    left = beyond_table(today, table.tying, logs - ending(analysis, today) / model.problem.temperature, weights)
    nearest = np.where(pairs, np.exp(logs - left), policy)
    with np.errstate(invalid="ignore"):
        return _behaviours(analysis, policy, nearest / nearest.sum(axis=1, keepdims=True))


def _behaviours(analysis: Analysis, first: Array, second: Array) -> Behaviours:
    states = analysis.model.covered_states & np.isfinite(first + second).all(axis=1)
    if not states.any():
        raise Missing("both in some covered state")
    change = largest_change(np.nan_to_num(first), np.nan_to_num(second), states)
    return Behaviours(change, even_loss(analysis.model, first, second, states), in_panel(analysis, first, second))


def _with_each_other(analysis: Analysis) -> Iterator[Agreement]:
    model = analysis.model
    values = model.recovered.values
    if "contrasts" in values and "reward" in values:
        gap = equations.contrast_gap(model, bounded(values["reward"]), bounded(values["contrasts"]))
        if model.evidence.panel is not None and gap.relative:
            level = np.where(model.problem.anchor_pairs, values["reward"].array, 0).sum(axis=1, keepdims=True)
            other = Candidate(np.where(model.covered, level + values["contrasts"].array, values["reward"].array))
            gap = gap._replace(in_panel=in_panel(analysis, behaviour.recovered_reward(analysis), other))
        found = Equality(gap, noise=_in_stated_errors(model, gap))
        yield Agreement("contrasts", ("recovered", "reward"), ("recovered", "contrasts"), found)
    if model.gate.method != "airl" and model.recovered.h is not None:  # AIRL has this among its own conditions
        saddle = analysis.attempt(equations.saddle)
        at_saddle = saddle if isinstance(saddle, Unknown) else Equality(saddle.gap)
        yield Agreement("saddle", ("recovered", "h"), ("recovered", "policy"), at_saddle)
    yield from _in_behaviour(analysis)


def _in_behaviour(analysis: Analysis) -> Iterator[Agreement]:
    """Each value that implies a policy, against the first. Other runs in `rewards` are for `compare`."""
    recovered = analysis.model.recovered
    if len(recovered.values) + (recovered.theta is not None) + (recovered.g is not None) < 2:
        return
    found = [each for each in estimates.recoveries(analysis) if len(each.key) == 2 and each.key[0] == "recovered"]
    if not analysis.model.problem.has_dynamics:
        found = [each for each in found if each.reward is None]
    if recovered.source and analysis.model.features:  # θ has been held against the fit
        found = [each for each in found if each.key[1] != "theta" or recovered.source == "contrasts"]
    flows = {"theta", "contrasts", "reward"}
    for each in found[1:]:
        if not {found[0].key[1], each.key[1]} <= flows:
            yield Agreement("behaviour", each.key, found[0].key, analysis.attempt(_two_recoveries, found[0], each))


def _two_recoveries(analysis: Analysis, first: estimates.Recovery, second: estimates.Recovery) -> Behaviours:
    return _behaviours(analysis, estimates.implied(analysis, first).policy, estimates.implied(analysis, second).policy)


class Span(NamedTuple):
    misfit: Misfit | None  # of the features, if there are any and a value to fit them to
    agreements: list[Agreement]

    @property
    def is_empty(self) -> bool:
        """Whether no comparison had a degree of freedom."""
        return (
            not self.agreements and self.misfit is not None and not self.misfit.fit.freedom and not self.misfit.in_panel
        )


def span(analysis: Analysis) -> Span:
    found = agreements(analysis)
    try:
        return Span(misfit(analysis), found)
    except Missing:
        if not found:
            raise
        return Span(None, found)
