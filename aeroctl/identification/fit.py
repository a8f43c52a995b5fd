"""Fits all that a log shows of its robot: the dynamics, the springs and the geometry."""

from dataclasses import dataclass, replace

import numpy as np

from aeroctl.flight_log.reader import ReadableLog
from aeroctl.flight_log.records import Event
from aeroctl.geometry import Array
from aeroctl.identification.calibration.directions import find_directions, locate_base
from aeroctl.identification.calibration.result import Calibration
from aeroctl.identification.calibration.sightings import Sightings
from aeroctl.identification.calibration.unknowns import robot_with
from aeroctl.identification.dynamics import Dynamics, fit_dynamics
from aeroctl.identification.estimate import Estimate
from aeroctl.identification.recording import Recording, UnfitLogError
from aeroctl.identification.stiffness import Stiffness, stiffness_of
from aeroctl.robots.description import JOINT_NAMES, Robot

_MIN_SIGHTED_TIME = 3.0  # s for which the tip marker must have been seen
_HELD_COMPLIANCE = 1e-6  # rad per N m: an interval so small that it holds a rigid arm's at zero


@dataclass(frozen=True)
class Fit:
    """What a log shows about its robot."""

    dynamics: Dynamics
    stiffness: Stiffness
    directions: (
        Array  # for each joint: 1 if it is right, -1 if reversed, 0 if the log does not show
    )
    calibration: Calibration | None  # it needs a tip marker
    sighted_seconds: float | None  # for which that was seen; None if the log has no such marker


def identify_log(log: ReadableLog) -> Fit:
    """Fits the log of a flight or a bench run. Raises `Error` if it is damaged or unfit."""
    try:
        return identify(log.header.robot, Recording(log.entries()))
    except UnfitLogError as error:
        fault = next((e for e in log.entries() if isinstance(e, Event) and e.kind == "fault"), None)
        cause = f" ended with {fault.name} ({fault.detail})" if fault else ""
        raise UnfitLogError(f"{log.name}{cause}: {error}") from error


def identify(robot: Robot, recording: Recording) -> Fit:
    """Fits a recording of this robot, whose links' masses are taken as true.

    Raises `Error` if the arm moved too little, or if the tip marker contradicts the encoders.
    """
    sightings, directions, calibration = Sightings.of(recording), np.zeros(3), None
    sighted = sightings.seconds >= _MIN_SIGHTED_TIME
    if sighted:
        if sightings.source == "none":
            sightings = locate_base(robot, recording, sightings)
        directions = find_directions(robot, recording, sightings)
        _refuse_reversed_lifting_joints(directions)
        recording = recording.with_directions(np.where(directions < 0, -1, 1))

    dynamics, springs = fit_dynamics(robot, recording)
    if sighted:
        # Only this needs SciPy, so a log without markers can be fitted without any extra.
        from aeroctl.identification.calibration.fit import calibrate

        calibration, stiffness = calibrate(robot, recording, sightings, springs)
        robot = robot_with(robot, calibration.values)
    else:
        stiffness = stiffness_of(springs.compliance, robot.arm)
    # The friction and the inertias must suit the geometry and the springs that the file will have.
    rigid = Estimate(np.zeros(3), np.full(3, _HELD_COMPLIANCE))
    compliance = rigid if stiffness.values is None else stiffness.compliance
    dynamics = fit_dynamics(robot, recording, replace(springs, compliance=compliance))[0]
    seconds = sightings.seconds if len(recording.tips) else None
    return Fit(dynamics, stiffness, directions, calibration, seconds)


def _refuse_reversed_lifting_joints(directions: Array) -> None:
    """A reversed yaw joint only mirrors the run. Any other has its weight and its stops wrong."""
    if names := [JOINT_NAMES[joint] for joint in (1, 2) if directions[joint] < 0]:
        raise UnfitLogError(
            f"the tip marker shows that the {' and the '.join(names)} turned the wrong way, so "
            "nothing in this run can be trusted; negate that in servos.directions, set "
            "zero_offsets again, and repeat the run"
        )
