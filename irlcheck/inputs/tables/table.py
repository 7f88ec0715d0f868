"""A table from any format, and its cells read as labels or numbers."""

import copy
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from irlcheck import limits
from irlcheck.arrays import EPS, Array, precision_of
from irlcheck.errors import InputError, Problem, Problems, near_match, quote, some
from irlcheck.inputs.syntax.document import MISSING, TRUTH, Node
from irlcheck.model.labels import Labels, States, fold, parse_number

SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
SET_ASIDE = " (not used)"  # ends the name of a column that `columns` has displaced
WHOLE = 2**53  # past this, floats skip whole numbers


@lru_cache(limits.FEATURES * 2)  # every name in the widest table
def column_key(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=[^\W\d])\.", "", fold(name))


class Column(NamedTuple):
    """Numbers, or else codes into `texts`. `labelled` fetches Stata's value labels."""

    values: Array
    texts: list[str] | None = None
    labelled: Callable[[], "Column | None"] | None = None

    @staticmethod
    def of_text(cells: Iterable[str]) -> "Column":
        codes: dict[str, int] = {}
        values = np.array([codes.setdefault(cell, len(codes)) for cell in cells], dtype=np.int64)
        return Column(values, list(codes))

    def select(self, rows: Array | slice) -> "Column":
        def labelled() -> Column | None:
            whole = self.labelled and self.labelled()
            return None if whole is None else whole.select(rows)

        return Column(self.values[rows], self.texts, self.labelled and labelled)

    def text(self, row: int) -> str:
        if self.texts is not None:
            return self.texts[self.values[row]]
        return "" if np.isnan(self.values[row]) else f"{self.values[row]:.15g}"

    def missing(self) -> Array:
        """The rows that are NaN, or hold a word for a missing value."""
        if self.texts is None:
            return np.isnan(self.values)
        return np.array([text.strip().lower() in MISSING for text in self.texts], dtype=bool)[self.values]


def _numbered(labels: Labels | States) -> Labels:
    return labels.as_labels if isinstance(labels, States) else labels


