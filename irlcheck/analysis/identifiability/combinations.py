"""The combinations of θ that behaviour identifies, and the form in which each is true."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, named_features, once
from irlcheck.analysis.identifiability.invisible_parameters import reachable_spectrum, reportable
from irlcheck.analysis.identifiability.locality import nearby
from irlcheck.analysis.variants import as_written, at_discount, discount_is_free, discount_name
from irlcheck.arrays import Array
from irlcheck.engine.spectrum import Dependencies
from irlcheck.unknown import Unknown

_SAME = 1e-6  # two weights within this share of each other
_COMPLEX_STEP = 1e-30  # which gives a derivative with no rounding
_OTHER_DISCOUNT = 0.87  # times the stated one: any factor will do that no user's number shares by chance
IN_THE_DISCOUNT: dict[str, Callable[[float], float]] = {
    "(1 − β)": lambda beta: 1 - beta,
    "β": lambda beta: beta,
    "1/(1 − β)": lambda beta: 1 / (1 - beta),
    "1/β": lambda beta: 1 / beta,
    "β/(1 − β)": lambda beta: beta / (1 - beta),
    "(1 − β)/β": lambda beta: (1 - beta) / beta,
}


class Combination(NamedTuple):
    """In a class that is not linear, the weights are only the tangent of what is identified."""

    weights: Array
    is_sum: bool = True  # Σ weight·θ is identified
    powers: Array | None = None  # or else Π θ^power is
    symbols: dict[int, str] | None = None  # the weights whose size is one of `IN_THE_DISCOUNT`
    discount: int | None = None  # or else the sum is identified whose symbols read β at this place in θ

    def weights_at(self, theta: Array) -> Array:
        if self.discount is None or self.symbols is None:
            return self.weights
        weights = self.weights.astype(theta.dtype)
        for k, symbol in self.symbols.items():
            weights[k] = np.sign(self.weights[k]) * IN_THE_DISCOUNT[symbol](theta[self.discount])
        return weights

    def value(self, theta: Array) -> float | None:
        if self.is_sum or self.discount is not None:
            return float(self.weights_at(theta) @ theta)
        with np.errstate(all="ignore"):
            product = np.nan if self.powers is None else float(np.prod(theta**self.powers))
        return product if np.isfinite(product) else None

    def gradient(self, theta: Array) -> Array:
        if self.discount is not None:
            in_beta = np.arange(len(theta)) == self.discount
            slope = (self.weights_at(theta + in_beta * _COMPLEX_STEP * 1j) @ theta).imag / _COMPLEX_STEP
            return self.weights_at(theta) + in_beta * slope
        if self.powers is None:
            return self.weights
        return np.prod(theta**self.powers) * self.powers / np.where(self.powers == 0, 1, theta)


def plain(found: Dependencies, is_linear: bool = True) -> list[Combination]:
    return [Combination(row, is_linear or np.count_nonzero(row) == 1) for row in found.identified]


@once
def identified_combinations(analysis: Analysis) -> list[Combination]:
    found = reportable(analysis)
    rows = found.identified
    if (np.count_nonzero(rows, axis=1) <= 1).all():
        return plain(found)
    if not named_features(analysis.model).is_linear:
        return [_beyond_its_tangent(analysis, row) for row in rows]
    symbols = analysis.attempt(_symbols, found)
    if isinstance(symbols, Unknown):
        return plain(found)
    return [Combination(row, symbols=own) for row, own in zip(rows, symbols, strict=True)]


@once
def _null_spaces_nearby(analysis: Analysis) -> list[tuple[Array, Array]]:
    """Each point's θ, and its invisible directions."""
    return [
        (named_features(each.model).origin, reachable_spectrum(each).reduced().directions) for each in nearby(analysis)
    ]


def _beyond_its_tangent(analysis: Analysis, row: Array) -> Combination:
    """A sum or a product is identified if no invisible direction moves it at the points nearby either."""
    origin = named_features(analysis.model).origin
    around = _null_spaces_nearby(analysis)
    if np.count_nonzero(row) == 1 or all(unmoved(row, null) for _, null in around):
        return Combination(row)
    in_beta = _in_a_free_discount(analysis, row)
    if in_beta and all(unmoved(in_beta.gradient(theta), null) for theta, null in around):
        return in_beta
    powers = row * origin
    if powers[row != 0].all() and all(unmoved(powers / theta, null) for theta, null in around):
        powers /= powers[np.flatnonzero(row)[0]]
        return Combination(row, False, np.where(np.isclose(powers, np.rint(powers), _SAME, 0), np.rint(powers), powers))
    return Combination(row, False)


def _in_a_free_discount(analysis: Analysis, row: Array) -> Combination | None:
    if not discount_is_free(analysis.model):
        return None
    features = named_features(analysis.model)
    place = features.names.index(discount_name(analysis.model))
    if not 0 < (beta := features.origin[place]) < 1:
        return None
    sizes = {symbol: form(beta) for symbol, form in IN_THE_DISCOUNT.items()}
    symbols = {k: symbol for symbol, size in sizes.items() for k in np.flatnonzero(_is_same(row, size)).tolist()}
    return Combination(row, False, symbols=symbols, discount=place)


def _is_same(weights: Array, size: float) -> Array:
    return np.isclose(np.abs(weights), size, _SAME, 0)


def unmoved(row: Array, directions: Array) -> bool:
    return bool((np.abs(directions @ row) <= _SAME * (np.abs(directions) @ np.abs(row))).all())


def _symbols(analysis: Analysis, found: Dependencies) -> list[dict[int, str]]:
    """A weight is 1 − β only if it still is at another discount."""
    discount = analysis.model.problem.discount
    rows = found.identified
    symbols: list[dict[int, str]] = [{} for _ in rows]
    if not discount or discount == 1:
        return symbols
    matches = {symbol: _is_same(rows, form(discount)) for symbol, form in IN_THE_DISCOUNT.items()}
    if not any(each.any() for each in matches.values()):
        return symbols
    other = reachable_spectrum(at_discount(as_written(analysis), _OTHER_DISCOUNT * discount)).reduced()
    if other.pivots != found.pivots:
        return symbols
    for symbol, form in IN_THE_DISCOUNT.items():
        still = np.isclose(other.identified, np.sign(rows) * form(_OTHER_DISCOUNT * discount), _SAME, 0)
        for row, column in np.argwhere(matches[symbol] & still).tolist():
            symbols[row][column] = symbol
    return symbols
