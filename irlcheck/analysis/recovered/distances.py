"""How far apart two recovered reward maps are, once shaping is removed."""

from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, dynamics, once, penalties
from irlcheck.analysis.behaviour import NO_CHANGE, Bounded, PolicyChange, bounded, policy_change, reward_map, size_of
from irlcheck.analysis.rounding import is_rounding
from irlcheck.analysis.samples.resolution import Shortfall, in_panel
from irlcheck.arrays import Array, any_action, norm, without_solver_error
from irlcheck.engine import Unsolved
from irlcheck.engine.projection import Projection
from irlcheck.thresholds import EXACT_RESIDUAL, NEGLIGIBLE_MISFIT, POLICY_CHANGE
from irlcheck.unknown import Unknown


class Disparity(NamedTuple):
    """All that the verdict on two maps turns on."""

    distance: float = 0.0
    behaviour_moves_by: float | Unknown = 0.0
    in_panel: Shortfall | Unknown | None = None
    printed: bool = False
    no_evidence: bool = False  # shaping absorbs any difference
    uncollected: bool = False  # they differ only where nothing is collected


class Comparison(NamedTuple):
    first: str
    second: str
    distance: float  # ‖C(r₂ − r₁)‖ / max(‖Cr₁‖, ‖Cr₂‖), or 0 if rounding explains it
    starc: float  # the distance between Cr₁ and Cr₂ at length 1
    scale: float | None  # ‖Cr₂‖ / ‖Cr₁‖, unless the first is pure shaping
    change: PolicyChange | Unknown
    negligible: bool  # the gap is tiny on every shared pair, so any change comes from the others
    printed: bool  # the gap is within the digits that the maps were printed to
    in_panel: Shortfall | Unknown | None  # where there is a panel, and a gap to measure
    pairs: Array  # (S, A): where both are known and covered, and neither has a penalty
    freedom: int  # the dimensions that shaping cannot absorb there
    difference: Array  # (S, A): C(r₂ − r₁)
    potential: Array  # the h of the rest
    lone_penalties: Array  # the numbered pairs that only one of the two penalises
    uncollected: Array  # the terminal states in which they differ, if they differ nowhere else

    @property
    def disparity(self) -> Disparity:
        return Disparity(
            self.distance,
            0.0 if self.negligible else size_of(self.change),
            self.in_panel,
            self.printed,
            no_evidence=not self.freedom and not len(self.lone_penalties),
            uncollected=self.negligible and len(self.uncollected) > 0,
        )


class RewardMap(NamedTuple):
    values: Bounded
    known: Array  # (S, A): where it is given and covered
    penalised: Array

    @property
    def ordinary(self) -> Array:
        return self.known & ~self.penalised

    def bounds(self, projection: Projection) -> Array:
        """On the error that rounding and the solver leave in each entry of C r."""
        return (self.values.bounds + projection.error * np.abs(self.values.array))[projection.pairs]


@once
def named_map(analysis: Analysis, name: str) -> RewardMap:
    model = analysis.model
    values = model.recovered.rewards[name]
    return RewardMap(
        bounded(values), model.covered & np.isfinite(values.array), penalties.in_values(model, values.array)
    )


@once
def without_shaping(analysis: Analysis, name: str) -> Array:
    """C r, on the map's ordinary pairs."""
    own = named_map(analysis, name)
    return dynamics.projection(analysis, dynamics.today(analysis), own.ordinary).visible(own.values.array[own.ordinary])


def compare(analysis: Analysis, first: str, second: str) -> Comparison:
    model = analysis.model
    mdp = dynamics.today(analysis)
    maps = named_map(analysis, first), named_map(analysis, second)
    one, two = (each.values for each in maps)
    pairs = maps[0].ordinary & maps[1].ordinary
    if not mdp.known[pairs].any():
        raise Unsolved(f"{first} and {second} share no covered pair")
    lone = np.flatnonzero(maps[0].known & maps[1].known & (maps[0].penalised != maps[1].penalised))
    projection, visible_first = _on_shared_pairs(analysis, first, pairs)
    parts = projection.split((two.array[pairs] - one.array[pairs])[:, None])
    visible_gap = parts.visible[:, 0]
    bounds_first = maps[0].bounds(projection)
    bounds_both = bounds_first + maps[1].bounds(projection)

    tiny = not len(lone) and bool(np.abs(visible_gap).max() <= NEGLIGIBLE_MISFIT * model.problem.temperature)
    gap = _beyond_rounding(visible_gap, bounds_both)
    change: PolicyChange | Unknown = NO_CHANGE  # shaping on every pair changes no choice
    if not tiny or gap.any() or mdp.discount == 1 or not np.array_equal(pairs, model.problem.available):
        change = analysis.attempt(policy_change, reward_map(analysis, first), reward_map(analysis, second))
    if not tiny and not isinstance(change, Unknown) and change.size > POLICY_CHANGE and not len(lone):
        gap = visible_gap  # what moves behaviour is not rounding

    before = _beyond_rounding(visible_first, bounds_first)
    after = _beyond_rounding(visible_first + visible_gap, bounds_both) if gap.any() else before
    distance = norm(gap) / max(norm(before), norm(after), norm(gap) / 2) if gap.any() else 0.0
    negligible = tiny and distance <= EXACT_RESIDUAL
    difference = np.zeros(model.space.shape)
    difference[pairs] = gap
    differs = np.abs(two.array - one.array) > one.bounds + two.bounds
    same_elsewhere = not differs[pairs].any()
    return Comparison(
        first=first,
        second=second,
        distance=1.0 if len(lone) else distance,
        starc=norm(before / (norm(before) or 1) - after / (norm(after) or 1)),
        scale=norm(after) / norm(before) if before.any() else None,
        change=change,
        negligible=negligible,
        printed=bool(gap.any()) and not len(lone) and is_rounding(gap, (one.printing + two.printing)[pairs]),
        in_panel=None if negligible else in_panel(analysis, reward_map(analysis, first), reward_map(analysis, second)),
        pairs=pairs,
        freedom=projection.visible_dimensions,
        difference=difference,
        potential=without_solver_error(parts.potential[:, 0]),
        lone_penalties=lone,
        uncollected=np.flatnonzero(model.problem.terminal & any_action(differs) & same_elsewhere),
    )


def _on_shared_pairs(analysis: Analysis, name: str, pairs: Array) -> tuple[Projection, Array]:
    """C and C r. A projection on fewer pairs than the map's own is not kept, since each two maps may have another."""
    mdp, own = dynamics.today(analysis), named_map(analysis, name)
    if np.array_equal(pairs, own.ordinary):
        return dynamics.projection(analysis, mdp, pairs), without_shaping(analysis, name)
    projection = Projection(mdp, pairs)
    return projection, projection.visible(own.values.array[pairs])


def _beyond_rounding(values: Array, bounds: Array) -> Array:
    return np.zeros(len(values)) if is_rounding(values, bounds) else values
