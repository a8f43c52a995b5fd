"""An autopilot whose pose is wrong, and which flies on that wrong pose."""

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

VELOCITY_SIGMA = np.array([0.015, 0.015, 0.02])  # m/s, as on RTK
ATTITUDE_SIGMA = np.array([0.005, 0.005, 0.02])  # rad
VELOCITY_TIME, POSITION_TIME, ATTITUDE_TIME = 0.5, 2.0, 10.0  # s


class DriftingAutopilot:
    """Stands between an episode and its tracker. `size` scales the drift; `offset` is steady."""

    def __init__(self, tracker, seed=0, size=1.0, offset=(0, 0, 0), turn=0.0):
        self._tracker, self._size, self._offset, self._turn = tracker, size, offset, turn
        self._normal = np.random.default_rng(seed).normal
        self._velocity, self._position = np.zeros(3), np.zeros(3)
        self._attitude = self._normal(0, size * ATTITUDE_SIGMA)

    @property
    def error(self):
        """Of the position, in m."""
        return self._position + self._offset

    def _wander(self, value, sigma, time):
        decay = np.exp(-self._tracker.robot.period / time)
        return decay * value + self._normal(0, self._size * sigma * np.sqrt(1 - decay**2))

    def step(self, observation):
        self._velocity = self._wander(self._velocity, VELOCITY_SIGMA, VELOCITY_TIME)
        self._attitude = self._wander(self._attitude, ATTITUDE_SIGMA, ATTITUDE_TIME)
        self._position += self._tracker.robot.period * (
            self._velocity - self._position / POSITION_TIME
        )
        turn = self._attitude + np.array([0, 0, self._turn])
        attitude = Rotation.from_rotvec(turn) * Rotation.from_quat(
            observation.attitude, scalar_first=True
        )
        command = self._tracker.step(
            dataclasses.replace(
                observation,
                position=observation.position + self.error,
                velocity=observation.velocity + self._velocity,
                attitude=attitude.as_quat(scalar_first=True),
            )
        )
        return dataclasses.replace(
            command,
            base_position=command.base_position - self.error,
            base_velocity=command.base_velocity - self._velocity,
            base_yaw=command.base_yaw - turn[2],
        )
