"""Least squares on the tip marker's misses, with priors and without the outliers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.optimize import least_squares

from aeroctl.geometry import Array
from aeroctl.identification.calibration.sightings import Sightings
from aeroctl.identification.calibration.tip_model import Misses, TipModel
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL, Estimate

_ROUGH_SAMPLES = 600  # sightings that the first, robust fit uses
_ROUGH_SCALES = (0.01, 0.002)  # m of miss past which a sighting counts less, in successive fits
_OUTLIER_RATIO = 4.0  # times the median miss, past which a sighting is left out
_RUN_TIME = 0.25  # s: a small miss is an outlier too if it lasts about this long
# Misses are averaged over a short time. Interpolation changes the encoders' noise only above that
# band, where it would draw the delay towards half a period.
_BIN_TIME = 0.03  # s
_BLOCK_TIME = 0.5  # s, within which the misses may be correlated
_MIN_NOISE = 1e-5  # m, which keeps the weight of a perfect fit finite
_MAX_EVALUATIONS = 30  # the problem is nearly linear, so a sound log needs under ten


def fit_roughly(model: TipModel, sightings: Sightings, mean: Array, std: Array) -> Array:
    """Returns unknowns that suit most of the sightings, however wrong the others are."""
    misses, unknowns = Misses(model, sightings.thinned(_ROUGH_SAMPLES)), mean
    for scale in _ROUGH_SCALES:

        def residuals(values: Array, scale: float = scale) -> Array:
            return misses(values).ravel() / scale

        unknowns = _minimise(residuals, unknowns, mean, std, "cauchy")[0]
    return unknowns


def inliers(model: TipModel, sightings: Sightings, unknowns: Array) -> NDArray[np.bool_]:
    """Returns whether each sighting lies as near to the model as most of them do."""
    misses = Misses(model, sightings)(unknowns)
    run = max(1, round(_RUN_TIME * len(sightings) / sightings.seconds))
    near = _is_usual(misses)
    # Those that are far off already must not take their neighbours with them.
    near[near] = _is_usual(uniform_filter1d(misses[near], run, axis=0))
    return near


def fit_closely(
    model: TipModel, sightings: Sightings, start: Array, mean: Array, std: Array
) -> Estimate:
    """Fits sightings that have no outliers. An unknown whose `std` is zero stays at its `mean`."""
    misses, times = Misses(model, sightings), sightings.stamps - sightings.stamps[0]
    _, bins, sizes = np.unique(times // _BIN_TIME, return_index=True, return_counts=True)

    def binned(values: Array) -> Array:
        sums: Array = np.add.reduceat(misses(values), bins) / np.sqrt(sizes)[:, None]
        return sums

    noise = np.sqrt(np.mean(binned(start) ** 2, axis=0)) + _MIN_NOISE
    unknowns, residuals, jacobian = _minimise(
        lambda values: (binned(values) / noise).ravel(), start, mean, std, "linear"
    )
    covariance = np.linalg.inv(jacobian.T @ jacobian)
    # Where the model is wrong or the noise is not white, whole blocks of time miss together. This
    # cluster-robust variance counts that too. The priors' rows come last, and add their own share.
    blocks = 3 * np.unique(times[bins] // _BLOCK_TIME, return_index=True)[1]
    count = 3 * len(bins)
    gradients = np.add.reduceat(jacobian[:count] * residuals[:count, None], blocks)
    robust = ((gradients @ covariance) ** 2).sum(axis=0) + (covariance**2).sum(axis=0)
    intervals = np.zeros_like(std)
    intervals[std > 0] = SIGMAS_IN_INTERVAL * np.sqrt(np.maximum(covariance.diagonal(), robust))
    return Estimate(unknowns, intervals * std)


def _is_usual(misses: Array) -> NDArray[np.bool_]:
    distances = np.linalg.norm(misses, axis=1)
    usual: NDArray[np.bool_] = distances <= _OUTLIER_RATIO * np.median(distances) + _MIN_NOISE
    return usual


def _minimise(
    residuals: Callable[[Array], Array], start: Array, mean: Array, std: Array, loss: str
) -> tuple[Array, Array, Array]:
    """Returns the unknowns, the residuals, and their Jacobian for each prior standard deviation."""
    free = std > 0

    def unknowns_of(scaled: Array) -> Array:
        unknowns = mean.copy()
        unknowns[free] += scaled * std[free]
        return unknowns

    result = least_squares(
        lambda scaled: np.concatenate([residuals(unknowns_of(scaled)), scaled]),
        (start - mean)[free] / std[free],
        loss=loss,
        max_nfev=_MAX_EVALUATIONS,
    )
    return unknowns_of(result.x), result.fun, result.jac
