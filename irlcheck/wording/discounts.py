"""Sets of discounts, and the rewards that go with them."""

import math
from typing import Any

import numpy as np

from irlcheck.analysis.discounts.family import DiscountFit, DiscountSet, plainest
from irlcheck.analysis.discounts.whole_set import produces_any_policy
from irlcheck.analysis.samples.information import critical_root
from irlcheck.analysis.variants import discount_name
from irlcheck.engine.sweep import Piece
from irlcheck.model import Model
from irlcheck.report import Chart, Sweep
from irlcheck.thresholds import CONFIDENCE
from irlcheck.wording.parameters import WITNESSED
from irlcheck.wording.phrases import LISTED, as_key, listing, number
from irlcheck.wording.states import ByState

_AS_IT_IS = 15  # digits, for a number that was already cut to those it needs
_WORTH_A_NOTE = 1.1  # times the cut-off
_BEHAVIOUR = {
    "policy": "the recovered policy",
    "q": "the policy of the recovered q",
    "reward": "the behaviour of the recovered reward",
    "parameters": "the behaviour of the parameters' values",
    "any": "the behaviour",
    "data": "the choices",
}


def behaviour(facts: DiscountSet) -> str:
    return _BEHAVIOUR[facts.source]


def value(discount: float, facts: DiscountSet) -> str:
    """With decimals enough to show its distance from 1, and the width of each piece."""
    if discount in facts.searched:
        return number(discount, _AS_IT_IS)
    widths = [high - low for low, high in facts.pieces if low < high]
    least = 3 if facts.from_panel else 6 - 2 * bool(widths)
    decimals = max(least, *(1 - math.floor(math.log10(gap)) for gap in (1 - discount or 1, *widths)))
    return number(round(discount, decimals), _AS_IT_IS)


def span(searched: Piece) -> str:
    return f"from {number(searched[0], _AS_IT_IS)} to {number(searched[1], _AS_IT_IS)}"


def every(facts: DiscountSet) -> str:
    """For a set that is the whole range."""
    low, high = facts.searched
    if facts.holds(low):
        return f"Every β {span(facts.searched)} fits"
    return f"Every β above {number(low, _AS_IT_IS)} fits, up to {number(high, _AS_IT_IS)}"


def pieces(facts: DiscountSet) -> str:
    texts = [" to ".join(dict.fromkeys(value(end, facts) for end in piece)) for piece in facts.pieces]
    return " or ".join(texts) if len(texts) <= LISTED else listing(texts)


def formal(facts: DiscountSet) -> str:
    if not facts.pieces:
        return "no β fits exactly"
    return f"{CONFIDENCE:.0%} set: {pieces(facts)}" if facts.from_panel else f"β = {pieces(facts)}"


def is_mostly_noise(facts: DiscountSet) -> bool:
    return facts.false_share > 1 / 2


def cause(model: Model, facts: DiscountSet) -> str:
    if produces_any_policy(model):
        return "With a free reward for each state and action, every policy can be produced at every discount."
    if is_mostly_noise(facts):
        return "Most of what seems to tell the discounts apart is the noise of the estimated transitions."
    if facts.from_panel:
        return "Other rewards make up for a change in β, as far as this sample can tell."
    if all(low == high for low, high in facts.pieces):
        return "Each is a separate solution, which no test near one of them would find."
    return "Other rewards in the class make up for a change in β."


def _point(fit: DiscountFit) -> str:
    theta = listing((f"{name} = {number(each, _AS_IT_IS)}" for name, each in fit.theta.items()), most=WITNESSED)
    return f"β = {number(fit.discount, _AS_IT_IS)}" + (f" with {theta}" if 0 < len(fit.theta) <= WITNESSED else "")


def _elsewhere(model: Model, facts: DiscountSet) -> str:
    if model.features and len(facts.fits[0].theta) <= WITNESSED:
        return ""
    return " The rewards are under `fits` in the JSON report."


