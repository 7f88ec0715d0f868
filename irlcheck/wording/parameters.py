"""Named parameters, their combinations, and the spectrum that identifies them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from irlcheck.analysis.identifiability.combinations import Combination
from irlcheck.arrays import Array
from irlcheck.engine.spectrum import Dependencies, Spectrum
from irlcheck.model import Model
from irlcheck.report import Bars, Chart, Finding, Listing
from irlcheck.wording.known import lines
from irlcheck.wording.phrases import LISTED, count, listing, number

TERMS = 8  # of a combination, or parameters in a sentence
WITNESSED = 40  # parameters of a witness, which is of no use in part
_LEADING = 0.5  # of the largest loading: a parameter that can lead a direction
_VISIBLE = 1e-3  # a loading below this is left out of an inexact direction


def all_parameters(names: Sequence[str]) -> str:
    return {1: "the parameter", 2: "both parameters"}.get(len(names), f"all {len(names)} parameters")


def chosen(names: Sequence[str], mask: Array) -> list[str]:
    return [names[k] for k in np.flatnonzero(mask).tolist()]


def combination(
    names: Sequence[str],
    coefficients: Array,
    lead: int | None = None,
    prefix: str = "",
    symbols: Mapping[int, str] | None = None,
    most: int = TERMS,
) -> str:
    """Such as `total − fuel − 2·toll`. It starts with `lead`, or else with the positive terms."""
    order = np.flatnonzero(coefficients).tolist()
    order.sort(key=lambda k: coefficients[k] < 0 if lead is None else k != lead)
    text = ""
    for k in order[:most]:
        needs_brackets = len(order) > 1 and any(sign in names[k] for sign in " +-−")
        name = f"({names[k]})" if needs_brackets else names[k]
        size = (symbols or {}).get(k) or number(abs(coefficients[k]), 6)
        factor = "" if size == "1" else f"{size}·"
        if coefficients[k] < 0:
            text += " − " if text else "−"
        elif text:
            text += " + "
        text += f"{factor}{prefix}{name}"
    if len(order) > most:
        text += f" ... ({len(order) - most} more terms)"
    return text or "0"


def identified_text(names: Sequence[str], found: Combination) -> str:
    """Never cut, since part of a combination is not identified."""
    if found.is_sum or found.discount is not None:
        return combination(names, found.weights, symbols=found.symbols, most=len(names))
    if found.powers is None:
        return f"a function of ({', '.join(chosen(names, found.weights))})"
    factors = [(names[k], found.powers[k]) for k in np.flatnonzero(found.powers).tolist()]
    text = ""
    for name, power in sorted(factors, key=lambda factor: factor[1] < 0):
        text += ("·" if power > 0 else "/") + (name if abs(power) == 1 else f"{name}^{number(abs(power), 6)}")
    return text[1:]


def shift(names: Sequence[str], direction: Array, in_json: str = "null_directions") -> str:
    """Such as `adding t to total and −t to fuel`."""
    order = sorted(np.flatnonzero(direction).tolist(), key=lambda k: direction[k] < 0)
    if len(order) > TERMS and np.allclose(direction, direction[0], rtol=1e-9, atol=0):
        return "adding t to every parameter"
    if len(order) > WITNESSED:
        return f"moving {len(order):,} parameters by t along `{in_json}` of the JSON report"
    steps = (f"{combination(['t'], direction[k : k + 1])} to {names[k]}" for k in order)
    return f"adding {listing(steps, most=WITNESSED)}"


def subjects(names: Sequence[str], moved: Array) -> frozenset[str]:
    return frozenset(f"parameter {name}" for name in chosen(names, moved))


def by_name(names: Sequence[str], theta: Array, unidentified: Array | None = None) -> dict[str, float | None]:
    return {
        name: None if unidentified is not None and unidentified[k] else float(theta[k]) for k, name in enumerate(names)
    }


def nonzero_by_name(names: Sequence[str], values: Array) -> dict[str, float]:
    return {names[k]: float(f"{values[k]:.12g}") for k in np.flatnonzero(values).tolist()}


def estimate_text(value: float | None) -> str:
    return "not identified" if value is None else number(value, 6)


def theta_text(theta: dict[str, float | None]) -> str:
    parts = [
        f"{name} not identified" if value is None else f"{name} = {number(value, 6)}" for name, value in theta.items()
    ]
    return listing(parts, most=TERMS)


def still_identified(names: Sequence[str], combinations: list[Combination]) -> str:
    """Combinations first, then single parameters."""
    rows = sorted(combinations, key=lambda each: np.count_nonzero(each.weights) == 1)
    short = [each for each in rows if np.count_nonzero(each.weights) <= TERMS]
    if rows and not short:
        return f"Still identified: {count(len(rows), 'long combination')}, given in the JSON report."
    texts = (identified_text(names, each) for each in short)
    return f"Still identified: {listing(texts, len(rows), most=TERMS) or 'nothing'}."


def spectrum_details(names: Sequence[str], spectrum: Spectrum, found: Dependencies) -> dict[str, Any]:
    return {
        "rank": spectrum.rank,
        "unidentified": chosen(names, found.unidentified),
        "null_directions": [nonzero_by_name(names, row) for row in found.directions],
        "identified_combinations": [nonzero_by_name(names, row) for row in found.identified],
        "margin": spectrum.margin,
        "tolerance": spectrum.tolerance,
        "singular_values": spectrum.values.tolist(),
    }


def identified_listing(heading: str, names: Sequence[str], found: Dependencies) -> Listing:
    rows = zip(names, found.unidentified, strict=True)
    return Listing(("Parameter", heading), [(name, "no" if lost else "yes") for name, lost in rows])


def spectrum_charts(matrix: str, names: Sequence[str], spectrum: Spectrum, found: Dependencies) -> list[Chart]:
    order = [str(at + 1) for at in range(len(names))]
    charts: list[Chart] = [Bars(f"Singular values of {matrix}", order, spectrum.values, spectrum.tolerance)]
    for at, direction in enumerate(found.directions[:LISTED], 1):
        charts.append(Bars(f"Null direction {at} of {matrix}", chosen(names, direction), direction[direction != 0]))
    return charts


def thin_finding(
    model: Model, names: Sequence[str], spectrum: Spectrum, effect: str, printed: bool = False, penalised: bool = False
) -> Finding:
    """On the weakest direction that is not null."""
    weakest = spectrum.rank - 1
    loadings = np.abs(spectrum.scaled[:, weakest])
    lead = int(np.flatnonzero(loadings >= _LEADING * loadings.max())[-1])
    direction = np.where(loadings > _VISIBLE, spectrum.directions[:, weakest], 0) / spectrum.directions[lead, weakest]
    left = number(spectrum.values[weakest], 2)
    witness = "Float32 values that were widened or printed leave this much of an exact dependency."
    if_real = "centre the features, or state `tolerance: {rank: ...}`"
    if printed:
        witness = "The features seem cut to a few digits, which leaves this much of an exact dependency."
        if_real = "give more digits, or state `tolerance: {rank: ...}`"
    if penalised:
        witness = "A few huge entries, which look like a penalty for forbidden actions, set that size."
        if_real = "declare the forbidden pairs in `available`"
    if_exact = f"set {lines(model, [names[lead]], 'normalised')} under `parameters`"
    if model.rewards.size == 1:
        if_exact = "replace it by a feature that choices respond to"
    return Finding(
        f"{combination(names, direction, lead)} {effect}: only {left} of its raw size is left.",
        witness,
        f"If it is exact, {if_exact}. If it is real, {if_real}.",
        ("features", names[lead]),
        subjects(names, direction),
    )
