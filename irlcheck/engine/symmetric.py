"""Gram matrices and their eigenvectors. Those of many indicator features are mostly 0, and are found far faster."""

import numpy as np

from irlcheck.arrays import Array

_WIDE = 256  # columns; with fewer, looking for zeros costs more than it saves
_SPARSE_COST = 500  # of a product of two entries, against BLAS
_MOSTLY_ZERO = 0.1  # the share of nonzero entries up to which a matrix is searched for blocks
_FEW = 4  # eigenvectors, which take a third of the time of them all


def gram(rows: Array) -> Array:
    if rows.shape[1] > _WIDE:
        products = sum(np.count_nonzero(row) ** 2 for row in rows != 0)
        if _SPARSE_COST * products < rows.size * rows.shape[1]:
            from scipy.sparse import csr_array

            sparse = csr_array(rows)
            return (sparse.T @ sparse).toarray()
    return rows.T @ rows


def lowest_eigenvectors(matrix: Array, ceiling: float) -> tuple[Array, Array]:
    """Some of the `eigenvectors`, among which are all those of a value up to `ceiling`."""
    from scipy.linalg import eigh

    if len(matrix) > _FEW:
        values, vectors = eigh(matrix, subset_by_index=(0, _FEW - 1), check_finite=False)
        if values[-1] > ceiling:
            return values, vectors
    return eigenvectors(matrix)


def eigenvectors(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues in no order, and their vectors as columns. Blocks that share no entry are solved apart."""
    if len(matrix) <= _WIDE or np.count_nonzero(matrix) > _MOSTLY_ZERO * matrix.size:
        return np.linalg.eigh(matrix)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count, block_of = connected_components(csr_array(matrix), directed=False)
    values, vectors = np.empty(len(matrix)), np.zeros(matrix.shape)
    for block in range(count):
        own = np.flatnonzero(block_of == block)
        values[own], vectors[np.ix_(own, own)] = np.linalg.eigh(matrix[np.ix_(own, own)])
    return values, vectors
