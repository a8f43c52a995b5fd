"""The flight's end of motion capture: the readings of the markers and of PX4's IMU."""

import contextlib
import math
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from aeroctl.errors import Error, LinkError
from aeroctl.firmware_bridge.autopilot.external_pose import PoseForwarder, TimeServer
from aeroctl.firmware_bridge.autopilot.imu import ImuStream
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.sensors.reader import Reader
from aeroctl.firmware_bridge.sensors.relay import Relay, SourceFailure
from aeroctl.firmware_bridge.sensors.source import SourceClass
from aeroctl.flight.protocols import Clock
from aeroctl.measurements import Measurement
from aeroctl.robots.description import Robot

_MAX_READINGS = 200  # that wait to be taken; a tick takes far fewer
_OUTAGE = 0.2  # s since a marker's last good reading, after which its problem is reported
_OPEN_TIME = 10.0  # s that a source has to give its first frame
_HEARTBEAT_TIME = 1.1  # s in which PX4 is sure to have said if it is armed
_LINK_SILENCE = 5.0  # s, after which PX4 is taken to be switched off
_NO_FRAMES = "is in no frame, since none arrive"

StartReader = Callable[[Relay, Clock, Callable[[], None]], Reader]  # as `ForkedReader` is made


@dataclass
class Marker:
    name: str
    seen_at: float = -math.inf  # the time of its last good reading
    excuse: str | None = None  # why the last frame had none
    reported: str | None = None


class MocapFeed:
    """The loop's `MotionCapture`."""

    def __init__(self, px4: Px4, robot: Robot, reader: Reader) -> None:
        assert robot.mocap is not None
        self.table, self._clock, self._reader = robot.mocap, px4.clock, reader
        self._readings: deque[Measurement] = deque(maxlen=_MAX_READINGS)
        self.base, self.tip = Marker("the base's rigid body"), Marker("the tip's marker")
        self.failure: str | None = None  # the source's, until its next frame
        self.heard = False
        ImuStream(px4, self._readings.append)

    def poll(self) -> None:
        for report in self._reader.reports():
            self.heard = True
            if isinstance(report, SourceFailure):
                self.failure = report.words
                continue
            self.failure = None
            for marker, reading in ((self.base, report.base), (self.tip, report.tip)):
                if isinstance(reading, str):
                    marker.excuse = reading
                elif marker is self.base or self.table.tip:
                    marker.seen_at, marker.excuse = reading.time, None
                    self._readings.append(reading)

    def take(self) -> list[Measurement]:
        readings = list(self._readings)
        self._readings.clear()
        return readings

    def problem(self, marker: Marker) -> str | None:
        if self._clock.now() - marker.seen_at < _OUTAGE:
            return None
        return self.failure or f"{marker.name} {marker.excuse or _NO_FRAMES}"

    def base_problem(self) -> str | None:
        return self.problem(self.base)

    def notices(self) -> list[str]:
        notices = []
        for marker in (self.base, self.tip) if self.table.tip else (self.base,):
            problem = self.problem(marker)
            if (problem is None) != (marker.reported is None):
                marker.reported = problem
                notices.append(problem or f"{marker.name} is tracked again")
        return list(dict.fromkeys(notices))


@contextlib.contextmanager
def motion_capture(
    px4: Px4, robot: Robot, source: SourceClass, start: StartReader
) -> Iterator[MocapFeed]:
    """Opens the source, and forwards its pose to a connected PX4. It becomes `px4.mocap`."""
    if px4.status.armed:
        raise Error("--mocap cannot check its axes while the vehicle is armed; land and disarm")
    forward = PoseForwarder(px4, robot.sensors.marker_delay).send
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, px4, "listeners", px4.listeners.copy())
        stack.callback(setattr, px4, "mocap", None)
        with TimeServer(px4).synchronising():
            reader = start(
                Relay(source, robot, px4.clock, forward), px4.clock, partial(_wait_until_down, px4)
            )
            stack.callback(reader.close)
            px4.mocap = feed = MocapFeed(px4, robot, reader)
            if not px4.wait_for(lambda: feed.heard, _OPEN_TIME):
                raise LinkError(
                    f"motion capture gave no frame in {_OPEN_TIME:g} s; start its stream"
                )
            if feed.failure:
                raise LinkError(feed.failure)
        try:
            yield feed
        except (Error, KeyboardInterrupt) as error:
            _wait_until_down(px4, str(error) or "interrupted")
            raise


def _wait_until_down(px4: Px4, reason: str | None = None) -> None:
    """A pilot may have taken off on the forwarded pose, and must not lose it. Ctrl-C ends this."""
    status, clock = px4.status, px4.clock
    px4.wait_for(lambda: False, _HEARTBEAT_TIME)
    if status.armed and reason:
        warnings.warn(f"{reason}; PX4 keeps its pose until it is disarmed", stacklevel=2)
    px4.wait_for(
        lambda: not status.armed or clock.now() - status.heard_at > _LINK_SILENCE, math.inf
    )
