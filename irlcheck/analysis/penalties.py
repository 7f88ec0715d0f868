"""Huge penalties that stand for "never", such as −1e9.

The rounding of one is larger than every other entry, and least squares would spread it over them all. So an equality
is tested on the ordinary pairs alone, and the penalised ones are looked at apart.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, once
from irlcheck.arrays import Array
from irlcheck.engine.spectrum import Columns, stack
from irlcheck.engine.threads import in_runs
from irlcheck.model import Model
from irlcheck.thresholds import FEATURE_PENALTY, PENALTY_GAP, REWARD_PENALTY, THIN_MARGIN


def huge(values: Array, least: float) -> Array:
    """The entries of at least this size that a wide gap parts from all the smaller ones."""
    if not ((values >= least) | (values <= -least)).any():
        return np.zeros(values.shape, dtype=bool)
    sizes = np.where(np.isfinite(values), np.abs(values), 0)
    steps = np.concatenate([[0], np.unique(sizes[sizes > least / PENALTY_GAP])])
    above_a_gap = steps[1:][(steps[1:] >= least) & (steps[1:] >= PENALTY_GAP * steps[:-1])]
    return sizes >= above_a_gap.min(initial=np.inf)


def in_values(model: Model, values: Array, either_sign: bool = False) -> Array:
    """(S, A): the penalised pairs of a reward. Huge positive entries are a potential or a unit, and not penalties."""
    values = np.where(model.problem.available, values, 0)
    found = huge(values, REWARD_PENALTY * model.problem.temperature)
    ordinary = model.problem.available & np.isfinite(values) & ~found
    is_penalty = ordinary.any() and (either_sign or not (values[found] > 0).any())
    return found & is_penalty


def closed_by(model: Model, shift: Array | float, available: Array) -> Array:
    """(S, A): the pairs that a shift of the reward puts a penalty below the best in their state."""
    shifts = np.where(available, shift, np.nan)
    below = shifts - np.fmax.reduce(shifts, axis=1, keepdims=True)
    return huge(below, REWARD_PENALTY * model.problem.temperature) & (shifts < 0)  # a gain may only lift a penalty


class FeaturePenalties(NamedTuple):
    pairs: Array  # (S, A)
    ratio: float  # of a penalty to its feature's ordinary entries, at most


@once
def in_features(analysis: Analysis) -> FeaturePenalties:
    """A feature that is 0 wherever it is not huge only has large units."""
    model = analysis.model
    available = model.problem.available
    pairs = np.zeros(available.shape, dtype=bool)
    ratio = 1.0
    if model.features is None or not _any_huge(model.features.array.ravel(order="K")):
        return FeaturePenalties(pairs, ratio)
    for k in range(model.features.size):
        sizes = np.abs(np.where(available, model.features.array[:, :, k], 0))
        found = huge(sizes, FEATURE_PENALTY)
        if found.any() and (ordinary := sizes[~found].max(initial=0)):
            pairs |= found
            ratio = max(ratio, float(sizes.max() / ordinary))
    return FeaturePenalties(pairs, ratio)


def _any_huge(values: Array) -> bool:
    def in_run(run: slice) -> bool:
        return bool(np.fmax.reduce(values[run]) >= FEATURE_PENALTY or np.fmin.reduce(values[run]) <= -FEATURE_PENALTY)

    return any(in_runs(in_run, len(values)))


def apart(analysis: Analysis, columns_on: Callable[[Array], Columns], pairs: Array) -> Columns:
    """A matrix built from the features on `pairs`, in which a penalty cannot drown the other pairs.

    The whole matrix stays beneath that of the ordinary pairs, so the null space is the same. It is shrunk so far that
    a direction which only the penalties reveal is thin, since nobody ever chooses those pairs.
    """
    whole = columns_on(pairs)
    if min(whole.size.max(), whole.ceiling) < FEATURE_PENALTY:
        return whole
    penalties = in_features(analysis)
    ordinary = pairs & ~penalties.pairs
    if not ordinary.any() or np.array_equal(ordinary, pairs):
        return whole
    return stack([columns_on(ordinary), whole.scaled(THIN_MARGIN / 2 / penalties.ratio)])
