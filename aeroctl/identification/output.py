"""A fit as a table for the terminal, and as JSON."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.identification.calibration import unknowns as place
from aeroctl.identification.calibration.result import Calibration
from aeroctl.identification.estimate import PRECISE_DELAY, PRECISE_MASS, Estimate
from aeroctl.identification.fit import Fit
from aeroctl.robots.description import JOINT_NAMES, Robot

_LABEL_WIDTH = 24  # characters, for the longest label
_CELL_WIDTH = 18  # characters, for a value and its interval; the mark after them takes one more
_CELLS_WIDTH = 58  # characters, for three marked cells and a space
_MILLI = 1e3  # from kg to g, from s to ms, and likewise for m and rad
_RIGID_INTERVAL = 0.005  # rad per N m; a wider interval could hide a spring that matters
_NOTABLE_SHARE = 0.01  # of outliers; noise alone gives fewer

# Each part of a calibration: its key in JSON, its label in the table, and its place.
_CALIBRATED: tuple[tuple[str, str, int | slice], ...] = (
    ("encoder_offsets_rad", "encoder offsets, mrad", place.ZEROS),
    ("link_lengths_m", "upper and fore link, mm", place.LENGTHS),
    ("mount_m", "mount x, y, z, mm", place.MOUNT),
    ("mount_tilt_rad", "mount tilt x, y, mrad", place.TILT),
    ("tool_left_m", "tip to the left, mm", place.TOOL_LEFT),
    ("marker_delay_s", "marker delay, ms", place.DELAY),
)
_BASE_NOTES = {
    "autopilot": "The base's markers were not seen, so the mount and the yaw's zero take on any "
    "bias of PX4's pose.",
    "none": "The log has no pose of the base, so it was taken to stand perfectly still.",
}


def fit_as_json(fit: Fit) -> dict[str, Any]:
    """Returns the values by their fields' names, with a nested table of their intervals."""
    estimates = vars(fit.dynamics) | {"compliance_rad_per_nm": fit.stiffness.compliance}
    springs, calibration = fit.stiffness, fit.calibration
    others: dict[str, Any] = {
        "stiffness_nm_per_rad": None if springs.values is None else springs.values.tolist(),
        "stiffness_tolerance": springs.tolerance,
        "reversed_joints": [JOINT_NAMES[joint] for joint in np.flatnonzero(fit.directions < 0)],
        "notes": _notes(fit),
    }
    if calibration:
        estimates |= {key: calibration.estimate[part] for key, _, part in _CALIBRATED}
        others |= {
            "determined": {
                key: calibration.determined[part].tolist() for key, _, part in _CALIBRATED
            },
            "zero_tolerance_rad": calibration.zero_tolerance,
            "marker_miss_before_m": calibration.miss_before,
            "marker_miss_after_m": calibration.miss_after,
            "marker_rejected_share": calibration.rejected_share,
        }
    values = {name: estimate.value.tolist() for name, estimate in estimates.items()}
    intervals = {name: estimate.interval.tolist() for name, estimate in estimates.items()}
    return values | others | {"intervals": intervals}


def fit_as_table(fit: Fit, robot: Robot) -> list[str]:
    """Returns the lines of a table that shows the fit beside this robot's own values."""
    arm, found = robot.arm, fit.dynamics
    joints = " ".join(name.rjust(_CELL_WIDTH) for name in JOINT_NAMES)
    torque_rows = [
        _row("Coulomb friction, N m", found.coulomb_friction_nm, arm.coulomb_friction),
        _row("viscous friction, N m s", found.viscous_friction_nms, arm.viscous_friction),
        _row("rotor inertia, kg m^2", found.rotor_inertia_kgm2, arm.rotor_inertia),
        _row("torque given / asked", found.servo_gain),
        _row("payload beyond tool, g", found.payload_kg, (), _MILLI, PRECISE_MASS),
        _row("torque lag, ms", found.torque_lag_s, arm.torque_lag, _MILLI),
        _row("pose delay, ms", found.pose_delay_s, (), _MILLI, PRECISE_DELAY),
    ]
    return [
        f"{'':<{_LABEL_WIDTH}}{joints}  in the robot file",
        *([] if robot.position_loop else torque_rows),
        _row("joint rate delay, ms", found.joint_rate_delay_s, (), _MILLI, PRECISE_DELAY),
        *_spring_rows(fit, robot),
        *(_calibration_rows(fit.calibration, robot) if fit.calibration else []),
        "Intervals are 95%. A ? marks what this log does not determine, which is left as it was.",
        *_notes(fit),
    ]


