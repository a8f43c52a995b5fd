"""The pre-flight checks that need no MAVLink: the vehicle's place, the arm and the policy."""

import math

import numpy as np

from aeroctl.flight.manoeuvres import is_stowed
from aeroctl.flight.protocols import Arm, Finding, Status
from aeroctl.flight.safety.fence import Fence
from aeroctl.geometry import Array, heading_of
from aeroctl.messages import Pose
from aeroctl.policy import Policy, shipped_policy
from aeroctl.robots.description import JOINT_NAMES, Robot
from aeroctl.routing.load_limits import available_yaw_moment, needed_yaw_moment
from aeroctl.routing.route import MAX_HEIGHT, Route
from aeroctl.routing.volume import GROUND_MARGIN
from aeroctl.tracker import Tracker

MAX_DISTANCE = 30.0  # m from the vehicle to the start of the route
TAKE_OFF_MARGIN = 0.3  # m by which a take-off must be farther from the wall than the route is
HOVER_TOLERANCE = 0.4  # share of the wind margin by which a hover may be nearer than the route
MAX_HOVER_SPEED = 0.7  # m/s, above which a hover is not taken over
MAX_HEADING_ERROR = math.radians(10)  # between the vehicle's nose and the way to the curve's wall
ZERO_TOLERANCE = 0.03  # rad by which a joint that rests on its stop may read otherwise
_RANGE_TOLERANCE = 0.1  # rad by which a joint may read past its stops
_ROOM_TOLERANCE = 0.1  # m, for a vehicle that is put down by hand
_HOVER_MODES = ("Position", "Altitude", "Hold")


def place_finding(tracker: Tracker, status: Status, joints: Array) -> Finding:
    """Whether the flight can begin from where the vehicle is."""
    route, pose = tracker.route, status.pose
    if pose is None:
        return Finding("place", False, "the vehicle's position is not known")
    speed = float(np.linalg.norm(pose.velocity))
    if status.in_air and (
        status.mode not in _HOVER_MODES or status.failsafe or speed > MAX_HOVER_SPEED
    ):
        found = f"the vehicle is flying in {status.mode} mode at {speed:.1f} m/s"
        return Finding("place", False, f"{found}; hover in one of {', '.join(_HOVER_MODES)}")
    from_wall = float(route.wall[0].distance(pose.position))
    working = float(route.wall[0].distance(route.base[0]))
    nearest_hover = working - HOVER_TOLERANCE * route.wind.margin
    needed = nearest_hover if status.in_air else working + TAKE_OFF_MARGIN
    distance = float(np.linalg.norm(pose.position - route.base[0]))
    # For a vehicle that stands on the ground, this is how far above it the feet will stay.
    headroom = float(route.base[:, 2].min() - pose.position[2])
    where = "the vehicle is at ({:.2f}, {:.2f}, {:.2f}) m".format(*pose.position)
    problem = None
    if from_wall < needed:
        problem = f"{from_wall:.2f} m before the curve's wall, under the {needed:.2f} m needed"
    elif distance > MAX_DISTANCE:
        problem = f"{distance:.0f} m from the curve, over the limit of {MAX_DISTANCE:.0f}"
    elif not status.in_air and headroom < GROUND_MARGIN:
        problem = f"and the route would bring its feet to {headroom:.2f} m above this ground"
    elif (climb := float(route.base[:, 2].max() - pose.position[2])) > MAX_HEIGHT:
        problem = f"{climb:.0f} m under the route's top, over the limit of {MAX_HEIGHT:.0f}"
    elif (short := _room_lacking(tracker, pose)) > _ROOM_TOLERANCE:
        problem = f"which is {short:.2f} m too near the edge of the flight volume"
    if problem:
        return Finding("place", False, f"{where}, {problem}; move it or check the curve's frame")
    # Nothing else can show that the wall is where the curve's heading says.
    turn = math.remainder(heading_of(pose.attitude) - route.yaw[0], math.tau)
    if abs(turn) > MAX_HEADING_ERROR:
        found = (
            f"the vehicle's heading is {_compass(heading_of(pose.attitude))} degrees, and the "
            f"curve's wall is at {_compass(route.yaw[0])}"
        )
        return Finding("place", False, f"{found}; turn it to face the wall, or correct --heading")
    # A pilot may hand over an arm that is not stowed.
    if not status.in_air or is_stowed(tracker.robot, joints):
        stow = stow_finding(tracker.robot, joints)
        if not stow.passed:
            return Finding("place", False, stow.detail)
    return Finding("place", True, f"{where}, {from_wall:.2f} m before the wall")


