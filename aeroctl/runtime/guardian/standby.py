"""Where the guardian waits for the loop to fail: in a forked process, or on a simulated clock."""

import contextlib
import os
import pickle
import select
import signal
from collections.abc import Callable
from typing import Any, Protocol

from aeroctl.flight.protocols import Arm
from aeroctl.flight.realtime import outrank_loop
from aeroctl.processes import fork_child
from aeroctl.runtime.connection import Connection
from aeroctl.runtime.guardian.board import Board
from aeroctl.runtime.guardian.driver import DriverThread

START_TIME = 2.0  # s that the guardian may take to start, in which no beat is overdue
_TURN_OFF_TIME = 1.0  # s that a loop which has finished may take to turn the torque off
_WATCH_INTERVAL = 0.01  # s between looks at the loop
_TIME_LIMIT = 600  # s after taking over, at which the guardian exits whatever it is waiting for
# A simulated guardian is as late as a real one; tests/benchmarks/guardian.py measures both.
_HANG_DELAY = 0.005  # s from the overdue beat until the first tick
_DEATH_DELAY = 0.02  # s from the loop's death until the first tick
_DIED = "the flight's process ended"

# What the guardian does with the arm when it has taken over. Its result must be fit to pickle.
Job = Callable[[Arm], Any]


class Standby(Protocol):
    separate: bool  # whether the job runs in another process

    def start(self, job: Job, open_arm: Callable[[], Arm]) -> None:
        """Begins to watch the board, which must have a beat."""

    def lost(self) -> bool:
        """Whether the guardian has ended. It does not block."""

    def wait(self) -> Any:
        """Waits for the job's result. It is None if the guardian was dismissed or has died."""

    def kill_loop(self) -> None:
        """Ends the calling loop as SIGKILL does, for an injected fault."""


def standby_for(link: Connection, board: Board) -> Standby:
    return (ForkedStandby if link.real_time else SimulatedStandby)(link, board)


class ForkedStandby:
    """A fork inherits the open ports, which may be exclusive, and shares the loop's memory."""

    separate = True

    def __init__(self, link: Connection, board: Board) -> None:
        self._clock, self._board = link.px4.clock, board

    def start(self, job: Job, open_arm: Callable[[], Arm]) -> None:
        parent = os.getpid()
        self._results, sender = os.pipe()

        def guard() -> None:
            os.close(self._results)
            outrank_loop()
            arm = DriverThread(open_arm, self._clock)
            if self._loop_fails(parent):
                self._board.taken.set()
                signal.alarm(_TIME_LIMIT)
                result = job(arm)
                with contextlib.suppress(BrokenPipeError), os.fdopen(sender, "wb") as pipe:
                    pickle.dump(result, pipe)
            elif self._board.must_turn_off:
                # A loop that has turned the torque off ends this process at once.
                end = self._clock.now() + _TURN_OFF_TIME
                while os.getppid() == parent and self._clock.now() < end:
                    self._clock.sleep_until(self._clock.now() + _WATCH_INTERVAL)
                arm.disable()

        self._child = fork_child(guard)
        os.close(sender)
        self._ended = select.poll()
        self._ended.register(self._results)

    def _loop_fails(self, parent: int) -> bool:
        board, clock = self._board, self._clock
        board.watching.set()
        while not board.dismissed:
            if os.getppid() != parent:
                board.report_crash(_DIED)
            now = clock.now()
            if board.crash or now >= board.overdue_at:
                return True
            clock.sleep_until(min(now + _WATCH_INTERVAL, board.overdue_at))
        return False

    def lost(self) -> bool:
        return bool(self._ended.poll(0))

    def wait(self) -> Any:
        if self._board.dismissed and not self._board.taken and not self.lost():
            os.kill(self._child, signal.SIGKILL)  # it may have been stopped
        with os.fdopen(self._results, "rb") as pipe:
            answer = pipe.read()
        with contextlib.suppress(ChildProcessError):  # the program may ignore SIGCHLD
            os.waitpid(self._child, 0)
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            return pickle.loads(answer)

    def kill_loop(self) -> None:
        signal.raise_signal(signal.SIGKILL)


class SimulatedStandby:
    """Simulated time passes only in a sleep, so the job runs inside the sleep that lasts too long.

    That sleep returns when the job is done, which is as long as a woken loop would wait for it.
    """

    separate = False

    def __init__(self, link: Connection, board: Board) -> None:
        self._clock, self._board = link.px4.clock, board
        self._result = None

    def start(self, job: Job, open_arm: Callable[[], Arm]) -> None:
        self._job: Callable[[], Any] = lambda: job(open_arm())
        self._sleep_until = self._clock.sleep_until
        self._shadowed = vars(self._clock).get("sleep_until")
        vars(self._clock)["sleep_until"] = self._sleep_watched
        self._board.watching.set()

    def _sleep_watched(self, time: float) -> None:
        board = self._board
        due = board.overdue_at + _HANG_DELAY
        if time >= due and not (board.taken or board.dismissed):
            self._take_over_at(due)
        self._sleep_until(time)

    def _take_over_at(self, time: float) -> None:
        self._board.taken.set()
        self._sleep_until(time)
        self._result = self._job()

    def lost(self) -> bool:
        return False

    def wait(self) -> Any:
        board = self._board
        del vars(self._clock)["sleep_until"]
        if self._shadowed:
            vars(self._clock)["sleep_until"] = self._shadowed
        if not (board.taken or board.dismissed):
            died = self._clock.now() + _DEATH_DELAY
            self._take_over_at(died if board.crash else board.overdue_at + _HANG_DELAY)
        return self._result

    def kill_loop(self) -> None:
        self._board.report_crash(_DIED)
        self._take_over_at(self._clock.now() + _DEATH_DELAY)
