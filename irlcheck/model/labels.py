"""The user's names for states and actions, and the way back from a name to a position."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, precision_of
from irlcheck.errors import quote, unknown

NEAR_WHOLE = 1e-9  # how far arithmetic in a formula can leave a whole number of up to millions
NEAR_LABEL = 1e-13  # the same for any numeric label, as a share of the largest
_IN_PERIOD = " in period "


def parse_number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text.replace("−", "-"))
    except ValueError:
        return None


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


class Labels:
    """Labels as typed, or a `span` of whole numbers that is not spelled out. A count stands for 0..n−1."""

    def __init__(self, labels: int | Sequence[str] | range) -> None:
        given = range(labels) if isinstance(labels, int) else labels
        self.span = given if isinstance(given, range) else None
        self._given: Sequence[str] | range = given if isinstance(given, range) else list(given)
        self.size = len(given)

    @staticmethod
    def of_whole(numbers: list[int]) -> "Labels":
        labels = Labels(list(map(str, numbers)))
        labels.numbers = np.array(numbers, dtype=float)
        return labels

    @cached_property
    def names(self) -> list[str] | None:
        """The labels spelled out, or None if each is its own position."""
        return None if self.span == range(self.size) else list(self)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, position: int) -> str:
        return str(self._given[position])

    def __iter__(self) -> Iterator[str]:
        return map(str, self._given)

    @cached_property
    def numbers(self) -> Array | None:
        """The labels as numbers, if all of them are."""
        if self.span is not None:
            return np.arange(self.span.start, self.span.stop, dtype=float)
        numbers = np.array([parse_number(name) for name in self], dtype=float)
        return numbers if np.isfinite(numbers).all() else None

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    @cached_property
    def _loose(self) -> dict[str | float, int]:
        """Positions by numeric value or folded text; −1 where two labels would share one."""
        positions: dict[str | float, int] = {}
        for position, name in enumerate(self):
            key = _loose_key(name)
            positions[key] = -1 if key in positions else position
        return positions

    @property
    def need_exact_text(self) -> bool:
        """Whether two labels differ only in spelling, as 010 and 10 do."""
        if self.span is not None:
            return False
        distinct = self._loose if self.numbers is None else self._numeric[0]
        return len(distinct) < self.size

    def find(self, text: str) -> int:
        """The position of a label, or −1. `1.0` finds `1` and `Keep` finds `keep`, if only one fits."""
        if self.span is None:
            if isinstance(_loose_key(text), str) and self.numbers is not None:
                return -1  # without building an index of what may be a million ids
            return self._exact[text] if text in self._exact else self._loose.get(_loose_key(text), -1)
        number = parse_number(text)
        if number is None or not number.is_integer() or int(number) not in self.span:
            return -1
        return int(number) - self.span.start

    @cached_property
    def _numeric(self) -> tuple[Array, Array]:
        """The numeric labels in rising order, and their positions."""
        if self.numbers is not None:  # such as the ids of a million choices
            numbers, first, counts = np.unique(self.numbers, return_index=True, return_counts=True)
            return numbers, np.where(counts > 1, -1, first)
        known = sorted((key, at) for key, at in self._loose.items() if isinstance(key, float))
        return np.array([key for key, _ in known]), np.array([at for _, at in known])

    def find_numbers(self, values: Array) -> Array:
        """The positions of the labels that equal `values` up to rounding, or −1."""
        whole = values.dtype.kind in "iu"
        if self.span is not None:
            if self.span.start:
                values = values.astype(np.int64 if whole else float) - self.span.start
            if values.size == 0 or (values.min() >= 0 and values.max() < self.size):
                positions = values.astype(np.int64, copy=False)
                if whole or np.array_equal(positions, values):
                    return positions
            nearest = np.rint(values)
            with np.errstate(invalid="ignore"):
                found = (np.abs(values - nearest) <= NEAR_WHOLE) & (nearest >= 0) & (nearest < self.size)
            return np.where(found, nearest, -1).astype(np.int64)
        numbers, positions = self._numeric
        if not len(numbers):
            return np.full(values.shape, -1)
        closest = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, values)
        slack = 0 if whole else max(NEAR_LABEL, precision_of(values)) * np.abs(numbers).max()
        return np.where(np.abs(values - numbers[closest]) <= slack, positions[closest], -1)

    def unknown(self, what: str, text: str) -> str:
        number = parse_number(text)
        numbers = self.numbers
        if number is None:
            return unknown(what, text, self)
        if numbers is None:
            return unknown(what, text, self).rstrip("?") + "; use the labels, not their positions"
        low, high = numbers.min(), numbers.max()
        message = f"unknown {what} {quote(text)}; the {self.size:,} labels run from {low:.12g} to {high:.12g}"
        if low == 0 and number == self.size:
            return (
                f"{message}. If the file counts from 1, declare the labels as 1..{self.size}, which formulas read too"
            )
        if low == 1 and number == 0:
            return f"{message}. The file seems to count from 0 and the spec from 1"
        return message


def _loose_key(text: str) -> str | float:
    number = parse_number(text)
    return number if number is not None and math.isfinite(number) else fold(text)


class States:
    """The product of the state variables, the last varying fastest. A plain list is the variable `state`.

    Under a horizon, `period` is the first variable. The states of one period lack it, and `now` may say which that is.
    """

    def __init__(self, variables: dict[str, Labels], periods: Labels | None = None, now: int | None = None) -> None:
        self.variables = variables
        self.periods = periods
        self.now = now
        self.size = math.prod(map(len, variables.values()))
        self.strides: dict[str, int] = {}
        stride = self.size
        for name, labels in variables.items():
            stride //= len(labels)
            self.strides[name] = stride

    def __len__(self) -> int:
        return self.size

    @cached_property
    def stage(self) -> "States":
        """Those of one period."""
        if self.periods is None or "period" not in self.variables:
            return self
        return States({name: labels for name, labels in self.variables.items() if name != "period"}, self.periods)

    @cached_property
    def as_labels(self) -> Labels:
        """What `state` means: the only variable, or else the position in the product."""
        first, *others = self.variables.values()
        return Labels(self.size) if others else first

    def codes(self, name: str, states: Array | None = None) -> Array:
        """The position of a variable's value in each state."""
        count, stride = len(self.variables[name]), self.strides[name]
        if states is not None:
            return states // stride % count
        return np.broadcast_to(np.arange(count)[:, None], (self.size // (count * stride), count, stride)).flatten()

    def values(self, state: int) -> list[str]:
        return [labels[state // self.strides[name] % len(labels)] for name, labels in self.variables.items()]

    def key(self, state: int) -> str:
        """A state as the JSON report names it: by its label, or by the value of each variable."""
        if len(self.variables) == 1:
            return self.as_labels[state]
        return ", ".join(map("{}={}".format, self.variables, self.values(state)))

    def __getitem__(self, state: int) -> str:
        """A state as a sentence names it."""
        period, own = (self.now, state) if self.stage is self else divmod(state, len(self.stage))
        if self.periods is None or period is None:
            return self.key(state)
        return f"{self.stage.key(own)}{_IN_PERIOD}{self.periods[period]}"

    def find(self, text: str) -> int:
        """The position of a state, or −1. With variables it is written `3, 1` or `profit=3, incumbent=1`."""
        if self.stage is not self and _IN_PERIOD in text:
            return self._find_in_period(*text.rsplit(_IN_PERIOD, 1))
        parts = text.strip("()").split(",")
        if len(self.variables) == 1 or len(parts) != len(self.variables):
            return self.as_labels.find(text) if self.stage is self else -1
        by_name = {name.strip(): value for name, _, value in (part.partition("=") for part in parts)}
        if set(by_name) == set(self.variables):
            parts = [by_name[name] for name in self.variables]
        state = 0
        for part, (name, labels) in zip(parts, self.variables.items(), strict=True):
            code = labels.find(part.strip())
            if code < 0:
                return -1
            state += code * self.strides[name]
        return state

    def _find_in_period(self, state: str, period: str) -> int:
        own = self.stage.find(state)
        now = self.variables["period"].find(period)
        return -1 if min(own, now) < 0 else now * len(self.stage) + own

    def unknown(self, what: str, text: str) -> str:
        if self.stage is not self:
            if "period" not in text:
                return self.stage.unknown(what, text)
            return (
                f"unknown {what} {quote(text)}; expected one such as {quote(self[0])} or {quote(self[self.size - 1])}"
            )
        if len(self.variables) == 1:
            return self.as_labels.unknown(what, text)
        return f"unknown {what} {quote(text)}; expected a value of each variable, such as {quote(self.key(0))}"


class Space(NamedTuple):
    """States and actions. A pair is numbered state · A + action throughout."""

    states: States
    actions: Labels

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)

    @property
    def periods(self) -> Labels | None:
        return self.states.periods

    @property
    def stage(self) -> "Space":
        return Space(self.states.stage, self.actions)

    @property
    def without_actions(self) -> "Space":
        """The space of a value of the state alone, which has one nameless column."""
        return Space(self.states, Labels([""]))

    @property
    def has_actions(self) -> bool:
        return self.actions.names != [""]

    def in_period(self, period: int) -> "Space":
        return Space(States(self.states.stage.variables, self.periods, period), self.actions)

    def by_period(self, values: Array) -> Array:
        """A view of values over the states, with a leading axis for the period. Without a horizon there is one."""
        return values.reshape(-1, len(self.states.stage), *values.shape[1:])

    def repeated(self, values: Array) -> Array:
        """Values over one period's states, in every period. Those over all states are returned as they are."""
        times = len(self.states) // len(values)
        return values if times == 1 else np.concatenate([values] * times)

    def labels(self, pair: int) -> tuple[str, str]:
        state, action = divmod(int(pair), len(self.actions))
        return self.states.key(state), self.actions[action]

    def describe(self, pair: int) -> str:
        state, action = divmod(int(pair), len(self.actions))
        where = f"state {self.states[state]}"
        return f"{where}, action {self.actions[action]}" if self.has_actions else where
