"""The features' best fit to what was recovered: which pairs take part, and which approximations make it up."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, dynamics, named_features, once, penalties
from irlcheck.analysis.behaviour import Bounded, Candidate, bounded, reward_behind
from irlcheck.analysis.printing import printing_of_fit
from irlcheck.analysis.recovered.approximations import Approximation, UpToShaping, on_contrasts
from irlcheck.arrays import Array, column_norms, norm
from irlcheck.engine import Unsolved
from irlcheck.engine.fit import Weights, fit
from irlcheck.engine.projection import weighted_split
from irlcheck.model import Model
from irlcheck.model.rewards import Features
from irlcheck.thresholds import LARGE_RESIDUAL, RESOLUTION, REWARD_PENALTY, SOLVER_ERROR, rank_tolerance, rounding_error

_EVEN_WEIGHTS = 1e-5  # no row's bound is taken below this share of the largest, which keeps the fit well conditioned
_ITERATIONS = 100  # of a fit that is not linear; under ten are usual
_HALVINGS = 20  # of a step that fits no better
_SETTLED = 1e-4  # of the misfit: a step this small changes its length by under a hundred-millionth
_OUTLIER = 3  # times its bound: least squares can leave one row this far out although another θ would not


class LinearFit(NamedTuple):
    source: str
    main: Approximation  # of the contrasts or, for a policy, up to shaping
    candidate: Candidate  # the fitted reward
    unidentified: Array
    null: Array  # (K, d): the directions in which θ fits as well
    misfit: Array  # (S, A): the recovered reward less the fitted one, and 0 where it is unknown or penalised
    printing: Array  # (S, A): how far the printing of the recovered values can have moved each
    shaped: Approximation | None = None  # up to shaping, at any θ
    levels: Approximation | None = None  # for a reward: up to shaping, at the θ of its contrasts
    unmatched: Array | None = None  # the numbered pairs with a penalty that only one side has, if there are any
    undone: bool = False  # both sides have a penalty, but the fitted θ cancels or reverses that of the features

    @property
    def theta(self) -> Array:
        assert self.candidate.theta is not None
        return self.candidate.theta

    @property
    def residual(self) -> float:
        return max(self.main.relative, self.levels.relative if self.levels else 0.0)

    @property
    def at_origin(self) -> float:
        return float(np.hypot(self.main.at_origin, self.levels.at_origin if self.levels else 0.0))

    @property
    def freedom(self) -> int:
        return max(self.main.freedom, self.levels.freedom if self.levels else 0)

    def nearest(self, theta: Array) -> Array:
        """Of the θ that fit as well as this one, that which is nearest to another."""
        return self.theta + self.null @ np.linalg.lstsq(self.null, theta - self.theta, rcond=None)[0]


def _on(analysis: Analysis, pairs: Array) -> Analysis:
    """With only these (S, A) of its covered pairs, unless that is all of them or none."""
    model = analysis.model
    if not pairs.any() or np.array_equal(pairs, model.covered):
        return analysis
    return Analysis(replace(model, evidence=replace(model.evidence, stated_cover=pairs)))


@once
def _where_recovered(analysis: Analysis) -> Analysis:
    """Of environments side by side, those that give no values to fit are left uncovered."""
    model = analysis.model
    if model.recovered.source is None:
        return analysis
    return _on(analysis, model.covered & ~np.isnan(model.recovered.values[model.recovered.source].array))


@once
def without_penalties(analysis: Analysis) -> Analysis:
    """The model with its penalised pairs left uncovered. Matrices over the contrasts tie the rows down as they are."""
    analysis = _where_recovered(analysis)
    model = analysis.model
    recovered = model.recovered
    if recovered.source is None or recovered.covariance is not None or recovered.weight_matrix is not None:
        return analysis
    values = recovered.values[recovered.source].array
    penalised = (
        penalties.in_values(model, values, recovered.source == "contrasts") | penalties.in_features(analysis).pairs
    )
    return _on(analysis, model.covered & ~penalised)


@once
def linear_fit(analysis: Analysis) -> LinearFit:
    model = analysis.model
    features, source = model.features, model.recovered.source
    if features is None or source is None:
        raise Missing.among({"`features`": features, "`recovered` contrasts, reward, policy or q": source})
    analysis = _as_fitted(analysis)
    return _linearised(analysis, source) if named_features(analysis.model).is_linear else _iterated(analysis, source)


@once
def _as_fitted(analysis: Analysis) -> Analysis:
    """A recovered reward is that of one period, so it is fitted without what the parameters do through the future."""
    analysis = _where_recovered(analysis)
    model = analysis.model
    features = named_features(model)
    if features.flow is features or model.recovered.source in ("policy", "q"):
        return analysis
    return Analysis(replace(model, rewards=features.flow))


def _iterated(analysis: Analysis, source: str) -> LinearFit:
    """Gauss and Newton's method: fit the derivatives, move there, and fit again."""
    features = named_features(analysis.model)
    found = _linearised(analysis, source)
    for _ in range(_ITERATIONS):
        if _is_settled(analysis.model, features, found):
            return found
        step = np.clip(found.theta, *features.bounds) - features.origin
        for halvings in range(_HALVINGS):
            with suppress(Unsolved):
                moved = features.at(features.origin + step / 2**halvings)
                trial = _linearised(Analysis(replace(analysis.model, rewards=moved)), source)
                if trial.at_origin < found.at_origin:
                    features, found = moved, trial
                    break
        else:
            break
    raise Unsolved("the fit of the utility did not converge within its bounds; start from other `parameters`")


