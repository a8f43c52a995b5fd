"""The `Arm` of `aeroctl sim`."""

import numpy as np

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.simulator import ServoReply, ServoRequest, SimulatorClient
from aeroctl.flight.protocols import SERVO_WATCHDOG, Clock, Finding
from aeroctl.messages import ArmCommand, Joints

_READ_TIMEOUT = 0.005  # s, in flight
_SETUP_TIMEOUT = 0.2  # s, before the flight
_SETUP_TRIES = 10


class SimulatedArm:
    def __init__(self, simulator: SimulatorClient, clock: Clock) -> None:
        self._simulator, self._clock = simulator, clock

    def inspect(self) -> list[Finding]:
        watchdog = self._set_up(ServoRequest(watchdog=SERVO_WATCHDOG)).watchdog
        if self._simulator.position_servos:
            return [Finding("servos", True, "simulated, position mode")]
        return [
            Finding("servos", watchdog == SERVO_WATCHDOG, f"simulated, watchdog {watchdog:g} s")
        ]

    def enable(self) -> None:
        self._set_up(ServoRequest(torque=(0, 0, 0), enable=True))

    def send(self, command: ArmCommand) -> None:
        angles = None if command.angles is None else command.angles.tolist()
        self._simulator.send(ServoRequest(torque=command.torque.tolist(), angles=angles))

    def read(self) -> Joints:
        asked_at = self._clock.now()
        reply = self._simulator.ask(ServoRequest(), _READ_TIMEOUT)
        if reply is None:
            return Joints(asked_at, np.full(3, np.nan), np.full(3, np.nan))
        time = self._clock.now() - reply.age
        return Joints(time, np.array(reply.angles), np.array(reply.rates), reply.error)

    def disable(self) -> None:
        request = ServoRequest(enable=False)
        if not self._simulator.ask(request, _READ_TIMEOUT) and self._simulator.position_servos:
            self._set_up(request)

    def close(self) -> None:
        self._simulator.close()

    def _set_up(self, request: ServoRequest) -> ServoReply:
        for _ in range(_SETUP_TRIES):
            if reply := self._simulator.ask(request, _SETUP_TIMEOUT):
                return reply
        raise LinkError(
            "the simulator's arm does not answer; start aeroctl sim of this release, or give its "
            "address with --arm"
        )
