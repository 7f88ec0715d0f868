"""How precisely the panel pins each identified combination of θ down."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features, once
from irlcheck.analysis.identifiability.combinations import identified_combinations
from irlcheck.analysis.identifiability.invisible_parameters import invisible_directions
from irlcheck.analysis.samples.maximum_likelihood import (
    Estimate,
    as_the_panel_sees_it,
    maximum_likelihood,
    precision,
)
from irlcheck.analysis.samples.move_noise import stand_ins, without_doubtful_moves
from irlcheck.analysis.variants import moved_to
from irlcheck.arrays import TINY, Array, column_norms, in_digits
from irlcheck.engine.profiles import Side, profile_side
from irlcheck.engine.spectrum import Dependencies, reduced_span
from irlcheck.thresholds import CONFIDENCE
from irlcheck.unknown import Unknown

_PROFILED = 4  # quantities at most, the weakest first
_QUADRATIC = 0.15  # if Wald's interval moves no log-odds further than this, the profile's is within 3% of it
_UNMOVED = 1e-5  # the cosine below which a direction leaves a quantity alone
_LEADING = 0.2  # of the largest loading: a quantity that is named in the weakest combination


class Sides(NamedTuple):
    """Of a profile likelihood."""

    below: Side
    above: Side


class Quantity(NamedTuple):
    """A parameter or, where behaviour identifies only a combination, that."""

    weights: Array  # (K,)
    value: float
    standard_error: float
    inflation: float  # of that error, by the noise of estimated transitions
    profile: Sides | Unknown | None  # None where ℓ is all but quadratic, or others are weaker
    limits: tuple[float, float]  # that the bounds on θ put on it
    # Where the identified combination is curved, as a·b is, `weights` is only its tangent. The quantity is then one
    # parameter, given the values of the others.
    given: dict[int, float]

    @property
    def half_width(self) -> float:
        """Of Wald's interval."""
        return critical_root() * self.standard_error

    @property
    def interval(self) -> tuple[float | None, float | None]:
        if not isinstance(self.profile, Sides):
            low, high = self.limits
            return max(self.value - self.half_width, low), min(self.value + self.half_width, high)
        below, above = (side.end for side in self.profile)
        return None if below is None else self.value - below, None if above is None else self.value + above

    @property
    def reach(self) -> float | Unknown:
        """The longer side of the profile's interval, over Wald's."""
        if not isinstance(self.profile, Sides):
            return 1.0 if self.profile is None else self.profile
        return max(np.inf if side.end is None else side.end / self.half_width for side in self.profile)


class Weakest(NamedTuple):
    """The combination of θ that the panel pins down worst."""

    weights: Array
    value: float
    standard_error: float


class Information(NamedTuple):
    estimate: Estimate
    flat: Dependencies  # the directions on which the visited states carry no information
    quantities: list[Quantity]  # those with a finite estimate
    weakest: Weakest | None
    on_bound: Array  # (K,): −1 where the estimate is held back by its `min`, 1 by its `max`, and otherwise 0
    noise_unsettled: bool  # a direction may be shaping, for all that the estimated transitions show
    stand_ins: int  # the reachable pairs whose moves were never seen
    stand_ins_move: float  # the most that ruling those out moves an estimate, in standard errors, if they are doubtful

    @property
    def longest_reach(self) -> float | Unknown:
        reaches = [quantity.reach for quantity in self.quantities]
        unknown = [reach for reach in reaches if isinstance(reach, Unknown)]
        return unknown[0] if unknown else max((r for r in reaches if not isinstance(r, Unknown)), default=1.0)


def critical_root() -> float:
    from statistics import NormalDist  # a hundredth of a short run

    return NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@once
def information(analysis: Analysis) -> Information:
    found = maximum_likelihood(analysis)
    covariance = precision(analysis)
    rows = estimable(analysis)
    from_choices, total = (np.sqrt(np.maximum(((rows @ each) * rows).sum(axis=1), 0)) for each in covariance)
    inflation = total / np.maximum(from_choices, TINY)
    profiled = _weakest(
        found, critical_root() * inflation * (covariance.from_choices @ rows.T) / np.maximum(from_choices, TINY)
    )
    theta = found.point.theta
    curved = _curved(analysis, rows)
    held = (rows != 0) & curved[:, None] & np.isin(np.arange(len(theta)), found.set_aside.pivots)
    quantities = [
        Quantity(
            row,
            float(row @ np.where(held[at], 0, theta)),
            float(total[at]),
            float(inflation[at]),
            analysis.attempt(_profile, row, critical_root() * inflation[at]) if at in profiled else None,
            _limits(found, np.where(held[at], 0, row)),
            {k: float(theta[k]) for k in np.flatnonzero(held[at]).tolist()},
        )
        for at, row in enumerate(rows)
    ]
    return Information(
        estimate=found,
        flat=reduced_span(found.maximum.flat, _sizes(analysis)),
        quantities=quantities,
        weakest=_weakest_combination(rows[(total > 0) & ~curved], theta, covariance.total),
        on_bound=_on_bound(found),
        noise_unsettled=invisible_directions(as_the_panel_sees_it(analysis)).unsettled.size > 0,
        stand_ins=stand_ins(analysis),
        stand_ins_move=_moved_by_stand_ins(analysis, rows[total > 0], total[total > 0]),
    )


