"""One reward class at every discount in its range, and what a search among them finds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from irlcheck.analysis import Analysis, Missing, named_features, once
from irlcheck.analysis.variants import as_written, at_discount, cells_as_features, discount_name
from irlcheck.arrays import Array, in_digits
from irlcheck.engine.sweep import Piece
from irlcheck.model import Model
from irlcheck.model.parameters import Form, Utility
from irlcheck.model.rewards import Features
from irlcheck.model.table import RewardTable
from irlcheck.thresholds import DISCOUNT_BLUR, DISCOUNT_RESOLUTION, HIGHEST_DISCOUNT

_DIGITS = range(4, 18)  # of a witness
_USUAL = 0.9  # where the search starts if the spec states no discount

Source = Literal["data", "policy", "q", "reward", "parameters", "any"]


class DiscountFit(NamedTuple):
    """A discount and the best reward at it, in no more digits than it needs."""

    discount: float
    theta: dict[str, float]  # empty for a table
    reward: Array  # (S, A)
    figure: float  # the largest error in a choice probability or, with a panel, ℓ


class DiscountSet(NamedTuple):
    source: Source  # of the behaviour
    searched: Piece
    pieces: list[Piece]
    estimate: float | None  # the one β that fits or, with a panel, the likeliest
    fits: tuple[DiscountFit, ...] = ()  # at two values that fit, or at the only one, or else at the nearest
    curve: tuple[tuple[float, float], ...] = ()  # each β that was tried, with its misfit or its likelihood ratio
    log_likelihoods: tuple[tuple[float, float], ...] = ()
    blurred: bool = False  # the errors of the input may be all that keeps it from being one point
    local: bool = False  # θ was searched for at each β, and one far from its values could fit at others
    unused_environments: bool = False  # no behaviour is given for them
    inflation: float = 1.0  # of the cut-off at the estimate, by the noise of estimated transitions
    false_share: float = 0.0  # of the information on β there, which is that noise
    rests_on_unseen_moves: bool = False  # without the doubtful stand-ins, the likeliest β is outside the set

    @property
    def from_panel(self) -> bool:
        return self.source == "data"

    @property
    def is_whole(self) -> bool:
        """At 0 alone the rewards of states cannot act, so the set may stop just short of it."""
        return len(self.pieces) == 1 and len(self.ends_reached) == len(self.searched)

    def holds(self, discount: float) -> bool:
        return any(low <= discount <= high for low, high in self.pieces)

    @property
    def ends_reached(self) -> list[float]:
        edges = [edge for piece in self.pieces for edge in piece]
        return [end for end in self.searched if any(abs(edge - end) <= DISCOUNT_RESOLUTION for edge in edges)]


def searched_range(model: Model) -> Piece:
    if model.problem.transitions is None:
        raise Missing("`transitions`")
    if name := discount_name(model):
        parameter = Form.of(named_features(model).flow).parameters[name]
        return parameter.low, parameter.high
    return 0.0, max(HIGHEST_DISCOUNT, model.problem.discount or 0.0)


class Family:
    """A table's cells become features. If β has a name, it is an entry of θ that each member holds in place."""

    def __init__(self, model: Model) -> None:
        self.searched = searched_range(model)
        self.stated = _USUAL if model.problem.discount is None else model.problem.discount
        self.is_table = isinstance(model.rewards, RewardTable)
        self.name = discount_name(model)
        self.features = _as_features(model)
        self.model = replace(model, rewards=self.features)
        self.held = np.array([name == self.name for name in self.features.names])

    def at(self, discount: float) -> Analysis:
        return at_discount(self.model, discount)

    def bounds(self, discount: float) -> tuple[Array, Array]:
        low, high = self.features.bounds
        return np.where(self.held, discount, low), np.where(self.held, discount, high)

    def outwards(self, discounts: list[float]) -> list[float]:
        """From the stated one, so that each search can start from the last."""
        return sorted(discounts, key=lambda discount: abs(discount - self.stated))

    def starts(self, discount: float, found: Mapping[float, Array]) -> list[Array]:
        """For a search at one more discount: on the line through the nearest two that were `found`, and two others."""
        nearest = sorted(found, key=lambda other: abs(other - discount))[:2]
        starts = [found[each] for each in nearest[:1]] + [self.features.origin]
        if len(nearest) > 1:
            first, second = nearest
            starts.insert(0, found[first] + (found[second] - found[first]) * (discount - first) / (second - first))
        return starts

    def fit(self, discount: float, theta: Array, figure: float) -> DiscountFit:
        named = {} if self.is_table else dict(zip(self.features.names, theta.tolist(), strict=True))
        named.pop(self.name or "", None)
        return DiscountFit(discount, named, self.features.value(theta), figure)


@once
def family(analysis: Analysis) -> Family:
    return Family(as_written(analysis))


def _as_features(model: Model) -> Features:
    rewards = model.rewards
    if isinstance(rewards, RewardTable):
        return named_features(cells_as_features(model))
    assert isinstance(rewards, Features)
    if not isinstance(rewards, Utility) or (name := rewards.form.discount) in (None, *rewards.names):
        return rewards
    assert name is not None
    origin = np.append(rewards.origin, rewards.form.parameters[name].start)
    return rewards.form.rewards(rewards, (*rewards.names, name), origin)


def plainest(low: float, high: float) -> float:
    """The number of the fewest decimals in a range, and nearest to its middle."""
    middle = (low + high) / 2
    return next((short for places in range(1, 12) if low <= (short := round(middle, places)) <= high), middle)


def two_within(pieces: list[Piece], first: float | None) -> list[float]:
    """Two plain values far apart. One is `first`, if that is in a piece. Among many, slivers are passed over."""
    wide = [(low, high) for low, high in pieces if high - low > DISCOUNT_BLUR]
    values = [
        plainest(low + start * (high - low), low + (start + 1 / 4) * (high - low))
        for low, high in (wide if wide and len(pieces) > 2 else pieces)
        for start in (1 / 8, 5 / 8)
    ]
    if first is None or not any(low <= first <= high for low, high in pieces):
        first = values[-1]
    return sorted({first, max(values, key=lambda value: abs(value - first))})


def shortened(discount: float, theta: Array) -> Iterator[tuple[float, Array]]:
    """Both, in ever more digits."""
    for digits in _DIGITS:
        values = np.append(np.where(np.abs(theta) < 10.0 ** (-2 * digits), 0, theta), discount)
        short = in_digits(values, digits)
        if short[-1] < 1 or discount == 1:
            yield float(short[-1]), short[:-1]
