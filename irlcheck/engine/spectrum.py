"""Numerical rank: which combinations of a matrix's columns vanish, judged against their raw size.

X, D      a tall matrix, and the diagonal of its raw columns' norms
σ, v      a singular value of X D⁻¹ and its direction. The σ² are the eigenvalues of the Gram matrix D⁻¹ XᵀX D⁻¹
margin    the smallest σ. The rank counts those above a tolerance
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, column_norms, norm
from irlcheck.engine import symmetric
from irlcheck.thresholds import RESOLUTION, THIN_MARGIN

_DOUBTFUL = 1e-2  # a Gram matrix loses half the digits, so directions below this are measured again
_STANDS_OUT = 30  # times the rest of a direction, for one row to count as information; rounding is far more even
_FAINTEST_ROW = 1e-6  # of the raw values; a smaller entry may be float32 rounding, however it stands out
_LARGEST_DOUBT = 0.01  # a loading above this share of its direction is never put down to rounding
_STABLE_PIVOT = 0.01  # of the largest candidate; dividing by it loses at most two digits
_QR_ROWS = 4096  # at a time, which stay in the processor's cache,
_QR_SHRINKAGE = 4  # but enough to shrink a block by this factor


class Axes(NamedTuple):
    """The eigenvalues and vectors of a Gram matrix, once its columns are divided by `scale`."""

    scale: Array
    squares: Array
    vectors: Array


class Columns(NamedTuple):
    """A tall matrix, known through its Gram matrix and its products with a few directions."""

    gram: Array
    times: Callable[[Array], Array]
    size: Array  # the norm of each raw column, before anything cancelled
    peak: Callable[[], Array] | None = None  # the largest magnitude in each raw column
    known_axes: Axes | None = None
    ceiling: float = np.inf  # which no raw entry exceeds in magnitude, if one is known for nothing

    @staticmethod
    def of(matrix: Array, raw: Array | None = None) -> "Columns":
        source = matrix if raw is None else raw
        return Columns(
            symmetric.gram(matrix),
            lambda directions: matrix @ directions,
            column_norms(source),
            lambda: np.abs(source).max(axis=0, initial=0),
        )

    @property
    def scale(self) -> Array:
        """What each column is divided by: its size, or 1 if it is all zero."""
        return np.where(self.size > 0, self.size, 1.0)

    def axes(self, solve: Callable[[Array], tuple[Array, Array]] = symmetric.eigenvectors) -> Axes:
        scale = self.scale
        if self.known_axes is not None and np.array_equal(self.known_axes.scale, scale):
            return self.known_axes
        scaled = self.gram / scale
        scaled /= scale[:, None]
        return Axes(scale, *solve(scaled))

    def scaled(self, factor: float) -> "Columns":
        peak = self.peak
        return Columns(
            self.gram * factor**2,
            lambda directions: self.times(directions) * factor,
            self.size * factor,
            (lambda: peak() * factor) if peak else None,
        )

    def subset(self, keep: Array) -> "Columns":
        if keep.all():
            return self
        peak = self.peak

        def times(directions: Array) -> Array:
            whole = np.zeros((len(keep), directions.shape[1]))
            whole[keep] = directions
            return self.times(whole)

        return Columns(self.gram[np.ix_(keep, keep)], times, self.size[keep], (lambda: peak()[keep]) if peak else None)


def stack(blocks: list[Columns]) -> Columns:
    """Blocks one above another: a direction vanishes only if it does in each."""
    if len(blocks) == 1:
        return blocks[0]
    return Columns(
        np.sum([block.gram for block in blocks], axis=0),
        lambda directions: np.vstack([block.times(directions) for block in blocks]),
        column_norms(np.array([block.size for block in blocks])),
        lambda: np.max([block.peak() for block in blocks if block.peak], axis=0),
    )


class Spectrum(NamedTuple):
    values: Array  # singular values, largest first, with every raw column scaled to length 1
    scaled: Array  # the matching directions as columns, in those scaled units
    size: Array
    tolerance: float

    @property
    def rank(self) -> int:
        return int((self.values > self.tolerance).sum())

    @property
    def margin(self) -> float:
        return float(self.values[-1])

    @property
    def directions(self) -> Array:
        """In the user's units."""
        return self.scaled / self.size[:, None]

    @property
    def weakest(self) -> Array:
        """The last direction that is not null."""
        return self.directions[:, self.rank - 1]

    @property
    def null(self) -> Array:
        return self.directions[:, self.rank :]

    def reduced(self) -> "Dependencies":
        """The null space in reduced form, with loadings that rounding could explain set to 0."""
        rank = self.rank
        if rank == len(self.values):
            return Dependencies(np.empty((0, rank)), [])
        known = self.scaled[:, :rank]
        doubt = np.sqrt(np.einsum("kj,kj,j->k", known, known, self.values[:rank] ** -2.0)) * self.tolerance
        doubt = np.clip(doubt, RESOLUTION, _LARGEST_DOUBT)
        rows = self.scaled[:, rank:].T.copy()
        rows[:, np.linalg.norm(rows, axis=0) <= doubt] = 0
        pivots = _pivots(rows)
        rows = np.linalg.solve(rows[:, pivots], rows)
        rows[:, pivots] = np.eye(len(pivots))
        for row, pivot in zip(rows, pivots, strict=True):
            row[np.abs(row) <= doubt * np.abs(row).max()] = 0
            row[pivot] = 1
            row *= self.size[pivot] / self.size
        return Dependencies(rows[::-1], pivots[::-1])


