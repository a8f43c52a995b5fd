"""A fitted value with its uncertainty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array

SIGMAS_IN_INTERVAL = 2  # standard deviations in half of a 95% interval
SIGMAS_IN_TOLERANCE = 3  # standard deviations in a tolerance of the robot file
PRECISE_SHARE = 0.15  # an estimate is precise if its interval is within this share of its value
# A payload or a delay may well be zero, so an interval this small is also precise.
PRECISE_MASS = 0.005  # kg
PRECISE_DELAY = 0.0015  # s


@dataclass(frozen=True)
class Estimate:
    """One number, or one for each joint, with the half-width of its 95% interval."""

    value: Array
    interval: Array

    def is_precise(self, tolerance: float = 0.0) -> NDArray[np.bool_]:
        """Returns whether each interval is within `PRECISE_SHARE` of its value, or `tolerance`."""
        allowed = np.maximum(PRECISE_SHARE * self.value, tolerance)
        precise: NDArray[np.bool_] = self.interval <= allowed
        return precise

    @staticmethod
    def unknown(*shape: int) -> "Estimate":
        """Returns the estimate of something that the log says nothing about."""
        return Estimate(np.full(shape, np.nan), np.full(shape, np.nan))

    def __getitem__(self, index: int | slice) -> "Estimate":
        return Estimate(self.value[index], self.interval[index])
