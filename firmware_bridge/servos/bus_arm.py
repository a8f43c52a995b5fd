"""What the drivers of all bus servos share: the inspection, and the reading in each tick."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos.bus import Bus, Field, Reply
from aeroctl.flight.protocols import Clock, Finding
from aeroctl.messages import Joints
from aeroctl.robots.description import Robot

STEPS_PER_TURN = 4096
STEP = math.tau / STEPS_PER_TURN  # rad
START_HEAT_MARGIN = 20  # degrees C under a servo's limit, above which no flight starts
FLIGHT_HEAT_MARGIN = 10  # degrees C under that limit, at which a flight ends
_READ_SHARE = 0.4  # of a period, for all three replies


class ServoState(NamedTuple):
    """One servo's reading, in its own direction."""

    steps: int
    rate: float  # rad/s
    temperature: int  # degrees C
    error: str | None  # in words that follow the servo's name


class BusArm(ABC):
    """An `Arm` of three servos on one bus."""

    _bus_type: ClassVar[type[Bus]]
    _state_field: ClassVar[Field]  # all that is read in each tick

    def __init__(self, robot: Robot, clock: Clock) -> None:
        assert robot.servos is not None
        self._robot, self._servos, self._clock = robot, robot.servos, clock
        self._ids, self._directions = robot.servos.ids, np.array(robot.servos.directions)
        self._middles = np.add(robot.arm.min_angle, robot.arm.max_angle) / 2
        self._heat_limits = np.full(3, np.nan)  # degrees C, once each servo has been identified
        self._heard_at = np.full(3, -np.inf)
        self.bus = self._bus_type(robot.servos, clock)

    @abstractmethod
    def _identify(self, joint: int) -> str:
        """Learns the servo's units and heat limit, and returns its model's name.

        Raises `LinkError` if the servo cannot be used.
        """

    @abstractmethod
    def _configure(self, joint: int) -> str:
        """Sets the servo up with its torque off, and says how. Raises `LinkError`."""

    @abstractmethod
    def _state(self, joint: int, reply: Reply) -> ServoState: ...

    def inspect(self) -> list[Finding]:
        findings = []
        for joint, servo in enumerate(self._ids):
            try:
                findings.append(Finding(f"servo {servo}", True, self._prepare(joint)))
            except LinkError as error:
                findings.append(Finding(f"servo {servo}", False, str(error)))
        timer = Path(
            "/sys/bus/usb-serial/devices", Path(self._servos.port).resolve().name, "latency_timer"
        )
        if timer.exists() and int(timer.read_text()) > 1:
            findings.append(
                Finding("servo port", False, f"it holds replies back; write 1 to {timer}")
            )
        return findings

    def _prepare(self, joint: int) -> str:
        """Returns what was found, or raises `LinkError`."""
        name = self._identify(joint)
        settings = self._configure(joint)
        temperature, limit = self._ask_state(joint).temperature, self._heat_limits[joint]
        if temperature > (warmest := limit - START_HEAT_MARGIN):
            raise LinkError(
                f"it is at {temperature} C and shuts down at {limit:g}; let it cool to {warmest:g}"
            )
        return f"{name}, {temperature} C, {settings}"

    def _ask_state(self, joint: int) -> ServoState:
        return self._state(joint, self.bus.ask(self._ids[joint], self._state_field))

    def read(self) -> Joints:
        time, (steps, rates), errors = self._clock.now(), np.full((2, 3), np.nan), []
        for servo, reply in self._read_all(self._state_field).items():
            joint = self._ids.index(servo)
            steps[joint], rates[joint], temperature, error = self._state(joint, reply)
            self._heard_at[joint] = time
            if error:
                errors.append(f"servo {servo} {error}")
            elif temperature >= (limit := self._heat_limits[joint]) - FLIGHT_HEAT_MARGIN:
                errors.append(f"servo {servo} is at {temperature} C, and shuts down at {limit:g}")
        angles = self._directions * (steps * STEP - self._servos.zero_offsets)
        # A servo may count whole turns from wherever it was switched on.
        angles = self._middles + (angles - self._middles + math.pi) % math.tau - math.pi
        return Joints(time, angles, self._directions * rates, errors[0] if errors else None)

    def close(self) -> None:
        self.bus.port.close()

    def _read_all(self, field: Field) -> dict[int, Reply]:
        return self.bus.read_all(field, _READ_SHARE * self._robot.period)

    def _write_all(self, field: Field, value: int) -> None:
        self.bus.write(field, dict.fromkeys(self._ids, value))
