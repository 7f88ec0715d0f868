"""Two rewards that agree today and part in a scenario, by their parameters where those have names."""

import numpy as np

from irlcheck.analysis import named_features
from irlcheck.analysis.claims.exposure import Direction
from irlcheck.analysis.claims.witnesses import Witness
from irlcheck.arrays import Array, in_digits
from irlcheck.model import Model
from irlcheck.thresholds import RESOLUTION
from irlcheck.wording.parameters import WITNESSED, by_name, chosen
from irlcheck.wording.phrases import listing, number
from irlcheck.wording.states import pair_list, state_values

_UNNOTICED = 1e-6  # an error in the reward, in units of the temperature
_ALL_DIGITS = 17


def direction_text(model: Model, direction: Direction) -> str:
    if model.features:
        moved = chosen(model.features.names, direction.theta)
        return moved[0] if len(moved) == 1 else f"the split between {listing(moved)}"
    if direction.potential is not None:
        return f"shaping βPh − h with h = {state_values(model.space.states, direction.potential)}"
    if direction.unobserved is not None:
        return f"a reward where nothing is observed today ({pair_list(model.space, direction.unobserved)})"
    return "a constant"


def two_rewards(model: Model, step: float, thetas: tuple[Array, Array] | None) -> str:
    return (
        "Two rewards that differ by that" + ("" if step == 1 else f", times {number(step)},")
        if thetas is None
        else two_thetas(model, *thetas)
    )


def two_thetas(model: Model, first: Array, second: Array) -> str:
    names = named_features(model).names
    moved = np.flatnonzero(first != second)
    if len(moved) > WITNESSED:
        return "The parameters `first_theta` and `second_theta` of the JSON report"
    sizes = np.nanmax(np.abs(named_features(model).array[:, :, moved]), axis=(0, 1)) / model.problem.temperature
    thetas = np.array([first[moved], second[moved]])
    thetas[np.abs(thetas) <= RESOLUTION * np.abs(thetas).max(axis=0)] = 0  # what a fit leaves of 0
    digits = _digits_needed(thetas, sizes)
    before, after = (", ".join(number(value, digits) for value in theta) for theta in thetas)
    return f"({', '.join(names[k] for k in moved)}) = ({before}) and ({after})"


def _digits_needed(thetas: Array, sizes: Array) -> int:
    """So that the two, as printed, still give one policy."""
    for digits in range(4, _ALL_DIGITS):
        if all(np.abs(in_digits(theta, digits) - theta) @ sizes <= _UNNOTICED for theta in thetas):
            return digits
    return _ALL_DIGITS


def theta_details(model: Model, witness: Witness) -> dict[str, dict[str, float | None]]:
    if model.features is None or witness.thetas is None:
        return {}
    first, second = (by_name(model.features.names, theta) for theta in witness.thetas)
    return {"first_theta": first, "second_theta": second}
