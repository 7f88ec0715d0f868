"""The estimate that claims start from, with its sampling error, among all the θ that fit as well."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, behaviour, named_features, once
from irlcheck.analysis.behaviour import Candidate
from irlcheck.analysis.claims.curved_set import CurvedSet
from irlcheck.analysis.claims.flat_set import FlatSet
from irlcheck.analysis.claims.identified_set import End, IdentifiedSet, Range
from irlcheck.analysis.identifiability.identification import identification
from irlcheck.analysis.identifiability.invisible_parameters import reachable_spectrum, reportable
from irlcheck.analysis.plane import Plane, onto_anchor
from irlcheck.analysis.recovered.agreements import Equality, declarations, flow_at
from irlcheck.analysis.recovered.equations import anchor_gap
from irlcheck.analysis.recovered.linear_fit import LinearFit
from irlcheck.analysis.reference import first_reward, fit_if_any, reference, reference_or_zero
from irlcheck.analysis.samples.information import critical_root
from irlcheck.analysis.samples.maximum_likelihood import as_the_panel_sees_it, maximum_likelihood, precision
from irlcheck.analysis.samples.table_sample import panel_estimate
from irlcheck.analysis.variants import freed, moved_to, normalised_values
from irlcheck.arrays import Array, column_norms
from irlcheck.model.rewards import Features
from irlcheck.thresholds import EXACT_RESIDUAL
from irlcheck.unknown import Unknown

Source = Literal["theta", "fitted", "likelihood", "values", "table"]


class Figure(NamedTuple):
    """A quantity over the θ that fit equally well. Its ends are equal where it is identified, and None where open."""

    low: float | None
    high: float | None
    errors: tuple[float | None, float | None] = (None, None)  # the standard error of each end
    interval: tuple[float | None, float | None] | None = None  # each end, widened by its own sampling error

    @property
    def is_a_range(self) -> bool:
        """With at least one end."""
        return self.low != self.high

    def shifted(self, by: float) -> "Figure":
        moved = Figure(_plus(self.low, by), _plus(self.high, by), self.errors, self.interval)
        return moved.widened(-by, by)

    def widened(self, below: float, above: float) -> "Figure":
        """With a wider interval, if it has one."""
        if self.interval is None:
            return self
        low, high = self.interval
        return self._replace(interval=(_plus(low, -below), _plus(high, above)))


def _plus(end: float | None, amount: float) -> float | None:
    return None if end is None else end + amount


OPEN_FIGURE = Figure(None, None)


class Basis:
    """`analysis` has the derivatives at the estimate. `source` is None if there is none, and θ is a stand-in."""

    def __init__(self, fitted: Analysis, analysis: Analysis, reward: Candidate, source: Source | None) -> None:
        self.fitted = fitted  # with the normalised parameters held
        self.analysis = analysis
        self.reward = reward
        self.source = source

    @cached_property
    def fitting(self) -> IdentifiedSet:
        assert self.reward.theta is not None
        is_flat = named_features(self.analysis.model).is_linear
        return (FlatSet if is_flat else CurvedSet)(self.analysis, self.reward.theta)

    @cached_property
    def covariance(self) -> Array | None:
        """Of the estimate, if there is a panel. A normalised parameter has none."""
        found = self.fitted.attempt(precision)
        if isinstance(found, Unknown) or self.reward.theta is None:
            return None
        if not maximum_likelihood(self.fitted).is_finite or _rests_on_absent_data(self.fitted):
            return None
        return np.pad(found.total, (0, len(self.reward.theta) - len(found.total)))

    def figure(self, ends: Range, whole_variance: Callable[[End], float | None] = lambda _: None) -> Figure:
        """`whole_variance` is for a quantity that has more sampling error than that of θ."""
        low, high = ends
        below = self._error(low, whole_variance(low))
        above = below if high is low else self._error(high, whole_variance(high))
        if below is None and above is None:
            return Figure(low.value, high.value)
        interval = self._interval_end(low, below, -1), self._interval_end(high, above, 1)
        return Figure(low.value, high.value, (below, above), interval)

    def _error(self, end: End, variance: float | None) -> float | None:
        if end.gradient is None or self.covariance is None:
            return None
        if variance is None:
            variance = float(end.gradient @ self.covariance @ end.gradient)
        return max(0.0, variance) ** 0.5

    def _interval_end(self, end: End, error: float | None, side: int) -> float | None:
        """About θ̂, whose errors these are. From another estimate, the step there is exact for a linear quantity."""
        if end.value is None or end.gradient is None or error is None:
            return None
        best = maximum_likelihood(self.fitted).point.theta
        to_the_best = end.gradient[: len(best)] @ (best - self.fitting.centre[: len(best)])
        return end.value + float(to_the_best) + side * critical_root() * error


@once
def basis(analysis: Analysis) -> Basis:
    reward, source = _estimate(analysis)
    return Basis(analysis, _with_origin(analysis, reward), reward, None if _rests_on_absent_data(analysis) else source)


@once
def freed_basis(analysis: Analysis) -> Basis:
    """With the normalised parameters free."""
    held = basis(analysis)
    return held if freed(analysis) is analysis else _freed(analysis, held.reward, held.source)


@once
def likeliest_basis(analysis: Analysis) -> Basis:
    """At θ̂, with the normalised parameters free."""
    return _freed(analysis, maximum_likelihood(analysis).candidate, "likelihood")


def _rests_on_absent_data(analysis: Analysis) -> bool:
    """Whether further environments identify more than the panel does, though it holds no choice made in them."""
    model = analysis.model
    if model.evidence.panel is None or not model.problem.environments:
        return False
    return identification(as_the_panel_sees_it(analysis)).invisible > identification(analysis).invisible


def _freed(analysis: Analysis, reward: Candidate, source: Source | None) -> Basis:
    if held := normalised_values(analysis.model.rewards):
        assert reward.theta is not None
        reward = Candidate(reward.reward, np.append(reward.theta, [*held.values()]))
    return Basis(analysis, _with_origin(freed(analysis), reward), reward, source)


def _with_origin(analysis: Analysis, reward: Candidate) -> Analysis:
    """With every class's derivatives at the reward's θ."""
    model = analysis.model
    classes = [model.rewards, *(scenario.rewards for scenario in model.scenarios.values())]
    curved = [each for each in classes if isinstance(each, Features) and not each.is_linear]
    if reward.theta is None or all(np.array_equal(each.origin, reward.theta) for each in curved):
        return analysis
    return moved_to(analysis, reward.theta)


def _estimate(analysis: Analysis) -> tuple[Candidate, Source | None]:
    model = analysis.model
    found = reference(analysis)
    if found is None:
        return reference_or_zero(analysis), None
    if model.features is None:
        return _estimated_table(analysis, found)
    if found.theta is model.recovered.theta:
        return found, "theta"
    fitted = fit_if_any(analysis)
    if fitted and found is fitted.candidate:
        found, left_open = _on_the_anchor(analysis, fitted)
        return found, "fitted" if _moves_no_choice(analysis, left_open) else None
    estimate = analysis.attempt(maximum_likelihood)
    if isinstance(estimate, Unknown):
        return found, "values" if _values_stand(analysis) else None
    return found, "likelihood" if estimate.is_finite else None


def _estimated_table(analysis: Analysis, recovered: Candidate) -> tuple[Candidate, Source | None]:
    """A reward that breaks the table's restrictions may fit today by shaping, so it gives way to the panel."""
    if analysis.model.evidence.panel is None or not _breaks_a_declaration(analysis):
        return recovered, "table" if _table_is_whole(analysis) else None
    estimate = analysis.attempt(panel_estimate)
    if isinstance(estimate, Unknown) or not estimate.is_finite:
        return recovered, None
    return Candidate(estimate.candidate.reward), "likelihood"


