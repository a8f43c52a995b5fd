"""Decides what a fitted compliance means for the robot file's springs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL, SIGMAS_IN_TOLERANCE, Estimate
from aeroctl.robots.description import Arm

_MAX_STIFFNESS = 2000.0  # N m/rad; a stiffer joint moves the tip by under half a millimetre
_MIN_STIFFNESS = 5.0  # N m/rad, the least that a robot file takes
_CLEAR_RATIO = 2.0  # intervals by which a compliance must exceed zero to show a spring
_MIN_TOLERANCE = 0.05  # as a share; no linear spring describes a real joint more closely
_MAX_TOLERANCE = 0.6  # as a share, the most that a robot file takes


@dataclass(frozen=True)
class Stiffness:
    """The springs that the robot file should have."""

    compliance: Estimate  # rad per N m, as fitted
    values: Array | None  # N m/rad; None is a rigid arm
    tolerance: float  # the share by which each may be off
    kept: NDArray[np.bool_]  # for each joint, whether the log adds nothing to what the file has

    @property
    def determined(self) -> bool:
        """Whether the values and the tolerance are new."""
        return not self.kept.all()

    @property
    def modelled_compliance(self) -> Array:
        return np.zeros(3) if self.values is None else 1 / self.values


def stiffness_of(compliance: Estimate, arm: Arm) -> Stiffness:
    """Gives an arm springs only if the log clearly shows one, and takes them away likewise."""
    value, interval = compliance.value, compliance.interval
    margin = interval * SIGMAS_IN_TOLERANCE / SIGMAS_IN_INTERVAL
    in_file = None if arm.stiffness is None else np.array(arm.stiffness)
    if not (value > np.maximum(_CLEAR_RATIO * interval, 1 / _MAX_STIFFNESS)).any():
        # The file's springs go if one is refuted, and none is even half borne out.
        filed = 1 / np.array(arm.stiffness or np.inf)
        refuted = value + margin < filed / (1 + arm.stiffness_tolerance)
        rigid = in_file is not None and refuted.any() and (value < filed / 2 + interval).all()
        kept = np.full(3, not rigid)
        return Stiffness(compliance, None if rigid else in_file, arm.stiffness_tolerance, kept)

    # The file needs a spring in every joint. One that is lost in the noise is taken to be like the
    # clearest, as far as the log allows.
    guess = np.minimum(value[np.argmax(value / interval)], np.maximum(value, 0) + interval / 2)
    fitted = np.clip(
        np.where(value > interval, value, guess), 1 / _MAX_STIFFNESS, 1 / _MIN_STIFFNESS
    )
    values, shares = 1 / fitted, margin / np.maximum(fitted - margin, 1 / _MAX_STIFFNESS)
    kept = np.zeros(3, bool)
    if in_file is not None:
        # The file's own value stays wherever it is known better, and the log does not refute it.
        allowed = margin + arm.stiffness_tolerance / in_file
        kept = (shares > arm.stiffness_tolerance) & (np.abs(value - 1 / in_file) < allowed)
        if kept.all():
            return Stiffness(compliance, in_file, arm.stiffness_tolerance, kept)
        values = np.where(kept, in_file, values)
        shares = np.where(kept, arm.stiffness_tolerance, shares)
    tolerance = float(np.clip(shares.max(), _MIN_TOLERANCE, _MAX_TOLERANCE))
    return Stiffness(compliance, values, tolerance, kept)
