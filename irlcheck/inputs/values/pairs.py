"""The one reader of pair values: any quantity over states and actions, in any form."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from irlcheck import limits
from irlcheck.arrays import EPS, Array, Values, precision_of
from irlcheck.engine import Unsolved
from irlcheck.engine.horizon import Horizon
from irlcheck.engine.transitions import Transitions
from irlcheck.errors import InputError, Problem, Problems
from irlcheck.inputs.syntax import array_files
from irlcheck.inputs.syntax.document import Node
from irlcheck.inputs.syntax.files import File, is_file
from irlcheck.inputs.tables.pair_rows import Rows, locate_rows, table_space
from irlcheck.inputs.tables.read import read_table_or_matrix
from irlcheck.inputs.tables.table import Table
from irlcheck.inputs.values.columns import action_columns, value_column
from irlcheck.inputs.values.entries import EVERY, by_state, labelled, list_depth, sized
from irlcheck.inputs.values.formula import Formula, ReadsPeriod, read_constant
from irlcheck.model.labels import Space


class Averaged(Values):
    """A reward that was given for each next state."""


class PairValue:
    """An (S, A) array that remembers where each entry came from. Entries left out hold `fill`.

    `exact` is for a value whose rounding no check takes into account, so that a stated `precision` is refused.
    Under a horizon, what names no period holds in the `periods`.
    """

    def __init__(
        self, node: Node, space: Space, fill: float, transitions: Transitions | None = None, *, exact: bool = False
    ) -> None:
        self.node = node
        self.space = space
        self.transitions = transitions
        self.fill = fill
        self.exact = exact
        self.periods = EVERY
        self.repeated = False  # whether any list, map or file names no period
        self.averaged = False
        self.array = np.full(space.shape, float(fill))
        self.precision = EPS
        self.table: Table | None = None
        self.unlisted = np.zeros(space.shape, dtype=bool)  # the pairs that a table should hold, but has no row for
        self.origin = np.zeros(space.shape, dtype=np.int32)  # the spec's line, or the table's row from 1

    @property
    def values(self) -> Values:
        return (Averaged if self.averaged else Values)(self.array, self.precision)

    @property
    def not_finite(self) -> Array:
        return ~((self.array >= -limits.MAGNITUDE) & (self.array <= limits.MAGNITUDE))

    def refuse(self, bad: Array, expected: str | Callable[[int], str]) -> None:
        """Raise an error that names the cells in `bad`, if there are any."""
        if bad.any():
            pairs = np.flatnonzero(bad)
            raise InputError.first_of((self._problem(int(pair), expected) for pair in pairs), len(pairs))

    def refuse_not_finite(self, where: Array) -> None:
        self.refuse(where & self.not_finite, "a finite number")

    def refuse_repeated(self) -> None:
        """Behaviour changes as the end nears, so one table of it is most likely that of a single period."""
        if self.repeated and len(self.space.states) > len(self.space.states.stage):
            raise self.node.error(
                "under a `horizon` this differs by period, but it names none; give it a leading period axis or a "
                "`period` column, and repeat it there if it is truly the same in every period"
            )

    def _problem(self, pair: int, expected: str | Callable[[int], str]) -> Problem:
        if callable(expected):
            message = expected(pair)
        else:
            found = self.array.flat[pair]
            shown = "NaN or nothing" if np.isnan(found) else f"{found:g}"
            message = f"{self.space.describe(pair)}: expected {expected}, found {shown}"
        origin = int(self.origin.flat[pair])
        if self.table is not None:
            return self.table.problem(message, origin - 1 if origin else None)
        return self.node.problem(message)._replace(line=origin or self.node.line)

    def read(self) -> "PairValue":
        node = self.node
        if is_file(node):
            options = ("key", "axes", "columns")
            self._file(File(node, *options) if self.exact else File(node, *options, "precision"))
        elif isinstance(node.value, dict):
            problems = Problems()
            for action, entry in labelled(node, self.space.actions, "action", problems):
                with problems.collect():
                    self.read_action(entry, action)
            problems.raise_any()
        elif (depth := list_depth(node)) > 1:
            states, actions = self.space.stage.shape
            for periods, rows in self._lists(node, by_period=depth > 2):
                for state, row in enumerate(sized(rows, states, "rows, one for each state")):
                    self._put((periods, state), self._numbers(row, actions, "action"), row.line)
        else:
            self.read_action(node, None)
        return self

    def read_action(self, node: Node, action: int | None) -> None:
        """Read one action's values over the states, or those of every action."""
        column = EVERY if action is None else slice(action, action + 1)
        if is_file(node):
            inner = PairValue(node, self.space.without_actions, self.fill, exact=self.exact).read()
            self._put((EVERY, EVERY, column), self.space.by_period(inner.array), node.line)
            self.precision = max(self.precision, inner.precision)
            self.repeated |= inner.repeated
            self.unlisted[:, column] = inner.unlisted
        elif isinstance(node.value, dict):
            self._state_map(node, column)
        elif isinstance(node.value, list):
            for periods, entries in self._lists(node, by_period=list_depth(node) > 1):
                numbers = self._numbers(entries, len(self.space.states.stage), "state")
                lines = np.array([entry.line or 0 for entry in entries.value])
                self._put((periods, EVERY, column), numbers[:, None], lines[:, None])
        elif (number := node.literal()) is not None:
            self._put((self.periods, EVERY, column), number, node.line)
        else:
            self._formula(node, action, column)

    def _lists(self, node: Node, by_period: bool) -> Iterable[tuple[int | slice, Node]]:
        """Each list over the states, with the periods that it holds for."""
        if by_period and self.space.periods is not None:
            return enumerate(sized(node, len(self.space.periods), "lists, one for each period"))
        self.repeated = True
        return [(self.periods, node)]

    def _state_map(self, node: Node, column: slice) -> None:
        problems = Problems()
        for states, entry in by_state(node, self.space.states, problems, self.periods):
            self.repeated |= np.size(states) > 1
            with problems.collect():
                self.array[states, column] = read_constant(entry, self.space)
                self.origin[states, column] = entry.line or 0
        problems.raise_any()

    def _formula(self, node: Node, action: int | None, column: slice) -> None:
        try:
            formula = Formula(node, self.space.stage, action)
            self._put((self.periods, EVERY, column), formula.numbers(), node.line)
        except ReadsPeriod:
            formula = Formula(node, self.space, action)
            self.array[:, column] = formula.numbers()
            self.origin[:, column] = node.line or 0
        self.precision = max(self.precision, formula.precision)

    def _put(self, where: tuple[Any, ...], values: Any, origin: Array | int | None) -> None:
        """`where` indexes the period, the state within it, and the action."""
        self.space.by_period(self.array)[where] = values
        if isinstance(origin, np.ndarray) or origin != self.node.line:
            self.space.by_period(self.origin)[where] = 0 if origin is None else origin

    def _numbers(self, node: Node, count: int, axis: str) -> Array:
        return np.array(
            [read_constant(entry, self.space) for entry in sized(node, count, f"numbers, one for each {axis}")]
        )

    def _file(self, file: File) -> None:
        stage = self.space.stage
        if file.is_table:
            content = read_table_or_matrix(file, stage, stage.actions, values=True)
        else:
            content = array_files.load_dense(file)
        if not isinstance(content, Table):
            self._array(file, content)
            return
        key = file.option("key")
        if self.transitions is not None and content.has_states(stage.states, "next_"):
            self._table_of_moves(content, self.transitions, key)
        else:
            chosen_feature = self.fill == 0 and key is not None
            self._table(content, locate_rows(content, table_space(content, self.space), chosen_feature), key)
        content.refuse_unused_mappings()

    def _array(self, file: File, raw: Array) -> None:
        states, actions = self.space.stage.shape
        if raw.ndim == 3 and self.transitions is None and self.space.periods is None:
            raise file.error(
                f"found the shape {raw.shape}; only a reward has three axes, and it needs `transitions`; "
                "a leading axis for the period needs `horizon`"
            )
        layouts = [("state", "action"), ("state",), *(array_files.MOVE_LAYOUTS if self.transitions else ())]
        sizes = {"state": states, "action": actions, "next_state": states}
        array, axes = array_files.arrange(file, raw, *array_files.with_periods(self.space, sizes, layouts))
        self.precision = max(file.precision, precision_of(array))
        self.repeated = "period" not in axes
        if self.repeated:
            array = array[None]
        if self.transitions is not None and "next_state" in axes:
            self.averaged = bool((np.fmax.reduce(array, axis=-1) > np.fmin.reduce(array, axis=-1)).any())
            self._average(self.transitions, lambda t, pair, to: array[t % len(array), *np.divmod(pair, actions), to])
        else:
            periods = self.periods if self.repeated else EVERY
            self._put((periods,), array.reshape(len(array), states, -1), self.node.line)

    def _average(self, transitions: Transitions, reward_of: Callable[[int, Array, Array], Array]) -> None:
        """`reward_of` takes a period, and the pair and successor of each move within it."""
        for period, stage in enumerate(transitions.stages if isinstance(transitions, Horizon) else [transitions]):
            try:
                moves = stage.matrix.tocoo()
            except Unsolved as reason:
                raise self.node.error(f"cannot be averaged over the next state: {reason}") from None
            total = np.bincount(moves.row, moves.data * reward_of(period, moves.row, moves.col), stage.known.size)
            self.space.by_period(self.array)[period] = np.where(stage.known, total.reshape(stage.shape), np.nan)

    def _table_of_moves(self, table: Table, transitions: Transitions, key: str | None) -> None:
        """A reward for each move. A pair is unknown unless all its moves are listed."""
        stage, actions = self.space.stage
        states = table_space(table, self.space).states
        pairs = table.take_states(states).astype(np.int64) * len(actions) + table.take_labels("action", actions)
        listed = pairs * len(stage) + table.take_states(stage, "next_")
        table.refuse_repeats(listed, "move")
        rewards = table.take_numbers(key or value_column(table, self.node, actions, long=True))
        order = np.argsort(listed)
        listed = listed[order]

        def reward_of(period: int, pair: Array, successor: Array) -> Array:
            first_state = period * len(stage) % len(states)
            wanted = (first_state * len(actions) + pair.astype(np.int64)) * len(stage) + successor
            at = np.searchsorted(listed, wanted).clip(max=len(listed) - 1)
            return np.where(listed[at] == wanted, rewards[order[at]], np.nan)

        self.averaged = True
        self._average(transitions, reward_of)
        self.precision = table.precision

    def _table(self, table: Table, rows: Rows, key: str | None) -> None:
        actions = self.space.actions
        if key is None and rows.action is None and (columns := action_columns(table, actions)):
            for name, action in columns.items():
                self.read_column(table, name, Rows(rows.state, np.array(action)))
        else:
            self.read_column(table, key or value_column(table, self.node, actions, long=rows.action is not None), rows)

    def read_column(self, table: Table, name: str, rows: Rows) -> None:
        values = table.take_numbers(name)
        numbers = np.arange(1, len(table) + 1, dtype=np.int32)
        self.repeated = table_space(table, self.space) is not self.space
        actions = len(self.space.actions)
        pairs = rows.state * actions + (np.arange(actions)[:, None] if rows.action is None else rows.action)
        for whole, entries in ((self.array, values), (self.origin, numbers)):
            for part in self.space.by_period(whole)[self.periods] if self.repeated else [whole]:
                part.reshape(-1)[pairs] = entries
        self.table = table
        self.unlisted = self.origin == 0
        self.precision = table.precision


def read_state_value(
    node: Node, space: Space, fill: float, *, exact: bool = False, periods: slice = EVERY
) -> PairValue:
    """A quantity over the states alone, as an (S, 1) array. What names no period holds in the `periods`."""
    value = PairValue(node, space.without_actions, fill, exact=exact)
    value.periods = periods
    if is_file(node):
        return value.read()
    value.read_action(node, 0)
    return value


def read_truth(node: Node, space: Space, fill: bool, where: Array) -> Array:
    """A true-or-false pair value. Where leaving out would mean true, a table must list every pair."""
    value = PairValue(node, space, fill, exact=True).read()
    if fill:
        value.refuse(where & value.unlisted, lambda pair: f"{space.describe(pair)} is not listed; list every pair")
    value.refuse(where & (value.array != 0) & (value.array != 1), "true or false")
    return where & (value.array == 1)
