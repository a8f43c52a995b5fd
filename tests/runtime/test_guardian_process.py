"""The guardian as a real process, in real time."""

import os
import signal
import subprocess
import threading
import time
from functools import partial

import pytest
from flying import ROBOT, SHORT, amended
from processes import AEROCTL, fly_and_fail, guardian_of
from servo_bus import Bus

import aeroctl
from aeroctl.firmware_bridge.servos import bus_arm
from aeroctl.firmware_bridge.servos.simulated import SimulatedArm
from aeroctl.firmware_bridge.simulator import SimulatorClient
from aeroctl.firmware_bridge.transport import Udp, parse_address
from aeroctl.flight.bench.run import BenchRun
from aeroctl.flight.script import Script
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Event, Tick
from aeroctl.robots.servos import Servos
from aeroctl.runtime import checks
from aeroctl.runtime.flying import run_bench

pytestmark = pytest.mark.real_time


@pytest.mark.parametrize(
    ("failure", "link", "fault", "status"),
    [
        ("kill", "udp", "process_died", -signal.SIGKILL),
        ("kill", "tcp", "process_died", -signal.SIGKILL),
        ("hang", "serial", "loop_stalled", 1),
    ],
)
def test_it_lands_a_flight_whose_process_group_fails(failure, link, fault, status, tmp_path):
    outcome = fly_and_fail(tmp_path, failure, 1.0, link=link)
    assert outcome.tool_was_on, outcome.stderr
    assert outcome.faults == (fault,)
    assert outcome.status == status
    assert outcome.took_over < 0.15
    assert outcome.tool_off < 0.15
    assert outcome.strike == ""
    assert outcome.ending == "landed"
    assert outcome.log_is_whole


@pytest.mark.parametrize(("failure", "link"), [("kill", "serial"), ("hang", "udp")])
def test_px4_keeps_its_forwarded_pose_when_the_process_group_fails(failure, link, tmp_path):
    outcome = fly_and_fail(tmp_path, failure, 1.0, link=link, mocap=True)
    assert len(outcome.faults) == 1, outcome.stderr
    assert outcome.pose_gap < 0.1
    assert outcome.strike == ""
    assert outcome.ending == "landed"


def events_after(interfere, folder):
    """Flies against fly's own simulator, and calls `interfere(loop, guardian)` in the take-off."""
    command = [*AEROCTL, "fly", "wave", "--log", folder / "a.mcap"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.endswith(" take-off\n"))
        time.sleep(2)
        interfere(process.pid, guardian_of(process.pid))
        process.stderr.read()
    entries = FlightLog(folder / "a.mcap").entries()
    return [e.name for e in entries if isinstance(e, Event) and e.kind in ("fault", "end")]


def test_it_outlives_the_signals_that_stop_a_program(tmp_path):
    def interfere(loop, guardian):
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGTSTP):
            os.kill(guardian, number)
        os.kill(loop, signal.SIGKILL)

    assert events_after(interfere, tmp_path) == ["process_died", "landed"]


def test_the_mission_lands_when_the_guardian_is_killed(tmp_path):
    events = events_after(lambda _, guardian: os.kill(guardian, signal.SIGKILL), tmp_path)
    assert events == ["guardian_lost", "landed"]


class PlainDriver(SimulatedArm):
    """A user's driver for the simulator's arm. Its port is exclusive, and it needs `enable`."""

    local = None

    def __init__(self, robot, clock):
        udp = Udp(PlainDriver.local, parse_address(robot.servos.port))
        PlainDriver.local = udp.socket.getsockname() if type(self) is PlainDriver else None
        wait = partial(clock.wait_readable, udp.socket)
        super().__init__(SimulatorClient(udp, clock, wait), clock)


