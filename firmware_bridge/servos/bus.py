"""A serial bus of servos, on which a maker's SDK frames the packets."""

import contextlib
import os
import select
import struct
import termios
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import serial

from aeroctl.errors import LinkError
from aeroctl.flight.protocols import Clock
from aeroctl.robots.servos import Servos

_SETUP_TIMEOUT = 0.05  # s for one reply before the flight, which may follow a write to EEPROM
_SETUP_TRIES = 3
_MAX_REPLY_BYTES = 400  # in one exchange, so that a bus full of noise cannot keep a read going
_PORT_FAILURES = (OSError, termios.error)


class Field(NamedTuple):
    """A register of a servo's control table, or a run of them."""

    name: str
    address: int
    form: str  # for `struct`

    @property
    def size(self) -> int:
        return struct.calcsize(self.form)


class Reply(NamedTuple):
    values: tuple[int, ...]
    error: int  # the packet's error byte


class Port:
    """Stands in for both SDKs' `PortHandler`, whose method names it has.

    Theirs spin on the wall clock for 34 ms or more when a reply is lost, and their writes can
    block. This one sleeps until the deadline that it is given, and never waits to write.
    """

    def __init__(self, device: str, baud: int, clock: Clock) -> None:
        self._serial, self._clock = serial.Serial(device, baud, timeout=0), clock
        self.is_using = False
        self.listen(0)

    def listen(self, seconds: float) -> None:
        self._deadline, self._bytes_left = self._clock.now() + seconds, _MAX_REPLY_BYTES
        self._timed_out = False

    def clearPort(self) -> None:
        self._serial.reset_input_buffer()

    def writePort(self, packet: list[int]) -> int:
        return os.write(self._serial.fileno(), bytes(packet))

    def readPort(self, length: int) -> bytes:
        """Replies that are already waiting still count after the deadline."""
        if self._timed_out or length <= 0:
            return b""
        select.select([self._serial], [], [], max(0.0, self._deadline - self._clock.now()))
        data: bytes = self._serial.read(length)
        self._bytes_left -= len(data)
        self._timed_out = self._bytes_left <= 0 or not data
        return data

    def setPacketTimeout(self, length: int) -> None:
        """The SDK's own idea of the deadline is ignored."""

    def isPacketTimeout(self) -> bool:
        return self._timed_out

    def close(self) -> None:
        self._serial.close()


class Bus(ABC):
    """It uses only Sync Read and Sync Write, which servos obey however they are set to reply."""

    def __init__(self, servos: Servos, clock: Clock) -> None:
        self._baud, self._read_order = servos.baud, list(servos.ids)
        try:
            self.port = Port(servos.port, servos.baud, clock)
        except (*_PORT_FAILURES, ValueError) as error:
            raise LinkError(f"cannot open {servos.port}: {error}; check [servos]") from error

    @abstractmethod
    def _send_sync_read(self, field: Field, servos: list[int]) -> None: ...

    @abstractmethod
    def _send_sync_write(self, field: Field, data: list[int]) -> None: ...

    @abstractmethod
    def _receive(self) -> tuple[int, int, bytes] | None:
        """The id, error byte and data of the next status packet, or None if it is not sound."""

    def read_all(self, field: Field, seconds: float) -> dict[int, Reply]:
        """The reply of each servo that answers within this time."""
        order = self._read_order
        replies = self._read(field, order, seconds)
        # Each servo waits for the reply of the one before it. So the first that was silent is asked
        # last from now on, where it hides no other.
        if silent := [servo for servo in order if servo not in replies]:
            order.remove(silent[0])
            order.append(silent[0])
        return replies

    def write(self, field: Field, values: Mapping[int, int]) -> None:
        """Sends each servo its value. None of them replies."""
        data = [
            byte
            for servo, value in values.items()
            for byte in (servo, *struct.pack(field.form, value))
        ]
        self.port.is_using = False  # an error in mid-exchange leaves it set
        with contextlib.suppress(*_PORT_FAILURES):  # the next read shows a dead port
            self._send_sync_write(field, data)

    def ask(self, servo: int, field: Field) -> Reply:
        """Waits longer than a tick may. Raises `LinkError` if the servo stays silent."""
        for _ in range(_SETUP_TRIES):
            if replies := self._read(field, [servo], _SETUP_TIMEOUT):
                return replies[servo]
        raise LinkError(
            f"servo {servo} does not answer at {self._baud} baud; check its power, id and baud rate"
        )

    def get(self, servo: int, field: Field) -> int:
        return self.ask(servo, field).values[0]

    def set(self, servo: int, field: Field, value: int) -> None:
        """Writes the value and reads it back. Raises `LinkError` if the servo does not keep it."""
        for _ in range(_SETUP_TRIES):
            self.write(field, {servo: value})
            if (kept := self.get(servo, field)) == value:
                return
        raise LinkError(
            f"servo {servo} keeps {kept} as its {field.name} (address {field.address}), and does "
            f"not take {value}; check its model and firmware, and the robot file"
        )

    def ensure(self, servo: int, settings: Mapping[Field, int]) -> None:
        """Sets, in order, only those that differ, because some are in EEPROM, which wears."""
        for field, value in settings.items():
            if self.get(servo, field) != value:
                self.set(servo, field, value)

    def _read(self, field: Field, servos: Sequence[int], seconds: float) -> dict[int, Reply]:
        replies: dict[int, Reply] = {}
        self.port.is_using = False
        self.port.listen(seconds)
        with contextlib.suppress(*_PORT_FAILURES):
            self._send_sync_read(field, list(servos))
            while len(replies) < len(servos) and not self.port.isPacketTimeout():
                servo, error, data = self._receive() or (None, 0, b"")
                if servo is not None and servo in servos and len(data) == field.size:
                    replies[servo] = Reply(struct.unpack(field.form, data), error)
        return replies
