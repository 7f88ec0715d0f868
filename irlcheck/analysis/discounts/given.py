"""The exact behaviour that each discount is asked to reproduce: that of a recovered policy, or else of a reward."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, dynamics, named_features
from irlcheck.analysis.behaviour import Candidate
from irlcheck.analysis.discounts.family import Source, family
from irlcheck.analysis.plane import searched_plane
from irlcheck.analysis.recovered.estimates import recoveries
from irlcheck.analysis.recovered.linear_fit import linear_fit
from irlcheck.arrays import Array
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import Bellman, soft_maximum
from irlcheck.model import Model
from irlcheck.thresholds import EXACT_RESIDUAL, REWARD_PENALTY


class Seen(NamedTuple):
    """Behaviour in one environment."""

    pairs: Array  # (S, A)
    logs: Array  # τ log π
    bounds: Array  # on its errors

    @staticmethod
    def of(model: Model, logs: Array, errors: Array | float = 0.0) -> "Seen":
        """On the covered pairs, less those that a penalty rules out."""
        temperature = model.problem.temperature
        pairs = model.covered & (logs > -REWARD_PENALTY * temperature)
        if not pairs.any():
            raise Unsolved("the behaviour is known in no state")
        return Seen(pairs, logs, np.full(logs.shape, EXACT_RESIDUAL * temperature) + errors)


def log_policy_of(solver: Bellman, reward: Array) -> Array:
    """τ log π, which does not underflow."""
    q = reward + solver.ending + solver.mdp.expect(solver.solve(reward).value)
    return q - soft_maximum(q, solver.mdp.available, solver.temperature).value[:, None]


def given_behaviour(analysis: Analysis) -> tuple[Source, list[Seen]]:
    """Today's and, if it comes from a reward, that of each further environment."""
    members = family(analysis)
    model = members.model
    for key in ("policy", "q"):
        if key in model.recovered.values:
            logs = behaviour.log_policy(model, key)
            return key, [Seen.of(model, logs.array, logs.bounds + logs.printing)]
    today = members.at(members.stated)
    source, candidate = _reward(analysis, today)
    seen = []
    for mdp in dynamics.every_environment(today):
        reward = candidate.under(named_features(today.model).under(mdp))
        seen.append(Seen.of(model, log_policy_of(behaviour.solver_for(today, mdp), reward)))
    return source, seen


def _recovered(analysis: Analysis) -> Candidate | None:
    """Contrasts give a reward only if the features, or `anchor_reward`, supply the rest of it."""
    members = family(analysis)
    model, features = analysis.model, members.features
    if (theta := model.recovered.theta) is not None:
        return Candidate.at(features, np.append(theta, features.origin[len(theta) :]))
    if model.recovered.source == "contrasts" and model.features:
        fitted = linear_fit(analysis)
        in_flows = ~members.held[: len(fitted.unidentified)]
        return None if (fitted.unidentified & in_flows).any() else Candidate(fitted.candidate.reward + fitted.misfit)
    return next((each.reward for each in recoveries(analysis) if each.reward), None)


def _reward(analysis: Analysis, today: Analysis) -> tuple[Source, Candidate]:
    """With no values to go by, a seeded θ stands for almost any."""
    members = family(analysis)
    features = members.features
    if found := _recovered(analysis):
        if analysis.model.problem.discount is None:
            raise Missing("`discount`, at which the recovered reward was found")
        return "reward", found
    if features.has_values:
        return "parameters", Candidate.at(features, features.origin)
    origin, basis = searched_plane(today, np.flatnonzero(members.held).tolist())
    sizes = np.abs(features.array[analysis.model.problem.available]).max(axis=0) @ np.abs(basis)
    steps = np.random.default_rng(0).normal(size=len(sizes)) / np.where(sizes > 0, sizes, 1)
    theta = origin + analysis.model.problem.temperature * basis @ steps
    return "any", Candidate.at(features, np.clip(theta, *features.bounds))
