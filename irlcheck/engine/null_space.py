"""The null space of a sparse matrix whose entries are probabilities or differences of them.

Exact steps come first: unknowns that appear in one row are set aside, and tied ones are merged. What remains falls
into independent blocks. Small blocks are decomposed, and large ones are probed, which may only bound the dimension.
"""

from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, Sparse
from irlcheck.engine.graph import column_counts, components, rows_of, submatrix
from irlcheck.engine.probes import Found, LargeBlock, null_tolerance
from irlcheck.engine.spectrum import Columns, analyse_weakest
from irlcheck.engine.ties import certain_ties, contract
from irlcheck.thresholds import THIN_MARGIN

DENSE_COLUMNS = 2500  # in one block, whose decomposition then takes a few seconds
_DENSE_CELLS = 5e7  # in one block's dense image: 400 MB
_DENSE_TOTAL = 50_000  # columns in all blocks together,
_CHEAP_WIDTH = 500  # where those of a block wider than this count by the square of the excess
_CHUNK = 100  # small blocks are decomposed this many columns at a time
_MARKS = 2  # random combinations of a row; unequal rows never agree on both to the last bit
_PLAIN_EXAMPLES = 2  # one may be the constant
_WORTH_SETTING_ASIDE = 0.1  # of the unknowns; fewer do not repay a copy of the matrix


class NullSpace(NamedTuple):
    dimension: int  # a lower bound unless `exact`
    exact: bool
    examples: Array  # as columns: a few plain elements, and last a random one
    thin: bool  # a further direction is close to null
    undecided: str | None  # why the random example may miss some of the space


class _Block(NamedTuple):
    columns: Array
    matrix: Sparse
    parts: Array | None  # for a block too large to decompose: the independent part of each column


def null_space(matrix: Sparse, precision: float, thorough: bool = True) -> NullSpace:
    """Unless `thorough`, a large block gets only a quick search, which may leave it undecided."""
    height, width = matrix.shape
    private = _private_entries(matrix) if width > DENSE_COLUMNS else np.empty(0, int)
    if len(private) <= _WORTH_SETTING_ASIDE * width:
        return _by_blocks(matrix, precision, thorough)
    # A row with an unknown of its own restricts no other, and gives that one's value afterwards.
    rows = rows_of(matrix)[private]
    columns = matrix.indices[private]
    other_rows = np.bincount(rows, minlength=height) == 0
    other_columns = np.bincount(columns, minlength=width) == 0
    rest = _by_blocks(submatrix(matrix, other_rows, other_columns), precision, thorough)
    examples = np.zeros((width, rest.examples.shape[1]))
    examples[other_columns] = rest.examples
    examples[columns] = -(matrix[rows] @ examples) / matrix.data[private, None]
    return rest._replace(examples=examples)


def _private_entries(matrix: Sparse) -> Array:
    """The positions of stored entries that are alone in their column and safe to divide by, one to a row."""
    alone = column_counts(matrix) == 1
    entries = np.flatnonzero(alone[matrix.indices])
    entries = entries[np.abs(matrix.data[entries]) > THIN_MARGIN]
    rows = np.searchsorted(matrix.indptr, entries, side="right")
    return entries[np.diff(rows, prepend=-1) > 0]


def _by_blocks(matrix: Sparse, precision: float, thorough: bool) -> NullSpace:
    random = np.random.default_rng(0)
    tied = contract(matrix, precision, certain_ties)
    width = tied.matrix.shape[1]
    sample = random.standard_normal(width)
    free = column_counts(tied.matrix) == 0
    plain = [np.arange(width) == column for column in np.flatnonzero(free)[::-1][:_PLAIN_EXAMPLES]]
    results = []
    for block in _blocks(tied.matrix, free):
        if block.parts is None:
            found = _decompose(block.matrix, sample[block.columns], precision)
        elif (short := _shortened(block.matrix)) is not None:
            found = _decompose(short, sample[block.columns], precision)
        else:
            found = LargeBlock(block.matrix, block.parts, precision, random).search(thorough)
        sample[block.columns] = found.vector
        results.append(found)
    return NullSpace(
        dimension=int(free.sum()) + sum(found.dimension for found in results),
        exact=all(found.exact for found in results),
        examples=tied.expand(np.column_stack([*plain, sample])),
        thin=any(found.thin for found in results),
        undecided=next((found.undecided for found in results if found.undecided), None),
    )


def _blocks(matrix: Sparse, free: Array) -> list[_Block]:
    """Groups of columns that share no row. All that are too large form one, with a label for each part."""
    if free.all():
        return []
    if (~free).sum() <= _CHUNK and matrix.shape[0] * _CHUNK <= _DENSE_CELLS:
        return [_Block(np.flatnonzero(~free), matrix[:, ~free], None)]
    first = matrix.indices[matrix.indptr[:-1]]
    part = components(np.repeat(first, np.diff(matrix.indptr)), matrix.indices, matrix.shape[1])
    widths = np.bincount(part, ~free).astype(int)
    large = (widths > DENSE_COLUMNS) | (widths * np.bincount(part[first], minlength=len(widths)) > _DENSE_CELLS)
    if np.sum(widths[~large] * np.maximum(1, widths[~large] / _CHEAP_WIDTH) ** 2) > _DENSE_TOTAL:
        large[:] = True
    group = np.where(large, -1, np.cumsum(np.where(large, 0, widths)) // _CHUNK)[part]
    blocks = []
    row_group = group[first]
    for number in np.unique(row_group):
        inside = (group == number) & ~free
        columns = np.flatnonzero(inside)
        labels = np.unique(part[columns], return_inverse=True)[1] if number < 0 else None
        blocks.append(_Block(columns, submatrix(matrix, row_group == number, inside), labels))
    return blocks


def _shortened(block: Sparse) -> Sparse | None:
    """A matrix with the same BᵀB, if merging equal rows makes one small enough to decompose. Ties leave many."""
    from scipy.sparse import diags_array

    height, width = block.shape
    if width > DENSE_COLUMNS:
        return None
    marks = block @ np.random.default_rng(0).standard_normal((width, _MARKS))
    order = np.argsort(marks[:, 0])
    starts = np.flatnonzero(np.diff(marks[order], axis=0, prepend=np.nan).any(axis=1))
    if len(starts) * width > _DENSE_CELLS:
        return None
    return diags_array(np.sqrt(np.diff(starts, append=height))) @ block[order[starts]]


def _decompose(block: Sparse, sample: Array, precision: float) -> Found:
    gram = (block.T @ block).toarray()
    columns = Columns(gram, lambda directions: block @ directions, np.maximum(1, np.sqrt(np.diag(gram))))
    spectrum = analyse_weakest(columns, null_tolerance(precision))
    thin = spectrum.rank > 0 and spectrum.values[spectrum.rank - 1] < THIN_MARGIN
    basis = np.linalg.qr(spectrum.null)[0]
    return Found(basis @ (basis.T @ sample), basis.shape[1], exact=True, thin=bool(thin))
