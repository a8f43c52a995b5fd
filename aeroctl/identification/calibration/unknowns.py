"""The unknowns of a calibration, as one vector, with what is believed of them beforehand."""

import numpy as np
from msgspec.structs import replace

from aeroctl.geometry import Array
from aeroctl.identification.calibration.sightings import BaseSource
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL, Estimate
from aeroctl.robots.description import Robot

ZEROS = slice(0, 3)  # rad that each encoder reads at its joint's zero
LENGTHS = slice(3, 5)  # m, of the upper and the fore link
MOUNT = slice(5, 8)  # m: forward, left and up
TILT = slice(8, 10)  # rad, of the mount
TOOL_LEFT = 10  # m; the tool's other two offsets cannot be told from a length and a zero
GEOMETRY = slice(3, 11)  # the last four together
DELAY = 11  # s by which the markers are older than their stamps
COMPLIANCE = slice(12, 15)  # rad per N m
# The errors of the base's measured pose are fitted too, so that the others' intervals count them.
BASE_SHIFT = slice(15, 18)  # m
BASE_TURN = slice(18, 21)  # rad, as a rotation vector
BASE_LAG = 21  # s by which the tip's readings are older than poses with the same stamp
PAYLOAD = 22  # kg at the tip, likewise, if the springs' torques leave it out
NUISANCES = slice(15, 23)  # the last four together
COUNT = 23

# The priors' standard deviations. They are wide, so that the log decides whatever it can show, and
# an earlier calibration is only a first guess.
_ZERO_STD = 0.05  # rad
_LENGTH_STD = 0.02  # m, for the links, the mount and the tool
_TILT_STD = 0.03  # rad
_DELAY_STD = 0.05  # s
_PAYLOAD_STD = 0.05  # kg
_UNSEEN_SHIFT_STD = 1.0  # m, of a base that no sensor saw
_UNSEEN_TURN_STD = 0.3  # rad, likewise


def of_robot(robot: Robot) -> Array:
    """Returns the unknowns as the robot file has them."""
    arm, values = robot.arm, np.zeros(COUNT)
    values[ZEROS], values[LENGTHS] = arm.encoder_offsets, (arm.upper.length, arm.fore.length)
    values[MOUNT], values[TILT] = arm.mount, arm.mount_tilt
    values[TOOL_LEFT], values[DELAY] = robot.tool.offset[1], robot.sensors.marker_delay
    values[COMPLIANCE] = 1 / np.array(arm.stiffness or np.inf)
    return values


def prior(robot: Robot, compliance: Estimate, source: BaseSource) -> tuple[Array, Array]:
    """Returns each unknown's mean and standard deviation. One of zero holds it at its mean."""
    mean, std = of_robot(robot), np.zeros(COUNT)
    std[ZEROS], std[TILT], std[DELAY] = _ZERO_STD, _TILT_STD, _DELAY_STD
    std[LENGTHS] = std[MOUNT] = std[TOOL_LEFT] = _LENGTH_STD
    mean[COMPLIANCE], std[COMPLIANCE] = compliance.value, compliance.interval / SIGMAS_IN_INTERVAL
    std[PAYLOAD] = _PAYLOAD_STD if robot.position_loop else 0
    if source == "autopilot":
        std[BASE_SHIFT], std[BASE_TURN] = robot.sensors.position, robot.sensors.attitude
        std[BASE_LAG] = _DELAY_STD
    elif source == "none":
        std[BASE_SHIFT], std[BASE_TURN] = _UNSEEN_SHIFT_STD, _UNSEEN_TURN_STD
    return mean, std


def robot_with(robot: Robot, unknowns: Array) -> Robot:
    """Returns the robot with the geometry that these unknowns describe."""
    arm, values = robot.arm, unknowns.tolist()
    upper, fore = (
        replace(link, length=length, centre=min(link.centre, length))
        for link, length in zip((arm.upper, arm.fore), values[LENGTHS], strict=True)
    )
    *offset, height = values[MOUNT]
    along, _, above = robot.tool.offset
    return replace(
        robot,
        arm=replace(
            arm,
            encoder_offsets=tuple(values[ZEROS]),
            upper=upper,
            fore=fore,
            mount_offset=tuple(offset),
            mount_height=height,
            mount_tilt=tuple(values[TILT]),
        ),
        tool=replace(robot.tool, offset=(along, values[TOOL_LEFT], above)),
    )
