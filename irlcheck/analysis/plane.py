"""The θ among which a fit searches, and how they are moved to meet `anchor_reward`."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features, penalties
from irlcheck.analysis.identifiability.invisible_parameters import spans_constant
from irlcheck.analysis.matching import anchor_rows
from irlcheck.arrays import Array, column_norms
from irlcheck.engine.fit import Weights, fit
from irlcheck.model.rewards import Features
from irlcheck.thresholds import BEYOND_ROUNDING, EXACT_RESIDUAL, SOLVER_ERROR, rank_tolerance


class Plane(NamedTuple):
    """Its points are origin + basis·x."""

    origin: Array
    basis: Array


def searched_plane(analysis: Analysis, pivots: list[int]) -> Plane:
    """θ stays at the origin in each pivot, and meets `anchor_reward` as nearly as the features allow."""
    features = named_features(analysis.model).flow
    plane = Plane(features.origin, np.delete(np.eye(features.size), pivots, axis=1))
    return onto_anchor(analysis, plane, any_level=any_anchor_level(analysis))


def onto_anchor(analysis: Analysis, plane: Plane, *, any_level: bool) -> Plane:
    """The part of a plane that is nearest to `anchor_reward`, to first order; with `any_level`, up to a constant."""
    model = analysis.model
    flow = named_features(model).flow
    if flow.anchor_reward is None or not plane.basis.size:
        return plane
    rows = anchor_rows(model, plane.origin)
    if any_level:
        rows = rows - rows.mean(axis=0)
    ordinary = model.problem.available & ~penalties.in_features(analysis).pairs
    size = column_norms(flow.derivatives(plane.origin)[ordinary.ravel()]) @ np.abs(plane.basis)
    tolerance = max(rank_tolerance(flow.precision, flow.size), EXACT_RESIDUAL)
    met = fit(rows[:, 1:] @ plane.basis, rows[:, 0], size, tolerance, Weights(np.ones(len(rows))))
    return Plane(plane.origin + plane.basis @ met.theta, plane.basis @ met.null)


def any_anchor_level(analysis: Analysis) -> bool:
    """Whether the level of `anchor_reward` restricts nothing, since no choice and no feature sets it."""
    model = analysis.model
    return model.rewards.anchor_reward is not None and not model.problem.terminal.any() and not spans_constant(analysis)


def flat_tolerance(features: Features) -> float:
    """Scores below this share of their feature's size are rounding."""
    return max(rank_tolerance(features.precision, features.size), BEYOND_ROUNDING * SOLVER_ERROR)
