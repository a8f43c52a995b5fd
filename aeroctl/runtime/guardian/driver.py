"""How a forked guardian reaches the servos."""

import contextlib
import queue
import threading
from collections.abc import Callable
from functools import cache

import numpy as np

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.flight.protocols import Arm, Clock, Finding
from aeroctl.messages import ArmCommand, Joints
from aeroctl.robots.description import Robot

_READ_TIME = 0.03  # s that a tick waits for the driver
_LAST_CALL_TIME = 2.0  # s that the guardian waits for the torque to go off, or the port to close


class DriverThread:
    """An `Arm` that runs its driver on a thread, which opens it at the first call.

    The driver may be what hung the loop. The guardian then reads NaN, and still lands.
    """

    def __init__(self, opener: Callable[[], Arm], clock: Clock) -> None:
        self._driver, self._clock = cache(opener), clock
        self._calls: queue.SimpleQueue[Callable[[Arm], Joints | None]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Joints | Exception | None] = queue.SimpleQueue()
        self._busy = False
        self._command: ArmCommand | None = None
        threading.Thread(target=self._serve, name="driver", daemon=True).start()

    def _serve(self) -> None:
        while True:
            call = self._calls.get()
            try:
                self._answers.put(call(self._driver()))
            except Exception as error:
                self._answers.put(error)

    def _call(self, call: Callable[[Arm], Joints | None], seconds: float) -> Joints | None:
        """Gives None if the driver does not answer in time, or is still in an earlier call."""
        with contextlib.suppress(queue.Empty):
            if self._busy:
                self._answers.get(timeout=seconds if seconds > _READ_TIME else 0)
            self._busy = True
            self._calls.put(call)
            answer = self._answers.get(timeout=seconds)
            self._busy = False
            if isinstance(answer, Exception):
                raise answer
            return answer
        return None

    def inspect(self) -> list[Finding]:
        return []  # the loop has inspected the servos

    def enable(self) -> None:
        """The loop has turned the torque on. To do so again would drop it to zero."""

    def send(self, command: ArmCommand) -> None:
        """The command goes out with the `read` that follows at once."""
        self._command = command

    def read(self) -> Joints:
        command, self._command = self._command, None

        def exchange(arm: Arm) -> Joints:
            if command:
                arm.send(command)
            return arm.read()

        silent = Joints(self._clock.now(), np.full(3, np.nan), np.full(3, np.nan))
        return self._call(exchange, _READ_TIME) or silent

    def disable(self) -> None:
        self._call(lambda arm: arm.disable(), _LAST_CALL_TIME)
        if self._busy:
            raise LinkError("the servo driver has hung")

    def close(self) -> None:
        self._call(lambda arm: arm.close(), _LAST_CALL_TIME)


def other_threads() -> set[threading.Thread]:
    """The threads that a fork would leave behind, of which some may be a driver's."""
    return set(threading.enumerate()) - {threading.current_thread(), threading.main_thread()}


def reopen(robot: Robot, clock: Clock, inherited: Arm | None = None) -> Arm:
    """A new instance of the robot's driver, with threads of its own.

    In flight, `inherited` is the loop's instance, and the torque is turned on.
    """
    try:
        arm = open_arm(robot, clock)
    except Exception:
        if inherited is None:
            raise
        inherited.close()  # an exclusive port is free once the dead loop's copy is closed here
        arm = open_arm(robot, clock)
    arm.inspect()
    if inherited is not None:
        arm.enable()
    return arm


def retire(arm: Arm) -> None:
    """Closes the loop's instance early, which stops its threads and frees its port."""
    with contextlib.suppress(Exception):
        close, vars(arm)["close"] = arm.close, lambda: None  # its connection would close it again
        close()
