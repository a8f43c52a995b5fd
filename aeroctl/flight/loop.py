"""The real-time loop. Its thread collects no garbage and touches neither disk nor console."""

import math

from aeroctl.flight.mission import Mission
from aeroctl.flight.protocols import Arm, Clock, Vehicle
from aeroctl.flight.records import Log, Tick

POLL_INTERVAL = 0.001  # s: what arrives while the loop waits is timed to within this


def wait_until(time: float, vehicle: Vehicle, clock: Clock) -> None:
    """Keeps reading the link meanwhile, and at least once."""
    while (now := clock.now()) < time:
        vehicle.poll()
        clock.sleep_until(min(time, now + POLL_INTERVAL))
    vehicle.poll()


def fly(mission: Mission, vehicle: Vehicle, arm: Arm, clock: Clock, log: Log) -> None:
    """Turns the servos on and ticks until the mission ends."""
    period = mission.robot.period
    arm.enable()
    start, count = clock.now(), 0
    while not mission.finished:
        wait_until(start + count * period, vehicle, clock)
        began = clock.now()
        lateness = began - (start + count * period)
        # Deadlines stay on their grid, and those already missed are dropped rather than caught up.
        count += 1 + max(0, math.floor(lateness / period + 0.5))
        deadline = start + count * period

        # A torque waits for this moment, so that it is always one period old, as the law expects.
        arm.write(mission.torque)
        joints = arm.read()
        mission.tick(began, deadline, joints)
        if setpoint := mission.setpoint:
            vehicle.send(setpoint)
        log.add(
            Tick(
                time=began - lateness,
                lateness=lateness,
                duration=clock.now() - began,
                stage=mission.stage,
                joints=joints.angles.tolist(),
                torque=mission.torque.tolist(),
                setpoint=setpoint
                and [*setpoint.position.tolist(), *setpoint.velocity.tolist(), setpoint.yaw],
                tool=mission.tool,
            )
        )
    if mission.may_go_limp:
        arm.disable()
