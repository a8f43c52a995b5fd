"""Captures the base and the tip, and delivers each frame as late as a real system would."""

import heapq
import math
from collections import deque
from collections.abc import Callable

import mujoco
import numpy as np

from aeroctl.firmware_bridge.sensors.source import MocapFrame
from aeroctl.geometry import Array, rotate
from aeroctl.robots.mocap import METRES, Mocap, axes_matrix
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.injection import Schedule
from aeroctl.sim.sitl.position_source import PositionSource

FRAME_PERIOD = 0.01  # s
_EPOCH = 7200.0  # s on the system's clock when the simulation starts
_CLOCK_RATE = 1 + 3e-5  # its seconds in a true one
_PROCESSING = (0.008, 0.010)  # s from the exposure until a frame is sent, which the frame states
_MIN_TRANSIT = 0.001  # s on the network, which nothing states
_JITTER = 0.002  # s, the mean of a further delay there
_STALL = 0.03  # s, of a frame that the radio has to send again
_STALLED_SHARE = 0.01
_LOST_SHARE = 0.01
_LATENESS = 0.2  # s, of a late marker
_OTHER_BODY = np.array([-0.4, 0.3, 0.0])  # m from the base, in the world frame
_OTHER_MARKER = np.array([-0.03, 0.04, -0.05])  # m from the tip, such as one on the fore link
_QUARTER_TURN = np.array([math.sqrt(0.5), 0, 0, math.sqrt(0.5)])


class Cameras:
    """It streams in the axes and the unit of `table`, and gives each frame to `deliver`."""

    def __init__(
        self,
        plant: Plant,
        table: Mocap,
        source: PositionSource,
        schedule: Schedule,
        random: np.random.Generator,
    ) -> None:
        self.table, self._plant, self._source = table, plant, source
        self._schedule, self._random = schedule, random
        world, body = axes_matrix(table.axes), axes_matrix(table.body_axes or table.axes)
        self._to_stream = world.T / METRES[table.units]
        self._world, self._body = np.empty(4), np.empty(4)
        mujoco.mju_mat2Quat(self._world, world.T.ravel())
        mujoco.mju_mat2Quat(self._body, body.ravel())
        self._captured_at = -math.inf
        self._last: MocapFrame | None = None
        self._tips: deque[Array] = deque(maxlen=round(_LATENESS / FRAME_PERIOD) + 1)
        self._under_way: list[tuple[float, float, MocapFrame]] = []
        self.deliver: Callable[[MocapFrame], None] = lambda _: None
        self.answer: Callable[[], None] = lambda: None  # a server's turn to answer its clients

    def before_step(self) -> None:
        now, random = self._plant.time, self._random
        if now - self._captured_at > FRAME_PERIOD - 1e-9:
            self._captured_at = now
            self._last = frame = self._capture()
            delay = frame.latency + _MIN_TRANSIT + random.exponential(_JITTER)
            delay += _STALL * (random.random() < _STALLED_SHARE)
            delay += _LATENESS * ("base-late" in self._schedule.active)
            if not (self._source.silent or random.random() < _LOST_SHARE):
                heapq.heappush(self._under_way, (now + delay, now, frame))

    def serve(self, now: float) -> None:
        self.answer()
        while self._under_way and self._under_way[0][0] <= now:
            self.deliver(heapq.heappop(self._under_way)[2])

    def _capture(self) -> MocapFrame:
        faults, source, last = self._schedule.active, self._source, self._last
        base, error = self._plant.markers.base(), source.shift + source.error
        origin, attitude = error + np.asarray(base.position), np.asarray(base.attitude)
        self._tips.append(error + np.asarray(self._plant.markers.tip().position))
        place = self._tips[0 if "tip-late" in faults else -1]
        if any(self.table.body_offset):
            origin += rotate(attitude, np.array(self.table.body_offset))
        if "base-swapped" in faults:
            origin, attitude = origin + _OTHER_BODY, _product(attitude, _QUARTER_TURN)
        if "tip-swapped" in faults:
            place = place + _OTHER_MARKER
        pose = self._to_stream @ origin, _product(_product(self._world, attitude), self._body)
        frozen_base, frozen_tip = (
            last if source.frozen or name in faults else None
            for name in ("base-frozen", "tip-frozen")
        )
        body = (frozen_base.position, frozen_base.attitude) if frozen_base else pose
        tip = frozen_tip.tip if frozen_tip else self._to_stream @ place
        position, rotation = (None, None) if "base-hidden" in faults else body
        return MocapFrame(
            _EPOCH + _CLOCK_RATE * base.time,
            position,
            rotation,
            None if "tip-hidden" in faults or not self.table.tip else tip,
            self._random.uniform(*_PROCESSING),
        )


def _product(first: Array, second: Array) -> Array:
    product = np.empty(4)
    mujoco.mju_mulQuat(product, first, second)
    return product
