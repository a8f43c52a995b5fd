"""Two motions that need no tracker: a straight move of the base, and stowing the arm."""

import numpy as np

from aeroctl import _core
from aeroctl.geometry import Array
from aeroctl.messages import ArmCommand, Joints, Setpoint
from aeroctl.robots.description import Robot

STOW_TOLERANCE = 0.25  # rad
_MAX_SPEED = 0.8  # m/s
_MAX_ACCELERATION = 0.8  # m/s^2
_MIN_DURATION = 1.0  # s
_NO_EXTRA_TORQUE = np.zeros(3)


def is_stowed(robot: Robot, angles: Array) -> bool:
    """The yaw joint does not count, because the folded arm clears the rotors at any yaw."""
    return bool((np.abs(angles - robot.arm.stow)[1:] < STOW_TOLERANCE).all())


class BaseMove:
    """Moves the base from rest to rest by tau guidance, keeping its heading.

    Without a `duration` in seconds, it takes as long as a gentle move needs.
    """

    def __init__(
        self, start: Setpoint, goal: Array, now: float, duration: float | None = None
    ) -> None:
        distance = float(np.linalg.norm(goal - start.position))
        self.duration = duration or max(
            _MIN_DURATION, _core.TauTrajectory.time_for(distance, _MAX_SPEED, _MAX_ACCELERATION)
        )
        self._trajectory = _core.TauTrajectory(start.position, goal, self.duration)
        self._yaw, self._started = start.yaw, now

    def at(self, time: float) -> Setpoint:
        position, velocity, _ = self._trajectory.at(time - self._started)
        return Setpoint(position, velocity, self._yaw)

    def done(self, time: float) -> bool:
        return time - self._started >= self.duration


class Stowing:
    """Folds the arm in `seconds` and then holds it.

    It starts from these `angles` and the `last` command, with `payload` kg at the tip.
    """

    def __init__(
        self, robot: Robot, angles: Array, last: ArmCommand, payload: float, seconds: float
    ) -> None:
        self._robot, self._angles = robot, angles
        self._drive = _core.JointDrive(robot, last.torque, payload)
        self._trajectory = _core.TauTrajectory(angles, robot.arm.stow, seconds)
        self._seconds, self._elapsed = seconds, 0.0

    def step(self, joints: Joints, dt: float) -> ArmCommand:
        self._elapsed += dt
        self._angles, target = joints.angles, self._trajectory.at(self._elapsed)
        return ArmCommand(
            *self._drive.step(joints.angles, joints.rates, target, _NO_EXTRA_TORQUE, dt, True)
        )

    def stowed(self) -> bool:
        return self._elapsed >= self._seconds and is_stowed(self._robot, self._angles)
