"""Tells the base's true pose from a frozen one, and from that of something else."""

import math
from dataclasses import dataclass

import numpy as np

from aeroctl.geometry import Array
from aeroctl.robots.description import Sensors

FROZEN = "is frozen"
_NOISE_SIGMAS = 10
_MIN_JUMP = 0.01  # m beyond the noise; one marker more or fewer moves a body by less
_MIN_TURN = 0.05  # rad, likewise
_MAX_VELOCITY_ERROR = 1.0  # m/s, which covers a touchdown
_MAX_ACCELERATION = 10.0  # m/s^2
_MAX_RATE = 6.0  # rad/s; PX4's own limit is 3.8 about each axis
_VELOCITY_TIME = 0.03  # s, of the filter on the velocity
_MAX_COAST = 0.3  # s for which that velocity is taken to hold
_BODY_RADIUS = 0.2  # m, which weighs a turn against a shift


@dataclass(frozen=True)
class _Track:
    """The last pose of something, and how it was moving."""

    time: float
    position: Array
    attitude: Array
    velocity: Array

    def miss(self, time: float, position: Array, attitude: Array) -> tuple[float, float]:
        """How far this pose is from where the track leads, in m and rad."""
        expected = self.position + min(time - self.time, _MAX_COAST) * self.velocity
        cosine = min(abs(float(attitude @ self.attitude)), 1)
        return math.dist(position, expected), 2 * math.acos(cosine)

    def continued(self, time: float, position: Array, attitude: Array) -> "_Track":
        dt = time - self.time
        surplus = position - self.position - dt * self.velocity
        return _Track(time, position, attitude, self.velocity + surplus / (dt + _VELOCITY_TIME))


class PoseValidator:
    """A pose that jumps starts a second track, and whatever continues that track is refused too.

    Otherwise a swapped body would pass as soon as the vehicle could have flown there.
    """

    def __init__(self, noise: Sensors) -> None:
        self._least_jump = _MIN_JUMP + _NOISE_SIGMAS * noise.marker_position
        self._least_turn = _MIN_TURN + _NOISE_SIGMAS * noise.marker_attitude
        self._base: _Track | None = None
        self._impostor: _Track | None = None
        self._jump = ""
        self._last_position: list[float] = []

    def problem(self, time: float, position: Array, attitude: Array) -> str | None:
        """What is wrong with this pose, in words that follow its name. Times must increase."""
        before, self._last_position = self._last_position, position.tolist()
        if before == self._last_position:  # a real measurement always has noise
            return FROZEN
        pose, base, impostor = (time, position, attitude), self._base, self._impostor
        if base is None:
            self._base = _Track(*pose, np.zeros(3))
            return None
        shift, turn = base.miss(*pose)
        plausible = self._within_reach(time - base.time, shift, turn)
        if impostor and self._within_reach(time - impostor.time, *(miss := impostor.miss(*pose))):
            nearer_by = shift - miss[0] + _BODY_RADIUS * (turn - miss[1])
            if nearer_by > self._least_jump or not plausible:
                self._impostor = impostor.continued(*pose)
                return self._jump
        if plausible:
            self._base, self._impostor = base.continued(*pose), None
            return None
        self._impostor = _Track(*pose, base.velocity)
        self._jump = f"has jumped by {shift:.2f} m and {math.degrees(turn):.0f} degrees"
        return self._jump

    def _within_reach(self, dt: float, shift: float, turn: float) -> bool:
        reach = self._least_jump + _MAX_VELOCITY_ERROR * dt + _MAX_ACCELERATION * dt**2 / 2
        return shift <= reach and turn <= self._least_turn + _MAX_RATE * dt
