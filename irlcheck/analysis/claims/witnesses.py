"""Two rewards that agree today and part in a scenario."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, behaviour
from irlcheck.analysis.behaviour import Candidate, PolicyChange, largest_change
from irlcheck.analysis.claims.exposure import Direction, Exposure
from irlcheck.analysis.claims.flat_set import FlatSet
from irlcheck.analysis.claims.predictions import Prediction
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.identifiability.invisible_tables import table_of
from irlcheck.arrays import TINY, Array, in_digits
from irlcheck.engine import Unsolved
from irlcheck.engine.bellman import soft_maximum
from irlcheck.model import Model
from irlcheck.thresholds import POLICY_CHANGE, RESOLUTION, THIN_MARGIN
from irlcheck.unknown import Unknown

_PLAUSIBLE = 2  # times the typical reward
_WITNESS_SIZES = 3  # tried in turn, each at the cost of a solve
_WITNESS_GAP = 2  # times the temperature: how far a witness moves the reward, which is enough to show in choices


class Witness(NamedTuple):
    direction: Direction
    step: float  # the second is the first plus this times the direction
    rewards: tuple[Array, Array]
    thetas: tuple[Array, Array] | None
    change: PolicyChange | Unknown


def find_witness(analysis: Analysis, tomorrow: Tomorrow) -> Witness | None:
    """None if the scenario's choices are identified."""
    exposure = tomorrow.search.revealed()
    if exposure is None and tomorrow.opens_unknown_moves:
        raise Unsolved("the scenario opens pairs whose transitions are not known")
    first = tomorrow.basis.reward
    if not tomorrow.is_linear:
        return _curved_witness(tomorrow, exposure)
    if exposure is None:
        return None
    for step in _steps(analysis.model, first.reward, exposure):
        second = _moved(analysis, first, exposure.direction, step)
        change = analysis.attempt(_change_to, tomorrow, second)
        if isinstance(change, Unknown) or change.size > POLICY_CHANGE:
            break
    thetas = None if first.theta is None or second.theta is None else (first.theta, second.theta)
    return Witness(exposure.direction, step, (first.reward, second.reward), thetas, change)


def _moved(analysis: Analysis, first: Candidate, direction: Direction, step: float) -> Candidate:
    model = analysis.model
    shift = step * direction.theta
    reward = first.reward + model.rewards.change(shift)
    if first.theta is not None:
        return Candidate(reward, _sum(first.theta, shift))
    is_constant = direction.potential is None and direction.unobserved is None
    if model.fully_covered or is_constant or table_of(model).tying.joins_states:
        return Candidate(reward)
    potential = 0.0 if direction.potential is None else step * direction.potential
    evened = analysis.attempt(_with_todays_choices, first, reward, potential)
    return Candidate(reward if isinstance(evened, Unknown) else evened)


def _with_todays_choices(analysis: Analysis, first: Candidate, reward: Array, potential: Array | float) -> Array:
    """What a change does on pairs that are not covered would reach the rest through V. A state's level undoes that."""
    solver = behaviour.solver(analysis)
    value = behaviour.solution(analysis, first).value - potential
    q = reward + solver.ending + solver.mdp.expect(value)
    excess = soft_maximum(q, solver.mdp.available, solver.temperature).value - value
    evened = reward - np.where(solver.mdp.terminal, 0, excess)[:, None]
    anchored = analysis.model.rewards.anchor_reward and behaviour.anchored_equivalent(analysis, evened)
    return evened if anchored is None else anchored


def _sum(theta: Array, shift: Array) -> Array:
    """What cancels is 0, and not its rounding."""
    total = theta + shift
    return np.where(np.abs(total) <= RESOLUTION * np.abs(shift), 0.0, total)


def _curved_witness(tomorrow: Tomorrow, exposure: Exposure | None) -> Witness | None:
    """Derivatives can miss a dependence, or show one that no other θ bears out, so both θ are solved."""
    analysis, first, fitting = tomorrow.analysis, tomorrow.basis.reward, tomorrow.basis.fitting
    for twin in fitting.twins:
        second = Candidate.at(analysis.model.rewards, twin.theta)
        change = _change_to(analysis, tomorrow, second)
        if change.size > THIN_MARGIN:
            rewards, thetas = (first.reward, second.reward), (fitting.centre, twin.theta)
            return Witness(Direction(twin.direction), twin.step, rewards, thetas, change)
    if exposure:
        raise Unsolved("it turns on a direction that is invisible at these very values, but no other θ bore that out")
    return None


def within_bounds(
    analysis: Analysis, tomorrow: Tomorrow, witness: Witness, predicted: Prediction | Unknown | None, confined: bool
) -> Witness | None:
    """From one end of a range to the other, or else along its own direction. None if the two do not part."""
    if witness.thetas is None or not (fitting := tomorrow.basis.fitting).has_bounds:
        return None
    ends = predicted.extremes if isinstance(predicted, Prediction) else None
    if ends is None and isinstance(fitting, FlatSet):
        ends = fitting.ends_along(witness.direction.theta)
    if ends is None:
        return None
    first, second = (fitting.plausible(end, rays_matter=not confined) for end in ends)
    before, after = (tomorrow.solve(tomorrow.scenario.rewards.value(theta)).policy for theta in (first, second))
    rewards = analysis.model.rewards
    change = largest_change(before, after, ~tomorrow.mdp.terminal)
    if change.size <= THIN_MARGIN:
        return None
    return witness._replace(
        rewards=(rewards.value(first), rewards.value(second)), thetas=(first, second), change=change
    )


def _steps(model: Model, reward: Array, exposure: Exposure) -> list[float]:
    """Round sizes for a witness: up to one that is sure to show, from one no larger than the reward itself."""
    temperature, pairs = model.problem.temperature, model.covered
    showing = _WITNESS_GAP * temperature / exposure.peak
    typical = max(_WITNESS_GAP * temperature, float(np.median(np.abs(reward[pairs]))))
    plausible = _PLAUSIBLE * typical / max(np.abs(model.rewards.change(exposure.direction.theta)[pairs]).max(), TINY)
    sizes = np.geomspace(plausible, showing, _WITNESS_SIZES) if plausible < showing else np.array([showing])
    return in_digits(sizes, 1).tolist()


def _change_to(analysis: Analysis, tomorrow: Tomorrow, other: Candidate) -> PolicyChange:
    after = tomorrow.solve(other.under(tomorrow.scenario.rewards)).policy
    return largest_change(tomorrow.solution.policy, after, ~tomorrow.mdp.terminal)
