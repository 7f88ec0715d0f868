"""The maximum-likelihood θ̂ of the panel, found once, as the reference that estimates are held against."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, named_features, once
from irlcheck.analysis.behaviour import Candidate
from irlcheck.analysis.discounts.profile import likeliest_theta
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions
from irlcheck.analysis.identifiability.locality import at_a_regular_point
from irlcheck.analysis.plane import Plane, flat_tolerance, searched_plane
from irlcheck.analysis.samples.move_noise import gradient_noise
from irlcheck.analysis.samples.panel import choice_counts, require_one_population
from irlcheck.analysis.variants import moved_to
from irlcheck.arrays import Array, any_action
from irlcheck.engine import Diverges, Unsolved
from irlcheck.engine.bellman import Bellman
from irlcheck.engine.existence import Maximum, find_maximum, highest_point
from irlcheck.engine.likelihood import Likelihood, Point
from irlcheck.engine.mdp import Mdp
from irlcheck.engine.spectrum import Dependencies
from irlcheck.model import Model
from irlcheck.model.evidence import Evidence
from irlcheck.model.rewards import Features

_NEARLY_UNDISCOUNTED = (0.9, 0.99, 0.999, 0.9999)  # fits on the way to a θ whose value is finite at discount 1
_HIGHER = 1e-4  # of ℓ: a smaller gain is the same maximum, found again


class Estimate(NamedTuple):
    maximum: Maximum
    set_aside: Dependencies  # the directions that are shaping; each one's pivot is held where it starts
    candidate: Candidate

    @property
    def point(self) -> Point:
        return self.maximum.point

    @property
    def is_finite(self) -> bool:
        """Whether the panel gives a value to all that behaviour identifies."""
        return not self.maximum.lost.size

    @property
    def is_separated(self) -> bool:
        """Whether ℓ keeps rising as choices that were never made lose all their chance."""
        return self.maximum.cone is not None and not self.maximum.cone.beyond_the_panel

    @property
    def levels_off(self) -> bool:
        """Whether it creeps up to a limit, as choices in states that the panel never reaches become sure."""
        return self.maximum.cone is not None and self.maximum.cone.beyond_the_panel


@once
def as_the_panel_sees_it(analysis: Analysis) -> Analysis:
    """The model without the evidence that the likelihood does not use, which may identify more or less."""
    model = analysis.model
    if not model.problem.environments and np.array_equal(model.covered_states, any_action(choice_counts(analysis) > 0)):
        return analysis
    problem = replace(model.problem, environments={})
    return Analysis(replace(model, problem=problem, evidence=Evidence(panel=model.evidence.panel)))


@once
def maximum_likelihood(analysis: Analysis, free_hidden: bool = False) -> Estimate:
    """With `free_hidden`, it also searches the directions that estimated transitions cannot tell from shaping."""
    model = analysis.model
    if model.features is None or model.evidence.panel is None:
        raise Missing.among({"`data`": model.evidence.panel, "`features`": model.features})
    require_one_population(model)
    features = model.features
    seen = at_a_regular_point(as_the_panel_sees_it(analysis))
    set_aside = invisible_directions(seen).exact if free_hidden else invisible_directions(seen).all
    plane = searched_plane(seen, set_aside.pivots)
    likelihood = Likelihood(behaviour.solver(analysis), features, choice_counts(analysis), _bounds(features, set_aside))
    tolerance = flat_tolerance(features)

    best: Maximum | None = None
    # At discount 1, a start at which the value diverges may show only as a solve that fails.
    bad_start = Unsolved if model.problem.discount == 1 else Diverges
    for theta in _starts(model, plane, set_aside):
        with suppress(bad_start):
            start = likelihood.at(theta)
            if best is None or start.value > best.point.value:  # ℓ need not be concave, so a better start is followed
                best = find_maximum(start, plane.basis, tolerance)
    best = best or find_maximum(_finite_start(likelihood, plane, tolerance), plane.basis, tolerance)
    if not features.is_linear:
        best = _further(analysis, best, plane, set_aside)
    if set_aside.pivots and not features.is_linear:  # what is shaping turns with θ
        set_aside = invisible_directions(moved_to(seen, best.point.theta)).all
    return Estimate(best, set_aside, Candidate.at(features, best.point.theta))


def _further(analysis: Analysis, best: Maximum, plane: Plane, set_aside: Dependencies) -> Maximum:
    """ℓ may have a higher peak at another discount, or a pivot that was held may make way for a bounded parameter."""
    likelihood, tolerance = best.point.likelihood, flat_tolerance(named_features(analysis.model))
    starts = []
    with suppress(Unsolved):
        if (theta := likeliest_theta(analysis)) is not None:
            starts.append(likelihood.at(theta))
        if (set_aside.unidentified & likelihood.on_a_bound(best.point.theta)).any():
            starts.append(highest_point(best.point, searched_plane(analysis, []).basis, tolerance))
    start = max(starts, key=lambda point: point.value, default=best.point)
    return find_maximum(start, plane.basis, tolerance) if start.value > best.point.value + _HIGHER else best


def _bounds(features: Features, set_aside: Dependencies) -> tuple[Array, Array]:
    """Those on a parameter that is not identified do not bind, since the pivots that are held could make way."""
    low, high = features.bounds
    loose = set_aside.unidentified & features.is_linear
    return np.where(loose, -np.inf, low), np.where(loose, np.inf, high)


def _starts(model: Model, plane: Plane, set_aside: Dependencies) -> Iterator[Array]:
    yield plane.origin
    if (stated := model.recovered.theta) is not None:
        equivalent = stated - (stated - plane.origin)[set_aside.pivots] @ set_aside.directions
        yield plane.origin + plane.basis @ np.linalg.lstsq(plane.basis, equivalent - plane.origin, rcond=None)[0]


def _finite_start(likelihood: Likelihood, plane: Plane, tolerance: float) -> Point:
    """At discount 1: fit at discounts nearer and nearer to it, until the estimate has a finite value there."""
    mdp, temperature = likelihood.solver.mdp, likelihood.solver.temperature
    theta = plane.origin
    for discount in _NEARLY_UNDISCOUNTED:
        solver = Bellman(Mdp(mdp.transitions, discount, mdp.available), temperature, likelihood.solver.ending)
        nearby = Likelihood(solver, likelihood.rewards, likelihood.counts, (likelihood.low, likelihood.high))
        theta = find_maximum(nearby.at(theta), plane.basis, tolerance).point.theta
        with suppress(Unsolved):
            return likelihood.at(theta)
    raise Unsolved("no θ was found under which the value is finite at discount 1")


class Precision(NamedTuple):
    """Covariances of θ̂, each (K, K)."""

    from_choices: Array  # as if the transitions were exact
    total: Array


@once
def precision(analysis: Analysis) -> Precision:
    found = maximum_likelihood(analysis)
    point, axes = found.point, found.maximum.informed
    root = np.linalg.cholesky(axes.T @ point.information @ axes)  # fails where rounding would give a variance below 0
    half = np.linalg.solve(root, axes.T)
    inverse = half.T @ half
    noise = gradient_noise(analysis, point)
    return Precision(inverse, inverse if noise is None else inverse + inverse @ noise @ inverse)