def _room_lacking(tracker: Tracker, pose: Pose) -> float:
    """How far the vehicle must move, in m, for wind not to carry it out of the volume."""
    if tracker.volume is None:
        return 0.0
    fence = Fence(tracker.volume, tracker.robot, tracker.route.wind)
    inside = fence.nearest_inside(pose.position, pose.attitude)
    return float(np.linalg.norm(inside - pose.position))


def bench_finding(robot: Robot, status: Status, joints: Array) -> Finding:
    """Whether a bench run can begin."""
    if status.armed or status.in_air:
        return Finding("bench", False, "the vehicle is armed or flying; land and disarm it")
    if not (stow := stow_finding(robot, joints)).passed:
        return Finding("bench", False, stow.detail)
    return Finding("bench", True, "unarmed, with the arm stowed")


def stow_finding(robot: Robot, joints: Array) -> Finding:
    """Whether the arm reads as stowed. It then rests on its stops, which shows a wrong zero."""
    remedy = "stow it by hand or, if it is stowed, check zero_offsets and directions"
    if not (is_stowed(robot, joints) and np.isfinite(joints).all()):
        return Finding("stow", False, f"the arm is at {joints.round(2).tolist()} rad; {remedy}")
    arm = robot.arm
    for joint in (1, 2):  # nothing holds the yaw joint against a stop
        # Where the stow is short of the joint's range, the arm lies on a rest or falls to the end.
        rests = np.array([arm.stow[joint], arm.min_angle[joint], arm.max_angle[joint]])
        if np.abs(joints[joint] - rests).min() > ZERO_TOLERANCE:
            found = f"the {JOINT_NAMES[joint]} is at {joints[joint]:.3f} rad, not {rests[0]:g}"
            return Finding("stow", False, f"{found}; {remedy}")
    return Finding("stow", True, "the arm rests on its stops")


def _compass(yaw: float) -> int:
    """Degrees clockwise from north, as --heading takes them."""
    return round(-math.degrees(yaw)) % 360


def joints_finding(robot: Robot, arm: Arm) -> Finding:
    """Whether every joint reads in range. A wrong offset or direction often reads outside it."""
    joints = arm.read()
    low = np.array(robot.arm.min_angle) - _RANGE_TOLERANCE
    high = np.array(robot.arm.max_angle) + _RANGE_TOLERANCE
    found = f"{joints.angles.round(2).tolist()} rad"
    if joints.error or not np.isfinite(joints.angles).all():
        return Finding("joints", False, f"{joints.error or 'a servo is silent'}; check the arm")
    if ((joints.angles < low) | (joints.angles > high)).any():
        return Finding(
            "joints", False, f"{found} is out of range; check zero_offsets and directions"
        )
    return Finding("joints", True, found)


def yaw_finding(robot: Robot, route: Route) -> Finding:
    """Whether the vehicle can keep facing the wall in wind, with its arm at work."""
    available = available_yaw_moment(robot)
    needed = needed_yaw_moment(route.first_joints, robot, route.wind)
    found = f"it has {available:.3f} N m, and needs {needed:.3f} to hold its arm in a gust"
    remedy = "lighten the tool, or check max_yaw_moment and moment_per_thrust"
    return Finding.of("yaw authority", available >= needed, found, remedy)


def policy_finding(robot: Robot, policy: Policy | None) -> Finding:
    """Whether the policy suits the robot. None stands for the shipped policy."""
    mismatch = (policy or shipped_policy()).mismatch(robot)
    if mismatch is None:
        return Finding("policy", True, f"trained for robot {robot.name!r}")
    if policy is None:
        return Finding(
            "policy",
            True,
            f"the nominal law will fly, as the shipped policy does not suit: {mismatch}",
        )
    return Finding("policy", False, f"{mismatch}; train one for this robot")
