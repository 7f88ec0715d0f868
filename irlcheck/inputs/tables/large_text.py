"""A short cut through pandas for large text tables.

`Text.table` defines what a file means. This gives the same table far sooner, and declines any file on which the two
could differ. Neither can go: importing pandas would double the time of a small run.
"""

import re
import warnings
from functools import partial
from typing import Any

import numpy as np

from irlcheck.arrays import Array
from irlcheck.inputs.syntax.document import MISSING
from irlcheck.inputs.tables.frames import column_of
from irlcheck.inputs.tables.quotes import quotes_enclose_cells
from irlcheck.inputs.tables.rows import BLANK, cells_of
from irlcheck.inputs.tables.table import Column, Table
from irlcheck.inputs.tables.text import LINE_BYTES, Text
from irlcheck.model.labels import Space, parse_number

SMALL_BYTES = 2**18  # below this, importing pandas takes longer than reading without it
SCAN_BYTES = 2**18  # searched for quotes at a time, so that the search stays in the processor's cache
CATEGORY_ROWS = 100  # rows for each distinct word, from which pandas reads a column faster as categories
_LONE_RETURN = re.compile("\r(?!\n)")  # pandas can lose a row when it skips lines that end so


def read_large(text: Text, as_text: bool) -> Table | None:
    """`as_text` says that no column may be turned into numbers."""
    if text.size <= SMALL_BYTES or _LONE_RETURN.search(text.head) or not _is_plainly_quoted(text):
        return None
    head = list(text.head_rows(text.separator))
    sample = text.table_of(head)
    assert sample.header_line is not None
    if not sample.decimal:
        return None
    frame = _read_frame(text, sample, as_text)
    if frame is None:
        return None
    columns = [column_of(frame[at], sample.decimal) for at in frame.columns]
    if text.separator == " " and _blank(columns[-1]).any():  # a row may be short
        return None
    words = (word for column in columns for word in column.texts or ())
    settled = text.settled_mark(cells_of(row for row in head if row.line > sample.header_line))
    if not settled and text.marks_in(words) - {sample.decimal}:
        return None
    lines = np.arange(sample.header_line + 1, sample.header_line + 1 + len(frame), dtype=np.uint32)
    if frame[0].dtype.kind != "i" and _blank(columns[0]).any():
        filled = ~np.all([_blank(column) for column in columns], axis=0)
        columns = [column._replace(values=column.values[filled]) for column in columns]
        lines = lines[filled]
    return Table(sample.node, sample.names, columns, lines, sample.file, sample.header_line, sample.decimal)


def _blank(column: Column) -> Array:
    if column.texts is None:
        return column.missing()
    return np.array([text in BLANK for text in column.texts])[column.values]


def _is_padded(text: Text) -> bool:
    return text.separator == " " or f"{text.separator} " in text.head


def _is_plainly_quoted(text: Text) -> bool:
    padded = _is_padded(text)
    with text.file.path.open("rb") as stream:
        while lines := stream.read(SCAN_BYTES) + stream.readline(LINE_BYTES):
            if b"\0" in lines:  # at which pandas ends a cell
                return False
            if b'"' in lines and not quotes_enclose_cells(lines, text.separator, padded):
                return False
    return True


def needs_text(space: Space) -> bool:
    """Whether a label would be lost in a number or a missing value, as 010 and NA would."""
    return any(
        labels.need_exact_text or any(labels.find(word) >= 0 for word in (*BLANK, "nan"))
        for labels in (space.actions, *space.states.variables.values())
        if labels.span is None
    )


def _read_frame(text: Text, sample: Table, as_text: bool) -> Any:
    import pandas as pd

    read = partial(
        pd.read_csv,
        text.file.path.resolve(),  # pandas reads a path on several cores, and an absolute one is never a URL
        sep=text.separator,
        decimal=sample.decimal,
        names=range(len(sample.names)),
        skiprows=sample.header_line,
        index_col=False,
        skip_blank_lines=False,
        skipinitialspace=_is_padded(text),
        keep_default_na=False,
        na_values=[""] if as_text else list(BLANK),
    )
    categories = {at: "category" for at, column in enumerate(sample.columns) if _repeats_words(column)}
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = read(dtype=str if as_text else categories)
            if (at := _identifier(text, sample)) is not None and frame[at].dtype in (float, object):
                frame[at] = read(usecols=[at], dtype=str)[at]
    except (pd.errors.ParserError, pd.errors.ParserWarning, UnicodeDecodeError):
        return None
    return frame


def _identifier(text: Text, sample: Table) -> int | None:
    """The position of the column of ids, whose values must not be rounded."""
    mapped = text.file.columns.get("id")
    if text.first_line is None:
        return sample.position("id" if mapped is None else mapped.value)
    at = -1 if mapped is None or mapped.is_null else int(mapped.value) - 1
    return at if 0 <= at < len(sample.names) else None


def _repeats_words(column: Column) -> bool:
    texts = column.texts or []
    words = (text for text in texts if parse_number(text.replace(",", ".")) is None and text.lower() not in MISSING)
    return len(texts) * CATEGORY_ROWS < len(column.values) and any(words)
