"""The comparisons that settle whether many reward maps agree, without the cost of comparing each with each.

Each map is compared with a typical one. For every other two, a few products of matrices give the worst that comparing
them could find, and they are compared only if that is worse than anything found so far. So the worst comparison is
always among those that are made.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, behaviour, dynamics
from irlcheck.analysis.recovered.distances import Comparison, Disparity, compare, named_map, without_shaping
from irlcheck.analysis.samples.resolution import Shortfall, Yardstick, usable_states
from irlcheck.arrays import TINY, Array, norm
from irlcheck.engine.least_squares import ACCURACY
from irlcheck.thresholds import BEYOND_ROUNDING, EXACT_RESIDUAL, NEGLIGIBLE_MISFIT, POLICY_CHANGE
from irlcheck.unknown import Unknown

FEW_MAPS = 10  # up to which each two are compared
_FURTHEST = 2  # that two maps can be, as opposite ones are
_AS_TYPICAL = 1e-3  # of a map's size: maps this much further from the median than the nearest are as good a reference


def comparisons(analysis: Analysis, concern: Callable[[Disparity], int]) -> list[Comparison]:
    """In the order of the maps. `concern` ranks gaps, and never falls as one of their figures grows."""
    names = list(analysis.model.recovered.rewards)
    if len(names) < 2:
        raise Missing("two maps in `recovered.rewards`")
    if len(names) <= FEW_MAPS:
        return [compare(analysis, *two) for two in combinations(names, 2)]

    ceilings = _Ceilings(analysis, names)
    centre = ceilings.centre
    star = [(min(at, centre), max(at, centre)) for at in range(len(names)) if at != centre]
    made = {two: compare(analysis, names[two[0]], names[two[1]]) for two in sorted({*star, *ceilings.extremes()})}
    worst = max(concern(pair.disparity) for pair in made.values())
    gravest = concern(Disparity(np.inf, np.inf))
    for two in ceilings.by_falling_change():
        if worst >= gravest:
            break
        if two not in made and any(concern(disparity) > worst for disparity in ceilings.worst_cases(*two)):
            pair = compare(analysis, names[two[0]], names[two[1]])
            if concern(pair.disparity) > worst:
                made[two], worst = pair, concern(pair.disparity)
    return [made[two] for two in sorted(made)]


class _Bounds(NamedTuple):
    """(N, N) each, on what comparing two maps could find. Only `distance` and `tiny` can rule a difference out."""

    distance: Array  # at most, if it is not put down to rounding
    rounding: Array  # it surely can be
    tiny: Array  # the gap surely is, on every pair
    exact: Array  # the distance may be within EXACT_RESIDUAL
    no_evidence: Array  # shaping may absorb any difference
    uncollected: Array  # they may differ in terminal states alone


class _Ceilings:
    """Maps are known by their positions. Those with the same known and penalised pairs are of one kind."""

    def __init__(self, analysis: Analysis, names: list[str]) -> None:
        self.analysis = analysis
        self.names = names
        self.maps = [named_map(analysis, name) for name in names]
        kinds = defaultdict(list)
        for at, each in enumerate(self.maps):
            kinds[each.known.tobytes(), each.ordinary.tobytes()].append(at)
        known = dynamics.today(analysis).known
        usable = [kind for kind in kinds.values() if len(kind) > 1 and known[self.maps[kind[0]].ordinary].any()]
        centres = [kind[self._most_typical(kind)] for kind in usable]
        self.centre = max(zip(usable, centres, strict=True), key=lambda each: len(each[0]), default=([], 0))[1]
        self.bounds = self._of_any_two()
        for kind, centre in zip(usable, centres, strict=True):
            for whole, part in zip(self.bounds, self._within(kind, centre), strict=True):
                whole[np.ix_(kind, kind)] = part
        self.printed = [bool(each.values.printing[each.ordinary].any()) for each in self.maps]

    def _visible(self, kind: Sequence[int]) -> Array:
        return np.array([without_shaping(self.analysis, self.names[at]) for at in kind])

    def _most_typical(self, kind: list[int]) -> int:
        visible = self._visible(kind)
        median = np.median(visible, axis=0)
        away = np.linalg.norm(visible - median, axis=1)
        return int(np.argmax(away <= away.min() + _AS_TYPICAL * norm(median)))

    def _of_any_two(self) -> _Bounds:
        """Shaping has one dimension for each state, so it cannot absorb a difference on more pairs than that."""
        model = self.analysis.model
        known = dynamics.today(self.analysis).known
        ordinary = np.array([(each.ordinary & known).ravel() for each in self.maps], dtype=float)
        shared = ordinary @ ordinary.T
        never = np.zeros(shared.shape, dtype=bool)
        return _Bounds(
            distance=np.full(shared.shape, float(_FURTHEST)),
            rounding=never.copy(),
            tiny=never.copy(),
            exact=~never,
            no_evidence=shared <= len(known),
            uncollected=never | model.problem.terminal.any(),
        )

    def _within(self, kind: list[int], centre: int) -> _Bounds:
        model = self.analysis.model
        maps = [self.maps[at] for at in kind]
        projection = dynamics.projection(self.analysis, dynamics.today(self.analysis), maps[0].ordinary)
        raw = np.array([each.values.array[projection.pairs] for each in maps])
        bounds = np.array([each.bounds(projection) for each in maps])
        visible = self._visible(kind)
        sizes, roundings = np.linalg.norm(raw, axis=1), np.linalg.norm(bounds, axis=1)

        # What the solver leaves is shaping, so projecting the offsets again makes each accurate relative to itself.
        offsets = projection.split((visible - visible[kind.index(centre)]).T, sizes).visible.T
        errors = (
            BEYOND_ROUNDING * ACCURACY * np.linalg.norm(offsets, axis=1) + projection.error / BEYOND_ROUNDING * sizes
        )
        error = _each_two(np.add, errors)
        apart = _distances(offsets, "euclidean")
        gap = apart + error
        peaks = np.abs(offsets - np.median(offsets, axis=0)).max(axis=1)
        peak = np.minimum(_each_two(np.add, peaks), apart) + error

        size = _each_two(np.maximum, np.linalg.norm(visible, axis=1))
        surely = np.where(size > _each_two(np.add, roundings), size, 0)
        rounding_peak = BEYOND_ROUNDING * _each_two(np.maximum, bounds.max(axis=1))
        uncollected = np.zeros(gap.shape, dtype=bool)
        if model.problem.terminal.any():
            ends = np.array([each.values.array[model.problem.terminal].ravel() for each in maps])
            uncollected = _distances(raw, "euclidean") <= _each_two(np.add, roundings)
            uncollected &= _distances(np.nan_to_num(ends), "chebyshev") > 0
        return _Bounds(
            distance=gap / np.maximum(np.maximum(surely, gap / _FURTHEST), TINY),
            rounding=(gap <= _each_two(np.hypot, roundings)) & (peak <= rounding_peak),
            tiny=peak <= NEGLIGIBLE_MISFIT * model.problem.temperature,
            exact=apart - error <= EXACT_RESIDUAL * size + _each_two(np.add, roundings),
            no_evidence=np.full(gap.shape, not projection.visible_dimensions),
            uncollected=uncollected,
        )

    @cached_property
    def negligible(self) -> Array:
        """(N, N): the gap surely is, so behaviour does not count."""
        negligible = self.bounds.tiny & (self.bounds.rounding | (self.bounds.distance <= EXACT_RESIDUAL))
        return negligible | np.eye(len(self.names), dtype=bool)

    @cached_property
    def policies(self) -> dict[int, Array]:
        """Of the maps that can be solved, unless none needs to be."""
        if self.negligible.all():
            return {}
        rewards = (behaviour.reward_map(self.analysis, name) for name in self.names)
        solved = (self.analysis.attempt(behaviour.solution, reward) for reward in rewards)
        return {at: each.policy for at, each in enumerate(solved) if not isinstance(each, Unknown)}

    @cached_property
    def changes(self) -> Array:
        """(N, N): the largest change in a choice probability, or 0 where it does not count or is unknown."""
        changes = np.zeros(self.negligible.shape)
        if solved := list(self.policies):
            states = self.analysis.model.covered_states
            rows = np.array([policy[states].ravel() for policy in self.policies.values()])
            changes[np.ix_(solved, solved)] = _distances(rows, "chebyshev")
        return np.where(self.negligible, 0, changes)

    @cached_property
    def in_panel(self) -> Callable[[int, int], Shortfall] | None:
        """For two maps that were solved."""
        if self.analysis.model.evidence.panel is None or not self.policies:
            return None
        policies = list(self.policies.values())
        place = {at: row for row, at in enumerate(self.policies)}
        among = Yardstick(self.analysis, usable_states(self.analysis, *policies)).among(policies)
        return lambda one, two: among(place[one], place[two])

    def extremes(self) -> Iterator[tuple[int, int]]:
        """The two that are furthest apart, and those whose choices are."""
        for sizes in (np.where(self.bounds.rounding, 0, self.bounds.distance), self.changes):
            if (above := np.triu(sizes, 1)).any():
                yield divmod(int(above.argmax()), len(sizes))

    def by_falling_change(self) -> Iterator[tuple[int, int]]:
        ones, twos = np.triu_indices(len(self.names), 1)
        order = np.argsort(-self.changes[ones, twos], kind="stable")
        return zip(ones[order].tolist(), twos[order].tolist(), strict=True)

    def worst_cases(self, one: int, two: int) -> Iterator[Disparity]:
        """Gaps, of which one is of as much concern as the true one."""
        found = _Bounds(*(each.item(one, two) for each in self.bounds))
        change = self.changes.item(one, two)
        distance = 0.0 if found.rounding and (found.tiny or change <= POLICY_CHANGE) else float(found.distance)
        if found.no_evidence or found.uncollected:
            yield Disparity(no_evidence=bool(found.no_evidence), uncollected=bool(found.uncollected))
        if distance and found.exact and (self.printed[one] or self.printed[two]):
            yield Disparity(min(distance, EXACT_RESIDUAL), printed=True)
        if self.negligible[one, two]:
            yield Disparity(distance)
        elif one in self.policies and two in self.policies:
            yield Disparity(distance, change, self.in_panel(one, two) if self.in_panel else None)
        else:
            yield Disparity(distance, Unknown("a map could not be solved"))


def _each_two(combine: np.ufunc, values: Array) -> Array:
    return combine.outer(values, values)


def _distances(rows: Array, metric: str) -> Array:
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(np.ascontiguousarray(rows), metric))
