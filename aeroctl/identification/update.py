"""Writes a fit into a robot file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.errors import Error
from aeroctl.flight_log.reader import FlightLog
from aeroctl.identification.fit import PRECISE_MASS, Estimate, Fit
from aeroctl.robots.description import Robot, load_robot
from aeroctl.robots.editing import update_robot_file

_SIGNIFICANT_DIGITS = 3  # no fit is more precise than this
_MASS_DECIMALS = 4  # in kg, which is a tenth of a gram


def apply_fit(path: Path, fit: Fit, log: FlightLog) -> list[str]:
    """Writes the precise estimates of `log`'s fit into a robot file, and describes each change.

    Raises `Error` if the file is of another robot than the log, or if the log is of a simulated arm
    and the file describes real servos.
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
    return update_robot_file(path, robot_values(fit, logged, current))


def robot_values(fit: Fit, logged: Robot, current: Robot) -> dict[str, Any]:
    """Returns the fit as values that are nested like a robot file's tables.

    The payload and the servo gains are relative to the `logged` robot, so applying a fit twice
    changes nothing more. Wherever an estimate is not precise, the `current` robot's value stays.
    """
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


def _if_precise(estimate: Estimate, otherwise: ArrayLike, tolerance: float = 0.0) -> Any:
    """Returns the rounded, non-negative estimate where it is precise, and `otherwise` elsewhere."""
    rounded = np.vectorize(lambda value: float(f"{max(value, 0):.{_SIGNIFICANT_DIGITS}g}"))
    return np.where(estimate.is_precise(tolerance), rounded(estimate.value), otherwise).tolist()
