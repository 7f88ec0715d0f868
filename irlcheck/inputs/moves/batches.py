"""Moves as the input gives them, and their checking as probabilities."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple

import numpy as np

from irlcheck import limits
from irlcheck.arrays import EPS, Array, precision_of
from irlcheck.engine.dense_moves import Dense
from irlcheck.engine.transitions import Listed
from irlcheck.errors import InputError, Problem, Problems
from irlcheck.inputs.syntax.document import Node
from irlcheck.model.labels import Space

OFF_GRID = -1
# How far a row of probabilities may sum from 1.
ALWAYS_ROUNDING = 1e-6  # what float32 or seven printed digits leave
NEVER_ROUNDING = 0.01  # more is a mistake, however the row was typed
FEWEST_DECIMALS = 3  # 0.333 is a rounded third, but 0.33 may be meant
MOST_DECIMALS = 9  # finer rounding is far inside ALWAYS_ROUNDING
STORAGE_STEPS = 4  # rounding steps by which storing and re-rounding can move a typed decimal

_MANY_STATES = 300  # below which listing every move takes no time to speak of
_DENSE_SHARE = 0.25  # of the entries; with more, products with the array are quicker than with its nonzeros
_SAMPLED_ROWS = 50  # of each action, which show that share


class Batch(NamedTuple):
    """Moves from one place in the input. `problem` locates a message at one of them."""

    pair: Array
    successor: Array
    probability: Array
    problem: Callable[[str, int], Problem]
    period: int | None = None  # the only one in which they hold


class _Whole(NamedTuple):
    table: Array
    add_batches: Callable[[], None]


class Moves:
    """Moves as given. They are checked only for the pairs that turn out to be available."""

    def __init__(self, node: Node, space: Space) -> None:
        self.node = node
        self.space = space
        self.states, self.actions = space.shape
        self._batches: list[Batch] = []
        self._whole: _Whole | None = None
        self.period: int | None = None  # of the moves that are being added, if they hold in one alone
        self.count = 0  # of all the moves added
        self.precision = EPS
        self.given = np.ones(self.actions, dtype=bool)  # the actions that the input speaks of
        self.observations: Array | None = None  # (S, A): the counts behind estimated moves

    @property
    def batches(self) -> list[Batch]:
        if (whole := self._whole) is not None:
            self._whole = None
            whole.add_batches()
        return self._batches

    def listed(self) -> Array:
        listed = np.zeros(self.space.shape, dtype=bool)
        for batch in self.batches:
            listed.ravel()[batch.pair] = True
        return listed

    def by_period(self) -> list["Moves"]:
        """The moves of each period, or just these if they name none."""
        if self.space.periods is None or all(batch.period is None for batch in self.batches):
            return [self]
        grouped = defaultdict(list)
        for batch in self.batches:
            grouped[batch.period].append(batch)
        self.check_count((len(self.space.periods) - 1) * sum(len(batch.pair) for batch in grouped[None]))
        stages = [copy(self) for _ in self.space.periods]
        for period, stage in enumerate(stages):
            stage.space = self.space.in_period(period)
            stage._batches = grouped[None] + grouped[period]
        return stages

    def over(self, base: "Moves") -> "Moves":
        """Take from `base` the actions that these moves leave out."""
        if not self.given.all():
            self.batches.extend(_select(batch, ~self.given[batch.pair % self.actions]) for batch in base.batches)
            self.precision = max(self.precision, base.precision)
            if base.observations is not None:
                self.observations = np.where(self.given, 0, base.observations)
        return self

    def add(self, pair: Array, successor: Array, probability: Array, problem: Callable[[str, int], Problem]) -> None:
        self.precision = max(self.precision, precision_of(probability))
        batch = Batch(pair.astype(np.int32, copy=False), successor.astype(np.int32, copy=False), probability, problem)
        self.batches.append(_select(batch._replace(period=self.period), batch.probability != 0))
        self.count += len(self.batches[-1].pair)

    def add_whole(self, table: Array, add_batches: Callable[[], None]) -> None:
        """All the moves, as one (A, S, S′) array. If most are possible, they are listed only when that is needed."""
        sample = table[:, :: max(1, self.states // _SAMPLED_ROWS)]
        mostly_possible = np.count_nonzero(sample) > _DENSE_SHARE * sample.size
        if mostly_possible and self.states >= _MANY_STATES and table.size <= limits.NONZEROS:
            self.precision = max(self.precision, precision_of(table))
            self._whole = _Whole(table, add_batches)
        else:
            add_batches()

    def add_by_period(self, period: Array, batch: Batch) -> None:
        """Moves that each hold in their own `period`."""
        order = np.argsort(period, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(period[order])) + 1):
            part = _take(batch, own)
            with self.only_in(int(period[own[0]])):
                self.add(part.pair, part.successor, part.probability, part.problem)

    @contextmanager
    def only_in(self, period: int) -> Iterator[None]:
        """What is added meanwhile holds in this period alone."""
        self.period = period
        try:
            yield
        finally:
            self.period = None

    def check_count(self, count: int) -> None:
        count += self.count
        limits.enforce("transition probabilities", count, limits.NONZEROS, self.node.error)

    def checked(self, available: Array, complete: bool = True, at: Node | None = None) -> Listed:
        """The transitions of the available pairs, each of which must have them if `complete`."""
        if self._whole and (dense := self._plainly_sound(self._whole.table, available)):
            return dense
        problems = Problems()
        batches = self.batches if available.all() else [_select(b, available.ravel()[b.pair]) for b in self.batches]
        for batch in batches:
            with problems.collect():
                self._refuse_bad_moves(batch)
        problems.raise_any()
        none = np.empty(0, dtype=np.int32)
        pair = np.concatenate([none, *(batch.pair for batch in batches)], dtype=np.int32)
        successor = np.concatenate([none, *(batch.successor for batch in batches)], dtype=np.int32)
        probability = np.concatenate([none, *(batch.probability for batch in batches)], dtype=float)
        sums = np.bincount(pair, probability, minlength=available.size)
        if complete:
            with problems.collect():
                self._refuse_missing(at or self.node, available & (sums == 0).reshape(available.shape))
        with problems.collect():
            self._refuse_bad_sums(batches, pair, probability, sums)
        problems.raise_any()
        exact = self.precision > EPS and (probability == 1).all()
        precision = EPS if exact else self.precision
        return Listed(self.space.shape, pair, successor, probability, precision, self.observations)

    def _plainly_sound(self, given: Array, available: Array) -> Dense | None:
        """None if there is any doubt, which the listed moves then settle or locate."""
        table = given.astype(float, order="C")
        table[~available.T] = 0
        with np.errstate(all="ignore"):
            sums = (table @ np.ones(self.states)).T
        sound = given.min() >= 0 and _within_rounding(sums[available], self.precision).all()
        return Dense(table, sums, self.precision) if sound else None

    def _refuse_bad_moves(self, batch: Batch) -> None:
        def message(at: int) -> str:
            origin = self.space.describe(batch.pair[at])
            if batch.successor[at] == OFF_GRID:
                return (
                    f"{origin}: the next state is off the grid; bound it with min or max, or make the pair unavailable"
                )
            target = self.space.states.key(int(batch.successor[at]))
            return f"{origin}, next state {target}: expected a probability, found {batch.probability[at]:g}"

        bad = np.flatnonzero(~((batch.probability > 0) & (batch.probability < np.inf)) | (batch.successor == OFF_GRID))
        if len(bad):
            raise InputError.first_of((batch.problem(message(at), at) for at in map(int, bad)), len(bad))

    def _refuse_missing(self, node: Node, missing: Array) -> None:
        advice = "give them, declare the state `terminal`, or use `available: listed`"
        pairs: Array = np.flatnonzero(missing)
        if len(pairs):
            messages = (f"{self.space.describe(pair)} has no transitions (they sum to 0); {advice}" for pair in pairs)
            raise InputError.first_of(map(node.problem, messages), len(pairs))

    def _refuse_bad_sums(self, batches: list[Batch], pair: Array, probability: Array, sums: Array) -> None:
        bad = np.flatnonzero((sums > 0) & ~sums_to_one(pair, probability, sums, self.precision))

        def problem(bad_pair: int) -> Problem:
            batch = next(batch for batch in batches if bad_pair in batch.pair)
            message = f"{self.space.describe(bad_pair)}: the probabilities sum to {sums[bad_pair]:.8g}, expected 1"
            return batch.problem(message, int(np.argmax(batch.pair == bad_pair)))

        if len(bad):
            raise InputError.first_of(map(problem, map(int, bad)), len(bad))


def _within_rounding(sums: Array, precision: float) -> Array:
    return np.abs(sums - 1) <= max(ALWAYS_ROUNDING, 2 * precision)


def sums_to_one(row: Array, probability: Array, sums: Array, precision: float) -> Array:
    """Which rows sum to 1 within rounding: that of their number type, or what their typed decimals explain."""
    close = _within_rounding(sums, precision)
    if close.all():
        return close
    error = np.abs(sums - 1)
    doubtful = ~close & (error <= NEVER_ROUNDING)
    if not doubtful.any():
        return close
    probability = probability[doubtful[row]]
    row = row[doubtful[row]]
    storage = STORAGE_STEPS * precision
    decimals = np.full(len(row), MOST_DECIMALS)
    for digits in reversed(range(MOST_DECIMALS)):
        decimals[np.abs(np.round(probability, digits) - probability) <= storage * probability] = digits
    finest = np.zeros(len(sums), dtype=decimals.dtype)
    np.maximum.at(finest, row, decimals)
    last_place = 10.0 ** -np.where(decimals >= FEWEST_DECIMALS, decimals, finest[row])
    slack = np.bincount(row, last_place / 2, len(sums))
    return close | (doubtful & (finest >= FEWEST_DECIMALS) & (error <= slack + storage))


def _select(batch: Batch, keep: Array) -> Batch:
    return batch if keep.all() else _take(batch, keep)


def _take(batch: Batch, index: Array) -> Batch:
    """`index` is a mask or positions."""

    def problem(message: str, at: int) -> Problem:
        return batch.problem(message, int(np.arange(len(batch.pair))[index][at]))

    return Batch(batch.pair[index], batch.successor[index], batch.probability[index], problem, batch.period)