def _pivots(rows: Array) -> list[int]:
    """A column for each of the nearly orthonormal rows: the last that is not small beside the columns taken so far.

    So later features are expressed through earlier ones where that is stable.
    """
    squares = column_norms(rows) ** 2  # of what is left of each column
    factor = np.zeros(rows.shape)  # Cholesky's, of rowsᵀ rows
    pivots: list[int] = []
    for at in range(len(rows)):
        pivots.append(pivot := int(np.flatnonzero(squares >= _STABLE_PIVOT**2 * squares.max())[-1]))
        factor[at] = (_overlaps(rows, pivot) - _overlaps(factor[:at], pivot)) / squares[pivot] ** 0.5
        squares -= factor[at] ** 2
    return pivots


def _overlaps(rows: Array, column: int) -> Array:
    """The products of one column with each."""
    nonzero = np.flatnonzero(rows[:, column])
    used = rows[nonzero] if 2 * len(nonzero) < len(rows) else rows
    return used[:, column] @ used


class Dependencies(NamedTuple):
    directions: Array  # a row for each, with 1 at its pivot and 0 at the other pivots
    pivots: list[int]

    @property
    def unidentified(self) -> Array:
        return np.asarray(self.directions.any(axis=0))

    @property
    def identified(self) -> Array:
        """Rows that span the combinations of θ which no null direction moves."""
        count = self.directions.shape[1]
        combinations = np.eye(count)
        combinations[:, self.pivots] -= self.directions.T
        return np.delete(combinations, self.pivots, axis=0)


def analyse(columns: Columns, tolerance: float) -> Spectrum:
    size, squares, scaled = columns.axes()
    values = np.sqrt(np.maximum(squares, 0))
    doubtful = np.flatnonzero(values < _DOUBTFUL)
    if len(doubtful):
        scaled = scaled.copy()
        values[doubtful], scaled[:, doubtful] = _measured_again(columns, scaled[:, doubtful], tolerance)
    order = np.argsort(-values, kind="stable")
    return Spectrum(values[order], scaled[:, order], size, tolerance)


def analyse_weakest(columns: Columns, tolerance: float) -> Spectrum:
    """The spectrum, perhaps without directions that are far from null. Its `rank` then counts too few."""
    lowest = partial(symmetric.lowest_eigenvectors, ceiling=max(_DOUBTFUL, tolerance) ** 2)
    return analyse(columns._replace(known_axes=columns.axes(lowest)), tolerance)