class Table:
    """Columns by name. Text formats have a `file` with `lines`; others cite rows, at the spec's `node`.

    A column that has been taken can be taken again for another purpose, but no longer counts as `unused`.
    """

    def __init__(
        self,
        node: Node,
        names: Sequence[str],
        columns: Sequence[Column],
        lines: Array,
        file: str | None = None,
        header_line: int | None = None,
        decimal: str = ".",
    ) -> None:
        self.node = node
        self.names = list(names)
        self.columns = list(columns)
        self.lines = lines
        self.file = file
        self.header_line = header_line
        self.decimal = decimal
        self.precision = EPS
        self.headless = False
        self.index: Any = None  # a data frame's unnamed index
        self.mapping: dict[str, Node] = {}  # the file's `columns`
        self.taken: set[str] = set()
        self.read_as: dict[str, tuple[Array, Labels]] = {}  # the positions that each column of labels stands for

    def __len__(self) -> int:
        return len(self.lines)

    def problem(self, message: str, row: int | None = None) -> Problem:
        if self.header_line is not None:
            return Problem(self.file, max(self.header_line, 1) if row is None else int(self.lines[row]), message)
        place = [self.file, None if row is None else f"row {self.lines[row]}"]
        return self.node.problem(": ".join([*filter(None, place), message]))

    def error(self, message: str, row: int | None = None) -> InputError:
        return InputError(self.problem(message, row))

    def cite(self, first: int, second: int) -> str:
        return f"{'rows' if self.header_line is None else 'lines'} {self.lines[first]} and {self.lines[second]}"

    def position(self, name: str) -> int | None:
        found = [at for at, own in enumerate(self.names) if own == name]
        found = found or [at for at, own in enumerate(self.names) if column_key(own) == column_key(name)]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are named {quote(name)}")
        return found[0] if found else None

    def has(self, name: str) -> bool:
        return self.position(name) is not None

    def has_unused(self, name: str) -> bool:
        at = self.position(name)
        return at is not None and self.names[at] not in self.taken

    def lacks(self, name: str) -> str:
        """It lists the file's own names, and not those that `columns` adds."""
        own = [each for each in self.names if self.headless or not self._is_alias(each)]
        match = near_match(name, own)
        hint = f"the nearest is {quote(match)}" if match else f"the header has {some(map(quote, own)) or 'no other'}"
        return f"there is no column {quote(name)}; {hint}"

    def _is_alias(self, name: str) -> bool:
        source = self.mapping.get(name)
        return source is not None and source.value in self.names and column_key(source.value) != column_key(name)

    def maps(self, name: str) -> bool:
        """Whether `columns` says which column this is, or that there is none."""
        return column_key(name) in map(column_key, self.mapping)

    @property
    def unused(self) -> list[str]:
        return [name for name in self.names if name not in self.taken]

    def refuse_unused_mappings(self) -> None:
        for name, node in self.mapping.items():
            if name in self.unused:
                raise node.error(f"no column {quote(name)} is read here, so this has no effect; correct or remove it")

    def _require(self, name: str) -> int:
        at = self.position(name)
        if at is None:
            raise self.error(f"{self.lacks(name)}. A header can be mapped with `columns: {{{name}: ...}}`")
        return at

    def column(self, name: str) -> Column:
        return self.columns[self._require(name)]

    def replace(self, name: str, column: Column) -> None:
        self.columns[self._require(name)] = column

    def add(self, name: str, column: Column) -> None:
        self.names.append(name)
        self.columns.append(column)
        self.taken.add(name)

    def anew(self, node: Node) -> "Table":
        """The same cells, for another key of the spec to map and take."""
        table = copy.copy(self)
        table.node = node
        table.names = list(self.names)
        table.columns = list(self.columns)
        table.taken = set(self.taken)
        table.read_as = {}
        return table

    def select(self, rows: Array | slice) -> "Table":
        table = self.anew(self.node)
        table.columns = [column.select(rows) for column in self.columns]
        table.lines = self.lines[rows]
        return table

    def detached(self) -> "Table":
        """The cells and how they were read, without any tie to the spec or to an open format."""
        columns = [self._with_points(column._replace(labelled=None)) for column in self.columns]
        table = Table(Node(""), self.names, columns, self.lines)
        table.precision = self.precision
        table.mapping = {name: Node(node.value) for name, node in self.mapping.items()}
        for name, (positions, labels) in self.read_as.items():
            compact = positions.astype(np.min_scalar_type(-len(labels)))
            table.read_as[name] = compact, labels
            table.columns[self.names.index(name)] = Column(compact)
        return table

    def _with_points(self, column: Column) -> Column:
        """Numbers with decimal commas, as numbers."""
        if self.decimal != "," or not any("," in text for text in column.texts or ()):
            return column
        return column if None in map(self.number, column.texts or ()) else Column(self.numbers(column))

    def take(self, name: str) -> Column:
        self.taken.add(self.names[self._require(name)])
        return self.column(name)

    def take_labels(self, name: str, labels: Labels | States, optional: bool = False) -> Array:
        """A column as positions among `labels`. With `optional`, a missing cell is −1."""
        column = self.take(name)
        positions = self.positions(column, labels)
        if column.labelled and (labelled := column.labelled()) is not None:
            # A value label counts only as it is spelled: Yes and F are no numbers here.
            by_label = np.array([labels.find(text) for text in labelled.texts or ()])[labelled.values]
            if ((by_label >= 0) & (by_label != positions)).any() or positions.max() < 0:
                column = labelled
                positions = by_label
        if len(positions) and positions.min() < 0:
            unknown = (positions < 0) & ~column.missing() if optional else positions < 0
            self._refuse_unknown(name, column, labels, np.flatnonzero(unknown))
        self.read_as[self.names[self._require(name)]] = positions, _numbered(labels)
        return positions

    def _refuse_unknown(self, name: str, column: Column, labels: Labels | States, rows: Array) -> None:
        """Each value is cited once, at its first row."""

        def problem(row: int) -> Problem:
            text = column.text(row)
            return self.problem(labels.unknown(name, text) if text else f"the {name} is empty", row)

        first = np.sort(rows[np.unique(column.values[rows], return_index=True)[1]])
        if len(first):
            raise InputError.first_of(map(problem, first), len(first))

    def positions(self, column: Column, labels: Labels | States) -> Array:
        numbered = _numbered(labels)
        if column.texts is None and column.values.dtype.kind in "iu" and numbered.need_exact_text:
            distinct, codes = np.unique(column.values, return_inverse=True)  # ids with more digits than a float
            column = Column(codes, list(map(str, distinct.tolist())))
        if column.texts is None:
            return numbered.find_numbers(column.values)

        def find(text: str) -> int:
            at = labels.find(text)
            if at < 0 and (number := self.number(text)) is not None and not np.isnan(number):
                return int(numbered.find_numbers(np.array(number)))
            return at

        return np.array([find(text) for text in column.texts], dtype=np.int32)[column.values]

    def has_states(self, states: States, prefix: str = "") -> bool:
        return any(self.has(prefix + name) for name in ("state", *states.stage.variables))

    def take_states(self, states: States, prefix: str = "", optional: bool = False) -> Array:
        """The state of each row, from a column for each variable or else from `state`.

        Under a horizon it also takes `period`, but a next state is given among the states of one period.
        """
        if states.periods is not None and states.stage is not states:
            within = self.take_states(states.stage, prefix, optional)
            if prefix:
                return within
            period = self.take_labels("period", states.periods).astype(np.int64)
            return np.where(within < 0, -1, period * len(states.stage) + within)
        if not all(self.has(prefix + name) for name in states.variables) and self.has(prefix + "state"):
            return self.take_labels(prefix + "state", states, optional)
        problems = Problems()
        parts = []
        for name, labels in states.variables.items():
            with problems.collect():
                parts.append(self.take_labels(prefix + name, labels, optional))
        problems.raise_any()
        if len(parts) == 1:
            return parts[0]
        total = sum(part * stride for part, stride in zip(parts, states.strides.values(), strict=True))
        return np.where(np.min(parts, axis=0) < 0, -1, total)

    def take_numbers(self, name: str) -> Array:
        """A column as numbers, with NaN where a cell is missing."""
        column = self.take(name)
        if column.texts is None:
            self.precision = max(self.precision, precision_of(column.values))
            return column.values
        numbers = [self.number(text) for text in column.texts]
        if None in numbers:
            rows = np.flatnonzero(np.array([number is None for number in numbers])[column.values])
            if len(rows):
                raise InputError.first_of((self._not_a_number(name, column, int(row)) for row in rows), len(rows))
        return np.array(numbers, dtype=float)[column.values]

    def numbers(self, column: Column) -> Array:
        """A column as numbers, with NaN where a cell is anything else."""
        if column.texts is None:
            return column.values
        return np.array([self.number(text) for text in column.texts], dtype=float)[column.values]

    def number(self, text: str, words: bool = True) -> float | None:
        """`words` takes those for true, false and missing too."""
        if self.decimal == "." and (number := parse_number(text)) is not None:
            return number
        plain = text.strip().lower()
        if words and plain in MISSING:
            return np.nan
        if words and plain in TRUTH:
            return TRUTH[plain]
        if any(mark in plain for mark in ".," if mark != self.decimal):
            return None
        return parse_number(plain.replace(",", "."))

    def _not_a_number(self, name: str, column: Column, row: int) -> Problem:
        text = column.text(row)
        message = f"column {quote(name)}: expected a number, found {quote(text)}"
        if re.fullmatch(r"\s*[-+−]?[\d.,]+([eE][-+]?\d+)?\s*", text):
            if self.decimal:
                message += f"; the decimal mark in this table is {self.decimal!r}, and thousands take none"
            else:
                message += '; its mark may be decimal or thousands, so add `decimal: "."` or `decimal: ","`'
        return self.problem(message, row)

    def refuse_repeats(self, keys: Array, what: str, advice: str = "") -> None:
        if len(keys) < 2 or (keys[1:] > keys[:-1]).all():
            return
        order = np.argsort(keys, kind="stable")
        again = np.flatnonzero(keys[order][1:] == keys[order][:-1])
        if len(again):
            twins = ((order[at], order[at + 1]) for at in again)
            problems = (self.problem(f"the same {what} is on {self.cite(*two)}{advice}", two[1]) for two in twins)
            raise InputError.first_of(problems, len(again))
