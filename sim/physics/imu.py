"""A flight controller's accelerometer and gyroscope, with bias, noise and the rotors' vibration."""

import math

import numpy as np

from aeroctl.measurements import Imu
from aeroctl.robots.description import Robot
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics._inner import InnerLoop

IMU_PERIOD = 0.004  # s over which a sample is averaged
# Each of these has the accelerometer's value in m/s^2, and then the gyroscope's in rad/s.
_BIAS = np.repeat([0.1, 0.003], 3)  # the standard deviation from flight to flight
_NOISE = np.repeat([0.1, 0.003], 3)  # of each sample
_VIBRATION = np.repeat([0.2, 0.005], 3)  # the amplitude from each rotor in a hover
_HOVER_FREQUENCY = 90.0  # Hz, of a 10-inch propeller that lifts 650 g
_GRAVITY = 9.81  # m/s^2


class InertialUnit:
    """Each rotor shakes each axis once a turn, by an amount that grows with its thrust."""

    def __init__(
        self, loop: InnerLoop, robot: Robot, disturbances: Disturbances, random: np.random.Generator
    ) -> None:
        rotors = len(robot.rotors.positions)
        self._loop, self._normal = loop, random.normal
        self._latency = disturbances.imu_latency
        self._age = self._latency + disturbances.imu_stamp_error
        self._bias = random.normal(0, _BIAS)
        self._phases = random.uniform(0, math.tau, (6, rotors))
        self._hover_thrust = robot.mass * _GRAVITY / rotors
        self._read_at = 0.0

    def read(self) -> Imu:
        now, loads = self._loop.time, np.abs(self._loop.thrusts()) / self._hover_thrust
        self._phases += math.tau * _HOVER_FREQUENCY * (now - self._read_at) * np.sqrt(loads)
        self._read_at = now
        values = self._loop.true_inertial(self._age, IMU_PERIOD)
        values += self._bias + _NOISE * self._normal(size=6)
        values += _VIBRATION * (np.sin(self._phases) @ loads)
        return Imu(now - self._latency, values[:3], values[3:])