def _breaks_a_declaration(analysis: Analysis) -> bool:
    gaps = (each.found.gap for each in declarations(analysis) if isinstance(each.found, Equality))
    return any(gap.relative > EXACT_RESIDUAL and not gap.printed for gap in gaps)


def _on_the_anchor(analysis: Analysis, fitted: LinearFit) -> tuple[Candidate, Array]:
    """The fit, with `anchor_reward` settling what it can of the rest, and the directions that are then left open."""
    features = named_features(analysis.model)
    if features.anchor_reward is None or not features.is_linear or not fitted.null.size:
        return fitted.candidate, fitted.null
    plane = Plane(fitted.theta, fitted.null)
    for any_level in (True, False):  # the level comes last, since the features may have no way to meet it
        plane = onto_anchor(analysis, plane, any_level=any_level)
    return Candidate.at(features, plane.origin), plane.basis


def _values_stand(analysis: Analysis) -> bool:
    """Beside a panel, segments or an `anchor_reward` that they miss, those under `parameters` are only a start."""
    model = analysis.model
    if model.segments or (model.evidence.panel is not None and model.problem.has_dynamics):
        return False
    if model.rewards.anchor_reward is None:
        return True
    gap = anchor_gap(analysis, flow_at(model, named_features(model).origin))
    return gap is None or not gap.relative or gap.printed


def _moves_no_choice(analysis: Analysis, directions: Array) -> bool:
    """Whether a fit leaves open only what behaviour does."""
    if not directions.size or not analysis.model.problem.has_dynamics:
        return True
    rows, size = reportable(analysis).identified, reachable_spectrum(analysis).size[:, None]
    lengths = np.outer(column_norms(rows.T / size), column_norms(directions * size))
    return bool((np.abs(rows @ directions) <= EXACT_RESIDUAL * lengths).all())


def _table_is_whole(analysis: Analysis) -> bool:
    """Whether what was recovered gives the behaviour in every state that matters."""
    model = analysis.model
    recovered = model.recovered
    given = first_reward(model)
    # Contrasts leave the level in each state open, and a policy the shaping that another environment would reveal.
    partial = recovered.source == "contrasts" or model.problem.environments
    if given is None and partial and model.rewards.anchor_reward is None:
        return False
    values = given or next(iter(recovered.values.values()))
    return not np.isnan(values.array[behaviour.solver(analysis).mdp.available]).any()