def witness(model: Model, facts: DiscountSet) -> str:
    if not facts.fits:
        plain = model.rewards.anchor_reward is None and model.problem.terminal_value is None
        reward = "τ log π" if plain else "τ log π + βP(h − W) − h, for the terminal value W and a suitable h,"
        return f"The reward {reward} gives the policy π at β = 0.5, at β = 0.9 and at any other."
    both = "; and ".join(map(_point, facts.fits))
    if facts.from_panel:
        heights = " and ".join(f"{round(fit.figure, 2) + 0.0:.2f}" for fit in facts.fits)
        return f"ℓ is {heights} at these: {both}.{_elsewhere(model, facts)}"
    miss = max(fit.figure for fit in facts.fits)
    same = "one policy" if miss < 1e-5 else f"probabilities within {number(miss, 2)} of those given"
    return f"These give {same}: {both}.{_elsewhere(model, facts)}"


def nearest(model: Model, facts: DiscountSet) -> str:
    fit = facts.fits[0]
    return f"{_point(fit)} misses a choice probability by {number(fit.figure, 2)}."


def fix(model: Model, opening: str = "", facts: DiscountSet | None = None) -> str:
    name, stated = discount_name(model), model.problem.discount
    if name and facts and (bounds := _bounds_around(facts, stated)):
        return f"Report each, or rule the others out from outside evidence: `{as_key(name)}: {{{bounds}}}`."
    line = f" (`{as_key(name)}: {{fixed: {number(stated or 0, _AS_IT_IS)}}}`)" if name else ""
    take = f"{opening} take" if opening else "Take"
    restrict = "and that the reward leaves out" if model.features else "and leave it out of `depends_on`"
    return f"{take} β from outside evidence{line}, or add a state variable that changes the future, {restrict}."


def _bounds_around(facts: DiscountSet, stated: float | None) -> str:
    """Those that leave only the stated discount, if it is a separate point."""
    if stated is None or (stated, stated) not in facts.pieces:
        return ""
    at = facts.pieces.index((stated, stated))
    low, high = facts.searched
    if at > 0:
        low = plainest(*np.interp([1 / 4, 3 / 4], [0, 1], [facts.pieces[at - 1][1], stated]).tolist())
    if at + 1 < len(facts.pieces):
        high = plainest(*np.interp([1 / 4, 3 / 4], [0, 1], [stated, facts.pieces[at + 1][0]]).tolist())
    entries = {"value": stated, "min": low, "max": high}
    return ", ".join(f"{key}: {number(each, _AS_IT_IS)}" for key, each in entries.items())


def notes(facts: DiscountSet) -> list[str]:
    said = []
    if facts.source == "any" and facts.fits:
        said.append("No values are given, so seeded ones stand for almost any.")
    if facts.local and not facts.is_whole:
        said.append("At each β, θ was searched for from its values. One that is far from them could fit at another β.")
    if facts.from_panel and facts.unused_environments:
        said.append("The further environments have no `data`, and so add nothing to the likelihood.")
    if facts.inflation > _WORTH_A_NOTE:
        said.append(
            "The noise of estimated transitions pulls the maximum of ℓ towards β = 0. The set is corrected for that, "
            f"and its cut-off is multiplied by {number(facts.inflation, 3)}."
        )
    return said


def details(model: Model, facts: DiscountSet) -> dict[str, Any]:
    heights = dict(facts.log_likelihoods)
    return {
        "identified_set": [list(piece) for piece in facts.pieces],
        "searched": list(facts.searched),
        "source": facts.source,
        "estimate": facts.estimate,
        "local": facts.local,
        "fits": [_fit_details(model, fit) for fit in facts.fits],
        "log_likelihood": max(heights.values(), default=None),
        "profile": [{"discount": discount, "log_likelihood": height} for discount, height in heights.items()],
    }


def _fit_details(model: Model, fit: DiscountFit) -> dict[str, Any]:
    if model.features:
        return {"discount": fit.discount, "theta": fit.theta}
    return {
        "discount": fit.discount,
        "reward": ByState(model.space, np.where(model.problem.available, fit.reward, np.nan)),
    }


def charts(facts: DiscountSet) -> list[Chart]:
    if not facts.curve:
        return []
    discounts, heights = np.transpose(facts.curve)
    if facts.from_panel:
        label = "2 × (highest ℓ − ℓ)"
        return [Sweep("Profile likelihood of β", discounts, heights, critical_root() ** 2, facts.pieces, label)]
    return [Sweep("Misfit of the best reward at each β", discounts, heights, 1.0, facts.pieces, "misfit ÷ tolerance")]
