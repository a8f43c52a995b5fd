"""Three Dynamixel X servos, in current mode or in position mode."""

import contextlib
import math

import numpy as np

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos import dynamixel_table as table
from aeroctl.firmware_bridge.servos.bus import Field, Reply
from aeroctl.firmware_bridge.servos.bus_arm import STEP, BusArm, ServoState
from aeroctl.firmware_bridge.servos.dynamixel_models import current_unit, model_name
from aeroctl.firmware_bridge.servos.position_arm import PositionArm, PositionTable
from aeroctl.flight.protocols import SERVO_WATCHDOG, Clock
from aeroctl.messages import ArmCommand
from aeroctl.robots.description import Robot

_WATCHDOG_UNITS = round(SERVO_WATCHDOG / table.WATCHDOG_UNIT)


class _Dynamixel(BusArm):
    _bus_type = table.DynamixelBus
    _state_field = table.PRESENT

    def _identify(self, joint: int) -> str:
        return self._adopt(joint, *self.bus.ask(self._ids[joint], table.IDENTITY).values)

    def _adopt(self, joint: int, model: int, heat_limit: int) -> str:
        self._heat_limits[joint] = heat_limit
        return model_name(model)

    def _state(self, joint: int, reply: Reply) -> ServoState:
        rate, steps, temperature = reply.values
        error = "reports a hardware error" if reply.error & table.ALERT else None
        return ServoState(steps, rate * table.VELOCITY_UNIT, temperature, error)

    def _require_no_error(self, servo: int) -> None:
        if error := self.bus.get(servo, table.HARDWARE_ERROR):
            raise LinkError(
                f"hardware error {error:#04x}; find its cause, then power it off and on"
            )


class DynamixelArm(_Dynamixel):
    """In current mode. The servos' watchdog frees the arm if nothing talks to them."""

    def __init__(self, robot: Robot, clock: Clock) -> None:
        super().__init__(robot, clock)
        # These follow from each servo's model. Until that is known, it is given no current.
        self._torque_units, self._limits = np.full(3, np.nan), np.zeros(3, int)

    def _adopt(self, joint: int, model: int, heat_limit: int) -> str:
        assert self._servos.torque_constants is not None
        self._torque_units[joint] = unit = self._servos.torque_constants[joint] * current_unit(
            model
        )
        self._limits[joint] = math.floor(self._robot.arm.max_torque[joint] / unit)
        return super()._adopt(joint, model, heat_limit)

    def _configure(self, joint: int) -> str:
        bus, servo = self.bus, self._ids[joint]
        self._require_no_error(servo)
        if bus.get(servo, table.TORQUE_ENABLE):
            tripped = bus.get(servo, table.BUS_WATCHDOG) == table.TRIPPED
            if not tripped or bus.get(servo, table.OPERATING_MODE) != table.CURRENT_MODE:
                raise LinkError("its torque is on; stow the arm, then power it off and on")
            # A killed flight leaves this state. The torque goes off first, because clearing the
            # watchdog would bring back the old goal current.
            bus.set(servo, table.TORQUE_ENABLE, 0)
        settings = {
            table.RETURN_DELAY: 0,
            table.OPERATING_MODE: table.CURRENT_MODE,
            table.CURRENT_LIMIT: int(self._limits[joint]),
            table.BUS_WATCHDOG: 0,
        }
        bus.ensure(servo, settings)
        bus.set(servo, table.BUS_WATCHDOG, _WATCHDOG_UNITS)
        return f"current mode, watchdog {SERVO_WATCHDOG:g} s"

    def enable(self) -> None:
        # A goal left over from an earlier flight, or from a change of mode, would act at once.
        for field, value in (
            (table.BUS_WATCHDOG, 0),
            (table.GOAL_CURRENT, 0),
            (table.BUS_WATCHDOG, _WATCHDOG_UNITS),
            (table.TORQUE_ENABLE, 1),
        ):
            for servo in self._ids:
                self.bus.set(servo, field, value)
        self._heard_at[:] = self._clock.now()

    def send(self, command: ArmCommand) -> None:
        if np.isnan(self._torque_units).any():  # it has taken over an arm that it did not inspect
            for servo, reply in self._read_all(table.IDENTITY).items():
                with contextlib.suppress(LinkError):
                    self._adopt(self._ids.index(servo), *reply.values)
        if self._clock.now() - self._heard_at.min() > 0.8 * SERVO_WATCHDOG:
            # A watchdog that has tripped refuses goals until it is cleared.
            self._write_all(table.BUS_WATCHDOG, 0)
            self._write_all(table.BUS_WATCHDOG, _WATCHDOG_UNITS)
        units = np.nan_to_num(self._directions * command.torque / self._torque_units).round()
        goals = units.clip(-self._limits, self._limits).astype(int).tolist()
        self.bus.write(table.GOAL_CURRENT, dict(zip(self._ids, goals, strict=True)))

    def disable(self) -> None:
        self._write_all(table.TORQUE_ENABLE, 0)


class DynamixelPositionArm(_Dynamixel, PositionArm):
    """In position mode, with the watchdog off.

    In this mode a watchdog that trips does not free the joint. It only makes the servo refuse
    goals, which would then be the guardian's.
    """

    _table = PositionTable(
        table.TORQUE_ENABLE,
        table.GOAL_POSITION,
        table.GOAL_PWM,
        table.FULL_PWM,
        duty_gain=1 / (table.P_GAIN_DIVISOR * STEP * table.FULL_PWM),
    )

    def _require_sound(self, joint: int) -> None:
        self._require_no_error(self._ids[joint])
        # An offset parts the seam from step 0, and position mode ignores a large one.
        if offset := self.bus.get(self._ids[joint], table.HOMING_OFFSET):
            raise LinkError(f"its homing offset is {offset}; set it to 0, and correct zero_offsets")

    def _settings(self, joint: int) -> dict[Field, int]:
        drive_mode = self.bus.get(self._ids[joint], table.DRIVE_MODE)
        low, high = self._position_limits(joint)
        return {
            table.BUS_WATCHDOG: 0,
            table.RETURN_DELAY: 0,
            table.DRIVE_MODE: drive_mode & ~table.PROFILE_AND_AUTO_TORQUE,
            table.OPERATING_MODE: table.POSITION_MODE,
            table.PWM_LIMIT: table.FULL_PWM,
            table.MIN_POSITION: low,
            table.MAX_POSITION: high,
            table.P_GAIN: self._p_gains[joint],
            table.I_GAIN: 0,
            table.D_GAIN: self._servos.d_gains[joint],
            table.VELOCITY_FEEDFORWARD: 0,
            table.ACCELERATION_FEEDFORWARD: 0,
            table.PROFILE_VELOCITY: 0,
            table.PROFILE_ACCELERATION: 0,
        }
