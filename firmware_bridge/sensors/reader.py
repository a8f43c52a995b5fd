"""Runs the relay in a process of its own, which sends to PX4 on the port that it inherits.

So a source cannot delay the loop, and PX4 gets its pose whatever the loop is doing: a long check, a
question to the operator, a hang or a crash.
"""

import contextlib
import gc
import os
import pickle
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Protocol

from aeroctl.firmware_bridge.sensors.relay import Relay, Report, SourceFailure
from aeroctl.flight.protocols import Clock
from aeroctl.flight.realtime import LOOP_PRIORITY, raise_priority
from aeroctl.processes import fork_child

_PRIORITY = LOOP_PRIORITY - 3  # under the loop, the tracker and a simulator
_POLL_INTERVAL = 0.0005  # s between looks at a source that does not wait
_MAX_BYTES = 1 << 16  # of a report
_MAX_REPORTS = 64  # in one call, so that a flood cannot hold the loop
_CLOSE_TIME = 0.3  # s that a source has to close
_CLOSE = b"close"
_ENDED = SourceFailure("the process that reads it has ended; check the source's own output")


class Reader(Protocol):
    def reports(self) -> Iterator[Report]:
        """Those that have come since the last call. It never blocks."""

    def close(self) -> None: ...


class ForkedReader:
    """The process ends when it is closed.

    If the loop's process and the guardian both end without closing it, it ends when `linger` does.
    """

    def __init__(self, relay: Relay, clock: Clock, linger: Callable[[], None]) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

        def serve() -> None:
            self._socket.close()
            _serve(relay, clock, theirs, linger)

        with theirs:
            self._child = fork_child(serve)
        self._socket.setblocking(False)

    def reports(self) -> Iterator[Report]:
        for _ in range(_MAX_REPORTS):
            try:
                data = self._socket.recv(_MAX_BYTES)
            except BlockingIOError:
                return
            if not data:
                yield _ENDED
                return
            yield pickle.loads(data)

    def close(self) -> None:
        with self._socket:
            with contextlib.suppress(OSError):
                self._socket.send(_CLOSE, socket.MSG_NOSIGNAL)
            hang_up = select.poll()
            hang_up.register(self._socket, select.POLLHUP)
            ended = hang_up.poll(_CLOSE_TIME * 1e3)
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            if not ended:
                os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)


def _serve(relay: Relay, clock: Clock, parent: socket.socket, linger: Callable[[], None]) -> None:
    ended = threading.Event()

    def watch() -> None:
        message = b""
        with contextlib.suppress(OSError):
            message = parent.recv(_MAX_BYTES)
        try:
            if message != _CLOSE:
                linger()
        finally:
            ended.set()
            signal.setitimer(signal.ITIMER_REAL, _CLOSE_TIME)  # this ends a source that blocks

    gc.freeze()  # a collection must not go through all that the fork has inherited
    os.dup2(2, 1)  # a client may print, and the standard output may be JSON
    sys.stdout = sys.stderr
    with contextlib.suppress(OSError, AttributeError):
        raise_priority(_PRIORITY)
    threading.Thread(target=watch, daemon=True).start()
    while not ended.is_set():
        if report := relay.step():
            with contextlib.suppress(OSError):  # while nobody reads, reports are dropped
                parent.send(pickle.dumps(report), socket.MSG_DONTWAIT)
        else:
            clock.sleep_until(clock.now() + _POLL_INTERVAL)
    relay.close()
