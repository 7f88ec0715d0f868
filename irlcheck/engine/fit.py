"""Weighted linear fits whose parameters need not be identified, and the tests of their residuals."""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from irlcheck.arrays import Array, column_norms, norm
from irlcheck.engine.spectrum import Columns, analyse
from irlcheck.thresholds import FINEST_ROUNDING, RESOLUTION

_REFINEMENTS = 3  # each pass regains the digits that a frame which is not quite orthonormal loses
_PROBES = 32  # random errors, whose mean square is off by a factor of
_PROBE_DOUBT = 100  # with a chance below 1e-25


class Weights(NamedTuple):
    """W = RᵀR with R = F diag(root) B. B has orthonormal rows, F is invertible, and None stands for the identity."""

    root: Array
    basis: Array | None = None
    factor: Callable[[Array], Array] | None = None

    @staticmethod
    def of_matrix(matrix: Array) -> "Weights":
        from scipy.linalg import cholesky

        if exceeds(matrix.copy(), FINEST_ROUNDING * len(matrix) * np.linalg.norm(matrix, np.inf)):
            upper = cholesky(matrix.T, check_finite=False)
            return Weights(np.ones(len(matrix)), factor=lambda values: upper @ values)
        values, vectors = np.linalg.eigh(matrix)
        return Weights(np.sqrt(np.where(values > FINEST_ROUNDING * len(values) * values[-1], values, 0)), vectors.T)

    @staticmethod
    def of_errors(errors: Array) -> "Weights":
        """The inverse of a covariance matrix, or of squared standard errors."""
        if errors.ndim == 1:
            return Weights(1 / errors)
        from scipy.linalg import cho_factor, solve_triangular

        lower, _ = cho_factor(errors.T, lower=True, check_finite=False)  # transposed, it is in LAPACK's order
        return Weights(
            np.ones(len(errors)), factor=lambda values: solve_triangular(lower, values, lower=True, check_finite=False)
        )

    @property
    def are_diagonal(self) -> bool:
        return self.basis is None and self.factor is None

    @property
    def are_even(self) -> bool:
        """On the part that they see."""
        return self.factor is None and len(np.unique(self.root[self.root > 0])) <= 1

    def seen(self, values: Array) -> Array:
        """The part that has weight, not yet weighted."""
        rotated = values if self.basis is None else self.basis @ values
        return rotated if self.root.all() else rotated[self.root > 0]

    def weigh(self, seen: Array) -> Array:
        scaled = (seen.T * self.root[self.root > 0]).T
        return scaled if self.factor is None else self.factor(scaled)

    def norm(self, values: Array) -> float:
        return norm(self.weigh(self.seen(values)))

    def within_noise(self, values: Array, bounds: Array) -> bool:
        """Whether their W-norm is within that of independent errors with these sizes."""
        square = self.norm(values) ** 2
        probes = np.random.default_rng(0).normal(size=(len(bounds), _PROBES))
        noise = self.norm(bounds[:, None] * probes) ** 2 / _PROBES
        if noise / _PROBE_DOUBT < square < noise * _PROBE_DOUBT:
            noise = self.norm(np.diag(bounds)) ** 2
        return square <= noise


def exceeds(matrix: Array, least: float) -> bool:
    """Whether every eigenvalue of a symmetric matrix is above `least`. The matrix is overwritten."""
    from scipy.linalg.lapack import dpotrf

    np.fill_diagonal(matrix, matrix.diagonal() - least)
    return bool(dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)[1] == 0)


class Fit(NamedTuple):
    theta: Array  # the smallest solution, if there are many
    unidentified: Array
    null: Array  # (K, d)
    residual: Array
    spare_rows: int  # weighted rows less the rank
    basis: Array  # (K, rank): directions whose weighted images are orthonormal


def fit(
    design: Array, target: Array, size: Array, tolerance: float, weights: Weights, columns: Columns | None = None
) -> Fit:
    """Minimise ‖target − design θ‖_W over the directions that stand above `tolerance`, relative to `size`.

    `columns` are those of the design, if they are at hand.
    """
    count = design.shape[1]
    rows = weights.seen(design)
    if not count:
        return Fit(np.zeros(0), np.zeros(0, bool), np.zeros((0, 0)), target, len(rows), np.zeros((0, 0)))
    if columns is None or rows is not design:
        columns = Columns.of(rows)
    spectrum = analyse(columns._replace(size=size, peak=None), tolerance)
    basis = spectrum.directions[:, : spectrum.rank] / spectrum.values[: spectrum.rank]  # rows @ basis is orthonormal
    wanted = weights.seen(target)
    frame = [rows, basis]  # as its factors, since their product costs more than all the rest
    if not weights.are_even:
        weighted, triangle = np.linalg.qr(weights.weigh(rows @ basis))
        frame, basis = [weighted], np.linalg.solve(triangle.T, basis.T).T
        rows, wanted = weights.weigh(rows), weights.weigh(wanted)
    theta = np.zeros(count)
    for _ in range(_REFINEMENTS):
        theta += basis @ reduce(np.matmul, frame, wanted - rows @ theta)
    return Fit(
        theta,
        spectrum.reduced().unidentified,
        spectrum.null,
        residual=target - design @ theta,
        spare_rows=len(rows) - spectrum.rank,
        basis=basis,
    )


class Test(NamedTuple):
    statistic: float
    freedom: int
    p_value: float | None
    studentised: float  # the largest, if the errors are independent
    rows: int
    independent: bool  # the errors were given without their correlations

    @property
    def outlier_p_value(self) -> float:
        """Of the largest studentised residual, with Bonferroni's allowance for the number of rows."""
        return self.rows * math.erfc(self.studentised / 2**0.5)


def minimum_distance(design: Array, efficient: Fit, weights: Weights) -> Test:
    """The χ² test of a fit that was weighted by `Weights.of_errors`."""
    from scipy.special import chdtrc

    standardised = weights.weigh(weights.seen(efficient.residual))
    statistic = float(standardised @ standardised)
    freedom = efficient.spare_rows
    frame = weights.seen(design) @ efficient.basis
    leverage = column_norms((frame if weights.are_even else weights.weigh(frame)).T) ** 2
    studentised = np.abs(standardised) / np.sqrt(np.maximum(1 - leverage, RESOLUTION))
    p_value = float(chdtrc(freedom, statistic)) if freedom > 0 else None
    return Test(statistic, freedom, p_value, float(studentised.max()), len(standardised), weights.are_diagonal)
