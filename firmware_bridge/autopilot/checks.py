"""The pre-flight checks of the link and of PX4's settings."""

import math

import numpy as np

from aeroctl.firmware_bridge.autopilot.parameters import parameter_findings, wanted_parameters
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.flight.loop import wait_until
from aeroctl.flight.protocols import Finding
from aeroctl.flight.safety.pose_quality import pose_problem
from aeroctl.robots.description import Robot

OLDEST_RELEASE = (1, 16)  # the first in which every board sends CURRENT_MODE
MIN_POSE_RATE = 27.0  # Hz
MAX_POSE_AGE = 0.09  # s, when a tick uses it
MAX_ROUND_TRIP = 0.02  # s: half of it may end up as an error in every stamp
MIN_BATTERY = 0.3  # of a full charge
_POSE_TIME = 0.45  # s for which poses are counted
_EVERY_HEARTBEAT = 1.1  # s in which any other autopilot on the link has shown itself
_MULTIROTORS = (mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_TYPE_HEXAROTOR, mavlink.MAV_TYPE_OCTOROTOR)


def px4_findings(px4: Px4, robot: Robot) -> list[Finding]:
    """Checks a connected autopilot. This takes about a second, and changes nothing."""
    wanted = wanted_parameters(robot, px4.release)
    del wanted["EKF2_TAU_POS"]  # another value costs only precision
    settings = parameter_findings(wanted, px4.read_parameters(wanted))
    pose = _pose_finding(px4, robot)
    link = link_finding(px4)
    battery = px4.status.battery
    charge = "not reported" if battery is None else f"{battery:.0%}"
    return [
        link,
        pose,
        *settings,
        Finding.of("battery", battery is None or battery >= MIN_BATTERY, charge, "charge it"),
    ]


def link_finding(px4: Px4) -> Finding:
    wait_until(px4.listening_since + _EVERY_HEARTBEAT, px4, px4.clock)
    assert px4.target is not None
    release = "{}.{}.{}".format(*px4.release)
    kind = "simulated PX4" if px4.simulated else "PX4"
    found = (
        f"{kind} {release}, system {px4.target[0]}, round trip {px4.sync.round_trip * 1e3:.1f} ms"
    )
    if px4.other_autopilots:
        return Finding.of(
            "link",
            False,
            f"{found}, and also systems {sorted(px4.other_autopilots)}",
            "choose with --system",
        )
    if px4.release < OLDEST_RELEASE:
        remedy = "update it to {}.{} or later".format(*OLDEST_RELEASE)
        return Finding.of("link", False, f"{kind} {release} is too old", remedy)
    if px4.telemetry.current_mode_at < 0:
        return Finding.of("link", False, f"{found}, sends no CURRENT_MODE", "update PX4")
    if px4.vehicle_type not in _MULTIROTORS:
        return Finding.of("link", False, f"{found}, is not a multirotor", "connect to one")
    return Finding.of("link", px4.sync.round_trip < MAX_ROUND_TRIP, found, "use a wired link")


def _pose_finding(px4: Px4, robot: Robot) -> Finding:
    period, problem = robot.period, None
    clock, before, ages = px4.clock, px4.telemetry.poses, []
    started = clock.now()
    for tick in range(1, round(_POSE_TIME / period) + 1):
        wait_until(started + tick * period, px4, clock)
        if px4.status.pose is not None:
            ages.append(clock.now() - px4.status.pose.time)
        problem = problem or pose_problem(px4.status, robot)
    if not ages:
        return Finding.of("pose", False, "PX4 sends no valid ODOMETRY", "check its position source")
    if problem:
        remedy = "feed it motion capture, since a plain GPS is too coarse beside a wall"
        return Finding.of("pose", False, problem.detail, remedy)
    # Without these two, nothing in flight would show that PX4 is dead reckoning.
    if not math.isfinite(px4.status.position_sigma):
        return Finding.of("pose", False, "its ODOMETRY has no covariance", "use PX4's EKF2")
    if not px4.estimator_status_heard:
        remedy = "use PX4's EKF2, and let that message through the link"
        return Finding.of("pose", False, "PX4 sends no ESTIMATOR_STATUS", remedy)
    rate = (px4.telemetry.poses - before) / (clock.now() - started)
    age = float(np.percentile(np.abs(ages), 95))
    found = f"{rate:.0f} Hz, up to {age * 1e3:.0f} ms old"
    remedy = (
        f"it needs {MIN_POSE_RATE:.0f} Hz and {MAX_POSE_AGE * 1e3:.0f} ms: raise the link's rate"
    )
    return Finding.of("pose", rate >= MIN_POSE_RATE and age <= MAX_POSE_AGE, found, remedy)
