"""Fits the geometry to the tip marker, and decides which of it the log has determined."""

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array
from aeroctl.identification.calibration import unknowns as place
from aeroctl.identification.calibration.result import Calibration
from aeroctl.identification.calibration.sightings import Sightings
from aeroctl.identification.calibration.solver import fit_closely, fit_roughly, inliers
from aeroctl.identification.calibration.tip_model import Misses, TipModel
from aeroctl.identification.dynamics import Springs
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL, SIGMAS_IN_TOLERANCE, Estimate
from aeroctl.identification.recording import Recording, UnfitLogError
from aeroctl.identification.stiffness import Stiffness, stiffness_of
from aeroctl.robots.description import Robot

# An unknown is determined if its interval is within these, or if it clearly differs from the file.
_PRECISE_ANGLE = 0.005  # rad
_PRECISE_LENGTH = 0.003  # m
_PRECISE_DELAY = 0.002  # s
_STRICT_SHARE = 0.5  # of those, while a zero is in doubt
_CLEAR_RATIO = 2.0  # intervals between the fit and the file
_MAX_MISS = 0.006  # m, the median miss of a fit that can be trusted
_MIN_INLIER_SHARE = 0.5  # of the sightings
_MAX_LENGTH_CHANGE = 0.05  # m; a larger change of a link or the mount is no error of measurement
_MAX_ANGLE_CHANGE = 0.15  # rad, likewise for a zero or the mount's tilt
_DELAY_RANGE = (-0.02, 0.1)  # s that the controller can allow for
_MIN_ZERO_TOLERANCE = 0.001  # rad; no zero repeats more closely from day to day
_MAX_ZERO_TOLERANCE = 0.05  # rad, the most that a robot file takes
_NOT_FOLLOWING = (
    "the tip marker does not move as this arm's tip would; check that the right marker is named, "
    "the axes and units of the motion capture, and the servos' ids and zero_offsets"
)


def calibrate(
    robot: Robot, recording: Recording, sightings: Sightings, springs: Springs
) -> tuple[Calibration, Stiffness]:
    """Raises `UnfitLogError` if the marker does not move as the tip of such an arm would."""
    model = TipModel(robot, recording, springs)
    mean, std = place.prior(robot, springs.compliance, sightings.source)
    try:
        used, full = _fit_without_outliers(model, sightings, mean, std)
    except ValueError as error:  # the search has left the robots that can be described
        raise UnfitLogError(_NOT_FOLLOWING) from error
    _require_plausible(full, mean)

    compliance = full[place.COMPLIANCE]
    doubt = np.hypot(compliance.interval, springs.torque_doubt * compliance.value)
    compliance = springs.compliance if springs.flown else Estimate(compliance.value, doubt)
    stiffness = stiffness_of(compliance, robot.arm)

    # What is not determined is held at the file's value. The zeros are judged last, because given
    # the file's other values even a flight may show them.
    determined, late = _is_determined(full, mean), np.zeros(place.COUNT, bool)
    late[place.ZEROS] = ~determined[place.ZEROS]
    if late.any():  # a value that only just passes may be the one that such a zero is confused with
        strict = _is_determined(full, mean, _STRICT_SHARE)
        determined[place.GEOMETRY] = strict[place.GEOMETRY]
    std[~determined & ~late] = 0
    given = fit_closely(model, used, full.value, mean, std) if late.any() else full
    determined |= late & _is_determined(given, mean)
    std[~determined] = 0
    mean[place.COMPLIANCE], std[place.COMPLIANCE] = stiffness.modelled_compliance, 0
    # The rest is fitted again to make up for what is held, which moves it from its best estimate.
    values = fit_closely(model, used, given.value, mean, std).value if std.any() else mean
    best = np.where(late, given.value, full.value)
    shown = np.where(determined, values, best)
    estimate = Estimate(
        shown, np.hypot(np.where(late, given.interval, full.interval), shown - best)
    )

    in_file = place.of_robot(robot)
    in_file[place.NUISANCES] = values[place.NUISANCES]
    misses = Misses(model, used)
    before, after = (float(np.sqrt(3 * np.mean(misses(each) ** 2))) for each in (in_file, values))
    calibration = Calibration(
        estimate,
        determined,
        values,
        _zero_tolerance(robot, estimate[place.ZEROS], determined[place.ZEROS]),
        bool((late & determined).any()),
        sightings.source,
        used.seconds,
        1 - len(used) / len(sightings),
        before,
        after,
    )
    return calibration, stiffness


