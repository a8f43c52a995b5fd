"""The client of `aeroctl sim`'s own port, which serves its arm and what only a simulator knows."""

from collections.abc import Callable

import msgspec
import numpy as np

from aeroctl.firmware_bridge.transport import Transport
from aeroctl.flight.protocols import Clock
from aeroctl.geometry import Array

DEFAULT_ADDRESS = "127.0.0.1:14590"

Triple = tuple[float, float, float]


class ServoRequest(msgspec.Struct, array_like=True):
    """Fields that are None change nothing."""

    number: int = 0  # of a request that wants an answer; zero for one that does not
    torque: Triple | None = None  # N m
    enable: bool | None = None
    watchdog: float | None = None  # s
    angles: Triple | None = None  # rad, the goals of position servos


class ServoReply(msgspec.Struct, array_like=True, tag=True):
    """What real servos could report."""

    number: int
    age: float  # s by which the reading is older than this message
    angles: Triple  # rad
    rates: Triple  # rad/s
    error: str | None
    watchdog: float  # s


class SimulatorState(msgspec.Struct, array_like=True, tag=True):
    """What no sensor could report. It is sent just before each `ServoReply`."""

    number: int
    true_tip: Triple  # m, world frame
    strike: str | None  # the first collision, in words
    companion_faults: list[str]  # injected faults that have to happen on the companion computer
    position_servos: bool = False  # whether its robot has a [position_loop]


class SimulatorClient:
    """`wait(seconds)` must return when the transport may have something, or after that long."""

    def __init__(self, transport: Transport, clock: Clock, wait: Callable[[float], None]) -> None:
        self._transport, self._clock, self._wait = transport, clock, wait
        self._decoder = msgspec.msgpack.Decoder(ServoReply | SimulatorState)
        self._number = 0
        self._state = SimulatorState(-1, (0, 0, 0), None, [])

    @property
    def strike(self) -> str | None:
        return self._state.strike

    @property
    def position_servos(self) -> bool:
        """It is known once a request has been answered."""
        return self._state.position_servos

    def true_tip(self) -> Array | None:
        """At the moment of the last request, or None if that went unanswered."""
        return np.array(self._state.true_tip) if self._state.number == self._number else None

    def companion_faults(self) -> list[str]:
        return self._state.companion_faults

    def send(self, request: ServoRequest) -> None:
        self._transport.send(msgspec.msgpack.encode(request), None)

    def ask(self, request: ServoRequest, seconds: float) -> ServoReply | None:
        """Sends the request, and waits this long for its reply."""
        self._number = request.number = self._number + 1
        self.send(request)
        end = self._clock.now() + seconds
        while True:
            while received := self._transport.receive():
                try:
                    message = self._decoder.decode(received[0])
                except msgspec.DecodeError:
                    continue
                if isinstance(message, SimulatorState):
                    self._state = message
                elif message.number == self._number:
                    reply: ServoReply = message
                    return reply
            if (left := end - self._clock.now()) <= 0:
                return None
            self._wait(left)

    def close(self) -> None:
        self._transport.close()
