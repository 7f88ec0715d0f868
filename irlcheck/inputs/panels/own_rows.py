"""The rows of a shared table that one environment takes as its `data`."""

from typing import NamedTuple

from irlcheck.arrays import Array
from irlcheck.inputs.syntax.document import Node
from irlcheck.inputs.syntax.shared import kept
from irlcheck.inputs.tables.table import Table

COLUMNS = ("environment", "destination")  # either says whose each row is


class Share(NamedTuple):
    column: str
    rows: Array


def assign(node: Node, share: Share) -> None:
    kept()[Share, node] = share


def share_of(node: Node) -> Share | None:
    return kept().get((Share, node))


def own_rows(node: Node, table: Table) -> Table:
    """All of them, unless a share was assigned to this `data`."""
    if (share := share_of(node)) is None:
        return table
    own = table.select(share.rows)
    own.take(share.column)
    return own
