"""One weighted least-squares fit of the features to a table: y on X, or C r on Z."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, named_features
from irlcheck.analysis.behaviour import Bounded
from irlcheck.analysis.rounding import is_rounding
from irlcheck.arrays import Array, any_action, column_norms, norm
from irlcheck.engine.fit import Fit, Test, Weights, fit, minimum_distance
from irlcheck.model import Model
from irlcheck.model.rewards import Features
from irlcheck.thresholds import rank_tolerance, rounding_error

_LOGIT_ROUNDING = 1e-15  # times the temperature: what a contrast of 0 can gain in passing through exp and log


class Approximation(NamedTuple):
    """A fit over all K features; those that took no part in it count as not identified."""

    pairs: Array  # numbered
    target: Array
    fit: Fit
    relative: float  # ‖residual‖ / ‖target‖, or 0 if rounding explains the residual
    freedom: int
    at_origin: float  # the length of the residual at the class's own origin
    test: Test | None = None

    def on_grid(self, shape: tuple[int, int]) -> Array:
        grid = np.zeros(shape)
        grid.ravel()[self.pairs] = self.fit.residual
        return grid


def on_contrasts(model: Model, table: Bounded) -> Approximation:
    """Fit y on X, where y is the contrasts of the table."""
    features = named_features(model)
    pairs, anchors = model.contrast_pairs
    design = features.derivatives()[pairs].astype(float, copy=False)
    base = features.derivatives()[anchors].astype(float, copy=False)
    size = np.hypot(column_norms(design), column_norms(base))
    design -= base
    del base
    design[:, features.declared] = 0
    target = table.array.ravel()[pairs] - table.array.ravel()[anchors]
    start = features.value(features.origin).ravel()
    gap = target - (start[pairs] - start[anchors])
    tolerance = rank_tolerance(features.precision, features.size)

    efficient = _efficient_weights(model, pairs)
    weights = _stated_weights(model, pairs) or efficient or Weights(np.ones(len(pairs)))
    found = _from_origin(fit(design, gap, size, tolerance, weights), features.origin)
    test = None
    if efficient is not None:
        best = found if weights is efficient else fit(design, gap, size, tolerance, efficient)
        test = minimum_distance(design, best, efficient)
    bounds = table.bounds + rounding_at(features, found.theta) + _LOGIT_ROUNDING * model.problem.temperature
    relative = _relative(found, target, bounds.ravel()[pairs] + bounds.ravel()[anchors], weights)
    freedom = test.freedom if test else found.spare_rows
    return Approximation(pairs, target, found, relative, freedom, weights.norm(gap), test)


def _efficient_weights(model: Model, pairs: Array) -> Weights | None:
    recovered = model.recovered
    errors = recovered.covariance if recovered.standard_errors is None else recovered.standard_errors.ravel()[pairs]
    return Weights.of_errors(errors) if errors is not None and len(pairs) else None


def _stated_weights(model: Model, pairs: Array) -> Weights | None:
    recovered = model.recovered
    if recovered.weight_matrix is not None:
        return Weights.of_matrix(recovered.weight_matrix)
    return None if recovered.weights is None else Weights(np.sqrt(recovered.weights.ravel()[pairs]))


class UpToShaping:
    """Fits of C r on Z, for one reward on the covered pairs."""

    def __init__(self, analysis: Analysis, reward: Bounded, weights: Array | None = None) -> None:
        self.features = named_features(analysis.model)
        self.pairs = analysis.model.covered
        self.weighted = weights is not None
        if weights is not None:  # a state with no weight must not leak into the others through C
            self.pairs = self.pairs & any_action(weights > 0)[:, None]
        self.projection = dynamics.projection(analysis, dynamics.today(analysis), self.pairs)
        self.design = dynamics.projected(analysis, self.projection)
        self.reward = Bounded(*(part[self.pairs] for part in reward))
        self.target = self.projection.visible(self.reward.array)
        self.start = self.features.value(self.features.origin)[self.pairs]
        self.gap = self.projection.visible(self.reward.array - self.start) if self.start.any() else self.target
        self.weights = Weights(np.ones(len(self.target)) if weights is None else np.sqrt(weights[self.pairs]))
        count = self.features.size
        self.tolerance = max(rank_tolerance(self.features.precision, count), self.projection.error * count**0.5)

    def best(self) -> Approximation:
        matrix, columns = self.design.in_full
        found = fit(matrix, self.gap, self.design.size, self.tolerance, self.weights, columns)
        return self._measured(_from_origin(found, self.features.origin))

    def among(self, earlier: Fit) -> Approximation:
        """The best of the θ that solve an earlier fit."""
        rest = self.gap - self.design.matrix @ (earlier.theta - self.features.origin)
        size = self.design.size @ np.abs(earlier.null)
        found = fit(self.design.matrix @ earlier.null, rest, size, self.tolerance, self.weights)
        return self._measured(
            found._replace(theta=earlier.theta + earlier.null @ found.theta, null=earlier.null @ found.null)
        )

    def _measured(self, found: Fit) -> Approximation:
        scale = norm(self.reward.array) + norm(self.start) + float(self.design.size @ np.abs(found.theta))
        if not self.weighted:  # an iterative Z is accurate relative to itself, and the residual may be far smaller
            found = found._replace(residual=self.projection.visible(found.residual, scale))
        solver_error = self.projection.error * (np.abs(self.reward.array) + scale / len(self.target) ** 0.5)
        bounds = self.reward.bounds + rounding_at(self.features, found.theta)[self.pairs] + solver_error
        rank = int(np.count_nonzero(self.weights.root)) - found.spare_rows
        freedom = max(0, min(found.spare_rows, self.projection.visible_dimensions - rank))
        relative = _relative(found, self.target, bounds, self.weights)
        return Approximation(
            np.flatnonzero(self.pairs), self.target, found, relative, freedom, self.weights.norm(self.gap)
        )


def rounding_at(features: Features, theta: Array) -> Array:
    """(S, A): how far rounding can move the reward at θ."""
    return rounding_error(features.precision) * (features.magnitude(theta) + np.abs(features.offset))


def _relative(found: Fit, target: Array, bounds: Array, weights: Weights) -> float:
    if weights.are_diagonal:
        exact = is_rounding(weights.root * found.residual, weights.root * bounds)
    else:
        exact = weights.within_noise(found.residual, bounds)
    left = weights.norm(found.residual)
    return 0.0 if exact or not left else left / max(weights.norm(target), left)


def _from_origin(found: Fit, origin: Array) -> Fit:
    """A fit of the way from the origin, which then stays there in the directions that it leaves open."""
    return found._replace(theta=origin + found.theta)
