"""The real-time loop. Its thread collects no garbage and touches neither disk nor console."""

import math
from time import perf_counter
from typing import Protocol

import numpy as np

from aeroctl.flight.faults import Fault
from aeroctl.flight.protocols import SERVO_WATCHDOG, Arm, Clock, Vehicle
from aeroctl.flight.script import Script
from aeroctl.flight_log.records import Event, Tick
from aeroctl.messages import ArmCommand, Joints

POLL_INTERVAL = 0.001  # s; a message that arrives while the loop waits is timed to within this


class Supervisor(Protocol):
    """Stands by to take over from the loop."""

    def after_tick(self) -> None: ...

    def dismiss(self) -> None:
        """The script has finished. If it may go limp, the loop turns the torque off next."""


def wait_until(time: float, vehicle: Vehicle, clock: Clock) -> None:
    """Sleeps until `time`, reading the link meanwhile and once more at the end."""
    while (now := clock.now()) < time:
        vehicle.poll()
        clock.sleep_until(min(time, now + POLL_INTERVAL))
    vehicle.poll()


def run_loop(script: Script, arm: Arm, clock: Clock, supervisor: Supervisor | None = None) -> None:
    """Ticks once a period until the script has finished. The servos must be on."""
    try:
        _tick_until_finished(script, arm, clock, supervisor)
    finally:
        script.vehicle.switch_tool(script.robot.tool, on=False)
    if supervisor:
        supervisor.dismiss()
    if script.may_go_limp:
        _turn_off(script, arm)
    script.log.add(Event(clock.now(), "end", script.ending))


def _turn_off(script: Script, arm: Arm) -> None:
    try:
        arm.disable()
    except Exception as error:  # a user's driver may raise anything
        if script.robot.position_loop:  # other servos have a watchdog, which will do it
            script.latch(Fault("torque_left_on", f"switch the arm's power off ({error})"))


def _tick_until_finished(
    script: Script, arm: Arm, clock: Clock, supervisor: Supervisor | None
) -> None:
    period, vehicle = script.robot.period, script.vehicle
    start, count = clock.now(), 0
    while not script.finished:
        due = start + count * period
        wait_until(due, vehicle, clock)
        # The duration is always taken in real time, since a simulated clock stands still in a tick.
        began, stopwatch = clock.now(), perf_counter()
        # Deadlines stay on their grid. Missed ticks are dropped and never caught up.
        count += 1 + max(0, math.floor((began - due) / period + 0.5))

        # The last tick's command is sent now, so that it is one period old, as the law expects.
        joints = _exchange(arm, script.arm_command, began)
        script.tick(began, start + count * period, joints)
        # After a stall inside this tick the setpoint is outdated. The next tick raises the fault.
        setpoint = script.setpoint if clock.now() - began <= SERVO_WATCHDOG else None
        if setpoint:
            vehicle.send(setpoint)
        tool = script.tool and setpoint is not None
        vehicle.switch_tool(script.robot.tool, on=tool)
        goals = script.arm_command.angles
        script.log.add(
            Tick(
                time=due,
                lateness=began - due,
                duration=perf_counter() - stopwatch,
                stage=script.stage,
                joints=joints.angles.tolist(),
                torque=script.arm_command.torque.tolist(),
                setpoint=setpoint.numbers() if setpoint else None,
                tool=tool,
                goal_angles=None if goals is None else goals.tolist(),
            )
        )
        if supervisor and not script.finished:
            supervisor.after_tick()


def _exchange(arm: Arm, command: ArmCommand, now: float) -> Joints:
    try:
        arm.send(command)
        return arm.read()
    except Exception as error:  # a user's driver may raise, and the vehicle must still land
        return Joints(now, np.full(3, np.nan), np.full(3, np.nan), f"the driver raised {error!r}")
