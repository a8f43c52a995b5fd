"""The poses that a companion sends to the emulated PX4, as its estimator's source of position."""

import math

import numpy as np

from aeroctl.firmware_bridge.frames import flip
from aeroctl.firmware_bridge.link import Message, mavlink
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.injection import Schedule
from aeroctl.sim.sitl.position_source import SOURCE_PERIOD, PositionSource

_ANSWERS_TO_TRUST = 500  # of TIMESYNC; until then a pose is stamped as it arrives
_MAX_ROUND_TRIP = 0.01  # s, of an answer that counts
_OFFSET_GAIN = 0.05
_GAP = 2.5 * SOURCE_PERIOD  # s without a pose, after which there is no sample
_USED_TYPES = (
    mavlink.MAV_ESTIMATOR_TYPE_UNKNOWN,
    mavlink.MAV_ESTIMATOR_TYPE_NAIVE,
    mavlink.MAV_ESTIMATOR_TYPE_VISION,
    mavlink.MAV_ESTIMATOR_TYPE_VIO,
)


class VisionInput:
    """The error of `source` is the last pose less the truth at the time that PX4 gives it."""

    def __init__(self, plant: Plant, random: np.random.Generator) -> None:
        self._plant = plant
        self.source = PositionSource(Schedule(()), np.zeros(3), random)
        self.source.silent = True
        self._heard_at, self._answers = -math.inf, 0
        self._offset = 0.0  # s, PX4's clock less the companion's

    def update(self) -> None:
        self.source.silent = self._plant.time - self._heard_at > _GAP

    def handle_answer(self, message: Message, now: float) -> None:
        """`now` is in s on PX4's clock."""
        asked_at = message.ts1 / 1e9
        if now - asked_at < _MAX_ROUND_TRIP:
            offset = (asked_at + now) / 2 - message.tc1 / 1e9
            self._answers += 1
            self._offset += max(_OFFSET_GAIN, 1 / self._answers) * (offset - self._offset)

    def handle_pose(self, message: Message, now: float) -> None:
        position = flip((message.x, message.y, message.z))
        usable = message.estimator_type in _USED_TYPES and np.isfinite(position).all()
        if usable and message.frame_id == mavlink.MAV_FRAME_LOCAL_NED:
            trusted = self._answers >= _ANSWERS_TO_TRUST
            age = now - (message.time_usec / 1e6 + self._offset) if trusted else 0.0
            self.source.drift = position - self._plant.loop.true_pose(age, np.zeros(3))[0]
            self._heard_at = self._plant.time