class ThreadedDriver(PlainDriver):
    """Only its thread talks to the servos, and that repeats the last command for ever."""

    def __init__(self, robot, clock):
        super().__init__(robot, clock)
        self.command, self.joints, self.open = None, super().read(), True
        self.lock = threading.Lock()
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self):
        while self.open:
            with self.lock:
                if self.command:
                    super().send(self.command)
                self.joints = super().read()
            time.sleep(0.002)

    def _set_up(self, request):
        with self.lock:
            return super()._set_up(request)

    def send(self, command):
        self.command = command

    def read(self):
        return self.joints

    def close(self):
        assert self.open
        self.open = False
        self.thread.join()
        super().close()


@pytest.fixture
def sim():
    """The addresses of a simulator's link and of its arm, which has room to swing."""
    command = [*AEROCTL, "sim", "--wall", "3", "--listen", "127.0.0.1:0", "--arm", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split("CURVE")[1].split()[::2]
        process.terminate()


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def bench_with_a_hang(robot, address, seconds, monkeypatch, pause=time.sleep):
    """The loop pauses for 1 s, this long into the run. Gives the faults, the log and the proof."""
    tick, log, findings, hang_at = Script.tick, MemoryLog(), [], []

    def hanging_tick(script, now, *others):
        hang_at.append(now + seconds)
        if now > hang_at[0] and type(script) is BenchRun:
            pause(1)
        tick(script, now, *others)

    monkeypatch.setattr(Script, "tick", hanging_tick)
    result = run_bench(
        robot, address, log=log, confirm=bool, arm="robot", on_checks=findings.extend
    )
    return result.faults, log.records, findings[-1]


@pytest.mark.parametrize(
    ("driver", "pause"), [("PlainDriver", spin), ("ThreadedDriver", time.sleep)]
)
def test_it_folds_the_arm_through_a_users_driver(driver, pause, sim, monkeypatch):
    monkeypatch.setattr(PlainDriver, "local", None)
    servos = Servos(sim[1], (1, 2, 3), (0,) * 3, (1,) * 3, (1,) * 3, driver=f"{__name__}:{driver}")
    robot = amended(ROBOT, "servos", servos)
    faults, records, proof = bench_with_a_hang(robot, sim[0], 3, monkeypatch, pause)
    ticks = [entry for entry in records if isinstance(entry, Tick) and entry.stage == "fold"]
    assert "read the arm" in proof.detail
    assert list(faults) == ["loop_stalled"]
    assert abs(ticks[0].joints[2] - ROBOT.arm.stow[2]) > 0.5
    assert ticks[-1].joints[1:] == pytest.approx(ROBOT.arm.stow[1:], abs=0.1)
    assert records[-1].name == "stowed"


def test_it_drives_dynamixel_servos_and_turns_them_off(sim, monkeypatch):
    monkeypatch.setattr(bus_arm, "_READ_SHARE", 2)  # these servos are slow, being Python
    monkeypatch.setattr(checks, "has_real_servos", lambda *_: False)  # no hand can move them
    with Bus("dynamixel", [1, 2, 3]) as bus, bus.served():
        offsets = tuple(-angle for angle in ROBOT.arm.stow)
        servos = Servos(bus.port, (1, 2, 3), offsets, (1,) * 3, (1.78,) * 3)
        faults, records, proof = bench_with_a_hang(
            amended(ROBOT, "servos", servos), sim[0], 0.3, monkeypatch
        )
    assert proof.passed
    assert list(faults) == ["loop_stalled"]
    assert records[-1].name == "stowed"
    assert len(bus.servos[2].pulls) > 200
    assert [servo.get(64) for servo in bus.servos.values()] == [0, 0, 0]


def test_it_lands_when_the_driver_hangs_in_both_processes(sim, monkeypatch, tmp_path):
    read, tracker, log = SimulatedArm.read, aeroctl.Tracker(SHORT), MemoryLog()

    def hanging_read(arm):
        if (tmp_path / "hung").exists() or tracker.started:
            (tmp_path / "hung").touch()
            time.sleep(3)
        return read(arm)

    monkeypatch.setattr(SimulatedArm, "read", hanging_read)
    result = aeroctl.fly(tracker, sim[0], arm=sim[1], log=log, confirm=bool)
    assert result.faults == ["loop_stalled", "servo_silent"]
    assert log.records[-1].name == "landed"
