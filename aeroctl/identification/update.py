"""Writes a fit into a robot file."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.errors import Error
from aeroctl.flight_log.reader import FlightLog
from aeroctl.identification.calibration import unknowns as place
from aeroctl.identification.calibration.result import Calibration
from aeroctl.identification.dynamics import Dynamics
from aeroctl.identification.estimate import PRECISE_MASS, Estimate
from aeroctl.identification.fit import Fit
from aeroctl.robots.description import ROBOT_FORMAT, Robot, load_robot
from aeroctl.robots.editing import update_robot_file

_SIGNIFICANT_DIGITS = 3  # no fit is more precise than this
_MASS_DECIMALS = 4  # in kg, which is a tenth of a gram
_GEOMETRY_DECIMALS = 5  # in m and rad, which moves the tip by under a hundredth of a millimetre
_DELAY_DECIMALS = 4  # in s
_SHARE_DECIMALS = 2


def apply_fit(path: Path, fit: Fit, log: FlightLog) -> list[str]:
    """Writes the precise estimates of `log`'s fit into a robot file, and describes each change.

    Raises `Error` if the file is of another robot than the log, if the log is of a simulated arm
    and the file describes real servos, or if the file no longer suits the log's calibration.
    """
    logged, current = log.header.robot, load_robot(path)
    if current.name != logged.name:
        raise Error(
            f"{path} describes robot {current.name!r}, and the log is of {logged.name!r}; "
            "give its file"
        )
    if current.servos and log.header.simulated:
        raise Error(
            f"{log.path} is of a simulated arm, and {path} has real [servos]; give a log of those"
        )
    if fit.calibration and (changed := _changed_basis(fit.calibration, logged, current)):
        raise Error(
            f"{changed} in {path} has changed since {log.path} was recorded, and its calibration "
            "depends on that; run the bench again"
        )
    if fit.directions[0] < 0 and not (logged.servos and current.servos):
        raise Error(
            f"the yaw joint is reversed, and {path} has no [servos] table in which to mend that; "
            "negate the yaw's angle, rate and torque in your driver, and run the bench again"
        )
    return update_robot_file(path, robot_values(fit, logged, current))


def robot_values(fit: Fit, logged: Robot, current: Robot) -> dict[str, Any]:
    """Returns the fit as values that are nested like a robot file's tables.

    The payload and the servo gains are relative to the `logged` robot, so applying a fit twice
    changes nothing more. Wherever an estimate is not precise, the `current` robot's value stays.
    """
    values = _dynamics_values(fit.dynamics, logged, current)
    if (stiffness := fit.stiffness).determined and stiffness.values is None:
        values["arm"]["stiffness"] = None
    elif stiffness.determined:
        values["arm"]["stiffness"] = _rounded(stiffness.values).tolist()
        values["arm"]["stiffness_tolerance"] = _rounded_up(stiffness.tolerance, _SHARE_DECIMALS)
    if fit.calibration:
        for table, entries in _calibration_values(fit.calibration, logged).items():
            values.setdefault(table, {}).update(entries)
    if fit.directions[0] < 0 and logged.servos:
        yaw, *others = logged.servos.directions
        values.setdefault("servos", {})["directions"] = [-yaw, *others]
    if fit.calibration or stiffness.determined:  # older formats do not have these keys
        values["format_version"] = ROBOT_FORMAT.version
    return values


def _dynamics_values(fit: Dynamics, logged: Robot, current: Robot) -> dict[str, Any]:
    arm = current.arm
    tool_mass = Estimate(fit.payload_kg.value + logged.tool.mass, fit.payload_kg.interval)
    mass = _if_precise(tool_mass, current.tool.mass, PRECISE_MASS)
    values: dict[str, Any] = {
        "arm": {
            "coulomb_friction": _if_precise(fit.coulomb_friction_nm, arm.coulomb_friction),
            "viscous_friction": _if_precise(fit.viscous_friction_nms, arm.viscous_friction),
            "rotor_inertia": _if_precise(fit.rotor_inertia_kgm2, arm.rotor_inertia),
            "torque_lag": _if_precise(fit.torque_lag_s, arm.torque_lag),
        },
        "tool": {"mass": round(mass, _MASS_DECIMALS)},
    }
    if logged.servos and current.servos and logged.servos.torque_constants:
        gain, constants = fit.servo_gain, logged.servos.torque_constants
        fitted = Estimate(gain.value * constants, gain.interval * constants)
        values["servos"] = {
            "torque_constants": _if_precise(fitted, current.servos.torque_constants or constants)
        }
    return values


def _calibration_values(calibration: Calibration, logged: Robot) -> dict[str, dict[str, Any]]:
    """Returns the keys that hold anything that was determined."""
    found = calibration.determined
    values = np.where(found, calibration.values.round(_GEOMETRY_DECIMALS) + 0.0, calibration.values)
    robot = place.robot_with(logged, values)
    arm, tolerance = robot.arm, _rounded_up(calibration.zero_tolerance, _GEOMETRY_DECIMALS - 1)
    upper, fore = found[place.LENGTHS]
    *beside, height = found[place.MOUNT]
    keys = [
        (found[place.ZEROS].any(), "arm", "encoder_offsets", list(arm.encoder_offsets)),
        (found[place.ZEROS].any(), "arm", "zero_tolerance", tolerance),
        (upper, "arm", "upper", {"length": arm.upper.length, "centre": arm.upper.centre}),
        (fore, "arm", "fore", {"length": arm.fore.length, "centre": arm.fore.centre}),
        (height, "arm", "mount_height", arm.mount_height),
        (any(beside), "arm", "mount_offset", list(arm.mount_offset)),
        (found[place.TILT].any(), "arm", "mount_tilt", list(arm.mount_tilt)),
        (found[place.TOOL_LEFT], "tool", "offset", list(robot.tool.offset)),
        (found[place.DELAY], "sensors", "marker_delay", _delay(values[place.DELAY])),
    ]
    tables: dict[str, dict[str, Any]] = {}
    for determined, table, key, value in keys:
        if determined:
            tables.setdefault(table, {})[key] = value
    return tables


def _changed_basis(calibration: Calibration, logged: Robot, current: Robot) -> str | None:
    """Names what the calibration took from the log's robot, if the file now has another value."""
    if logged.servos and current.servos:
        if logged.servos.zero_offsets != current.servos.zero_offsets:
            return "servos.zero_offsets"
        if logged.servos.directions[1:] != current.servos.directions[1:]:
            return "servos.directions"
    if logged.tool.offset[::2] != current.tool.offset[::2]:
        return "tool.offset"
    changed = (place.of_robot(logged) != place.of_robot(current)) & ~calibration.determined
    geometry = slice(place.DELAY)
    if calibration.determined[geometry].any() and changed[geometry].any():
        return "the arm's geometry"
    return None


def _delay(seconds: float) -> float:
    return round(float(seconds), _DELAY_DECIMALS) + 0.0  # the sum turns -0.0 into 0.0


def _rounded_up(value: float, decimals: int) -> float:
    return round(math.ceil(round(value * 10.0**decimals, 6)) * 0.1**decimals, decimals)


def _if_precise(estimate: Estimate, otherwise: ArrayLike, tolerance: float = 0.0) -> Any:
    """Returns the rounded, non-negative estimate where it is precise, and `otherwise` elsewhere."""
    return np.where(
        estimate.is_precise(tolerance), _rounded(np.nan_to_num(estimate.value)), otherwise
    ).tolist()


_rounded = np.vectorize(lambda value: float(f"{max(value, 0):.{_SIGNIFICANT_DIGITS}g}"))
