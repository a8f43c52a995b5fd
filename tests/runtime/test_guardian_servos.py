"""Real processes on servos with no watchdog, which are mocks on a pseudo-terminal, in real time.

The mocks move the arm of `aeroctl sim`.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from functools import partial

import msgspec
import numpy as np
import pytest
import tomlkit
from processes import AEROCTL, guardian_of
from servo_bus import Bus, hobby_on

from aeroctl.firmware_bridge.simulator import SimulatorClient
from aeroctl.firmware_bridge.transport import Udp, parse_address
from aeroctl.flight.realtime import SystemClock
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Event

pytestmark = pytest.mark.real_time

STOWED = [2830, 2895]  # steps, of the shoulder and the elbow
# These servos are slow, being Python, and no hand can move them for the wiring test.
PROGRAM = """
import os, signal, sys
from aeroctl.cli import main
from aeroctl.firmware_bridge.servos import bus_arm, position_arm
from aeroctl.runtime import checks
bus_arm._READ_SHARE, checks.has_real_servos = 2, lambda *_: False
{}
sys.exit(main(sys.argv[1:]))
"""
FAIL_AT_THE_END = """
loop, disable = os.getpid(), position_arm.PositionArm.disable
position_arm.PositionArm.disable = (
    lambda arm: signal.raise_signal(signal.{}) if os.getpid() == loop else disable(arm)
)
"""


class Vehicle:
    def __init__(self, stack, folder, driver="feetech", wall=3.0):
        self.stack, self.log, self.file = stack, folder / "a.mcap", folder / "robot.toml"
        self.bus = stack.enter_context(Bus(driver, (1, 2, 3)))
        robot = hobby_on(self.bus)
        self.file.write_text(tomlkit.dumps(without_nulls(msgspec.to_builtins(robot))))
        ports = ["--listen", "127.0.0.1:0", "--arm", "127.0.0.1:0"]
        command = [*AEROCTL, "sim", "--robot", self.file, "--wall", str(wall), *ports]
        sim = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(sim.terminate)
        self.address, arm = sim.stdout.readline().split("CURVE")[1].split()[:3:2]
        clock, udp = SystemClock(), Udp(None, parse_address(arm))
        self.simulator = SimulatorClient(udp, clock, partial(clock.wait_readable, udp.socket))
        stack.callback(self.simulator.close)
        self.bus.drive(self.simulator, robot.servos)
        stack.enter_context(self.bus.served())

    def start(self, *words, patch=""):
        link = [self.address, "--arm", "robot", "--robot", self.file]
        command = [sys.executable, "-c", PROGRAM.format(patch), *words, *link]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def run_until(self, stage, seconds, subject="--bench", patch=""):
        process = self.start("fly", subject, "--yes", "--log", self.log, patch=patch)
        said = ""
        while not said.endswith(f" {stage}\n"):
            line = process.stderr.readline()
            assert line, said
            said += line
        time.sleep(seconds)
        return process

    def events(self):
        entries = FlightLog(self.log).entries()
        return [e.name for e in entries if isinstance(e, Event) and e.kind in ("fault", "end")]

    @property
    def from_stow(self):
        """The shoulder's or the elbow's distance from its stow, in steps."""
        self.bus.before_read()
        return np.abs(np.subtract(self.bus.each("steps")[1:], STOWED)).max()

    def wait_until_off(self):
        end = time.monotonic() + 10
        while any(self.bus.each("torque_on")) and time.monotonic() < end:
            time.sleep(0.05)


def without_nulls(table):
    return {
        key: without_nulls(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


@pytest.fixture
def vehicle(tmp_path):
    with contextlib.ExitStack() as stack:
        yield partial(Vehicle, stack, tmp_path)


def test_it_stows_lands_and_turns_off_after_a_kill_in_flight(vehicle):
    vehicle = vehicle(wall=0.1)
    loop = vehicle.run_until("track", 1, "wave")
    loop.kill()
    loop.stderr.read()  # it ends when the guardian has exited
    assert vehicle.events() == ["process_died", "landed"]
    assert vehicle.simulator.strike is None
    assert vehicle.from_stow < 30
    assert vehicle.bus.each("torque_on") == [False] * 3


@pytest.mark.parametrize("driver", ["feetech", "dynamixel"])
def test_it_folds_and_turns_off_while_the_loop_hangs_and_that_stays_so(vehicle, driver):
    vehicle = vehicle(driver)
    loop = vehicle.run_until("swing", 2.5)
    loop.send_signal(signal.SIGSTOP)
    swung = max(vehicle.bus.servos[2].pulls) - min(vehicle.bus.servos[2].pulls)
    vehicle.wait_until_off()
    assert vehicle.bus.each("torque_on") == [False] * 3
    loop.send_signal(signal.SIGCONT)
    loop.stderr.read()
    assert swung > 200
    assert vehicle.events() == ["loop_stalled", "stowed"]
    assert vehicle.from_stow < 30
    assert vehicle.bus.each("powered") == [False] * 3


@pytest.mark.parametrize("failure", ["SIGKILL", "SIGSTOP"])
def test_it_turns_off_for_a_loop_that_fails_in_its_last_step(vehicle, failure):
    vehicle = vehicle()
    loop = vehicle.run_until("swing", 0.2, patch=FAIL_AT_THE_END.format(failure))
    assert vehicle.bus.each("powered") == [True] * 3
    loop.send_signal(signal.SIGINT)
    vehicle.wait_until_off()
    assert vehicle.bus.each("torque_on") == [False] * 3


def test_with_both_processes_gone_the_arm_stands_and_the_next_check_leaves_it_so(vehicle):
    vehicle = vehicle()
    loop = vehicle.run_until("swing", 2.5)
    os.kill(guardian_of(loop.pid), signal.SIGKILL)
    loop.kill()
    loop.stderr.read()
    left_at = vehicle.from_stow
    said = vehicle.start("check").stderr.read()
    assert "its torque is on; support the arm" in said
    assert left_at > 200
    assert vehicle.from_stow == pytest.approx(left_at, abs=50)
    assert vehicle.bus.each("powered") == [True] * 3
