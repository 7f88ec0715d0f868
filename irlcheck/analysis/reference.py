"""The one reward that stands for the truth wherever a figure needs behaviour."""

import numpy as np

from irlcheck.analysis import Analysis, Missing, dynamics, named_features, once
from irlcheck.analysis.behaviour import Candidate, anchored_equivalent, log_policy
from irlcheck.analysis.endings import ending
from irlcheck.analysis.identifiability.invisible_tables import table_of
from irlcheck.analysis.recovered.linear_fit import LinearFit, linear_fit
from irlcheck.analysis.samples.maximum_likelihood import maximum_likelihood
from irlcheck.arrays import Array, Values
from irlcheck.model import Model
from irlcheck.thresholds import EXACT_RESIDUAL
from irlcheck.unknown import Unknown

_LEAST_LEFT = 1e-12  # the probability that unknown actions share when the known ones take all
_LOWEST_LOG = -700  # about where exp underflows, which stands in for the log of 0


@once
def stated(analysis: Analysis) -> Candidate:
    """The reward at the user's own θ."""
    model = analysis.model
    if model.recovered.theta is None:
        raise Missing("`recovered.theta`")
    return Candidate.at(named_features(model), model.recovered.theta)


def fit_if_any(analysis: Analysis) -> LinearFit | None:
    try:
        return linear_fit(analysis)
    except Missing:
        return None


@once
def reference(analysis: Analysis) -> Candidate | None:
    """The best guess at the reward, or None if nothing was recovered that gives one."""
    model = analysis.model
    if model.features is None:
        table = _recovered_table(analysis)
        return None if table is None else Candidate(np.nan_to_num(completed(model, table), posinf=0, neginf=0))
    fitted = fit_if_any(analysis)
    exact = fitted is None or fitted.residual <= EXACT_RESIDUAL
    # With a panel, the misfit of recovered values is noise, and their projection is no better an estimate.
    estimate = analysis.attempt(maximum_likelihood)
    if model.recovered.theta is not None and (exact or not isinstance(estimate, Unknown)):
        return stated(analysis)
    if fitted and (exact or isinstance(estimate, Unknown)):
        return fitted.candidate
    if not isinstance(estimate, Unknown):
        return estimate.candidate
    return Candidate.at(model.features, model.features.origin) if model.features.has_values else None


def completed(model: Model, reward: Array) -> Array:
    """With what a table's restrictions and `anchor_reward` supply, as for an action that a scenario opens."""
    known = model.problem.available & np.isfinite(reward)
    if (level := model.rewards.anchor_reward) is not None:
        reward = np.where(known, reward, level.array[:, None])
        known = known | model.problem.anchor_pairs
    if model.features is not None:
        return np.where(known, reward, np.nan)
    tying = table_of(model).tying
    shared = np.where(tying.cells_of(known), tying.theta_of(reward, known), np.nan)
    return np.where(known, reward, shared[tying.cells])


def from_contrasts(analysis: Analysis) -> Candidate | None:
    """The reward that has the recovered contrasts, if the features or `anchor_reward` supply the rest of it."""
    model = analysis.model
    if model.features is None:
        contrasts = model.recovered.values["contrasts"].array
        return Candidate(_anchor_level(analysis) + contrasts) if model.rewards.anchor_reward else None
    fitted = linear_fit(analysis)
    return None if fitted.unidentified.any() else Candidate(fitted.candidate.reward + fitted.misfit)


@once
def reference_or_zero(analysis: Analysis) -> Candidate:
    """With nothing to go by, the reward is 0 or that of the anchor."""
    model = analysis.model
    if found := reference(analysis):
        return found
    if model.features:
        return Candidate.at(model.features, model.features.origin)
    return Candidate(np.broadcast_to(_anchor_level(analysis), model.space.shape))


def _anchor_level(analysis: Analysis) -> Array:
    known = analysis.model.rewards.anchor_reward
    return np.zeros((1, 1)) if known is None else known.array[:, None]


def first_reward(model: Model) -> Values | None:
    """`recovered.reward`, or else the first of the maps."""
    return next(iter(model.recovered.tables("reward").values()), None)


def _recovered_table(analysis: Analysis) -> Array | None:
    model = analysis.model
    recovered = model.recovered
    if given := first_reward(model):
        return given.array
    if recovered.source == "contrasts":
        return _anchor_level(analysis) + recovered.values["contrasts"].array
    if recovered.source and not table_of(model).tying.joins_pairs:
        return _producing(analysis, recovered.source)
    return None


def _producing(analysis: Analysis, source: str) -> Array:
    """A reward that produces the recovered policy, with even odds where that is unknown, anchored if it can be."""
    model = analysis.model
    temperature = model.problem.temperature
    logs = log_policy(model, source).array
    unknown = model.problem.available & np.isnan(logs)
    left = 1 - np.nansum(np.exp(logs / temperature), axis=1, keepdims=True)
    share = np.maximum(left, _LEAST_LEFT) / np.maximum(unknown.sum(axis=1, keepdims=True), 1)
    reward = np.maximum(np.where(unknown, temperature * np.log(share), logs), _LOWEST_LOG * temperature)
    if model.problem.terminal_value is not None:
        reward = reward - ending(analysis, dynamics.today(analysis))
    anchored = anchored_equivalent(analysis, reward) if model.rewards.anchor_reward else None
    return reward if anchored is None else anchored
