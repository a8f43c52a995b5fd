"""The flight volume as a fence in flight."""

import numpy as np

from aeroctl import _core
from aeroctl.geometry import Array, rotate
from aeroctl.messages import Pose
from aeroctl.robots.description import Robot
from aeroctl.robots.wind_allowance import WindAllowance
from aeroctl.routing.volume import Volume

_LOOKAHEAD = 0.25  # s for which the vehicle is taken to keep its velocity
_INVERSE = np.array([1, -1, -1, -1])  # conjugates a quaternion


class Fence:
    """The four sides and the ceiling. The floor is no part of it, since a flight ends there."""

    def __init__(self, volume: Volume, robot: Robot, wind: WindAllowance) -> None:
        self._margins = np.array([wind.drift, wind.drift, wind.margin])
        self._low = np.array([*volume.low[:2], -np.inf])
        self._high = np.array(volume.high, float)
        self._bounded = bool(np.isfinite([*self._low, *self._high]).any())
        self._workspace = _core.Workspace(robot)
        self._height = robot.arm.mount_height + robot.arm.upper.length  # of the raised elbow
        span = float(np.linalg.norm(robot.rotors.positions, axis=1).max()) + robot.rotors.radius
        self._max_extent = np.array([span, span, self._height])  # at any attitude

    def breach(self, pose: Pose) -> str | None:
        """Which side the vehicle has crossed or is about to cross, in words."""
        if not self._bounded:
            return None
        ahead = pose.position + _LOOKAHEAD * pose.velocity
        low, high = np.minimum(pose.position, ahead), np.maximum(pose.position, ahead)
        if (np.minimum(low - self._low, self._high - high) >= self._max_extent).all():
            return None
        least, most = self._limits(pose.attitude)
        for axis, name in enumerate("xyz"):
            if low[axis] < least[axis] or high[axis] > most[axis]:
                side = self._low if low[axis] < least[axis] else self._high
                return f"at {name} = {side[axis]:g} m"
        return None

    def nearest_inside(self, point: Array, attitude: Array) -> Array:
        """The nearest place at which the base stays inside when wind moves it."""
        least, most = self._limits(attitude)
        inside: Array = np.minimum(np.maximum(point, least + self._margins), most - self._margins)
        return inside

    def _limits(self, attitude: Array) -> tuple[Array, Array]:
        """The least and the most x, y and z of the base at which the whole vehicle is inside."""
        axes = rotate(attitude * _INVERSE, np.eye(3)[:2])  # the world's x and y in the body frame
        below = [self._workspace.rotor_extent(-axis) for axis in axes]
        above = [self._workspace.rotor_extent(axis) for axis in axes]
        return self._low + np.array([*below, 0]), self._high - np.array([*above, self._height])
