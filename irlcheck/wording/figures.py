"""Values, ranges and what they rest on."""

import math
from collections.abc import Iterable
from typing import Any

from irlcheck.analysis.claims.basis import Figure, Source
from irlcheck.model import Model
from irlcheck.model.parameters import Form, Parameter
from irlcheck.model.table import RewardTable
from irlcheck.wording.phrases import listing, number, span

_BOUNDS = 12  # that are spelled out
_GIVEN_DIGITS = 6  # of a number from the spec
ESTIMATES: dict[Source, str] = {
    "theta": "the estimate in `recovered.theta`",
    "fitted": "the θ that fits the recovered values",
    "likelihood": "the maximum-likelihood estimate",
    "values": "the values under `parameters`",
    "table": "the recovered reward",
}


def range_text(figure: Figure) -> str:
    """Such as `3 to 5`."""
    low, high = ("" if end is None else number(end) for end in (figure.low, figure.high))
    return (low if low == high else span(low, high)) or "any value"


def bounds_text(model: Model, names: Iterable[str]) -> str:
    """Such as `the bounds 0 ≤ a ≤ 2 and b ≥ 1`, for those of these parameters that have any."""
    parameters = {} if model.features is None else Form.of(model.features).parameters
    bounds = filter(None, (_bound_text(name, parameters[name]) for name in names))
    return f"the bounds {listing(bounds, most=_BOUNDS)}"


def _bound_text(name: str, parameter: Parameter) -> str:
    low, high = (number(end, _GIVEN_DIGITS) if math.isfinite(end) else "" for end in (parameter.low, parameter.high))
    if low and high:
        return f"{low} ≤ {name} ≤ {high}"
    if low:
        return f"{name} ≥ {low}"
    return f"{name} ≤ {high}" if high else ""


def ends(figure: Figure) -> list[float | None]:
    return [figure.low, figure.high]


def sampling_details(name: str, figures: Figure | dict[str, Figure]) -> dict[str, Any]:
    """The standard error of each end, and the interval."""
    if isinstance(figures, Figure):
        return {f"{name}_standard_error": figures.errors, f"{name}_interval": figures.interval}
    return {
        f"{name}_standard_error": {key: each.errors for key, each in figures.items()},
        f"{name}_interval": {key: each.interval for key, each in figures.items()},
    }


def assumptions(model: Model) -> list[str]:
    """What the spec takes as known, and no check can test in full."""
    problem, rewards = model.problem, model.rewards
    form = None if model.features is None else Form.of(model.features)
    found = [f"logit shocks of scale {number(problem.temperature)}"]
    if problem.discount is not None and not (form and form.discount):
        found.append(f"the discount {number(problem.discount, _GIVEN_DIGITS)}")
    if problem.transitions is not None:
        found.append("transitions as estimated" if problem.estimated else "the stated transitions")
    if form:
        found.append("the form of the utility")
        found += [
            f"{name} fixed at {number(form.parameters[name].start, _GIVEN_DIGITS)}" for name in form.named("fixed")
        ]
    elif isinstance(rewards, RewardTable) and rewards.depends_on:
        found.append(f"a reward that depends only on {listing(rewards.depends_on)}")
    elif rewards.state_only:
        found.append("a reward of the state alone")
    elif problem.space.periods is not None:
        found.append("the same reward in every period")
    if problem.environments:
        found.append(f"a reward that was fitted to behaviour in {listing(problem.environments)} too")
    if rewards.anchor_reward is not None:
        found.append("the stated `anchor_reward`")
    return found
