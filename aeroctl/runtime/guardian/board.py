"""The memory that the loop and the guardian share."""

import math
import mmap
import pickle
import struct
from typing import Any

import numpy as np

from aeroctl.messages import ArmCommand

HANG_TIME = 0.11  # s without a beat, after which the guardian takes over

_BEAT = struct.Struct("8d")  # its time, the payload, the three torques and the three goal angles
_NO_GOALS = [math.nan] * 3
_STATE_BYTES = 1 << 16
_CRASH_BYTES = 400


class _Flag:
    """One byte that only one of the two processes sets."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 1)

    def set(self) -> None:
        self._memory[0] = 1

    def __bool__(self) -> bool:
        return self._memory[0] == 1


class _DoubleBuffer:
    """A writer that is killed or stopped halfway leaves the last record whole."""

    def __init__(self, size: int) -> None:
        self._slots = mmap.mmap(-1, size), mmap.mmap(-1, size)
        self._newest = mmap.mmap(-1, 1)

    def write(self, record: bytes) -> None:
        spare = 1 - self._newest[0]
        self._slots[spare][: len(record)] = record
        self._newest[0] = spare

    def read(self) -> bytes:
        return self._slots[self._newest[0]][:]


class Board:
    """Neither side ever waits for the other here, since either may stop at any instruction."""

    def __init__(self) -> None:
        self.watching = _Flag()  # the guardian has started
        self.taken = _Flag()  # the guardian has the arm and the link, for good
        self.dismissed = _Flag()  # the loop has finished by itself
        self.must_turn_off = _Flag()  # and is about to turn off servos that have no watchdog
        self._beat = _DoubleBuffer(_BEAT.size)
        self._state = _DoubleBuffer(_STATE_BYTES)
        self._crash = _DoubleBuffer(_CRASH_BYTES)

    def beat(self, now: float, command: ArmCommand, payload: float) -> None:
        goals = _NO_GOALS if command.angles is None else command.angles.tolist()
        self._beat.write(_BEAT.pack(now, payload, *command.torque.tolist(), *goals))

    def last_beat(self) -> tuple[float, ArmCommand, float]:
        time, payload, *numbers = _BEAT.unpack(self._beat.read())
        torque, goals = np.reshape(numbers, (2, 3))
        return time, ArmCommand(torque, None if np.isnan(goals).all() else goals), payload

    @property
    def overdue_at(self) -> float:
        """When the loop counts as hung, unless it beats again."""
        time: float = _BEAT.unpack(self._beat.read())[0]
        return time + HANG_TIME

    def publish(self, state: object) -> None:
        self._state.write(pickle.dumps(state, pickle.HIGHEST_PROTOCOL))

    def state(self) -> Any:
        return pickle.loads(self._state.read())

    def report_crash(self, words: str) -> None:
        self._crash.write(words.encode(errors="replace")[:_CRASH_BYTES])

    @property
    def crash(self) -> str:
        """What ended the loop, or nothing while it lives."""
        return self._crash.read().rstrip(b"\0").decode(errors="ignore")
