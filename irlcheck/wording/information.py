"""Maximum-likelihood estimates, their intervals, and the ways in which they can fail to exist."""

from typing import Any

import numpy as np

from irlcheck.analysis.samples.information import Information, Quantity, Sides, Weakest, critical_root
from irlcheck.arrays import Array, in_digits
from irlcheck.engine.existence import Cone
from irlcheck.report import Chart, Curve, Finding
from irlcheck.thresholds import LOPSIDED
from irlcheck.unknown import Unknown
from irlcheck.wording.parameters import chosen, combination, nonzero_by_name, shift
from irlcheck.wording.phrases import count, listing, number

_CHARTS = 4
_DIGITS = 4  # of a direction, which is known only roughly
_WORTH_A_NOTE = 1.05  # times a standard error, by the noise of estimated transitions


def quantity_name(names: tuple[str, ...], quantity: Quantity) -> str:
    own = quantity.weights.copy()
    own[list(quantity.given)] = 0
    if not quantity.given:
        return combination(names, own)
    given = listing(f"{names[k]} at {number(value)}" for k, value in quantity.given.items())
    return f"{combination(names, own)} (with {given})"


def bounds_met(names: tuple[str, ...], facts: Information) -> dict[str, str]:
    return {name: "min" if side < 0 else "max" for name, side in zip(names, facts.on_bound, strict=True) if side}


def bounds_text(names: tuple[str, ...], facts: Information) -> str:
    theta = dict(zip(names, facts.estimate.point.theta, strict=True))
    met = bounds_met(names, facts)
    return listing(f"{name} is at its `{side}` of {number(theta[name])}" for name, side in met.items())


def interval_text(quantity: Quantity) -> str:
    low, high = quantity.interval
    return f"{'−∞' if low is None else number(low)} to {'∞' if high is None else number(high)}"


def details(names: tuple[str, ...], facts: Information) -> dict[str, Any]:
    cone = facts.estimate.maximum.cone
    alone = {
        names[int(each.weights.nonzero()[0][0])]: each
        for each in facts.quantities
        if np.count_nonzero(each.weights) == 1
    }
    weakest = facts.weakest
    return {
        "exists": cone is None,
        "separating": chosen(names, cone.can_rise | cone.can_fall) if cone else [],
        "bounded": _bounded_sides(names, cone) if cone else {},
        "direction": cone and nonzero_by_name(names, _unit(cone)),
        "uninformed": chosen(names, facts.flat.unidentified),
        "on_bound": bounds_met(names, facts),
        "theta": {name: alone[name].value if name in alone else None for name in names},
        "standard_errors": {name: alone[name].standard_error if name in alone else None for name in names},
        "intervals": {name: list(alone[name].interval) if name in alone else None for name in names},
        "combinations": [
            _entry(names, each) | {"interval": list(each.interval)}
            for each in facts.quantities
            if np.count_nonzero(each.weights) > 1 and not each.given
        ],
        "weakest": weakest and _entry(names, weakest),
        "log_likelihood": facts.estimate.point.value,
    }


def _entry(names: tuple[str, ...], quantity: Quantity | Weakest) -> dict[str, Any]:
    weights = nonzero_by_name(names, quantity.weights)
    return {"weights": weights, "value": quantity.value, "standard_error": quantity.standard_error}


def _unit(cone: Cone) -> Array:
    return cone.direction / np.abs(cone.direction).max()


def along(names: tuple[str, ...], cone: Cone) -> str:
    return shift(names, in_digits(_unit(cone), _DIGITS), "direction")


def _bounded_sides(names: tuple[str, ...], cone: Cone) -> dict[str, str | None]:
    sides = {(True, False): "below", (False, True): "above", (True, True): None}
    moving = np.flatnonzero(cone.can_rise | cone.can_fall)
    return {names[k]: sides[bool(cone.can_rise[k]), bool(cone.can_fall[k])] for k in moving}


