"""Do reward maps agree, up to shaping?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from irlcheck.analysis import Analysis, once
from irlcheck.analysis.behaviour import size_of
from irlcheck.analysis.recovered.distances import Comparison, Disparity
from irlcheck.analysis.recovered.spread import FEW_MAPS, comparisons
from irlcheck.analysis.samples.resolution import Shortfall
from irlcheck.arrays import largest
from irlcheck.model import Model
from irlcheck.model.gate import Gate
from irlcheck.report import Finding, Listing, Words
from irlcheck.thresholds import NEGLIGIBLE_MISFIT, RESOLUTION, SIGNIFICANCE
from irlcheck.verdict import NO_EVIDENCE, Check, Verdict, equality
from irlcheck.wording.behaviour import change_text
from irlcheck.wording.maps import cause_of, disagreement
from irlcheck.wording.phrases import count, figure, listing, number, sentences
from irlcheck.wording.states import ByState, pair_chart, pair_entry, state_values

_SORTED_DIGITS = 9  # of a distance, so that rounding does not reorder equal ones


def judge(facts: list[Comparison], gate: Gate) -> Verdict:
    return Verdict.of_parts({(pair.first, pair.second): _judge_pair(pair.disparity, gate) for pair in facts})


def _judge_pair(disparity: Disparity, gate: Gate) -> Verdict:
    stated = gate.tolerance.compare
    verdict = equality(
        disparity.distance,
        stated,
        disparity.behaviour_moves_by,
        disparity.in_panel,
        disparity.printed,
        only_behaviour_fails=True,
    )
    reservations = {
        NO_EVIDENCE: disparity.no_evidence,
        "they differ only where nothing is collected": disparity.uncollected,
    }
    return Verdict(verdict.fail_if, verdict.warn_if | reservations)


@once
def _deciding(analysis: Analysis) -> list[Comparison]:
    return comparisons(analysis, lambda disparity: _judge_pair(disparity, analysis.model.gate).status.concern)


def explain(model: Model, pairs: list[Comparison], verdict: Verdict) -> Words:
    maps = len(model.recovered.rewards)
    reference = _in_most(pairs) if maps > FEW_MAPS else None
    judged = list(zip(pairs, verdict.parts.values(), strict=True))
    distance = number(max(pair.distance for pair in pairs), 2)
    rows = [
        (f"{pair.first} and {pair.second}", figure(size_of(pair.change)), figure(pair.distance), _starc(pair))
        for pair in pairs
    ]
    words = Words(
        f"The {maps} reward maps lead to the same choices: they are equivalent up to shaping.",
        f"‖C(r₂ − r₁)‖/‖Cr‖ {'=' if maps == 2 else 'up to'} {distance} over {count(maps, 'map')}",
        {"pairs": [_details(model, pair, part.passed) for pair, part in judged], "reference": reference},
        listings=[Listing(("Maps", "Policy change", "Distance", "STARC"), rows)],
    )
    if not verdict.passed:
        _say_how_they_differ(words, model, judged)
    elif measured := [pair for pair in pairs if pair.in_panel is not None and model.gate.tolerance.compare is None]:
        words.summary = f"The {maps} reward maps agree as closely as the panel can tell."
        if any(isinstance(pair.in_panel, Shortfall) and pair.in_panel.p_value < SIGNIFICANCE for pair in measured):
            words.summary = f"The panel can tell the {maps} reward maps apart, but the loss between them is small."
        furthest = max(measured, key=lambda pair: pair.distance)
        words.notes = [f"From {furthest.first} to {furthest.second}, {change_text(model.space, furthest.change)}."]
    else:
        if not all(pair.negligible or not pair.distance for pair in pairs) and model.gate.tolerance.compare is not None:
            words.summary = f"The {maps} reward maps agree up to shaping, within the stated tolerance."
        words.notes = _shaping_between(model, pairs[0])
    if reference is not None:
        words.notes.append(
            f"The result holds for every two maps. The figures are for each beside {reference}, a typical one, and "
            "for those furthest apart."
        )
    return words


def _shaping_between(model: Model, pair: Comparison) -> list[str]:
    if np.abs(pair.potential).max() <= NEGLIGIBLE_MISFIT * model.problem.temperature:
        return []
    shaping = f"{pair.second} − {pair.first} {'≈' if pair.distance else '='} βPh − h"
    return [f"{shaping}, with h = {state_values(model.space.states, pair.potential)}."]


def _starc(pair: Comparison) -> str:
    return figure(pair.starc if pair.starc > RESOLUTION else 0.0)


def _say_how_they_differ(words: Words, model: Model, judged: list[tuple[Comparison, Verdict]]) -> None:
    """One finding for each cause, told by its worst pair."""
    agreeing = _largest_group([pair for pair, part in judged if part.passed])
    by_cause = defaultdict(list)
    for pair in _telling(judged, agreeing):
        by_cause[cause_of(pair)].append(pair)
    words.findings = [_finding(model, pairs, agreeing) for pairs in by_cause.values()]

    furthest = next(iter(by_cause.values()))[0]
    words.summary = words.findings[0].cause
    if agreeing and (others := [name for name in model.recovered.rewards if name not in agreeing]):
        apart = f"{listing(others)} {'stands' if len(others) == 1 else 'stand'} apart from the other {len(agreeing):,}"
        words.summary = f"Of the {len(model.recovered.rewards):,} maps, {apart}."
    title = f"{furthest.second} less {furthest.first}, without shaping"
    words.charts = [pair_chart(title, model.space, furthest.difference, furthest.pairs, "signed")]


def _telling(judged: list[tuple[Comparison, Verdict]], agreeing: set[str]) -> Iterator[Comparison]:
    """The pairs that differ, the worst first. Two maps that both differ from those that agree need no more said."""

    def both_odd(pair: Comparison) -> bool:
        return bool(agreeing) and agreeing.isdisjoint((pair.first, pair.second))

    def order(each: tuple[Comparison, Verdict]) -> tuple[bool, bool, float]:
        pair, part = each
        return not part.failed, both_odd(pair), -round(pair.distance, _SORTED_DIGITS)

    told: set[str] = set()
    for pair, part in sorted(judged, key=order):
        if not part.passed and not (both_odd(pair) and told >= {pair.first, pair.second}):
            told |= {pair.first, pair.second}
            yield pair


def _in_most(pairs: list[Comparison]) -> str | None:
    counts = Counter(name for pair in pairs for name in (pair.first, pair.second))
    return max(counts, key=counts.__getitem__, default=None)


def _largest_group(agreeing: list[Comparison]) -> set[str]:
    """The map that agrees with the most others, and those others."""
    hub = _in_most(agreeing)
    return {name for pair in agreeing if hub in (pair.first, pair.second) for name in (pair.first, pair.second)}


def _finding(model: Model, pairs: list[Comparison], agreeing: set[str]) -> Finding:
    finding = disagreement(model, pairs[0])
    involved = {name for pair in pairs for name in (pair.first, pair.second)} - agreeing
    others = [name for name in model.recovered.rewards if name in involved - {pairs[0].first, pairs[0].second}]
    also = f"The same cause also sets apart {listing(others)}." if others else ""
    return finding._replace(witness=sentences(finding.witness, also))


def _details(model: Model, pair: Comparison, equivalent: bool) -> dict[str, Any]:
    top = largest(pair.difference.ravel(), 1)
    return {
        "first": pair.first,
        "second": pair.second,
        "equivalent": equivalent,
        "distance": pair.distance,
        "max_policy_change": size_of(pair.change),
        "starc_distance": pair.starc,
        "potential": ByState(model.space, pair.potential),
        "worst": pair_entry(model.space, top[0], difference=pair.difference.flat[top[0]]) if len(top) else None,
    }


CHECK = Check("compare", _deciding, judge, explain)