def _curved(analysis: Analysis, rows: Array) -> Array:
    """Which of these combinations are identified only to first order: at points nearby, they are not."""
    curved: Array = np.count_nonzero(rows, axis=1) > 1
    if named_features(analysis.model).is_linear or not curved.any():
        return np.zeros(len(rows), dtype=bool)
    there = moved_to(as_the_panel_sees_it(analysis), maximum_likelihood(analysis).point.theta)
    sums = [each.weights for each in identified_combinations(there) if each.is_sum]
    return curved & np.array([not any(np.allclose(row, weights) for weights in sums) for row in rows])


def _limits(found: Estimate, weights: Array) -> tuple[float, float]:
    likelihood = found.point.likelihood
    read = weights != 0
    ends = [weights[read] * np.broadcast_to(bound, read.shape)[read] for bound in (likelihood.low, likelihood.high)]
    return float(np.minimum(*ends).sum()), float(np.maximum(*ends).sum())


def _on_bound(found: Estimate) -> Array:
    """Those that are set aside stay where they start, which may be on a bound."""
    likelihood = found.point.likelihood
    theta = found.point.theta
    side = np.where(theta - likelihood.low < likelihood.high - theta, -1, 1)
    searched = np.column_stack([found.maximum.informed, found.maximum.lost]).any(axis=1)
    return np.where(searched & likelihood.on_a_bound(theta), side, 0)


def _moved_by_stand_ins(analysis: Analysis, rows: Array, errors: Array) -> float:
    if (other := without_doubtful_moves(analysis)) is None:
        return 0.0
    second = other.attempt(maximum_likelihood)
    if isinstance(second, Unknown):
        return np.inf
    moves = rows @ (second.point.theta - maximum_likelihood(analysis).point.theta)
    return float((np.abs(moves) / errors).max(initial=0))


@once
def _sizes(analysis: Analysis) -> Array:
    features = named_features(analysis.model).array
    available = analysis.model.problem.available
    sizes = column_norms(features.reshape(available.size, -1) if available.all() else features[available])
    return np.where(sizes > 0, sizes, 1).astype(float)


@once
def estimable(analysis: Analysis) -> Array:
    """Rows that span the combinations of θ which have a finite estimate."""
    found = maximum_likelihood(analysis)
    rows = found.set_aside.identified
    if found.is_finite:
        return rows
    size = _sizes(analysis)
    lost = np.linalg.qr(found.maximum.lost * size[:, None])[0]
    scaled = rows / size
    return rows[np.linalg.norm(scaled @ lost, axis=1) <= _UNMOVED * np.linalg.norm(scaled, axis=1)]


def _weakest(found: Estimate, ends: Array) -> list[int]:
    """Which quantities to profile, from the step in θ to the end of each one's Wald interval."""
    changes = found.point.log_odds_change(ends)
    return [at for at in np.argsort(-changes, kind="stable")[:_PROFILED].tolist() if changes[at] > _QUADRATIC]


def _profile(analysis: Analysis, weights: Array, root: float) -> Sides:
    maximum = maximum_likelihood(analysis).maximum
    return Sides(*(profile_side(maximum.point, maximum.informed, sign * weights, root) for sign in (-1, 1)))


def _weakest_combination(rows: Array, theta: Array, covariance: Array) -> Weakest | None:
    """Each quantity is measured by its error with the others known, so that units do not matter."""
    if len(rows) < 2:
        return None
    errors = np.sqrt(((rows @ covariance) * rows).sum(axis=1))
    rows = rows / errors[:, None]
    correlation = rows @ covariance @ rows.T
    precisions = np.diag(np.linalg.pinv(correlation, hermitian=True))
    if not (precisions > 0).all():  # rounding has swamped the covariance
        return None
    scale = np.sqrt(precisions)
    loadings = np.linalg.eigh(correlation * np.outer(scale, scale))[1][:, -1]
    loadings[np.abs(loadings) < _LEADING * np.abs(loadings).max()] = 0
    weights = loadings * scale / errors
    weights = in_digits(weights / weights[np.flatnonzero(weights)[0]], 3)
    combination = (weights * errors) @ rows
    return Weakest(combination, float(combination @ theta), float(combination @ covariance @ combination) ** 0.5)