def limit_text(names: tuple[str, ...], cone: Cone) -> str:
    moving = np.flatnonzero(cone.direction)
    return listing(f"{names[k]} {'rises' if cone.direction[k] > 0 else 'falls'}" for k in moving)


def no_maximum(names: tuple[str, ...], cone: Cone) -> Finding:
    sides = _bounded_sides(names, cone)
    groups = {"only from below": "below", "only from above": "above", "on neither side": None}
    bounds = [
        f"{listing(among)} {how}" for how, side in groups.items() if (among := [k for k in sides if sides[k] == side])
    ]
    if cone.every_choice_is_sure:
        cause = (
            "The data never show a mistake, so a whole cone of rewards fits them, and any of these at a larger scale."
        )
        fix = "Collect choices that are sometimes not the best, or report only the cone: its scale is not identified."
    else:
        cause = "Some choices never occur, and θ can rule them out without changing the odds of those that do."
        fix = "Collect data in which the missing choices occur, or pool with a group that makes them."
    return Finding(
        f"{cause} The data bound {'; '.join(bounds)}.",
        f"For a large t, {along(names, cone)} brings ℓ ever closer to its limit.",
        fix,
        ("data",),
    )


def no_information(names: tuple[str, ...], facts: Information) -> Finding:
    direction = in_digits(facts.flat.directions[0], _DIGITS)
    return Finding(
        f"The visited states carry no information on {listing(chosen(names, facts.flat.unidentified))}.",
        f"Near the estimate, {shift(names, direction)} changes no choice in a visited state.",
        "Collect data in more states, or set one of these parameters from outside evidence.",
        ("data",),
    )


def is_lopsided(quantity: Quantity) -> bool:
    return not isinstance(quantity.reach, Unknown) and quantity.reach > LOPSIDED


def notes(names: tuple[str, ...], facts: Information) -> list[str]:
    said = []
    if facts.quantities:
        estimates = (
            f"{quantity_name(names, each)} = {number(each.value)} ({number(each.standard_error, 2)})"
            for each in facts.quantities
        )
        said.append(f"Maximum likelihood, with standard errors: {listing(estimates, len(facts.quantities))}.")
    if weakest := facts.weakest:
        estimate = f"{number(weakest.value)}, with a standard error of {number(weakest.standard_error, 2)}"
        said.append(f"Pinned down worst: {combination(names, weakest.weights)} = {estimate}.")
    if (set_aside := facts.estimate.set_aside).pivots:
        said.append(f"Set aside as shaping: {count(len(set_aside.pivots), 'direction')} of θ.")
    if (inflation := max((each.inflation for each in facts.quantities), default=1.0)) > _WORTH_A_NOTE:
        said.append(
            f"The noise of the estimated transitions multiplies a standard error by up to {number(inflation, 3)}."
        )
    if facts.stand_ins:
        said.append(
            f"No move was seen from {count(facts.stand_ins, 'pair')}. Each is taken to move as its action does "
            "elsewhere."
        )
    return said


def charts(names: tuple[str, ...], facts: Information) -> list[Chart]:
    uncertain = [each for each in facts.quantities if each.standard_error > 0]
    uncertain.sort(key=lambda each: not isinstance(each.profile, Sides))
    return [_curve(quantity_name(names, each), each) for each in uncertain[:_CHARTS]]


def _curve(name: str, quantity: Quantity) -> Curve:
    cutoff = critical_root() * quantity.inflation
    distances, roots = [-quantity.half_width, 0, quantity.half_width], [-cutoff, 0, cutoff]
    title = f"Likelihood of {name} (quadratic approximation)"
    if isinstance(quantity.profile, Sides):
        below, above = quantity.profile
        distances = [-distance for distance in below.distances[:0:-1]] + above.distances
        roots = [-root for root in below.roots[:0:-1]] + above.roots
        title = f"Profile likelihood of {name}"
    return Curve(
        title, quantity.value + np.array(distances), np.array(roots), quantity.value, quantity.half_width, cutoff
    )
