"""The pre-flight checks of motion capture. They hold its axes and unit against what else is known.

Gravity alone cannot do that. A rigid body that stands as it did when it was defined has the same
attitude in any axes, and so does a level one in axes that are upside down. The tip's marker shows
those errors and the unit. Without one, the height above the floor does.
"""

import math
from typing import TypeVar

import numpy as np

from aeroctl import _core
from aeroctl.firmware_bridge.autopilot.external_pose import FORWARDED_POSE_PARAMETERS
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.sensors.feed import MocapFeed
from aeroctl.flight.protocols import Finding
from aeroctl.flight.safety.pose_quality import pose_problem
from aeroctl.geometry import Array, heading_of, rotate
from aeroctl.measurements import Imu, MarkerPose, Measurement, TipPosition
from aeroctl.robots.description import Robot

MIN_RATE = 40.0  # Hz, of the poses and of the IMU
MAX_AGE = 0.06  # s, for 95% of the poses
MAX_TILT = math.radians(3)  # five times what an accelerometer's usual bias gives
TIP_TOLERANCE = 0.05  # m, which leaves room for an arm that has not been calibrated
FLOOR_TOLERANCE = 0.08  # m
_MAX_NOISE_RATIO = 3.0  # to the robot file's
_MIN_NOISE = 1e-6  # m; no system is so still, so less means that metres are read as millimetres
_MAX_POSITION_GAP = 0.05  # m between PX4's position and motion capture's
_MAX_HEADING_GAP = math.radians(5)
_SAMPLE_TIME = 0.5  # s
_TAKE_INTERVAL = 0.01  # s
_FUSION_TIMEOUT = 20.0  # s that EKF2 has to take up the pose
_SETTLE_TIME = 1.0  # s for which it must have held it
_CHECK_AXES = "check mocap.axes, which name the stream's north, west and up"

T = TypeVar("T")


def mocap_findings(px4: Px4, robot: Robot, joints: Array, *, flies: bool) -> list[Finding]:
    """The vehicle must be at rest. If it `flies`, this also waits until PX4 has a position."""
    feed = px4.mocap
    if not isinstance(feed, MocapFeed):
        return []
    readings, ages = _sample(px4, feed)
    poses, tips, imu = _of(MarkerPose, readings), _of(TipPosition, readings), _of(Imu, readings)
    findings = [_stream_finding(feed, robot, poses, ages), _imu_finding(imu)]
    if not all(finding.passed for finding in findings):
        return findings
    position = np.mean(np.array([pose.position for pose in poses]), axis=0)
    attitude = np.asarray(poses[-1].attitude)
    findings.append(_gravity_finding(attitude, imu))
    if feed.table.tip:
        findings.append(_tip_finding(feed, robot, position, attitude, tips, joints))
    elif flies:
        findings.append(_floor_finding(feed, robot, position))
    if flies and all(finding.passed for finding in findings):
        findings.append(_fusion_finding(px4, robot, position, attitude))
    return findings


def _of(kind: type[T], readings: list[Measurement]) -> list[T]:
    return [reading for reading in readings if isinstance(reading, kind)]


def _sample(px4: Px4, feed: MocapFeed) -> tuple[list[Measurement], list[float]]:
    """The readings of the next moments, and each pose's age when a tick could have had it."""
    clock, readings, ages = px4.clock, list[Measurement](), list[float]()
    px4.wait_for(lambda: False, _SAMPLE_TIME / 5)  # what has queued up is out of date
    feed.take()
    end = clock.now() + _SAMPLE_TIME
    while clock.now() < end:
        px4.wait_for(lambda: False, _TAKE_INTERVAL)
        readings += (new := feed.take())
        ages += [clock.now() - pose.time for pose in _of(MarkerPose, new)]
    return readings, ages


def _stream_finding(
    feed: MocapFeed, robot: Robot, poses: list[MarkerPose], ages: list[float]
) -> Finding:
    if problem := feed.base_problem():
        remedy = "" if feed.failure else "; check its markers, the cameras' view and mocap.units"
        return Finding("mocap", False, problem + remedy)
    rate = len(poses) / _SAMPLE_TIME
    if rate < MIN_RATE:
        found = f"{rate:.0f} good poses a second, under the {MIN_RATE:.0f} needed"
        return Finding("mocap", False, f"{found}; check its rate, its markers and mocap.units")
    age = float(np.percentile(ages, 95)) + robot.sensors.marker_delay
    steps = np.diff(np.array([pose.position for pose in poses]), axis=0)
    noise = float(np.sqrt(np.mean(steps**2) / 2))
    found = f"{rate:.0f} Hz, up to {age * 1e3:.0f} ms old, {noise * 1e3:.2g} mm of noise"
    if noise < _MIN_NOISE:
        return Finding.of("mocap", False, found, "no system is so still, so check mocap.units")
    if noise > _MAX_NOISE_RATIO * robot.sensors.marker_position:
        remedy = "keep the vehicle still, and check the markers and sensors.marker_position"
        return Finding.of("mocap", False, found, remedy)
    remedy = f"it needs {MAX_AGE * 1e3:.0f} ms, so give it a quieter network"
    return Finding.of("mocap", age <= MAX_AGE, found, remedy)


