"""What each scenario's prediction depends on."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, once
from irlcheck.analysis.behaviour import Candidate, PolicyChange, largest_change
from irlcheck.analysis.claims.basis import Basis, freed_basis, likeliest_basis
from irlcheck.analysis.claims.exposure import Direction, Exposure
from irlcheck.analysis.claims.identified_set import FlatSet
from irlcheck.analysis.claims.predictions import Drift, Openness, Prediction, openness, prediction, welfare_drift
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.claims.transfer import Transfer, transfer
from irlcheck.analysis.identifiability.identification import Weakness, weakness
from irlcheck.analysis.reference import fit_if_any, reference
from irlcheck.analysis.samples.goodness import specification
from irlcheck.analysis.samples.maximum_likelihood import Estimate, maximum_likelihood
from irlcheck.analysis.samples.resolution import Shortfall
from irlcheck.arrays import TINY, Array, largest
from irlcheck.engine import Unsolved
from irlcheck.model import Model
from irlcheck.thresholds import EXACT_RESIDUAL, POLICY_CHANGE, RESOLUTION, THIN_MARGIN
from irlcheck.unknown import Truth, Unknown

_CITED = 3  # pairs
_PLAUSIBLE = 2  # times the typical reward
_WITNESS_SIZES = 3  # tried in turn, each at the cost of a solve
_WITNESS_GAP = 2  # times the temperature: how far a witness moves the reward, which is enough to show in choices


class Witness(NamedTuple):
    """Two rewards that agree today and part in the scenario."""

    direction: Direction
    step: float  # the second is the first plus this times the direction
    rewards: tuple[Array, Array]
    thetas: tuple[Array, Array] | None
    change: PolicyChange | Unknown


class Extrapolation(NamedTuple):
    share: float  # of discounted time, spent on pairs that are not covered
    pairs: Array  # the heaviest of them


class ProjectionGap(NamedTuple):
    """From the recovered reward to its projection on the features."""

    change: PolicyChange
    pairs: Array  # the most responsible
    misfit: Array  # on those


class Outlook(NamedTuple):
    claims: tuple[str, ...]
    witness: Witness | Unknown | None  # None if the scenario's choices are identified
    drift: Drift | Unknown | None  # None if its welfare is as identified as its choices
    open_choices: Openness | Unknown | None  # None without parameters, or if they are identified
    open_welfare: Openness | Unknown | None
    prediction: Prediction | Unknown | None  # None without an estimate
    transfer: Transfer | Unknown | None
    moves_an_average: bool  # the recovered reward depends on the next state, and the scenario changes the moves
    weakness: Weakness  # of the part of the reward that an identified prediction needs
    extrapolation: Extrapolation | Unknown
    projection_gap: ProjectionGap | Unknown | None  # None if the features fit exactly
    estimate: Estimate | None  # from the panel, if there is one
    class_shortfall: Shortfall | None  # of the reward class, against its frequencies
    local: bool  # the reward is not linear in θ, today or in the scenario
    from_zero: bool  # nothing was recovered, so the policies here are those of a reward of 0

    @property
    def choices_are_open(self) -> Truth:
        return self.witness if isinstance(self.witness, Unknown) else self.witness is not None

    @property
    def welfare_is_open(self) -> Truth:
        """Where choices move, V is strictly convex along the direction that moves them."""
        if self.witness is not None:
            return self.choices_are_open
        return self.drift if isinstance(self.drift, Unknown) else self.drift is not None

    @property
    def claim_is_open(self) -> Truth:
        return self.welfare_is_open if "welfare" in self.claims else self.choices_are_open

    @property
    def openness(self) -> Openness | None:
        """Of what is claimed."""
        found = self.open_welfare if "welfare" in self.claims else self.open_choices
        return None if isinstance(found, Unknown) else found

    @property
    def is_confined(self) -> bool:
        """Whether the bounds keep an open claim within a range."""
        return self.openness is not None and self.openness.confined

    @property
    def uncovered_share(self) -> float | Unknown:
        return self.extrapolation if isinstance(self.extrapolation, Unknown) else self.extrapolation.share

    @property
    def policy_gap(self) -> float | Unknown | None:
        gap = self.projection_gap
        return gap.change.size if isinstance(gap, ProjectionGap) else gap


class Outlooks(NamedTuple):
    basis: Basis
    scenarios: dict[str, Outlook]


@once
def outlooks(analysis: Analysis) -> Outlooks:
    if not analysis.model.scenarios:
        raise Missing("`counterfactuals`")
    start = freed_basis(analysis)
    return Outlooks(start, {name: _outlook(analysis, name, Tomorrow(start, name)) for name in analysis.model.scenarios})


def _outlook(analysis: Analysis, name: str, tomorrow: Tomorrow) -> Outlook:
    freed = tomorrow.analysis
    witness = freed.attempt(_witness, tomorrow)
    weak = Weakness()
    if witness is None:
        found = freed.attempt(weakness)
        witness, weak = (found, weak) if isinstance(found, Unknown) else (None, found)
    drift = freed.attempt(welfare_drift, tomorrow) if witness is None else None
    predicted = None
    if tomorrow.basis.source and not isinstance(witness, Unknown):
        predicted = freed.attempt(
            _predicted, tomorrow, name, choices=witness is None, welfare=witness is None and drift is None
        )
    if isinstance(witness, Witness):
        within = freed.attempt(_within_bounds, tomorrow, witness, predicted)
        witness = within if isinstance(within, Witness) else witness
    choices_move = freed.model.features is not None and isinstance(witness, Witness)
    welfare_moves = freed.model.features is not None and (choices_move or isinstance(drift, Drift))
    extrapolation = freed.attempt(_extrapolation, tomorrow)
    solved = isinstance(witness, Witness) or (isinstance(extrapolation, Extrapolation) and extrapolation.share > 0)
    estimate = analysis.attempt(maximum_likelihood)
    tested = analysis.attempt(specification)
    return Outlook(
        claims=tomorrow.scenario.claims,
        witness=witness,
        drift=drift,
        open_choices=freed.attempt(openness, tomorrow, welfare=False) if choices_move else None,
        open_welfare=freed.attempt(openness, tomorrow, welfare=True) if welfare_moves else None,
        prediction=predicted,
        transfer=None if tomorrow.moves_an_average else analysis.attempt(transfer, tomorrow),
        moves_an_average=tomorrow.moves_an_average,
        weakness=weak,
        extrapolation=extrapolation,
        projection_gap=analysis.attempt(_projection_gap, tomorrow),
        estimate=None if isinstance(estimate, Unknown) else estimate,
        class_shortfall=None if isinstance(tested, Unknown) else tested.shortfall,
        local=not tomorrow.is_linear,
        from_zero=solved and reference(analysis) is None,
    )


def _predicted(analysis: Analysis, tomorrow: Tomorrow, name: str, choices: bool, welfare: bool) -> Prediction:
    """Its errors and intervals are those at θ̂, whichever estimate gives its values."""
    start = tomorrow.basis
    if tomorrow.moves_an_average and start.source in ("table", "fitted"):
        raise Unsolved("the recovered reward is a mean over today's next states")
    own = prediction(analysis, tomorrow, choices, welfare)
    if start.source == "likelihood" or start.covariance is None:
        return own
    best = likeliest_basis(start.fitted)
    return own.with_errors_of(prediction(best.analysis, Tomorrow(best, name), choices, welfare))


def _witness(analysis: Analysis, tomorrow: Tomorrow) -> Witness | None:
    exposure = tomorrow.search.revealed()
    if exposure is None and tomorrow.opens_unknown_moves:
        raise Unsolved("the scenario opens pairs whose transitions are not known")
    rewards, first = analysis.model.rewards, tomorrow.basis.reward
    if not tomorrow.is_linear:
        return _curved_witness(tomorrow, exposure)
    if exposure is None:
        return None
    for step in _steps(analysis.model, first.reward, exposure):
        shift = step * exposure.direction.theta
        second = Candidate(
            first.reward + rewards.change(shift), None if first.theta is None else _sum(first.theta, shift)
        )
        change = analysis.attempt(_change_to, tomorrow, second)
        if isinstance(change, Unknown) or change.size > POLICY_CHANGE:
            break
    thetas = None if first.theta is None or second.theta is None else (first.theta, second.theta)
    return Witness(exposure.direction, step, (first.reward, second.reward), thetas, change)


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


def _within_bounds(
    analysis: Analysis, tomorrow: Tomorrow, witness: Witness, predicted: Prediction | Unknown | None
) -> Witness | None:
    """From one end of a range to the other, or else along its own direction. None if the two do not part."""
    if witness.thetas is None or not (fitting := tomorrow.basis.fitting).has_bounds:
        return None
    ends = predicted.extremes if isinstance(predicted, Prediction) else None
    if ends is None and isinstance(fitting, FlatSet):
        ends = fitting.ends_along(witness.direction.theta)
    if ends is None:
        return None
    first, second = map(fitting.plausible, ends)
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
    sizes = np.geomspace(plausible, showing, _WITNESS_SIZES) if plausible < showing else [showing]
    return [float(f"{size:.1g}") for size in sizes]


def _change_to(analysis: Analysis, tomorrow: Tomorrow, other: Candidate) -> PolicyChange:
    after = tomorrow.solve(other.under(tomorrow.scenario.rewards)).policy
    return largest_change(tomorrow.solution.policy, after, ~tomorrow.mdp.terminal)


def _extrapolation(analysis: Analysis, tomorrow: Tomorrow) -> Extrapolation:
    uncovered = tomorrow.mdp.available & ~analysis.model.covered
    if not uncovered.any():
        return Extrapolation(0.0, np.empty(0, dtype=int))
    time = np.where(uncovered, tomorrow.occupancy(tomorrow.solution.policy), 0)
    return Extrapolation(float(time.sum()), largest(time.ravel(), _CITED))


def _projection_gap(analysis: Analysis, tomorrow: Tomorrow) -> ProjectionGap | None:
    fitted = fit_if_any(analysis)
    if fitted is None or fitted.residual <= EXACT_RESIDUAL or reference(analysis) is not fitted.candidate:
        return None
    projected = tomorrow.solution.policy
    recovered = tomorrow.solve(tomorrow.reward + fitted.misfit).policy
    visits = tomorrow.occupancy(projected) + tomorrow.occupancy(recovered)
    pairs = largest((fitted.misfit * tomorrow.scenario.reward_scale * visits).ravel(), _CITED)
    return ProjectionGap(largest_change(recovered, projected, ~tomorrow.mdp.terminal), pairs, fitted.misfit.flat[pairs])
