"""The pre-flight check of the guardian: a real handover, with the torque off."""

import math
from collections.abc import Set
from dataclasses import dataclass
from functools import partial
from threading import Thread

import numpy as np

from aeroctl.flight.loop import POLL_INTERVAL, wait_until
from aeroctl.flight.protocols import Arm, Finding
from aeroctl.flight.safety.monitor import LINK_SILENCE
from aeroctl.flight.script import LIMP
from aeroctl.robots.description import Robot
from aeroctl.runtime.connection import Connection
from aeroctl.runtime.guardian.board import Board
from aeroctl.runtime.guardian.driver import other_threads, reopen
from aeroctl.runtime.guardian.standby import START_TIME, standby_for

MAX_REACTION = 0.15  # s from the loop's last tick until the guardian has taken over
_TRIES = 3  # so that one hiccup of the computer does not refuse a flight
_DRIVER_TIME = 1.0  # s that the driver may take to give its first reading there
_DRIVER_REMEDY = "the driver must work in a fork, or open a second time"


@dataclass(frozen=True)
class Proof:
    finding: Finding
    reopens: bool = False  # whether the guardian needs an instance of the driver of its own


@dataclass(frozen=True)
class _Trial:
    """Times are in seconds since the loop's last beat, and infinite for what never happened."""

    took_over: float = math.inf
    read_arm: float = math.inf
    heard_px4: bool = False


def guardian_finding(link: Connection, robot: Robot) -> Finding:
    """Lets the loop fall silent, and sees whether the guardian gets the link and the arm."""
    return prove(link, robot).finding


def prove(link: Connection, robot: Robot, threads: Set[Thread] = frozenset()) -> Proof:
    """`threads` ran before the connection was opened. Any others are taken for the driver's."""
    own_driver = not link.simulator and robot.servos is not None and ":" in robot.servos.driver
    # A fork has none of the threads that a user's driver may depend on.
    ways = ([True] if other_threads() - threads else [False, True]) if own_driver else [False]
    for reopens in ways:
        for _ in range(_TRIES):
            trial = _hand_over(link, robot, reopens)
            reaction = trial.took_over if own_driver else trial.read_arm
            if trial.heard_px4 and reaction <= MAX_REACTION:
                break
        if math.isfinite(trial.read_arm):
            break
    else:
        reopens = own_driver  # its port may yet open, once the loop's process is dead
    return Proof(_judge(trial, robot, own_driver), reopens)


def _judge(trial: _Trial, robot: Robot, own_driver: bool) -> Finding:
    if math.isinf(trial.took_over):
        return Finding("guardian", False, "its process did not run; check the limits on processes")
    if not trial.heard_px4:
        return Finding("guardian", False, "it did not hear PX4; check the connection")
    if math.isfinite(trial.read_arm):
        found = f"took over, heard PX4 and read the arm {trial.read_arm:.3f} s after the last tick"
    elif own_driver and robot.position_loop:
        found = "it cannot take the arm, whose position servos nothing else would stow or turn off"
        return Finding("guardian", False, f"{found}; {_DRIVER_REMEDY}")
    elif own_driver:
        found = (
            f"took over the link after {trial.took_over:.3f} s but NOT the arm, which would drop; "
            f"{_DRIVER_REMEDY}"
        )
    else:
        return Finding("guardian", False, "it could not read the arm; check the servos")
    return Finding.of(
        "guardian",
        (trial.took_over if own_driver else trial.read_arm) <= MAX_REACTION,
        found,
        f"the limit is {MAX_REACTION} s, so stop other programs or permit real-time priority",
    )


def _hand_over(link: Connection, robot: Robot, reopens: bool) -> _Trial:
    board, clock = Board(), link.px4.clock
    standby = standby_for(link, board)
    reopens = reopens and standby.separate
    board.beat(clock.now() + START_TIME, LIMP, 0.0)
    try:
        standby.start(
            partial(_probe, link, board, reopens),
            partial(reopen, robot, clock) if reopens else lambda: link.arm,
        )
    except OSError:
        return _Trial()
    link.px4.wait_for(lambda: bool(board.watching), START_TIME)
    board.beat(clock.now(), LIMP, 0.0)
    return standby.wait() or _Trial()


def _probe(link: Connection, board: Board, reopened: bool, arm: Arm) -> _Trial:
    """The guardian's part. It sends no command to PX4 or the servos."""
    px4, clock, beat_at = link.px4, link.px4.clock, board.last_beat()[0]
    px4.poll()
    took_at, read_at = clock.now(), math.inf
    while math.isinf(read_at) and clock.now() < took_at + _DRIVER_TIME:
        try:
            joints = arm.read()
        except Exception:  # a user's driver may raise anything
            break
        # A driver that has lost its threads goes on giving the reading from before the fork.
        if np.isfinite(joints.angles).all() and joints.time > beat_at:
            read_at = clock.now()
        wait_until(clock.now() + POLL_INTERVAL, px4, clock)
    heard = px4.wait_for(lambda: px4.status.heard_at > took_at, LINK_SILENCE)
    if reopened and math.isfinite(read_at):
        arm.close()
    return _Trial(took_at - beat_at, read_at - beat_at, heard)
