"""The directions of θ that behaviour cannot reveal, in a reward class with few parameters: the null space of Z."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, behaviour, dynamics, named_features, once, penalties, printing
from irlcheck.analysis.rounding import margin_tolerance
from irlcheck.analysis.samples.move_noise import noise_in
from irlcheck.analysis.samples.transition_noise import transition_noise
from irlcheck.arrays import Array, column_norms, norm, without_solver_error
from irlcheck.engine.contrasts import variation
from irlcheck.engine.fit import Weights, fit
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.projection import Projected
from irlcheck.engine.shared_moves import ahead
from irlcheck.engine.spectrum import Columns, Dependencies, Spectrum, analyse, reduced_span, stack
from irlcheck.model.rewards import Features
from irlcheck.thresholds import BEYOND_ROUNDING, CONSTANT_RESIDUAL, FEATURE_PENALTY, SOLVER_ERROR, THIN_MARGIN
from irlcheck.unknown import Unknown


def reachable_pairs(analysis: Analysis, mdp: Mdp) -> Array:
    """Every pair with known moves, of the states that the covered ones lead to."""
    return mdp.known & dynamics.reachable(analysis, mdp).available


def _ordinary(analysis: Analysis, mdp: Mdp) -> Projected:
    """Z on the reachable pairs that no feature penalises."""
    pairs = reachable_pairs(analysis, mdp)
    whole = dynamics.projected(analysis, dynamics.projection(analysis, mdp, pairs))
    if whole.size.max() < FEATURE_PENALTY or not (ordinary := pairs & ~penalties.in_features(analysis).pairs).any():
        return whole
    return dynamics.projected(analysis, dynamics.projection(analysis, mdp, ordinary))


def _spectrum(analysis: Analysis, pairs_in: Callable[[Mdp], Array], others: list[Columns]) -> Spectrum:
    model = analysis.model
    features = named_features(model)
    mdps = dynamics.every_environment(analysis)
    blocks = [penalties.apart(analysis, partial(_visible, analysis, mdp), pairs_in(mdp)) for mdp in mdps] + others
    if features.anchor_reward is not None:
        blocks.append(penalties.apart(analysis, partial(_raw, features.flow), model.problem.anchor_pairs))
    solver_error = max(dynamics.projection(analysis, mdp, pairs_in(mdp)).error for mdp in mdps) * features.size**0.5
    return analyse(stack(blocks), margin_tolerance(model, solver_error))


def _visible(analysis: Analysis, mdp: Mdp, pairs: Array) -> Columns:
    return dynamics.projected(analysis, dynamics.projection(analysis, mdp, pairs)).columns


def _raw(features: Features, pairs: Array, centred: bool = False) -> Columns:
    raw = features.array[pairs].astype(float)
    return Columns.of(raw - raw.mean(axis=0) if centred else raw, raw)


@once
def reachable_spectrum(analysis: Analysis) -> Spectrum:
    """Its null space is the directions of θ that no further data could reveal."""
    today = dynamics.today(analysis)
    mdp = dynamics.reachable(analysis, today)
    others = []
    if not mdp.complete:  # where the moves are unknown, only a constant is surely shaping
        beyond_a_constant = partial(_raw, named_features(analysis.model), centred=not today.terminal.any())
        others.append(penalties.apart(analysis, beyond_a_constant, mdp.available))
    return _spectrum(analysis, partial(reachable_pairs, analysis), others)


@once
def covered_spectrum(analysis: Analysis) -> Spectrum:
    """Its null space is the directions of θ that the covered pairs alone leave open, or show only by a thin margin."""
    model = analysis.model
    if model.fully_covered:
        return reachable_spectrum(analysis)
    covered = _spectrum(analysis, lambda mdp: model.covered & mdp.known, [])
    if model.gate.tolerance.rank is not None or is_thin(reachable_spectrum(analysis)):
        return covered
    return covered._replace(tolerance=max(covered.tolerance, THIN_MARGIN))


def is_thin(spectrum: Spectrum) -> bool:
    return bool(spectrum.rank and spectrum.values[spectrum.rank - 1] < THIN_MARGIN)


def weakest_is_printing(analysis: Analysis) -> bool:
    """Whether cutting the features or the transitions to a few digits could have made it visible."""
    model = analysis.model
    spectrum = reachable_spectrum(analysis)
    if not printing.may_be_printing(spectrum):
        return False
    mdp = dynamics.today(analysis)
    features = _ordinary(analysis, mdp)
    bounds = printing.printing_of_fit(model, spectrum.weakest)
    if printing.moves_look_printed(mdp):  # only then is the potential worth a solve
        potential = features.projection.split((features.raw @ spectrum.weakest)[:, None]).potential[:, 0]
        bounds += printing.printing_of_moves(mdp, potential)
    return printing.is_printing(spectrum, bounds[features.projection.pairs])


class InvisibleDirections(NamedTuple):
    exact: Dependencies
    hidden: Dependencies  # further ones, which estimated transitions cannot tell from shaping
    unsettled: Array  # (K, m): those on which they are too few to tell

    @property
    def all(self) -> Dependencies:
        """Both kinds, in one reduced form."""
        exact = self.exact.directions - self.exact.directions[:, self.hidden.pivots] @ self.hidden.directions
        return Dependencies(np.vstack([exact, self.hidden.directions]), self.exact.pivots + self.hidden.pivots)


@once
def invisible_directions(analysis: Analysis) -> InvisibleDirections:
    features = named_features(analysis.model)
    spectrum = reachable_spectrum(analysis)
    exact = spectrum.reduced()
    tested = ~np.isin(np.arange(features.size), exact.pivots)
    noise = transition_noise(analysis, features, dynamics.every_environment(analysis), tested)
    return InvisibleDirections(exact, reduced_span(noise.hidden, spectrum.size), noise.unsettled)


@once
def reportable(analysis: Analysis) -> Dependencies:
    """The one answer on what behaviour in the covered states leaves open, and so on what can be reported."""
    found = invisible_directions(analysis).all
    if analysis.attempt(covered_choices_suffice) is True:
        return found
    covered = covered_spectrum(analysis)
    if not invisible_directions(analysis).hidden.pivots:
        return covered.reduced()
    from scipy.linalg import orth

    both = orth(np.column_stack([covered.null, found.directions.T]) * covered.size[:, None], THIN_MARGIN)
    return reduced_span(both / covered.size[:, None], covered.size)


@once
def identified_by_behaviour(analysis: Analysis) -> Array:
    """(K,): the parameters that behaviour in the covered states identifies, the level of the reward aside."""
    found = reportable(analysis)
    only_the_level = len(found.pivots) == 1 and constant_is_invisible(analysis)
    return ~found.unidentified | only_the_level


@once
def covered_choices_suffice(analysis: Analysis) -> bool:
    """Whether they reveal all that further data could, if need be through the features of the states they lead to."""
    reachable = reachable_spectrum(analysis)
    covered = analysis.attempt(covered_spectrum)
    if not isinstance(covered, Unknown) and covered.rank >= reachable.rank:
        return True
    model = analysis.model
    features = named_features(model)
    theta = features.origin if model.recovered.theta is None else model.recovered.theta
    solver = behaviour.solver(analysis)
    scores = solver.response(solver.solve(features.value(theta)).policy, features.array)
    pairs = model.covered
    if model.evidence.panel is not None:  # that a pair was never chosen is evidence too
        pairs = model.problem.available & model.covered_states[:, None]
    moved = variation(scores, pairs)._replace(size=reachable.size / model.problem.temperature, peak=None)
    return analyse(moved, max(reachable.tolerance, BEYOND_ROUNDING * SOLVER_ERROR)).rank >= reachable.rank


def constant_is_invisible(analysis: Analysis) -> bool:
    return analysis.model.rewards.anchor_reward is None and spans_constant(analysis)


@once
def spans_constant(analysis: Analysis) -> bool:
    """Whether the features span a constant that is shaping in every environment."""
    features, *others = (_ordinary(analysis, mdp) for mdp in dynamics.every_environment(analysis))
    if not all(each.projection.hides_constant for each in (features, *others)):
        return False
    tolerance = reachable_spectrum(analysis).tolerance
    ones = np.ones(len(features.raw))
    level = fit(features.raw, ones, features.size, tolerance, Weights(ones))
    rounding = tolerance * (features.size @ np.abs(level.theta))
    return bool(norm(level.residual) <= min(rounding, CONSTANT_RESIDUAL * norm(ones)))


class NullDirection(NamedTuple):
    theta: Array  # 1 at `pivot`
    pivot: int
    reward: Array  # Φθ on the reachable pairs
    potential: Array  # the h with Φθ = βPh − h; 0 if the reward vanishes
    out_of_reach: bool  # it vanishes on the reachable pairs, but not on the rest


def null_directions(analysis: Analysis, found: Dependencies) -> list[NullDirection]:
    if not found.pivots:
        return []
    features = _ordinary(analysis, dynamics.today(analysis))
    rewards = features.raw @ found.directions.T
    sizes = features.size @ np.abs(found.directions.T)
    rounding = BEYOND_ROUNDING * reachable_spectrum(analysis).tolerance
    vanishes = column_norms(rewards) <= rounding * sizes
    out_of_reach = vanishes & _moves_unreached_pairs(analysis, found.directions, rounding)
    potentials = features.projection.split(np.where(vanishes, 0, rewards), sizes).potential
    return [
        NullDirection(theta, pivot, rewards[:, at], without_solver_error(potentials[:, at]), bool(out_of_reach[at]))
        for at, (theta, pivot) in enumerate(zip(found.directions, found.pivots, strict=True))
    ]


def _moves_unreached_pairs(analysis: Analysis, directions: Array, rounding: float) -> Array:
    unreached = analysis.model.problem.available & ~reachable_pairs(analysis, dynamics.today(analysis))
    raw = named_features(analysis.model).array[unreached]
    return column_norms(raw @ directions.T) > rounding * (column_norms(raw) @ np.abs(directions.T))


@once
def directions_are_estimated(analysis: Analysis) -> bool:
    """Whether another sample of moves would give other invisible directions."""
    found = invisible_directions(analysis)
    mdp = dynamics.today(analysis)
    noise = noise_in(analysis, mdp)
    if noise is None or found.hidden.pivots:
        return bool(found.hidden.pivots)
    projection = _ordinary(analysis, mdp).projection
    for direction in null_directions(analysis, found.exact):
        error = noise.draws(ahead(mdp.transitions, direction.potential), 1)[projection.pairs][:, 0]
        if norm(projection.visible(error)) > THIN_MARGIN * norm(direction.reward):
            return True
    return False
