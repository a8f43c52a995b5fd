"""`fly` over MAVLink in real time: connect, check, confirm, fly."""

import argparse
import contextlib
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from aeroctl.cli.connect import connected, finding_lines, preflight, require_passed
from aeroctl.cli.injection import FaultyWorker, poisoned
from aeroctl.errors import Error
from aeroctl.firmware_bridge.px4 import Px4
from aeroctl.firmware_bridge.sim_arm import SimArm
from aeroctl.flight import loop
from aeroctl.flight.mission import Mission
from aeroctl.flight.protocols import Arm, Clock
from aeroctl.flight.realtime import SystemClock, real_time
from aeroctl.flight.recorder import Recorder
from aeroctl.flight.records import Event
from aeroctl.flight.worker import ThreadWorker, Worker
from aeroctl.tracker import Tracker

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


def fly_live(tracker: Tracker, name: str, path: Path, arguments: argparse.Namespace) -> str | None:
    """Returns the simulator's strike, if there was one."""
    clock = SystemClock()
    with contextlib.ExitStack() as stack:
        link = (arguments.connection, arguments.arm)
        if arguments.connection is None:
            link = stack.enter_context(_own_simulator(tracker, arguments))
        px4, arm = stack.enter_context(connected(*link, arguments.system, tracker.robot, clock))
        findings = preflight(px4, arm, tracker.robot, tracker.policy, tracker)
        print(finding_lines(findings), file=sys.stderr)
        require_passed(findings)
        if arguments.connection is not None and not arguments.yes:
            _confirm(px4, tracker)
        if isinstance(arm, SimArm) and arm.planner_fault() == "critic-nan" and tracker.policy:
            tracker = Tracker(
                tracker.curve,
                tracker.speed,
                robot=tracker.robot,
                policy=poisoned(tracker.policy),
                beam=tracker.beam,
            )
        log = stack.enter_context(contextlib.closing(Recorder(path, tracker, name, clock.now())))
        _fly(tracker, px4, arm, clock, log, stack)
        return arm.strike if isinstance(arm, SimArm) else None


def _fly(
    tracker: Tracker, px4: Px4, arm: Arm, clock: Clock, log: Recorder, stack: contextlib.ExitStack
) -> None:
    for missing in stack.enter_context(real_time()):
        log.add(Event(clock.now(), "notice", "flying without", missing))
    worker: Worker = stack.enter_context(contextlib.closing(ThreadWorker(clock)))
    loop.wait_until(clock.now() + 0.3, px4, clock)  # hears what came while the log was opened
    if isinstance(arm, SimArm):
        worker = FaultyWorker(worker, clock, arm.planner_fault)
        mission = Mission(tracker, px4, worker, clock, log, arm.true_tip)
    else:
        mission = Mission(tracker, px4, worker, clock, log)
    for number in _STOP_SIGNALS:
        earlier = signal.signal(number, lambda caught, _: mission.stop(signal.Signals(caught).name))
        stack.callback(signal.signal, number, earlier)
    loop.fly(mission, px4, arm, clock, log)


def _confirm(px4: Px4, tracker: Tracker) -> None:
    action = "take over from the pilot" if px4.status.in_air else "arm and take off"
    plan = f"power the arm, {action}, fly {tracker.curve.length:.1f} m of curve and land"
    if not sys.stdin.isatty():
        raise Error(f"this would {plan}; confirm on a terminal, or give --yes")
    print(f"This will {plan}. Type yes to go: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise Error("not confirmed, so nothing was moved; type yes to fly")
    # What queued up meanwhile is history, and a heartbeat comes only once a second.
    loop.wait_until(px4.clock.now() + 1.1, px4, px4.clock)


@contextlib.contextmanager
def _own_simulator(tracker: Tracker, arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """On free loopback ports, with a wall behind this curve and the ground below it."""
    route = tracker.route
    x, y, _ = route.base[0]
    options = {
        "--listen": "127.0.0.1:0",
        "--arm": "127.0.0.1:0",
        "--wall": -route.wall.min(),
        "--robot": arguments.robot,
        "--condition": arguments.condition,
        "--seed": arguments.seed,
    }
    command = [sys.executable, "-m", "aeroctl", "sim", "--attached"]
    command += [f"{option}={value}" for option, value in options.items() if value is not None]
    command += [f"--fault={fault}" for fault in arguments.fault]
    command += [
        "--start",
        *(f"{value:.3f}" for value in (x - 0.8, y, route.base[:, 2].min() - 1.5)),
    ]
    # In a session of its own, so that Ctrl-C leaves it running for the retreat and the landing.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as process:
        assert process.stdout and process.stderr
        connection, _, arm = process.stdout.readline().strip().partition(" ")
        if not arm:
            last_words = process.stderr.read().strip().rpartition("\n")[2]
            raise Error(
                last_words.removeprefix("aeroctl: ")
                or "the simulator did not start; try aeroctl sim"
            )
        try:
            yield connection, arm
        finally:
            process.terminate()
