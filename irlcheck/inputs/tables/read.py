"""A table or bare numbers from a file of any table format."""

from typing import NamedTuple

from irlcheck.arrays import Array
from irlcheck.inputs.syntax import keys
from irlcheck.inputs.syntax.files import File
from irlcheck.inputs.syntax.shared import kept
from irlcheck.inputs.tables import headless
from irlcheck.inputs.tables.bare import read_bare, read_square, refuse_other_readings
from irlcheck.inputs.tables.frames import from_frame, read_parquet, read_stata
from irlcheck.inputs.tables.header import map_columns, settle_unnamed
from irlcheck.inputs.tables.large_text import needs_text, read_large
from irlcheck.inputs.tables.rows import Grid
from irlcheck.inputs.tables.table import Table, column_key
from irlcheck.inputs.tables.text import Text
from irlcheck.inputs.tables.workbook import Sheet
from irlcheck.model.labels import Labels, Space

_NO_HEADER = (
    "found only numbers, but `key` and `columns` need a header line; "
    "without one, give positions from 1, as in `columns: {state: 1, action: 2}`"
)


def read_table(file: File, space: Space, keep: bool = False) -> Table:
    """A table with named columns, after the mapping in `columns`. `keep` saves its cells for the spec's other keys."""
    with file.reading():
        key = _reading(file, space)
        cells = kept().get(key) or _cells(file, open_grid(file, _expected(file, space)), space)
        if keep:
            kept()[key] = cells
        return _table(file, cells, space)


def read_table_or_matrix(file: File, space: Space, across: Labels, values: bool = False) -> Table | Array:
    """A table or, without a header, a matrix with columns `across`. `values` says that it holds a pair value."""
    if file.positions or (kept() and _reading(file, space) in kept()):
        return read_table(file, space)
    with file.reading():
        grid = open_grid(file, _expected(file, space))
        if grid is None or (matrix := read_bare(grid, space.states.as_labels, across)) is None:
            return _table(file, _cells(file, grid, space), space)
        if "key" in file.options or "columns" in file.options:
            raise grid.error(_NO_HEADER, grid.top[0].line)
        if values:
            refuse_other_readings(grid, matrix, space.states.as_labels)
        return matrix


def read_bare_matrix(file: File, size: int) -> Array | None:
    """A square matrix from a text table or sheet, past any row and column names. None if it is not one."""
    with file.reading():
        grid = open_grid(file, set())
        return read_square(grid, size) if grid else None


def _expected(file: File, space: Space) -> set[str]:
    named = {} if file.positions else file.columns
    mapped = (node.text("a column's name") for node in named.values() if not node.is_null)
    return set(map(column_key, ("state", "action", "next_state", *space.states.variables, *mapped)))


def open_grid(file: File, expected: set[str]) -> Grid | None:
    if file.suffix in keys.TEXT_SUFFIXES:
        return Text(file, expected)
    return Sheet(file, expected) if file.suffix == ".xlsx" else None


class _Reading(NamedTuple):
    """All that decides what `_cells` gives."""

    source: tuple[object, ...]
    decimal: str | None
    by_position: bool
    as_text: bool


def _reading(file: File, space: Space) -> _Reading:
    return _Reading(file.source, file.option("decimal"), bool(file.positions), needs_text(space))


def _cells(file: File, grid: Grid | None, space: Space) -> Table:
    """The table as the file has it."""
    if grid is None:
        return _without_grid(file)
    if first := headless.first_row(grid):
        grid.first_line = first.line
    table = (read_large(grid, needs_text(space)) if isinstance(grid, Text) else None) or grid.table()
    table.headless = first is not None
    return table


def _without_grid(file: File) -> Table:
    if file.suffix in (".parquet", ".dta"):
        return read_parquet(file) if file.suffix == ".parquet" else read_stata(file)
    return from_frame(file, file.object) if hasattr(file.object, "columns") else headless.from_array(file)


def _table(file: File, cells: Table, space: Space) -> Table:
    file.refuse("axes", "count_from")
    table = cells.anew(file.node)
    if not len(table):
        raise table.error("the table has no rows below its header")
    table.precision = file.precision
    if table.headless or file.lists_columns:
        headless.name_by_position(table, file)
    else:
        map_columns(table, file.columns)
        settle_unnamed(table, space)
    return table