def _spring_rows(fit: Fit, robot: Robot) -> list[str]:
    springs, in_file = fit.stiffness, place.of_robot(robot)[place.COMPLIANCE]
    precise = ~springs.kept | (
        (springs.values is None) & (springs.compliance.interval < _RIGID_INTERVAL)
    )
    return [_marked_row("flex, mrad per N m", springs.compliance, precise, in_file, _MILLI)]


def _calibration_rows(calibration: Calibration, robot: Robot) -> list[str]:
    in_file = place.of_robot(robot)
    return [
        _marked_row(
            label, calibration.estimate[part], calibration.determined[part], in_file[part], _MILLI
        )
        for _, label, part in _CALIBRATED
    ]


def _notes(fit: Fit) -> list[str]:
    """Returns sentences about what the table cannot say."""
    notes, springs, calibration = [], fit.stiffness, fit.calibration
    if fit.directions[0] < 0:
        notes.append(
            "The yaw joint is reversed: negate the first of servos.directions. The figures are for "
            "the mended joint."
        )
    if np.isnan(fit.dynamics.payload_kg.value):
        notes.append("Position servos hide their torque, so friction and payload are not fitted.")
    if springs.values is None:
        notes.append("The log shows no spring, so the arm is taken to be rigid.")
    elif springs.determined:
        values = ", ".join(f"{value:.0f}" for value in springs.values)
        notes.append(f"The stiffness is {values} N m/rad, within {springs.tolerance:.0%}.")
    if calibration:
        return notes + _calibration_notes(calibration, fit)
    if fit.sighted_seconds is None:
        return [*notes, "The log has no tip marker, which the zeros and the geometry need."]
    return [
        *notes,
        f"The tip marker was hidden or frozen for all but {fit.sighted_seconds:.1f} s, so the "
        "zeros and the geometry are not fitted.",
    ]


def _calibration_notes(calibration: Calibration, fit: Fit) -> list[str]:
    notes = [
        f"Over {calibration.seconds:.0f} s the marker was {calibration.miss_before * _MILLI:.1f} "
        f"mm RMS from the file's tip, and is {calibration.miss_after * _MILLI:.1f} mm from the "
        "fit's, noise included."
    ]
    if calibration.rejected_share >= _NOTABLE_SHARE:
        notes.append(
            f"{calibration.rejected_share:.0%} of its readings were left out as outliers; it may "
            "have been swapped with another."
        )
    if calibration.source in _BASE_NOTES:
        notes.append(_BASE_NOTES[calibration.source])
    if calibration.zeros_conditional:
        notes.append("The zeros' intervals assume that the file is right wherever there is a ?.")
    if unseen := [JOINT_NAMES[joint] for joint in np.flatnonzero(fit.directions == 0)]:
        notes.append(f"The log does not show the direction of the {' or the '.join(unseen)}.")
    return notes


def _row(
    label: str, estimate: Estimate, in_file: ArrayLike = (), scale: float = 1, tolerance: float = 0
) -> str:
    return _marked_row(label, estimate, estimate.is_precise(tolerance), in_file, scale)


def _marked_row(
    label: str, estimate: Estimate, precise: ArrayLike, in_file: ArrayLike, scale: float
) -> str:
    columns = np.atleast_1d(estimate.value * scale, estimate.interval * scale, precise)
    decimals = 4 if scale == 1 else 1
    cells = "".join(
        _cell(value, interval, precise, decimals)
        for value, interval, precise in zip(*columns, strict=True)
    )
    file_values = " ".join(f"{value * scale:.4g}" for value in np.atleast_1d(in_file))
    return f"{label:<{_LABEL_WIDTH}}{cells:<{_CELLS_WIDTH}}{file_values}".rstrip()


def _cell(value: float, interval: float, precise: bool, decimals: int) -> str:
    if np.isnan(value):
        return "needs a flight".rjust(_CELL_WIDTH)
    text = f"{value:.{decimals}f} ± {interval:.{decimals}f}"
    return text.rjust(_CELL_WIDTH) + (" " if precise else "?")
