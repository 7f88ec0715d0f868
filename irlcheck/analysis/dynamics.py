"""The model's dynamics, and the projections C on them. Equal ones are one object, which is set up once."""

import numpy as np

from irlcheck.analysis import Analysis, Missing, named_features, once
from irlcheck.arrays import Array, any_action
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.projection import Projected, Projection
from irlcheck.engine.sampled_moves import MoveNoise
from irlcheck.engine.shared_moves import noise_of
from irlcheck.engine.transitions import Listed, Transitions
from irlcheck.model.problem import Environment, Scenario


def today(analysis: Analysis) -> Mdp:
    problem = analysis.model.problem
    if problem.transitions is None and problem.discount == 0:
        return _without_moves(analysis)
    if problem.transitions is None or problem.discount is None:
        raise Missing.among({"`transitions`": problem.transitions, "`discount`": problem.discount})
    return _in_environment(analysis, Environment(problem.discount, problem.transitions))


@once
def _without_moves(analysis: Analysis) -> Mdp:
    return Mdp(Listed.none(analysis.model.space.shape), 0.0, analysis.model.problem.available)


def moves_today(analysis: Analysis) -> Mdp:
    """For a fact about the moves themselves, which needs them even at discount 0."""
    mdp = today(analysis)
    if analysis.model.problem.transitions is None:
        raise Missing("`transitions`")
    return mdp


@once
def _in_environment(analysis: Analysis, environment: Environment) -> Mdp:
    return Mdp(environment.transitions, environment.discount, analysis.model.problem.available)


def every_environment(analysis: Analysis) -> list[Mdp]:
    """Today's dynamics, then those of each further environment."""
    others = analysis.model.problem.environments.values()
    return [today(analysis), *(_in_environment(analysis, other) for other in others)]


@once
def reachable(analysis: Analysis, mdp: Mdp) -> Mdp:
    """The part of the dynamics that bears on choices in the covered states."""
    return mdp.reachable_from(analysis.model.covered_states)


@once
def sampled_moves(analysis: Analysis, transitions: Transitions) -> MoveNoise:
    return noise_of(transitions)


@once
def solvable(analysis: Analysis, mdp: Mdp) -> Mdp:
    """The part that bears on choices in the covered or visited states, with stand-ins for moves that were not seen."""
    model = analysis.model
    if model.evidence.panel is None:
        return reachable(analysis, mdp)
    if mdp.transitions.estimated and not mdp.complete:
        mdp = Mdp(sampled_moves(analysis, mdp.transitions).completed, mdp.discount, mdp.available)
    return mdp.reachable_from(model.covered_states | any_action(model.counts > 0))


def covered_start(analysis: Analysis) -> Array:
    """(S,): the shares in which episodes start, among the covered states. They are even if none starts there."""
    model = analysis.model
    weights = model.start * model.covered_states
    weights = weights if weights.any() else model.covered_states
    return weights / weights.sum()


def in_scenario(analysis: Analysis, scenario: Scenario) -> Mdp:
    static = analysis.model.problem.transitions is None
    mdp = today(analysis) if static else _in_environment(analysis, scenario.environment)
    return mdp if scenario.available is mdp.available else _restricted(analysis, mdp, scenario.available.tobytes())


@once
def _restricted(analysis: Analysis, mdp: Mdp, available: bytes) -> Mdp:
    return mdp.restricted_to(np.frombuffer(available, bool).reshape(mdp.available.shape))


def projection(analysis: Analysis, mdp: Mdp, pairs: Array) -> Projection:
    """C on the (S, A) `pairs`."""
    built = _projections(analysis, mdp)
    for earlier in built:
        if np.array_equal(earlier.pairs, pairs):
            return earlier
    built.append(Projection(mdp, pairs))
    return built[-1]


@once
def _projections(analysis: Analysis, mdp: Mdp) -> list[Projection]:
    return []


@once
def projected(analysis: Analysis, onto: Projection) -> Projected:
    """Z on a projection's pairs."""
    return Projected(onto, named_features(analysis.model).under(onto.mdp).derivatives())


def hides_constant(analysis: Analysis, mdp: Mdp, pairs: Array) -> bool:
    """Whether adding 1 to the (S, A) `pairs` is pure shaping. It always is where no episode ends."""
    return not mdp.terminal.any() or projection(analysis, mdp, pairs & mdp.known).hides_constant
