"""Questions that depend only on which moves are possible."""

from collections.abc import Callable

import numpy as np

from irlcheck.arrays import Array, Sparse
from irlcheck.engine import Unsolved

_HUB_DEGREE = 200  # a hub has more neighbours than this, more than local moves give,
_HUB_RATIO = 20  # and this many times the usual number
_MANY_LINKS = 100_000  # below which joining them all at once takes no time to speak of
_LINK_STRIDE = 7  # seldom the length of a row, so a sample takes links of every kind
_SEARCHED_CLASSES = 1000  # each takes a few products with the whole operator


def rows_of(matrix: Sparse) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def column_counts(matrix: Sparse) -> Array:
    """How many entries each column stores."""
    counts = np.zeros(matrix.shape[1], dtype=int)
    np.add.at(counts, matrix.indices, 1)  # `bincount` would first copy the indices to 64 bits
    return counts


def with_entries(matrix: Sparse, entries: Array) -> Sparse:
    """Other values in the same places, which are not copied."""
    return type(matrix)((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def submatrix(matrix: Sparse, rows: Array | None = None, columns: Array | None = None) -> Sparse:
    """The rows and columns that two masks keep. It shares the entries if it has them all, and all the columns."""
    if rows is not None and not rows.all():
        matrix = _kept_rows(matrix, rows)
    return matrix if columns is None or columns.all() else matrix[:, columns]


def _kept_rows(matrix: Sparse, keep: Array) -> Sparse:
    if np.diff(matrix.indptr)[~keep].any():
        return matrix[keep]
    starts = matrix.indptr[np.append(keep, True)]
    return type(matrix)((matrix.data, matrix.indices, starts), shape=(len(starts) - 1, matrix.shape[1]))


def one_hot(columns: Array, size: int) -> Sparse:
    """A matrix whose row i has a single 1, in column columns[i]."""
    from scipy.sparse import csr_array

    count = len(columns)
    parts = np.ones(count), columns.astype(np.int32), np.arange(count + 1, dtype=np.int32)
    return csr_array(parts, shape=(count, size))


def hubs(degree: Array) -> Array:
    """The nodes, such as the state that a reset leads to, whose many links hide the shape of a graph."""
    return degree > max(_HUB_DEGREE, _HUB_RATIO * np.median(degree))


def moves(matrix: Sparse, pairs: Array) -> tuple[Array, Array]:
    """The origin and successor of each move that the (S, A) `pairs` allow, in order of origin."""
    states, actions = pairs.shape
    origin = np.repeat(np.arange(states, dtype=np.int32), np.diff(matrix.indptr[::actions]))
    allowed = slice(None) if pairs.all() else np.repeat(pairs.ravel(), np.diff(matrix.indptr))
    return origin[allowed], matrix.indices[allowed]


def spread(origin: Array, successor: Array, start: Array) -> Array:
    """The states that these moves lead to from `start`, which is included."""
    if start.all() or not start.any():
        return start.copy()
    from scipy.sparse.csgraph import breadth_first_order

    source = len(start)  # one more node, which leads to every start
    seeds = np.flatnonzero(start)
    graph = _graph(np.append(origin, np.full(len(seeds), source)), np.append(successor, seeds), source + 1)
    found = np.zeros(source + 1, dtype=bool)
    found[breadth_first_order(graph, source, return_predecessors=False)] = True
    return found[:-1]


def closure(start: Array, step: Callable[[Array], Array]) -> Array:
    """The (S,) `start`, and every state that repeating `step` adds to it."""
    found = start.copy()
    new = start
    while new.any() and not found.all():
        new = step(new) & ~found
        found |= new
    return found


def classes_by_search(linked: Array, neighbours: Callable[[Array], Array]) -> Array:
    """The class of each state, numbered from 0. Only the (S,) `linked` states can have `neighbours`."""
    classes = np.arange(len(linked))
    left = linked.copy()
    for _ in range(_SEARCHED_CLASSES):
        if not left.any():
            return in_order_of_appearance(classes)
        first = left.argmax()
        members = closure(np.arange(len(linked)) == first, neighbours)
        classes[members] = first
        left &= ~members
    raise Unsolved(f"the states fall into {_SEARCHED_CLASSES:,} or more linked classes, which are too many to list")


def in_order_of_appearance(labels: Array) -> Array:
    """The same classes, numbered from 0."""
    _, first, which = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def reachable(matrix: Sparse, pairs: Array, start: Array) -> Array:
    """The states that some path leads to from `start`, which is included."""
    return spread(*moves(matrix, pairs), start)


def reaching(matrix: Sparse, pairs: Array, goal: Array) -> Array:
    """The states from which some path leads to `goal`, which is included."""
    origin, successor = moves(matrix, pairs)
    return spread(successor, origin, goal)


def _graph(first: Array, second: Array, size: int) -> Sparse:
    from scipy.sparse import csr_array

    ends = first.astype(np.int32, copy=False), second.astype(np.int32, copy=False)
    return csr_array((np.ones(len(first)), ends), shape=(size, size))


def components(first: Array, second: Array, size: int) -> Array:
    """The class of each of `size` nodes once each first[i] is joined to second[i], numbered from 0."""
    from scipy.sparse.csgraph import connected_components

    if len(first) < max(_MANY_LINKS, size):
        return connected_components(_graph(first, second, size), directed=False)[1]
    # A sample of the links joins most of what all do, and few are left between its classes.
    rough = components(first[::_LINK_STRIDE], second[::_LINK_STRIDE], size)
    first, second = rough[first], rough[second]
    left = first != second
    return connected_components(_graph(first[left], second[left], int(rough.max()) + 1), directed=False)[1][rough]


def linked_classes(matrix: Sparse, pairs: Array, terminal: Array) -> Array:
    """Classes of states, where two are linked if one state can lead to both. Terminal states are one."""
    origin, successor = moves(matrix, pairs)
    siblings = origin[1:] == origin[:-1]
    ends = np.flatnonzero(terminal)
    first = np.concatenate([successor[1:][siblings], ends[1:]], dtype=np.int32)
    second = np.concatenate([successor[:-1][siblings], ends[:-1]], dtype=np.int32)
    return components(first, second, len(terminal))


def closed_classes(origin: Array, successor: Array, counted: Array) -> int:
    """How many sets of the `counted` states these moves can go round but never leave."""
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(_graph(origin, successor, len(counted)), connection="strong")[1]
    leaky = labels[origin[labels[origin] != labels[successor]]]
    return len(np.setdiff1d(labels[counted], leaky))