def _imu_finding(imu: list[Imu]) -> Finding:
    rate = len(imu) / _SAMPLE_TIME
    remedy = f"it needs {MIN_RATE:.0f} Hz: let HIGHRES_IMU through the link, and raise its rate"
    return Finding.of("imu", rate >= MIN_RATE, f"{rate:.0f} Hz", remedy)


def _gravity_finding(attitude: Array, imu: list[Imu]) -> Finding:
    force = rotate(attitude, np.mean(np.array([each.specific_force for each in imu]), axis=0))
    tilt = math.atan2(math.hypot(*force[:2]), force[2])
    found = f"motion capture's up is {math.degrees(tilt):.1f} degrees from PX4's"
    remedy = f"{_CHECK_AXES}, and mocap.body_axes, or define the rigid body again on level ground"
    return Finding.of("gravity", tilt <= MAX_TILT, found, remedy)


def _tip_finding(
    feed: MocapFeed,
    robot: Robot,
    position: Array,
    attitude: Array,
    tips: list[TipPosition],
    joints: Array,
) -> Finding:
    if (problem := feed.problem(feed.tip)) or not tips:
        remedy = "bring it into the cameras' view, or take mocap.tip out of the robot file"
        return Finding.of("tip marker", False, problem or "it is seldom tracked", remedy)
    offset = np.median(np.array([tip.position for tip in tips]), axis=0) - position
    seen = rotate(attitude * [1, -1, -1, -1], offset)
    expected = _core.Workspace(robot).tip(joints - robot.arm.encoder_offsets)
    gap = float(np.linalg.norm(seen - expected))
    if gap <= TIP_TOLERANCE:
        return Finding("tip marker", True, f"{gap * 1e3:.0f} mm from where the joints put the tip")
    found = (
        f"it is at {seen.round(2).tolist()} m forward, left and up of the base, and the joints put "
        f"the tip at {expected.round(2).tolist()}"
    )
    if abs(np.linalg.norm(seen) - np.linalg.norm(expected)) <= TIP_TOLERANCE:
        return Finding.of("tip marker", False, found, f"{_CHECK_AXES}, and mocap.body_axes")
    remedy = "check mocap.tip, mocap.units, mocap.body_offset and tool.offset"
    return Finding.of("tip marker", False, found, remedy)


def _floor_finding(feed: MocapFeed, robot: Robot, position: Array) -> Finding:
    feet, floor = position[2] - robot.base.foot_depth, feed.table.floor
    found = f"the feet are at a height of {feet:.2f} m, and the floor is at {floor:g}"
    remedy = f"{_CHECK_AXES}, and mocap.units, or set mocap.floor to the height that it stands on"
    return Finding.of("floor", abs(feet - floor) <= FLOOR_TOLERANCE, found, remedy)


def _fusion_finding(px4: Px4, robot: Robot, position: Array, attitude: Array) -> Finding:
    reported = px4.read_parameters(FORWARDED_POSE_PARAMETERS)
    if wrong := [name for name, value in reported.items() if value]:
        remedy = "set that to 0, since aeroctl corrects the pose by the robot file"
        return Finding.of("fusion", False, f"PX4 has {' and '.join(wrong)} set", remedy)
    clock, status, unsettled_at = px4.clock, px4.status, px4.clock.now()

    def gaps() -> tuple[float, float]:
        if status.pose is None or pose_problem(status, robot):
            return math.inf, math.inf
        turn = math.remainder(heading_of(status.pose.attitude) - heading_of(attitude), math.tau)
        return math.dist(status.pose.position, position), abs(turn)

    def settled() -> bool:
        nonlocal unsettled_at
        shift, turn = gaps()
        if shift > _MAX_POSITION_GAP or turn > _MAX_HEADING_GAP:
            unsettled_at = clock.now()
        return clock.now() - unsettled_at >= _SETTLE_TIME

    passed = px4.wait_for(settled, _FUSION_TIMEOUT)
    shift, turn = gaps()
    found = f"PX4's pose is {shift * 1e3:.0f} mm and {math.degrees(turn):.1f} degrees from it"
    return Finding.of(
        "fusion",
        passed,
        found if math.isfinite(shift) else "PX4 does not take up the pose that it is sent",
        "load px4.params and reboot PX4, and stop any other program that sends it a pose",
    )
