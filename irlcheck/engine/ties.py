"""Merging the unknowns of B x = 0 that must be equal.

A row with two opposite entries ties two unknowns together exactly. Merging them shortens other rows, which may tie
more. That settles deterministic models, and many slippery ones, with no algebra.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, Sparse
from irlcheck.engine.graph import components, rows_of, submatrix
from irlcheck.thresholds import THIN_MARGIN, rounding_error

_ROUNDS = 50  # each is a pass over the matrix
_CREEPING = 0.98  # a round that leaves this share of the entries is not worth another,
_CHEAP_ENTRIES = 100_000  # unless the matrix is this small

Ties = Callable[[Sparse], tuple[Array, Array]]  # the positions, among the stored entries, of the two ends of each tie


class Contracted(NamedTuple):
    matrix: Sparse  # over the merged unknowns
    classes: Array  # the merged unknown of each original one, or −1 where that must be 0

    def expand(self, merged: Array) -> Array:
        """From values of the merged unknowns, along the first axis, to values of the original ones."""
        return np.concatenate([merged, np.zeros((1, *merged.shape[1:]))])[self.classes]


def certain_ties(matrix: Sparse) -> tuple[Array, Array]:
    starts = matrix.indptr[:-1][np.diff(matrix.indptr) == 2]
    starts = starts[np.abs(matrix.data[starts]) > THIN_MARGIN]
    return starts, starts + 1


def guessed_ties(matrix: Sparse) -> tuple[Array, Array]:
    """The highest and lowest entry of each row.

    Any ties give true null vectors once no row is left, if perhaps not all of them. These find the functions
    of an exogenous shock, since the likeliest successors of two actions share the shock's likeliest value.
    """
    matrix.sort_indices()  # in place, which leaves any matrix that shares the entries the same
    data = matrix.data.astype(np.float32)  # so that rounding does not choose among equals
    rows = rows_of(matrix)
    starts = matrix.indptr[:-1]

    def first(extreme: np.ufunc) -> Array:
        hits = np.flatnonzero(data == extreme.reduceat(data, starts)[rows])
        return hits[np.diff(rows[hits], prepend=-1) > 0]

    return (first(np.maximum), first(np.minimum)) if len(data) else (starts, starts)


def contract(matrix: Sparse, precision: float, ties: Ties) -> Contracted:
    """The result may share its entries with `matrix`."""
    rounding = rounding_error(precision)
    merged = np.arange(matrix.shape[1] + 1)
    matrix = _tidied(_balanced(matrix, rounding), rounding, shared=True)
    for _ in range(_ROUNDS):
        first, second = ties(matrix)
        if not len(first):
            break
        classes = components(matrix.indices[first], matrix.indices[second], matrix.shape[1])
        before = matrix.nnz
        matrix = _tidied(_merged(matrix, classes), rounding)
        merged = classes[merged]
        if matrix.nnz > _CREEPING * before > _CHEAP_ENTRIES:  # ties that creep along one by one are left to the algebra
            break
    zero = merged[-1]
    classes = np.where(merged == zero, -1, merged - (merged > zero))[:-1]
    return Contracted(_without_column(matrix, zero), classes)


def _balanced(matrix: Sparse, rounding: float) -> Sparse:
    """With a last column for the constant 0, so that every row sums to 0 and "x = 0" is a tie like any other."""
    from scipy.sparse import csr_array, hstack

    sums = matrix @ np.ones(matrix.shape[1])
    if (np.abs(sums) <= rounding).all():
        return _with_width(matrix, matrix.shape[1] + 1)
    return hstack([matrix, csr_array(-sums[:, None])], format="csr")


def _merged(matrix: Sparse, classes: Array) -> Sparse:
    """A new matrix, with the sum of the columns of each class."""
    from scipy.sparse import csr_array

    parts = matrix.data.copy(), classes[matrix.indices], matrix.indptr.copy()
    merged = csr_array(parts, shape=(matrix.shape[0], int(classes.max()) + 1))
    merged.sum_duplicates()
    return merged


def _tidied(matrix: Sparse, rounding: float, shared: bool = False) -> Sparse:
    """Without the entries that rounding left, or the rows that then say nothing. In place, unless `shared`."""
    dust = (matrix.data <= rounding) & (matrix.data >= -rounding)
    if dust.any():
        matrix = matrix.copy() if shared else matrix
        matrix.data[dust] = 0
        matrix.eliminate_zeros()
    return submatrix(matrix, np.diff(matrix.indptr) > 1)


def _without_column(matrix: Sparse, column: int) -> Sparse:
    width = matrix.shape[1]
    if matrix.indices.max(initial=-1) < column:
        return _with_width(matrix, width - 1)
    return matrix[:, np.arange(width) != column]


def _with_width(matrix: Sparse, width: int) -> Sparse:
    """The same entries, which are not copied."""
    from scipy.sparse import csr_array

    return csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))
