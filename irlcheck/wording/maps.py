"""Why two reward maps do not agree."""

from collections.abc import Callable

from irlcheck.analysis.recovered.distances import Comparison
from irlcheck.arrays import largest
from irlcheck.model import Model
from irlcheck.report import Finding
from irlcheck.unknown import Unknown
from irlcheck.wording.behaviour import change_text
from irlcheck.wording.phrases import MORE_DIGITS, count, number, sentences
from irlcheck.wording.samples import panel_effect
from irlcheck.wording.states import pair_list, state_list

_SAME_DIRECTION = 1e-4  # a STARC distance below which one map is told as a multiple of the other,
_MOSTLY_SCALE = 0.01  # if it is also below this share of the distance
_MANY_DIGITS = 8  # for a multiple that would otherwise print as 1

Cause = Callable[[Model, Comparison], Finding]


def disagreement(model: Model, pair: Comparison) -> Finding:
    return cause_of(pair)(model, pair)._replace(key=("recovered", "rewards", pair.second))


def cause_of(pair: Comparison) -> Cause:
    if pair.disparity.no_evidence:
        return _no_evidence
    if pair.disparity.uncollected:
        return _uncollected
    if len(pair.lone_penalties):
        return _lone_penalty
    if pair.printed:
        return _printed
    if not pair.difference.any():
        return _rounded
    parallel = pair.starc <= min(_SAME_DIRECTION, _MOSTLY_SCALE * pair.distance)
    return _rescaled if parallel and pair.scale is not None else _different


def _both(pair: Comparison) -> str:
    return f"{pair.first} and {pair.second}"


def _effect(model: Model, pair: Comparison) -> str:
    lead = "" if isinstance(pair.change, Unknown) else f"From {pair.first} to {pair.second}, "
    return sentences(f"{lead}{change_text(model.space, pair.change)}.", panel_effect(pair.in_panel))


def _no_evidence(model: Model, pair: Comparison) -> Finding:
    return Finding(
        f"Nothing can be compared: shaping absorbs any difference between {_both(pair)}.",
        f"They share only {count(int(pair.pairs.sum()), 'covered pair')}.",
        "Give both maps on several actions of the same states, and in the states that those lead to.",
    )


def _uncollected(model: Model, pair: Comparison) -> Finding:
    return Finding(
        f"{_both(pair)} differ only in terminal states, and those entries are not collected.",
        f"An episode ends on arrival in {state_list(model.space.states, pair.uncollected)}, where no action is taken.",
        "If they are rewards for arriving, move them to the pairs that lead there. If not, set them to 0.",
    )


def _lone_penalty(model: Model, pair: Comparison) -> Finding:
    return Finding(
        f"Only one of {_both(pair)} has a huge penalty at {pair_list(model.space, pair.lone_penalties)}.",
        _effect(model, pair),
        "Fit both with the same actions ruled out, and say which with `available`.",
    )


def _printed(model: Model, pair: Comparison) -> Finding:
    cause = f"{_both(pair)} agree only to the few digits that they were printed to."
    return Finding(cause, _effect(model, pair), MORE_DIGITS)


def _rounded(model: Model, pair: Comparison) -> Finding:
    return Finding(
        f"{_both(pair)} differ by no more than their rounding, but that may be enough to move choices.",
        _effect(model, pair),
        "Give the maps at full precision, and without huge penalties: make those pairs unavailable.",
    )


def _rescaled(model: Model, pair: Comparison) -> Finding:
    assert pair.scale is not None
    noise = "less" if pair.scale > 1 else "more"
    times = number(pair.scale, _MANY_DIGITS if number(pair.scale) == "1" else 4)
    return Finding(
        f"{pair.second} is {times} times {pair.first}, up to shaping, so its choices are {noise} random.",
        _effect(model, pair),
        "Fit both with one `temperature`: the STARC distance ignores scale, but logit choices do not.",
    )


def _different(model: Model, pair: Comparison) -> Finding:
    [top] = largest(pair.difference.ravel(), 1)
    where = f"{model.space.describe(top)}: {number(pair.difference.flat[top], 3)}"
    cause = f"{_both(pair)} differ by more than shaping."
    if not isinstance(pair.change, Unknown) and pair.change.size:
        cause = f"{_both(pair)} lead to different choices: {change_text(model.space, pair.change)}."
    return Finding(
        cause,
        sentences(
            f"With shaping removed, {pair.second} − {pair.first} is largest at {where}.",
            f"{change_text(model.space, pair.change)}." if isinstance(pair.change, Unknown) else "",
            panel_effect(pair.in_panel),
        ),
        "Train longer or add an anchor until the runs agree, or report only what they share.",
    )
