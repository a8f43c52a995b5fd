"""Runs a log's observations through a real tracker, to see whether it commands the same."""

from dataclasses import dataclass

import numpy as np

from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Step
from aeroctl.policy import Policy
from aeroctl.tracker import Beam, Tracker

TOLERANCE = 1e-7  # in SI units; a filter's first steps make a torque's rounding error about 1e-9


@dataclass(frozen=True)
class Replay:
    steps: int
    matching: int  # the steps before the first one that differs
    largest_difference: float  # of a torque or a setpoint, in SI units


def replay(log: FlightLog) -> Replay:
    """Each step is given the beam that it reached in flight, so that timing plays no part.

    The tracker is then told the command that was really sent. Otherwise another processor's
    rounding would grow, since the logged readings do not answer to the replayed commands.
    """
    header = log.header
    policy = Policy(log.policy, f"in {log.path}") if log.policy else None
    tracker = Tracker(
        log.curve,
        header.speed,
        robot=header.robot,
        policy=policy,
        beam="nominal",
        tuning=header.tuning,
        max_wind=header.max_wind,
    )
    steps, matching, largest = 0, 0, 0.0
    for step in log.entries():
        if not isinstance(step, Step):
            continue
        if step.stop is not None:
            tracker.stop(step.stop)
        beam: Beam = step.beam if all(step.beam) else "nominal"
        command = tracker.step(step.observation(), beam=beam)
        tracker.kernel.overrule(step.arm_command())
        numbers = ("torque", "base_position", "base_velocity", "base_yaw")
        difference = max(
            float(np.abs(getattr(command, n) - np.array(getattr(step, n))).max()) for n in numbers
        )
        states = ("tool", "phase", "faults", "beam")
        same = difference <= TOLERANCE and all(
            getattr(command, n) == getattr(step, n) for n in states
        )
        matching += same and matching == steps
        steps, largest = steps + 1, max(largest, difference)
    return Replay(steps, matching, largest)
