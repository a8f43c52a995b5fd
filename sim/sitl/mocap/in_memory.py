"""Motion capture on a simulated clock, with no socket and no process."""

from collections import deque
from collections.abc import Iterator

from aeroctl.firmware_bridge.sensors.relay import Relay, Report
from aeroctl.firmware_bridge.sensors.source import MocapFrame
from aeroctl.sim.sitl.in_memory import SimulatedClock
from aeroctl.sim.sitl.mocap.cameras import Cameras

_MAX_REPORTS = 256  # that wait to be read, as in a socket


class MemorySource:
    """A `MocapSource`."""

    def __init__(self, cameras: Cameras) -> None:
        self._cameras, self._frames = cameras, deque[MocapFrame]()
        cameras.deliver = self._frames.append

    def read(self) -> MocapFrame | None:
        return self._frames.popleft() if self._frames else None

    def close(self) -> None:
        self._cameras.deliver = lambda _: None


class InlineReader:
    """A `Reader` that runs whenever the clock advances, as its process would."""

    def __init__(self, relay: Relay, clock: SimulatedClock) -> None:
        self._relay, self._clock, self._reports = relay, clock, deque[Report]()
        clock.background = self._run

    def _run(self) -> None:
        self._clock.background = None  # the source may sleep
        while report := self._relay.step():
            if len(self._reports) < _MAX_REPORTS:
                self._reports.append(report)
        self._clock.background = self._run

    def reports(self) -> Iterator[Report]:
        while self._reports:
            yield self._reports.popleft()

    def close(self) -> None:
        self._clock.background = None
        self._relay.close()
