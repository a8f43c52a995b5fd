"""Reads a source, judges each frame, and forwards the base's pose to PX4."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.errors import Error
from aeroctl.firmware_bridge.sensors.axes import StreamAxes
from aeroctl.firmware_bridge.sensors.frame_clock import FrameClock
from aeroctl.firmware_bridge.sensors.source import MocapFrame, MocapSource, SourceClass
from aeroctl.firmware_bridge.sensors.validator import FROZEN, PoseValidator
from aeroctl.flight.protocols import Clock
from aeroctl.geometry import Array
from aeroctl.measurements import MarkerPose, TipPosition
from aeroctl.robots.description import Robot

_MAX_AGE = 0.15  # s; EKF2 fuses 0.2 s behind the present, and takes anything older as that old
_REOPEN_PAUSE = 0.05  # s
_NORM_TOLERANCE = 0.01  # of a quaternion
_HIDDEN = "is not tracked"


@dataclass(frozen=True, slots=True)
class Sighting:
    """What a frame showed. Each is a reading, or else words that say why there is none."""

    base: MarkerPose | str
    tip: TipPosition | str


@dataclass(frozen=True, slots=True)
class SourceFailure:
    words: str  # the cause, and the remedy


Report = Sighting | SourceFailure


class Relay:
    """`forward` is given each pose that can be trusted."""

    def __init__(
        self, source: SourceClass, robot: Robot, clock: Clock, forward: Callable[[MarkerPose], None]
    ) -> None:
        assert robot.mocap is not None
        self._class, self._robot, self._clock, self._forward = source, robot, clock, forward
        self._axes, self._validator = StreamAxes(robot.mocap), PoseValidator(robot.sensors)
        self._source: MocapSource | None = None
        self._frame_clock, self._stamp, self._reopen_at = FrameClock(), -math.inf, -math.inf
        self._last_tip: list[float] = []

    def step(self) -> Report | None:
        """Handles the next frame that is new, if there is one. It blocks if the source does."""
        try:
            if self._source is None:
                if self._clock.now() < self._reopen_at:
                    return None
                self._source, self._frame_clock = (
                    self._class(self._robot, self._clock),
                    FrameClock(),
                )
            frame = self._source.read()
            return None if frame is None else self._handle(frame, self._clock.now())
        except Exception as error:  # a user's source may raise anything
            self.close()
            self._reopen_at = self._clock.now() + _REOPEN_PAUSE
            words = str(error) if isinstance(error, Error) else f"the source raised {error!r}"
            return SourceFailure(words)

    def close(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            with contextlib.suppress(Exception):
                source.close()

    def _handle(self, frame: MocapFrame, now: float) -> Sighting | None:
        if not isinstance(frame, MocapFrame):
            raise Error(f"the source gave a {type(frame).__name__}; return an aeroctl.MocapFrame")
        if not (math.isfinite(frame.time) and 0 <= frame.latency <= _MAX_AGE):
            raise Error(
                f"the source gave a time of {frame.time} and a latency of {frame.latency}; give "
                "both in seconds"
            )
        stamp = self._frame_clock.stamp(frame.time, now - frame.latency)
        if stamp is None or stamp <= self._stamp:  # the offset may just have dropped
            return None
        self._stamp = stamp
        if (age := now - stamp + self._robot.sensors.marker_delay) > _MAX_AGE:
            return Sighting(late := f"comes {age:.1f} s late", late)
        base = self._base(stamp, frame)
        if isinstance(base, MarkerPose):
            self._forward(base)
        return Sighting(base, self._tip(stamp, frame))

    def _base(self, time: float, frame: MocapFrame) -> MarkerPose | str:
        position, attitude = _numbers(frame.position, 3), _numbers(frame.attitude, 4)
        if position is None or attitude is None:
            return _HIDDEN
        if abs(math.hypot(*attitude) - 1) > _NORM_TOLERANCE:
            return "has an attitude that is no unit quaternion"
        position, attitude = self._axes.pose(position, attitude)
        problem = self._validator.problem(time, position, attitude)
        return problem or MarkerPose(time, position, attitude)

    def _tip(self, time: float, frame: MocapFrame) -> TipPosition | str:
        """The tracker judges its jumps, since only that knows where the arm is."""
        position = _numbers(frame.tip, 3)
        if position is None:
            return _HIDDEN
        before, self._last_tip = self._last_tip, position.tolist()
        return FROZEN if before == self._last_tip else TipPosition(time, self._axes.point(position))


def _numbers(values: ArrayLike | None, count: int) -> Array | None:
    if values is None:
        return None
    array = np.asarray(values, float)
    if array.shape != (count,):
        raise Error(
            f"the source gave {array.size} numbers; give 3 for a place and 4 for an attitude"
        )
    return array if np.isfinite(array).all() else None
