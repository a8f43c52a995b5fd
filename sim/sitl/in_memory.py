"""A `World` in the flight's own thread, on links in memory and a clock that never waits."""

import math
from collections import deque
from collections.abc import Callable

from aeroctl.firmware_bridge.transport import Peer
from aeroctl.flight.protocols import Clock
from aeroctl.flight.worker import Job, Outcome, attempt
from aeroctl.sim.sitl.world import World

# The companion's clock when the simulation starts, s. It differs from the world's and from PX4's,
# as on a vehicle, so that a time on the wrong clock does not go unnoticed.
EPOCH = 1000.0
_ANSWER_TIME = 2e-5  # s that pass while the companion waits for a reply
_BACKGROUND_INTERVAL = 0.002  # s, at most, between the turns of another process


class MemoryTransport:
    """One end of a datagram link."""

    def __init__(self) -> None:
        self.inbox: deque[bytes] = deque()
        self.other = self

    @classmethod
    def pair(cls) -> "tuple[MemoryTransport, MemoryTransport]":
        first, second = cls(), cls()
        first.other, second.other = second, first
        return first, second

    def receive(self) -> tuple[bytes, Peer] | None:
        return (self.inbox.popleft(), "peer") if self.inbox else None

    def send(self, data: bytes, peer: Peer = None) -> None:
        self.other.inbox.append(data)

    def close(self) -> None:
        self.inbox.clear()


class SimulatedClock:
    """A `Clock` on which sleeping advances the world, and nothing else takes any time."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.background: Callable[[], None] | None = None  # stands for another process
        self.elapsed = 0.0  # s since the simulation started

    def now(self) -> float:
        return EPOCH + self.elapsed

    def sleep_until(self, time: float, /) -> None:
        while self.background and self.now() + _BACKGROUND_INTERVAL < time:
            self._advance_to(self.now() + _BACKGROUND_INTERVAL)
        self._advance_to(time)

    def _advance_to(self, time: float) -> None:
        self.elapsed = max(self.elapsed, time - EPOCH)
        self.world.advance_to(self.elapsed)
        if self.background:
            self.background()

    def wait_for_reply(self, _timeout: float) -> None:
        self.sleep_until(self.now() + _ANSWER_TIME)


class InlineWorker:
    """A `Worker` for a simulated clock, which runs each job at once in the loop's thread."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._outcome: Outcome | None = None
        self._ready_at = -math.inf

    def time_left(self, deadline: float) -> float:
        """Computing takes no simulated time, so a busy computer cannot change the flight."""
        return math.inf if deadline > self._clock.now() else 0.0

    def stall(self, seconds: float) -> None:
        self._ready_at = self._clock.now() + seconds

    def submit(self, job: Job) -> None:
        self._outcome = attempt(job)

    def outcome(self, deadline: float) -> Outcome | None:
        if self._ready_at > deadline:
            self._clock.sleep_until(deadline)
            return None
        return self._outcome
