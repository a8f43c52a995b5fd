"""Motion capture of the base and of a marker on the tip."""

import numpy as np

from aeroctl.measurements import MarkerPose, TipPosition
from aeroctl.robots.description import Robot
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics._inner import InnerLoop


class Markers:
    """Each call gives a reading with white noise, `marker_latency` after the time of its stamp."""

    def __init__(
        self, loop: InnerLoop, robot: Robot, disturbances: Disturbances, random: np.random.Generator
    ) -> None:
        self._loop, self._noise, self._normal = loop, robot.sensors, random.normal
        self._latency = disturbances.marker_latency
        self._age = self._latency + robot.sensors.marker_delay + disturbances.marker_stamp_error

    def base(self) -> MarkerPose:
        turn = self._normal(0, self._noise.marker_attitude, 3)
        position, attitude = self._loop.true_pose(self._age, turn)
        position += self._normal(0, self._noise.marker_position, 3)
        return MarkerPose(self._loop.time - self._latency, position, attitude)

    def tip(self) -> TipPosition:
        position = self._loop.true_tip(self._age) + self._normal(0, self._noise.tip_marker, 3)
        return TipPosition(self._loop.time - self._latency, position)
