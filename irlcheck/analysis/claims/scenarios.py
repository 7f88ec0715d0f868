"""What each scenario's prediction depends on."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, once
from irlcheck.analysis.behaviour import PolicyChange, largest_change
from irlcheck.analysis.claims.basis import Basis, freed_basis, likeliest_basis
from irlcheck.analysis.claims.predictions import Drift, Openness, Prediction, openness, prediction, welfare_drift
from irlcheck.analysis.claims.tomorrow import Tomorrow
from irlcheck.analysis.claims.transfer import Transfer, transfer
from irlcheck.analysis.claims.witnesses import Witness, find_witness, within_bounds
from irlcheck.analysis.identifiability.identification import Weakness, weakness
from irlcheck.analysis.reference import fit_if_any, reference
from irlcheck.analysis.samples.goodness import specification
from irlcheck.analysis.samples.resolution import Shortfall
from irlcheck.analysis.samples.table_sample import lacks_an_estimate, never_chosen, with_parameters
from irlcheck.arrays import Array, largest
from irlcheck.engine import Unsolved
from irlcheck.thresholds import EXACT_RESIDUAL
from irlcheck.unknown import Truth, Unknown

_CITED = 3  # pairs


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
    no_estimate: Truth  # the panel leaves part of the reward without a finite one
    never_chosen: Array  # the numbered pairs that are the cause of that in a table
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

    @property
    def open_parameters(self) -> list[str]:
        """Those that are not identified, once the normalised ones are free."""
        features = self.basis.analysis.model.features
        return [] if features is None else list(compress(features.names, self.basis.fitting.moved))


@once
def outlooks(analysis: Analysis) -> Outlooks:
    if not analysis.model.scenarios:
        raise Missing("`counterfactuals`")
    start = freed_basis(analysis)
    return Outlooks(start, {name: _outlook(analysis, name, Tomorrow(start, name)) for name in analysis.model.scenarios})


def _outlook(analysis: Analysis, name: str, tomorrow: Tomorrow) -> Outlook:
    freed = tomorrow.analysis
    witness = freed.attempt(find_witness, tomorrow)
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
    choices_move = freed.model.features is not None and isinstance(witness, Witness)
    open_choices = freed.attempt(openness, tomorrow, welfare=False) if choices_move else None
    if isinstance(witness, Witness) and isinstance(open_choices, Openness):
        within = freed.attempt(within_bounds, tomorrow, witness, predicted, open_choices.confined)
        witness = within if isinstance(within, Witness) else witness
    welfare_moves = freed.model.features is not None and (choices_move or isinstance(drift, Drift))
    extrapolation = freed.attempt(_extrapolation, tomorrow)
    solved = isinstance(witness, Witness) or (isinstance(extrapolation, Extrapolation) and extrapolation.share > 0)
    no_estimate = analysis.attempt(lacks_an_estimate)
    tested = analysis.attempt(specification)
    return Outlook(
        claims=tomorrow.scenario.claims,
        witness=witness,
        drift=drift,
        open_choices=open_choices,
        open_welfare=freed.attempt(openness, tomorrow, welfare=True) if welfare_moves else None,
        prediction=predicted,
        transfer=None if tomorrow.moves_an_average else analysis.attempt(transfer, tomorrow),
        moves_an_average=tomorrow.moves_an_average,
        weakness=weak,
        extrapolation=extrapolation,
        projection_gap=analysis.attempt(_projection_gap, tomorrow),
        no_estimate=no_estimate,
        never_chosen=never_chosen(analysis) if no_estimate is True else np.empty(0, dtype=int),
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
    model = start.fitted.model
    if model.evidence.panel is None or (start.source == "likelihood" and model.features):
        return own
    likeliest = start.fitted.attempt(_at_the_likeliest, name, choices, welfare)
    return own._replace(without_errors=likeliest) if isinstance(likeliest, Unknown) else own.with_errors_of(likeliest)


def _at_the_likeliest(analysis: Analysis, name: str, choices: bool, welfare: bool) -> Prediction:
    if lacks_an_estimate(analysis):
        raise Unsolved("the estimate does not exist")
    best = likeliest_basis(with_parameters(analysis))
    return prediction(best.analysis, Tomorrow(best, name), choices, welfare)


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