def _fit_without_outliers(
    model: TipModel, sightings: Sightings, mean: Array, std: Array
) -> tuple[Sightings, Estimate]:
    """Returns the sightings that were used, and the fit to them."""
    values = fit_roughly(model, sightings, mean, std)
    if np.median(np.linalg.norm(Misses(model, sightings)(values), axis=1)) > _MAX_MISS:
        raise UnfitLogError(_NOT_FOLLOWING)
    for _ in range(2):
        used = sightings.only(inliers(model, sightings, values))
        estimate = fit_closely(model, used, values, mean, std)
        values = estimate.value
    if len(used) < _MIN_INLIER_SHARE * len(sightings):
        raise UnfitLogError(_NOT_FOLLOWING)
    return used, estimate


def _require_plausible(estimate: Estimate, in_file: Array) -> None:
    excess = np.abs(estimate.value - in_file) - estimate.interval
    checks = (
        (place.ZEROS, _MAX_ANGLE_CHANGE, "rad", "a joint's zero", "servos.zero_offsets"),
        (place.LENGTHS, _MAX_LENGTH_CHANGE, "m", "a link's length", "it, and tool.offset"),
        (place.TOOL_LEFT, _MAX_LENGTH_CHANGE, "m", "the tip marker", "tool.offset"),
        (place.MOUNT, _MAX_LENGTH_CHANGE, "m", "the mount", "it, or the rigid body's origin"),
        (place.TILT, _MAX_ANGLE_CHANGE, "rad", "the mount's tilt", "the rigid body's axes"),
    )
    for part, limit, unit, name, remedy in checks:
        if np.max(excess[part]) > limit:
            change = np.abs(estimate.value - in_file)[part].max()
            raise UnfitLogError(
                f"{name} is {change:.2f} {unit} from the robot file's, which is too much to "
                f"calibrate; correct {remedy}, and run the bench again"
            )
    if not _DELAY_RANGE[0] <= (delay := estimate.value[place.DELAY]) <= _DELAY_RANGE[1]:
        raise UnfitLogError(
            f"the markers are {delay * 1e3:.0f} ms older than their stamps, outside the "
            f"{_DELAY_RANGE[0] * 1e3:g} to {_DELAY_RANGE[1] * 1e3:g} ms that the controller can "
            "allow for; correct the feed's stamps, or turn off its smoothing"
        )


def _is_determined(estimate: Estimate, in_file: Array, share: float = 1) -> NDArray[np.bool_]:
    # The tool's offset has no such bound, so that a tool in the arm's plane stays there.
    precise = np.zeros(place.COUNT)
    precise[place.ZEROS] = precise[place.TILT] = _PRECISE_ANGLE
    precise[place.LENGTHS] = precise[place.MOUNT] = _PRECISE_LENGTH
    precise[place.DELAY] = _PRECISE_DELAY
    precise[place.COMPLIANCE] = precise[place.NUISANCES] = np.inf
    differs = np.abs(estimate.value - in_file) > _CLEAR_RATIO * estimate.interval
    determined: NDArray[np.bool_] = (estimate.interval <= share * precise) | differs
    return determined


def _zero_tolerance(robot: Robot, zeros: Estimate, determined: NDArray[np.bool_]) -> float:
    margins = zeros.interval * SIGMAS_IN_TOLERANCE / SIGMAS_IN_INTERVAL
    tolerances = np.where(determined, margins, robot.arm.zero_tolerance)
    return float(np.clip(tolerances.max(), _MIN_ZERO_TOLERANCE, _MAX_ZERO_TOLERANCE))
