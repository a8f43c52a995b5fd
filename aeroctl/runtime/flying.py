"""The one way to fly a mission or a bench run: connect, check, confirm, run and log."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from aeroctl.errors import Error
from aeroctl.files import PathLike
from aeroctl.firmware_bridge.sensors.catalogue import SIMULATOR
from aeroctl.firmware_bridge.sensors.source import SourceClass
from aeroctl.flight.bench.motion import SWING_TIME, plan_bench_motion
from aeroctl.flight.bench.run import FOLD_TIME, UNFOLD_TIME, BenchRun
from aeroctl.flight.loop import wait_until
from aeroctl.flight.mission import TrackingMission
from aeroctl.flight.protocols import Finding
from aeroctl.flight.realtime import real_time
from aeroctl.flight.script import Script
from aeroctl.flight.worker import ThreadWorker
from aeroctl.flight_log.header import header_of
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.paths import new_log_path
from aeroctl.flight_log.recorder import Recorder
from aeroctl.flight_log.records import Event
from aeroctl.processes import STOP_SIGNALS
from aeroctl.reports.flight_page import write_report
from aeroctl.reports.summary import Columns
from aeroctl.robots.description import Robot
from aeroctl.runtime.checks import check_bench, check_flight, require_passed
from aeroctl.runtime.confirmation import Confirm, ask_on_terminal
from aeroctl.runtime.connection import Connection, connect
from aeroctl.runtime.guardian.driver import other_threads
from aeroctl.runtime.guardian.guarding import Guardian
from aeroctl.runtime.guardian.proof import prove
from aeroctl.runtime.injection import FaultyWorker
from aeroctl.runtime.result import FlightResult
from aeroctl.runtime.simulation import Simulation
from aeroctl.tracker import Tracker

_CATCH_UP_TIME = 0.3  # s of reading the link after the log has been opened
_HEARTBEAT_TIME = 1.1  # s in which PX4 is sure to have sent a new heartbeat

Target = str | Simulation | Connection
OnChecks = Callable[[list[Finding]], None]


@dataclass(frozen=True)
class BenchResult:
    faults: dict[str, str]  # the name and detail of each
    log: Path | None


def fly(
    tracker: Tracker,
    connection: Target,
    *,
    log: PathLike | MemoryLog | None = None,
    confirm: Confirm | None = None,
    name: str = "flight",
    arm: str | None = None,
    system: int | None = None,
    mocap: str | SourceClass | None = None,
    on_checks: OnChecks | None = None,
) -> FlightResult:
    """Checks the vehicle, takes off, flies the tracker's curve, lands and writes a report.

    Ctrl-C, or `tracker.stop()` from any thread, makes the vehicle retreat and land. A fault in
    flight does not raise; the result names it. If this process hangs or dies, a guardian process
    retreats and lands.

    Args:
        tracker: One that has not been stepped yet.
        connection: udp:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, /dev/DEVICE[,BAUD], or a
            `Simulation`.
        log: A new .mcap file, beside which the report is written. By default it is in `logs/`.
        confirm: Is called with what is about to happen, after the checks have passed. Nothing
            moves unless it returns True. By default a `Simulation` goes ahead, and any other
            connection asks on the terminal.
        name: The title of the log and the report.
        arm: "robot" for the robot file's servos, or the HOST:PORT of a simulator's arm. By
            default a simulated PX4 gets the simulator's arm, and a real one gets the servos.
        system: PX4's system id, if the link carries several.
        mocap: Motion capture for the tracker and PX4: optitrack:HOST[:PORT], qualisys:HOST[:PORT],
            a `MocapSource` class or its module:Class, or "sim" for the simulator's.
        on_checks: Is called with the findings of the pre-flight checks, whether or not they pass.

    Raises:
        aeroctl.Error: The vehicle cannot be reached, a check fails, or the flight is not
            confirmed. Nothing has moved then.
    """
    if not isinstance(tracker, Tracker):
        raise Error(f"cannot fly a {type(tracker).__name__}; give an aeroctl.Tracker")
    if tracker.started:
        raise Error("this tracker has already been stepped; make a new one for each flight")
    destination = log if isinstance(log, MemoryLog) else new_log_path(log, name)
    threads = other_threads()
    with contextlib.ExitStack() as stack:
        link = stack.enter_context(_connected(connection, tracker, arm, system, mocap))
        findings = check_flight(link, tracker)
        reopens = _check_guardian(link, tracker.robot, threads, findings)
        action = "take over from the pilot" if link.px4.status.in_air else "arm and take off"
        plan = f"power the arm, {action}, fly {tracker.curve.length:.1f} m of curve and land"
        if (wind := tracker.route.wind.speed) is not None:
            plan += f", in a mean wind of at most {wind:g} m/s"
        _clear_to_go(link, findings, plan, _confirmer(connection, confirm), on_checks)
        records = stack.enter_context(_started(link, destination, tracker, name))
        guardian = Guardian(link, records, reopens=reopens)
        worker = link.worker or stack.enter_context(
            contextlib.closing(ThreadWorker(link.px4.clock))
        )
        if simulator := link.simulator:
            worker = FaultyWorker(worker, tracker, simulator.companion_faults)
            mission = TrackingMission(tracker, link.px4, worker, guardian.log, simulator.true_tip)
        else:
            mission = TrackingMission(tracker, link.px4, worker, guardian.log)
        _run(mission, guardian, stack)
    if isinstance(destination, MemoryLog):
        summary = Columns(destination).summary()
        return FlightResult(**vars(summary), log=None, report=None)
    summary, report = write_report(destination)
    return FlightResult(**vars(summary), log=destination, report=report)


def run_bench(
    robot: Robot,
    connection: Target,
    *,
    log: PathLike | MemoryLog | None = None,
    confirm: Confirm | None = None,
    arm: str | None = None,
    system: int | None = None,
    mocap: str | SourceClass | None = None,
    on_checks: OnChecks | None = None,
) -> BenchResult:
    """Swings the arm of an unarmed vehicle, for identification. The arguments are as for `fly`."""
    destination = log if isinstance(log, MemoryLog) else new_log_path(log, "bench")
    motion = plan_bench_motion(robot)
    seconds = UNFOLD_TIME + SWING_TIME + FOLD_TIME
    plan = f"swing the arm for {seconds:g} s (propellers off, vehicle strapped down, people clear)"
    threads = other_threads()
    with contextlib.ExitStack() as stack:
        link = stack.enter_context(_connected(connection, robot, arm, system, mocap))
        findings = check_bench(link, robot)
        reopens = _check_guardian(link, robot, threads, findings)
        _clear_to_go(link, findings, plan, _confirmer(connection, confirm), on_checks)
        records = stack.enter_context(_started(link, destination, robot, "bench"))
        guardian = Guardian(link, records, reopens=reopens)
        faults = _run(BenchRun(robot, link.px4, guardian.log, motion), guardian, stack)
    return BenchResult(faults, None if isinstance(destination, MemoryLog) else destination)


def _connected(
    target: Target,
    subject: Tracker | Robot,
    arm: str | None,
    system: int | None,
    mocap: str | SourceClass | None,
) -> contextlib.AbstractContextManager[Connection]:
    if isinstance(target, str):
        return connect(
            target, subject.robot if isinstance(subject, Tracker) else subject, arm, system, mocap
        )
    if arm or system:
        raise Error("--arm and --system belong to a connection; name one")
    if mocap is not None and not (mocap == SIMULATOR and isinstance(target, Simulation)):
        raise Error(f"that --mocap belongs to a connection; name one, or give --mocap {SIMULATOR}")
    if isinstance(target, Simulation):
        return (replace(target, mocap=True) if mocap else target).connect(subject)
    if isinstance(target, Connection):
        return contextlib.nullcontext(target)
    raise Error(f"{target!r} is no connection; give an address as text, or aeroctl.Simulation()")


def _confirmer(target: Target, confirm: Confirm | None) -> Confirm:
    if confirm is None:
        return (lambda _: True) if isinstance(target, Simulation) else ask_on_terminal
    if not callable(confirm):
        raise Error(f"confirm is {confirm!r}; give a function that returns True to go ahead")
    return confirm


def _check_guardian(
    link: Connection, robot: Robot, threads: set[threading.Thread], findings: list[Finding]
) -> bool:
    """Adds its finding, and returns whether it needs an instance of the driver of its own."""
    if not link.real_time:  # on a simulated clock it has the loop's own link and arm
        return False
    proof = prove(link, robot, threads)
    findings.append(proof.finding)
    return proof.reopens


def _clear_to_go(
    link: Connection,
    findings: list[Finding],
    plan: str,
    confirm: Confirm,
    on_checks: OnChecks | None,
) -> None:
    """Returns only if every check has passed and the operator has confirmed."""
    clock = link.px4.clock
    checked_at = clock.now()
    if on_checks:
        on_checks(findings)
    require_passed(findings)
    if not confirm(plan):
        raise Error("not confirmed, so nothing was moved; type yes to go")
    # The messages that queued up while the operator was thinking are out of date.
    if clock.now() - checked_at > _CATCH_UP_TIME:
        wait_until(clock.now() + _HEARTBEAT_TIME, link.px4, clock)


@contextlib.contextmanager
def _started(
    link: Connection, destination: Path | MemoryLog, subject: Tracker | Robot, name: str
) -> Iterator[Recorder | MemoryLog]:
    """Opens the log and, unless the clock is simulated, enters real time."""
    clock = link.px4.clock
    header = header_of(subject, name, clock.now(), simulated=link.simulator is not None)
    with contextlib.ExitStack() as stack:
        log: Recorder | MemoryLog
        if isinstance(destination, MemoryLog):
            log, destination.header = destination, header
        else:
            policy = subject.policy if isinstance(subject, Tracker) else None
            content = policy.content if policy else b""
            log = Recorder(destination, header, content, real_time=link.real_time)
            stack.callback(log.close)
        for missing in stack.enter_context(real_time()) if link.real_time else []:
            log.add(Event(clock.now(), "notice", "running without", missing))
        wait_until(clock.now() + _CATCH_UP_TIME, link.px4, clock)
        yield log


def _run(script: Script, guardian: Guardian, stack: contextlib.ExitStack) -> dict[str, str]:
    """Returns the name and detail of each fault."""

    def stop(number: int, _frame: object) -> None:
        script.stop(signal.Signals(number).name)

    if threading.current_thread() is threading.main_thread():  # no other thread gets signals
        for number in STOP_SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, stop))
    return guardian.run(script)