def _is_settled(model: Model, features: Features, found: LinearFit) -> bool:
    """Whether the step that the derivatives propose is too small to matter beside the misfit that would be left."""
    step = norm(features.change(found.theta - features.origin)[model.covered])
    size = model.problem.temperature + norm(features.magnitude(features.origin)[model.covered])
    return step <= max(_SETTLED * norm(found.misfit), rounding_error(features.precision) * size, RESOLUTION * size)


def _linearised(analysis: Analysis, source: str) -> LinearFit:
    model = analysis.model
    ordinary = without_penalties(analysis)
    found = _fit(ordinary, named_features(model), source)
    if ordinary is analysis or source in ("policy", "q"):  # there a penalty is a probability of 0
        return found
    return _with_penalties(model, found, model.covered & ~ordinary.model.covered)


def recovered_table(analysis: Analysis, source: str) -> Bounded:
    if source in ("policy", "q"):
        return reward_behind(analysis, source)
    return bounded(analysis.model.recovered.values[source])


def _tangent(features: Features, theta: Array) -> Candidate:
    """The reward at θ by the derivatives at the origin. It is exact if the class is linear, or θ is the origin."""
    return Candidate(features.offset + features.change(theta), theta)


def _fit(analysis: Analysis, features: Features, source: str) -> LinearFit:
    model = analysis.model
    table = recovered_table(analysis, source)
    if source in ("policy", "q"):
        main = UpToShaping(analysis, table, model.recovered.weights).best()
        return _of_one(source, features, main, table)._replace(shaped=main)

    main = on_contrasts(model, table)
    if source == "contrasts" or not model.problem.has_dynamics:
        if model.recovered.theta is not None:  # the contrasts say nothing of state rewards, but the estimator does
            theta = np.where(features.declared, model.recovered.theta, main.fit.theta)
            main = main._replace(fit=main.fit._replace(theta=theta))
        return _of_one(source, features, main, table)

    up_to_shaping = UpToShaping(analysis, table)
    shaped = up_to_shaping.best()
    levels = up_to_shaping.among(main.fit)
    fitted = _tangent(features, levels.fit.theta)
    with np.errstate(invalid="ignore"):
        misfit = np.nan_to_num(table.array - fitted.reward)
    unidentified = main.fit.unidentified & shaped.fit.unidentified
    return LinearFit(source, main, fitted, unidentified, levels.fit.null, misfit, table.printing, shaped, levels)


def _of_one(source: str, features: Features, main: Approximation, table: Bounded) -> LinearFit:
    fitted = _tangent(features, main.fit.theta)
    misfit = main.on_grid(features.shape)
    return LinearFit(source, main, fitted, main.fit.unidentified, main.fit.null, misfit, table.printing)