def _measured_again(columns: Columns, scaled: Array, tolerance: float) -> tuple[Array, Array]:
    """The singular values and directions within the span of `scaled`, from the matrix itself."""
    images = columns.times(scaled / columns.scale[:, None])
    if norm(images) <= min(tolerance, RESOLUTION):  # every combination is null
        return column_norms(images), scaled
    values, turn = _singular(images)
    scaled = scaled @ turn
    weak = values < THIN_MARGIN
    if columns.peak is not None and weak.any():
        images = images @ turn[:, weak] if len(turn) > 1 else images
        values[weak], turn = _credit_rare_rows(images, scaled[:, weak], columns, tolerance)
        scaled[:, weak] = scaled[:, weak] @ turn
    return values, scaled


def _singular(matrix: Array) -> tuple[Array, Array]:
    """Every singular value, including the zeros of a wide matrix, and the right singular vectors."""
    count = matrix.shape[1]
    if count == 1:
        return column_norms(matrix), np.ones((1, 1))
    step = max(_QR_ROWS, _QR_SHRINKAGE * count)
    blocks = [np.linalg.qr(matrix[at : at + step], mode="r") for at in range(0, len(matrix), step)]
    _, values, turn = np.linalg.svd(np.vstack([*blocks, np.zeros((count, count))]), full_matrices=False)
    return values, turn.T


def _credit_rare_rows(images: Array, scaled: Array, columns: Columns, tolerance: float) -> tuple[Array, Array]:
    """Measure a direction by its largest entry where that stands far out of the rest.

    Rounding spreads over all rows, while information may sit in one row of a million. A sum of squares
    would let the other rows drown it, and so make the verdict depend on how often they repeat.
    """
    assert columns.peak is not None
    size = columns.scale
    peak = cache(columns.peak)
    rest = np.eye(images.shape[1])  # the directions not yet credited
    found: list[float] = []
    turns: list[Array] = []
    while rest.shape[1]:
        heights = np.einsum("ij,ij->i", images, images)
        height = float(np.sqrt(heights.max()))
        if height * len(images) ** 0.5 <= max(_STANDS_OUT * tolerance, _FAINTEST_ROW):
            break
        along = images[heights.argmax()] / height
        relative = height / float(np.abs(scaled @ rest @ along / size) @ peak())
        if relative <= max(_STANDS_OUT * max(tolerance, float(np.linalg.norm(images @ along))), _FAINTEST_ROW):
            break
        found.append(relative)
        turns.append(rest @ along)
        across = np.linalg.svd(along[None, :])[2][1:].T
        rest = rest @ across
        images = images @ across
    if not found:
        return column_norms(images), rest
    values, turn = _singular(images) if rest.shape[1] else (np.empty(0), np.empty((0, 0)))
    return np.concatenate([found, values]), np.column_stack([*turns, rest @ turn])


def single_margins(columns: Columns, tolerance: float) -> Array:
    """The margin of each column on its own."""
    size = columns.scale
    margins = np.sqrt(np.maximum(np.diag(columns.gram), 0)) / size
    doubtful = np.flatnonzero(margins < _DOUBTFUL)
    if len(doubtful):
        images = columns.times(np.eye(len(size))[:, doubtful])
        peak = cache(columns.peak or columns.size.copy)

        def margin(image: Array, column: int) -> float:
            alone = Columns.of(image[:, None])._replace(size=size[[column]], peak=lambda: peak()[[column]])
            return analyse(alone, tolerance).margin

        margins[doubtful] = [margin(image, column) for image, column in zip(images.T, doubtful.tolist(), strict=True)]
    return margins


def reduced_span(directions: Array, size: Array, doubt: float = _FAINTEST_ROW) -> Dependencies:
    """The span of the (K, m) `directions` in reduced form. A loading below `doubt`, in units of `size`, is 0."""
    count, spanned = directions.shape
    frame = np.linalg.qr(directions * size[:, None], mode="complete")[0] if spanned else np.eye(count)
    values = (np.arange(count) < count - spanned).astype(float)
    return Spectrum(values, frame[:, ::-1], size, doubt).reduced()
