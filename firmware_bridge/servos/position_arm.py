"""What the drivers of position servos share: the goals' range, and switching the torque safely."""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos.bus import Field
from aeroctl.firmware_bridge.servos.bus_arm import STEP, STEPS_PER_TURN, BusArm
from aeroctl.flight.protocols import Clock
from aeroctl.geometry import Array
from aeroctl.messages import ArmCommand
from aeroctl.robots.description import JOINT_NAMES, Robot

OVERTRAVEL = 0.1  # rad by which a joint may read past its stops, all of which must avoid the seam
TOP_RATE = 2.0  # rad/s up to which the duty limit leaves max_torque; unfolding is nearly this fast
MAX_GAIN_RATIO = 1.5  # between the file's gain and what its P register gives, either way


class PositionTable(NamedTuple):
    """The registers that every position servo has, and their scales."""

    torque_enable: Field
    goal: Field
    duty_limit: Field
    full_duty: int  # the value of `duty_limit` that allows the whole supply voltage
    duty_gain: float  # the share of the supply voltage for each rad of error and unit of P


class PositionArm(BusArm):
    """Servos that hold their last goal for as long as they have power."""

    _table: ClassVar[PositionTable]

    def __init__(self, robot: Robot, clock: Clock) -> None:
        super().__init__(robot, clock)
        arm, servos, table = robot.arm, self._servos, self._table
        assert robot.position_loop is not None and servos.p_gains is not None
        self._loop, self._p_gains = robot.position_loop, servos.p_gains
        # The zeros are taken in the turn that puts the middle of each joint's range in 0 to 4095.
        middles = self._directions * self._middles
        self._zeros = (middles + servos.zero_offsets) % math.tau - middles
        full_error = np.divide(arm.max_torque, self._loop.gain)  # rad
        self._stop_steps = self._range_in_steps(np.zeros(3))
        self._goal_steps = self._range_in_steps(full_error).clip(0, STEPS_PER_TURN - 1)
        self._limit_steps = self._range_in_steps(np.maximum(full_error, OVERTRAVEL))
        self._limit_steps = self._limit_steps.clip(0, STEPS_PER_TURN - 1)
        # The duty has to overcome the back-EMF as well.
        top_error = full_error + TOP_RATE * np.divide(self._loop.damping, self._loop.gain)
        duties = np.minimum(table.duty_gain * top_error * servos.p_gains, 1)
        self._duty_limits: list[int] = np.ceil(duties * table.full_duty).astype(int).tolist()
        self._enabled = False

    @abstractmethod
    def _require_sound(self, joint: int) -> None:
        """Raises `LinkError` if the servo has an error, or a setting that is the user's to mend."""

    @abstractmethod
    def _settings(self, joint: int) -> dict[Field, int]:
        """What the model assumes of the servo, in the order in which to set it."""

    def _running_settings(self, joint: int) -> dict[Field, int]:
        """What is set last, once the goal is where the joint is."""
        return {self._table.duty_limit: self._duty_limits[joint]}

    def _steps(self, angles: ArrayLike) -> Array:
        steps: Array = np.round((self._directions * np.asarray(angles) + self._zeros) / STEP)
        return steps

    def _range_in_steps(self, margins: Array) -> Array:
        """Each servo's lowest and highest position as two rows, `margins` rad beyond the stops."""
        arm = self._robot.arm
        low = arm.min_angle + np.minimum(arm.encoder_offsets, 0) - margins
        high = arm.max_angle + np.maximum(arm.encoder_offsets, 0) + margins
        return np.sort([self._steps(low), self._steps(high)], axis=0)

    def _position_limits(self, joint: int) -> list[int]:
        """The lowest and highest goal that the servo itself is to accept."""
        return [int(steps) for steps in self._limit_steps[:, joint]]

    def _configure(self, joint: int) -> str:
        servo, table = self._ids[joint], self._table
        self._require_sound(joint)
        if self.bus.get(servo, table.torque_enable):
            if self.bus.get(servo, table.duty_limit):
                raise LinkError(
                    "its torque is on; support the arm, power it off and on, and stow it"
                )
            self.bus.set(servo, table.torque_enable, 0)  # with no duty, it holds nothing
        self._require_clear_of_seam(joint)
        self._require_modelled_gain(joint)
        self.bus.ensure(servo, self._settings(joint))
        duty = self._duty_limits[joint] / table.full_duty
        return f"position mode, P {self._p_gains[joint]}, at most {duty:.0%} of the supply"

    def _require_clear_of_seam(self, joint: int) -> None:
        low, high = self._stop_steps[:, joint]
        if low < OVERTRAVEL / STEP or high > STEPS_PER_TURN - 1 - OVERTRAVEL / STEP:
            turn = math.degrees(math.pi - (low + high) / 2 * STEP)
            raise LinkError(
                f"the {JOINT_NAMES[joint]}'s range is steps {low:.0f} to {high:.0f}, at or across "
                f"the encoder's seam of 4095 to 0; refit the horn so that it reads {turn:+.0f} "
                "degrees from now, and correct zero_offsets"
            )

    def _require_modelled_gain(self, joint: int) -> None:
        """A goal is an angle plus a torque over the gain, so a wrong gain gives a wrong torque."""
        stall = self._loop.damping[joint] * self._robot.arm.free_speed  # N m at the whole supply
        given = self._table.duty_gain * self._p_gains[joint] * stall
        if not 1 / MAX_GAIN_RATIO < given / self._loop.gain[joint] < MAX_GAIN_RATIO:
            raise LinkError(
                f"P {self._p_gains[joint]} gives {given:.3g} N m/rad, and position_loop.gain is "
                f"{self._loop.gain[joint]:g}; check those, position_loop.damping and arm.free_speed"
            )

    def enable(self) -> None:
        """Each servo has no duty until its goal is where it is, so that no old goal can act."""
        table = self._table
        # Most settings are lost with the power, which may have been off since the inspection.
        for joint, servo in enumerate(self._ids):
            if not self.bus.get(servo, table.torque_enable):
                self.bus.ensure(servo, self._settings(joint))
        for joint, servo in enumerate(self._ids):
            self.bus.set(servo, table.duty_limit, 0)
            self.bus.write(table.goal, {servo: self._present_steps(joint)})
            self.bus.set(servo, table.torque_enable, 1)
            self.bus.set(servo, table.goal, self._present_steps(joint))
            for field, value in self._running_settings(joint).items():
                self.bus.set(servo, field, value)
        self._enabled = True

    def _present_steps(self, joint: int) -> int:
        # A Dynamixel counts whole turns while its torque is off, and drops them when it comes on.
        steps = self._ask_state(joint).steps % STEPS_PER_TURN
        low, high = self._position_limits(joint)
        if not low <= steps <= high:
            raise LinkError(
                f"the {JOINT_NAMES[joint]} is outside its range; stow it, and check zero_offsets"
            )
        return steps

    def send(self, command: ArmCommand) -> None:
        """A servo that is given no finite goal keeps its last one."""
        if command.angles is None:
            return
        steps = self._steps(command.angles).clip(*self._goal_steps)
        given = np.flatnonzero(np.isfinite(command.angles))
        if given.size:
            self.bus.write(self._table.goal, {self._ids[j]: int(steps[j]) for j in given})

    def disable(self) -> None:
        """Raises `LinkError` unless every servo confirms it, since no watchdog will do it later.

        The duty is cut as well, because a goal turns a Feetech's torque on, and a loop that wakes
        from a hang may still send one.
        """
        self._enabled, failures = False, []
        fields = (self._table.duty_limit, self._table.torque_enable)
        for field in fields:
            self._write_all(field, 0)
        for servo in self._ids:
            try:
                self.bus.ensure(servo, dict.fromkeys(fields, 0))
            except LinkError as error:
                failures.append(error)
        if failures:
            raise failures[0]
