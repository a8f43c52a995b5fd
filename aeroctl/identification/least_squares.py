"""Robust least squares over segments of time, each of which has an unknown offset of its own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL

_MAX_ITERATIONS = 10  # the problem is nearly linear, so few are needed
_CONVERGED_STEP = 0.05  # standard deviations: a smaller step of every unknown ends the iteration
_DIFFERENCE_STEP = 1e-3  # of an unknown's prior standard deviation, for finite differences
_OUTLIER_RATIO = 2.5  # times the median segment's residual, past which a segment is down-weighted
_MIN_RESIDUAL = 1e-12  # keeps the weight of a perfect fit finite

Residual = Callable[[Array], Array]  # from the unknowns to a (rows, columns) signal


class Segments:
    """The runs of rows, in each column of a signal, along which `labels` is constant and not zero.

    Each run loses `trim` rows at both ends. It is then dropped if it has under `shortest` rows, and
    split evenly if it has over `longest`.

    Attributes:
        sizes: The number of rows in each segment.
        columns: The column that each segment lies in.
    """

    def __init__(self, labels: NDArray[np.int_], trim: int, shortest: int, longest: int) -> None:
        rows: list[NDArray[np.int_]] = []
        columns = []
        for column, label in enumerate(labels.T):
            edges = np.flatnonzero(np.diff(label, prepend=0, append=0))
            for start, end in zip(edges[:-1] + trim, edges[1:] - trim, strict=True):
                if end - start >= shortest and label[start]:
                    parts = np.array_split(np.arange(start, end), -((start - end) // longest))
                    rows += parts
                    columns += [column] * len(parts)
        self.sizes = np.array([len(part) for part in rows], int)
        self.columns = np.array(columns, int)
        self._indices = np.concatenate([np.zeros(0, int), *rows]), self.columns.repeat(self.sizes)
        self._starts = np.cumsum(self.sizes) - self.sizes

    def sums(self, values: Array) -> Array:
        """Sums over each segment, for values that are laid out as `centred` returns them."""
        return np.add.reduceat(values, self._starts)

    def centred(self, signal: Array) -> Array:
        """Returns the signal along every segment, end to end, with each segment's mean removed."""
        values: Array = signal[self._indices]
        values -= (self.sums(values) / self.sizes).repeat(self.sizes)
        return values


def solve(
    residual: Residual,
    segments: Segments,
    prior_mean: Array,
    prior_std: Array,
    correlated_rows: float,
    instrument: Residual | None = None,
) -> tuple[Array, Array]:
    """Finds the unknowns that make `residual` most nearly constant along each segment.

    It takes Gauss-Newton steps, with the unknowns scaled by `prior_std`.

    Args:
        residual: The signal to flatten.
        segments: Where it should be constant.
        prior_mean: The first guess of the unknowns, and the mean of their Gaussian prior.
        prior_std: That prior's standard deviations.
        correlated_rows: How many neighbouring rows share the noise of one reading.
        instrument: The same residual, made from other sensors. Noise that is in both the residual
            and its Jacobian biases least squares. This one's Jacobian has independent noise, so it
            serves as the instrumental variables.

    Returns:
        The unknowns, and the half-widths of their 95% intervals.
    """
    unknowns, prior = prior_mean.copy(), np.eye(len(prior_mean))

    def jacobian_of(function: Residual, weights: Array) -> Array:
        here = function(unknowns)
        changes = (
            function(unknowns + _DIFFERENCE_STEP * step) - here for step in np.diag(prior_std)
        )
        return np.column_stack(
            [segments.centred(change) * weights / _DIFFERENCE_STEP for change in changes]
        )

    for _ in range(_MAX_ITERATIONS):
        residuals = segments.centred(residual(unknowns))
        weights = (_weights(residuals, segments) / correlated_rows**0.5).repeat(segments.sizes)
        jacobian = jacobian_of(residual, weights)
        instruments = jacobian_of(instrument, weights) if instrument else jacobian
        inverse = np.linalg.inv(instruments.T @ jacobian + prior)
        gradients = segments.sums(instruments * (residuals * weights)[:, None])
        change = inverse @ (gradients.sum(axis=0) + (unknowns - prior_mean) / prior_std)
        unknowns -= change * prior_std
        variances = (inverse @ (instruments.T @ instruments + prior) @ inverse.T).diagonal()
        if (change**2 < _CONVERGED_STEP**2 * variances).all():
            break
    # Where the model is wrong, the segments disagree by more than their noise. This cluster-robust
    # variance counts that too.
    robust_variances = ((gradients @ inverse.T) ** 2).sum(axis=0)
    deviations = np.sqrt(np.maximum(variances, robust_variances))
    return unknowns, SIGMAS_IN_INTERVAL * prior_std * deviations


def _weights(residuals: Array, segments: Segments) -> Array:
    """Returns each segment's weight: one over its column's noise, or less for an outlier."""
    rms = np.sqrt(segments.sums(residuals**2) / segments.sizes) + _MIN_RESIDUAL
    typical = np.empty_like(rms)
    for column in np.unique(segments.columns):
        typical[segments.columns == column] = np.median(rms[segments.columns == column])
    weights: Array = 1 / np.maximum(typical, rms / _OUTLIER_RATIO)
    return weights