def _with_penalties(model: Model, found: LinearFit, penalised: Array) -> LinearFit:
    """Let what the ordinary pairs leave open fit the penalties. Two penalties need not be equal to mean the same."""
    features = named_features(model)
    pairs = np.flatnonzero(penalised)
    rows = features.derivatives()[pairs].astype(float)
    known = features.offset.flat[pairs]
    if found.source == "contrasts":
        states = pairs // penalised.shape[1]
        known -= features.offset[states, model.problem.anchor[states]]
        rows -= features.array[states, model.problem.anchor[states]]
    values = model.recovered.values[found.source].array.ravel()[pairs]
    free = rows @ found.null
    size = np.abs(rows).max(axis=0) @ np.abs(found.null) * len(pairs) ** 0.5
    tolerance = rank_tolerance(features.precision, features.size)
    rest = fit(free, values - known - rows @ found.theta, size, tolerance, Weights(np.ones(len(pairs))))
    theta = found.theta + found.null @ rest.theta
    null = found.null @ rest.null
    moved = (np.abs(null) > RESOLUTION * np.abs(found.null).max(initial=0)).any(axis=1)

    fitted = known + rows @ theta
    least = REWARD_PENALTY * model.problem.temperature
    both_huge = (np.sign(fitted) == np.sign(values)) & (np.minimum(np.abs(fitted), np.abs(values)) >= least)
    equal = np.abs(rest.residual) <= LARGE_RESIDUAL * np.maximum(np.abs(values), model.problem.temperature)
    differ = ~both_huge & ~equal
    in_both = np.minimum(np.abs(values), np.abs(rows).max(axis=1) + np.abs(known)) >= least
    return found._replace(
        candidate=_tangent(features, theta),
        unidentified=found.unidentified & moved,
        null=null,
        misfit=np.where(penalised, 0, found.misfit),
        unmatched=pairs[differ] if differ.any() else None,
        undone=bool((differ & in_both).any()),
    )


@once
def at_the_fit(analysis: Analysis) -> Analysis:
    """The ordinary pairs, with the class whose derivatives `linear_fit` ended on."""
    found = linear_fit(analysis)
    analysis = _as_fitted(analysis)
    features = named_features(analysis.model)
    if not features.is_linear:
        analysis = Analysis(replace(analysis.model, rewards=features.at(found.theta)))
    return without_penalties(analysis)


def stated_noise(model: Model) -> float:
    """The length that the stated errors lead one to expect of the contrasts' residual, or 0."""
    recovered = model.recovered
    if recovered.covariance is not None:
        return float(np.trace(recovered.covariance)) ** 0.5
    return 0.0 if recovered.standard_errors is None else float(np.nansum(recovered.standard_errors**2)) ** 0.5


def within_printing(analysis: Analysis) -> Array | None:
    """A θ that fits to within the digits that the values and features were printed to, if there is one.

    Each row is weighted by its own bound, since a probability of 0.0001 is known a thousand times worse than 0.5.
    """
    found = linear_fit(analysis)
    analysis = at_the_fit(analysis)
    model = analysis.model
    features = named_features(model)
    table = recovered_table(analysis, found.source)
    printing = table.printing + printing_of_fit(model, found.theta)
    covered = model.covered
    if not printing[covered].any():
        return None
    bounds = (printing + table.bounds).ravel()
    bounds = np.maximum(bounds, _EVEN_WEIGHTS * printing[covered].max())
    columns = np.column_stack([features.derivatives().astype(float), (table.array - features.offset).ravel()])
    blocks = []
    if found.source in ("contrasts", "reward"):
        pairs, anchors = model.contrast_pairs
        blocks.append((columns[pairs] - columns[anchors]) / (bounds[pairs] + bounds[anchors])[:, None])
    if found.shaped is not None:
        rows = covered.ravel()
        if norm(found.shaped.fit.residual) > norm(bounds[rows]):
            return None
        blocks.append(weighted_split(dynamics.today(analysis), covered, 1 / bounds[rows], columns[rows]).visible)
    stacked = np.vstack(blocks)
    size = column_norms(columns[covered.ravel(), :-1] / bounds[covered.ravel(), None])
    best = fit(stacked[:, :-1], stacked[:, -1], size, SOLVER_ERROR, Weights(np.ones(len(stacked))))
    # An error that is uniform within its bound has a third of that bound's square, and no error has more than all.
    return (
        best.theta
        if norm(best.residual) ** 2 <= max(found.freedom, 1) and np.abs(best.residual).max() <= _OUTLIER
        else None
    )
