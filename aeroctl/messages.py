"""The readings that go into a control tick, and the commands that come out of it.

Units are SI. The world frame is right-handed with z up, and the body frame is forward, left, up.
Joint triples are yaw, shoulder, elbow. All times are seconds on one monotonic clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.geometry import Array
from aeroctl.measurements import Measurement

Phase = Literal["approach", "track", "transit", "retreat", "done", "abort"]


@dataclass(frozen=True, slots=True)
class Joints:
    """One reading of the arm, in the robot file's convention. A silent servo reads as NaN."""

    time: float  # when the servos were read
    angles: Array  # rad
    rates: Array  # rad/s
    error: str | None = None  # a servo's own report of a hardware fault


@dataclass(frozen=True, slots=True)
class Pose:
    """The autopilot's estimate of the base's motion."""

    time: float  # when it was true
    position: Array  # m, world frame
    attitude: Array  # quaternion (w, x, y, z), body to world
    velocity: Array  # m/s, world frame
    body_rates: Array  # rad/s, body frame


@dataclass(slots=True)
class Observation:
    """The newest readings of the arm and the base, as the tracker takes them."""

    time: float  # now, which is when the joints were read
    joints: ArrayLike
    joint_rates: ArrayLike
    pose_time: float  # when the four fields below were true
    position: ArrayLike  # world frame
    attitude: ArrayLike  # quaternion (w, x, y, z), body to world
    velocity: ArrayLike  # world frame
    body_rates: ArrayLike  # body frame
    measurements: Sequence[Measurement] = ()  # those that have arrived since the last tick

    @staticmethod
    def of(joints: Joints, pose: Pose, measurements: Sequence[Measurement] = ()) -> "Observation":
        return Observation(
            joints.time,
            joints.angles,
            joints.rates,
            pose.time,
            pose.position,
            pose.attitude,
            pose.velocity,
            pose.body_rates,
            measurements,
        )


@dataclass(frozen=True, slots=True)
class Setpoint:
    """Where the autopilot should hold the base, in the world frame. NaN leaves a part free."""

    position: Array  # m
    velocity: Array  # m/s
    yaw: float  # rad

    @staticmethod
    def of_velocity(velocity: Array, yaw: float) -> "Setpoint":
        """A setpoint that names no place, and so still holds if the autopilot's frame has moved."""
        return Setpoint(np.full(3, np.nan), velocity, yaw)

    def numbers(self) -> list[float | None]:
        return [*self.position.tolist(), *self.velocity.tolist(), self.yaw]


@dataclass(frozen=True, slots=True)
class ArmCommand:
    """What the servos are sent in one tick. Each driver takes the fields that its servos obey."""

    torque: Array  # N m
    angles: Array | None = None  # rad: the goals of position servos, which give that torque


@dataclass(slots=True)
class Command:
    """What to send to the servos and the autopilot. Every number is finite and within limits."""

    torque: Array  # N m
    base_position: Array  # world frame
    base_velocity: Array  # world frame
    base_yaw: float
    tool: bool  # on along each stroke, early by the robot's tool.lead_time
    phase: Phase
    faults: tuple[str, ...]  # the names of all faults so far
    beam: tuple[int, int]  # the (width, depth) that the search reached; (0, 0) without the planner
    stowed: bool  # whether the retreat is over and the arm is folded, after "done" or "abort"
    goal_angles: Array | None = None  # rad, only for a robot with position servos

    @property
    def arm(self) -> ArmCommand:
        return ArmCommand(self.torque, self.goal_angles)

    @property
    def setpoint(self) -> Setpoint:
        return Setpoint(self.base_position, self.base_velocity, self.base_yaw)
