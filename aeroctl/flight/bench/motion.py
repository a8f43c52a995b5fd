"""The arm's motion on the bench, planned and checked before any torque flows."""

from dataclasses import dataclass

import numpy as np

from aeroctl import _core
from aeroctl.errors import RouteError
from aeroctl.geometry import Array
from aeroctl.robots.description import Robot

SWING_TIME = 20.0  # s
_EASE_TIME = 2.5  # s in which the swings grow at the start, and die away at the end
_CENTRE = (0.5, 0.5, 0.45)  # the middle of each joint's swing, as a share of its range
_SWING = (0.9, 0.5, 0.6)  # rad, the largest amplitude of each joint
_MAX_SWING_SHARE = 1 / 3  # of a joint's range, to either side
# The frequencies are unrelated, so that the joints meet in many poses. Each triples during the
# run, which separates viscous friction from Coulomb friction.
_FREQUENCIES = (0.13, 0.15, 0.17)  # Hz
# A quick shake on top of the swing reveals the motors' inertia and lag. Its frequency sweeps, which
# tells a spring from an inertia. It stays well below the resonance of a usable arm.
_FIRST_SHAKE_FREQUENCIES = (3.1, 7.0, 4.3)  # Hz
_LAST_SHAKE_FREQUENCIES = (9.0, 3.0, 10.0)  # Hz
_SHAKE_RATE = 0.35  # rad/s that the shake should reach
# It fades where the swing is slow, because a joint that keeps reversing hides its friction.
_FULL_SHAKE_RATE = 0.6  # rad/s of the swing, above which it does not
_MAX_SHAKE = 0.1  # of the torque limit
_MAX_SHAKE_CHATTER = 0.45  # of the chatter cap
_MIN_GAP = 0.12  # m from the rotors and the ground, since the arm may still differ from its file
_SWING_SHARES = (1, 0.8, 0.6, 0.4)  # of the amplitudes, tried in turn until the arm keeps that gap


@dataclass(frozen=True)
class BenchMotion:
    """Each array has a row for each period."""

    targets: Array  # (N, 3, 3): the joints' angles, rates and accelerations
    torques: Array  # (N, 3) N m, added to the control law's torque


def plan_bench_motion(robot: Robot) -> BenchMotion:
    """Swings all joints at once about the middle of their ranges.

    Raises RouteError if the arm has no room for that.
    """
    arm, period = robot.arm, robot.period
    span = np.subtract(arm.max_angle, arm.min_angle)
    centre = np.add(arm.min_angle, span * _CENTRE)

    times = np.arange(0, SWING_TIME, period)[:, None]
    ease = (
        np.sin(np.pi / 2 * np.minimum(np.minimum(times, SWING_TIME - times) / _EASE_TIME, 1)) ** 2
    )
    swings = ease * np.sin(2 * np.pi * times * (1 + times / SWING_TIME) * _FREQUENCIES)
    angles = _clear_swings(robot, centre, swings * np.minimum(_SWING, span * _MAX_SWING_SHARE))
    rates = np.gradient(angles, period, axis=0)

    targets = np.stack([angles, rates, np.gradient(rates, period, axis=0)], axis=1)
    shakes = np.minimum(np.abs(rates) / _FULL_SHAKE_RATE, 1) * _shakes(robot, centre, len(times))
    return BenchMotion(targets, _swing_torques(robot, targets) + ease * shakes)


def _swing_torques(robot: Robot, targets: Array) -> Array:
    """Returns what the swings need on a fixed base, beyond what the joint law gives for them.

    That law allows only for each joint's least inertia. It is too soft to make up the rest.
    """
    angles, rates, accelerations = targets.transpose(1, 0, 2)
    still = np.zeros_like(angles)
    needed = _core.joint_torques(
        robot, np.hstack([angles, still, rates, still, still, accelerations]), 0
    )
    given = np.array([_least_inertias(robot, row) for row in angles]) * accelerations
    torques: Array = needed - given
    return torques


def _shakes(robot: Robot, centre: Array, count: int) -> Array:
    arm, period, inertias = robot.arm, robot.period, _least_inertias(robot, centre)
    angular_frequencies = (
        2 * np.pi * np.linspace(_FIRST_SHAKE_FREQUENCIES, _LAST_SHAKE_FREQUENCIES, count)
    )
    shake = np.minimum(
        _SHAKE_RATE * angular_frequencies * inertias, _MAX_SHAKE * np.array(arm.max_torque)
    )
    chatter_per_nm = angular_frequencies * period / np.sqrt(2)
    shake = np.minimum(shake, _MAX_SHAKE_CHATTER * arm.max_chatter / chatter_per_nm)
    shakes: Array = shake * np.sin(period * np.cumsum(angular_frequencies, axis=0))
    return shakes


def _least_inertias(robot: Robot, angles: Array) -> Array:
    """Returns the inertia that each joint meets while the others and the base are free, kg m^2."""
    dynamics = _core.Dynamics(robot, angles, np.zeros(3), np.zeros(3), 0)
    return 1 / dynamics.inverse_mass.diagonal()[6:]


def _clear_swings(robot: Robot, centre: Array, swings: Array) -> Array:
    workspace = _core.Workspace(robot)
    for share in _SWING_SHARES:
        angles = centre + share * swings
        gaps = (
            min(workspace.rotor_gap(row), workspace.tip(row)[2] + robot.base.foot_depth)
            for row in angles[::5]
        )
        if min(gaps) > _MIN_GAP:
            return angles
    raise RouteError(
        f"in the middle of its joints' ranges, the arm of robot {robot.name!r} has no room to "
        "swing clear of the rotors and the ground; check its min_angle, max_angle and tool.offset"
    )
