"""Whole flights on position servos, on a simulated clock. MuJoCo and the mock servos judge them."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from flying import ROBOT, amended
from rig import Rig
from servo_bus import STEP, Bus, hobby_on

import aeroctl
from aeroctl.cli import check as check_command
from aeroctl.cli import main
from aeroctl.flight_log.records import Step, Tick
from aeroctl.messages import ArmCommand
from aeroctl.runtime.checks import check_bench
from aeroctl.runtime.guardian.board import Board
from aeroctl.runtime.guardian.proof import guardian_finding
from aeroctl.runtime.guardian.standby import SimulatedStandby
from aeroctl.runtime.wiring import wiring_finding

HOBBY = aeroctl.load_robot("hobby")
SEEDS = range(3)  # friction and backlash make one flight's error vary by a quarter

pytestmark = pytest.mark.filterwarnings("ignore:flying the nominal law")


@pytest.fixture
def wired(monkeypatch):
    """Makes a rig whose arm is moved through the real driver, a pseudo-terminal and mock servos."""
    with contextlib.ExitStack() as stack:

        def make(driver, *faults, **scene):
            bus = stack.enter_context(Bus(driver, (1, 2, 3)))
            rig = Rig(*faults, robot=hobby_on(bus), **scene)
            rig.bus, rig.robot = bus, rig.tracker.robot
            bus.drive(rig.connection.simulator, rig.robot.servos)
            rig.arm = stack.enter_context(contextlib.closing(bus.open(rig.robot, monkeypatch, rig)))
            rig.connection = replace(rig.connection, arm=rig.arm)
            return rig

        yield make


def angles(rig):
    return rig.plant.loop.read()[0]


def is_stowed(rig):
    return np.allclose(angles(rig)[1:], HOBBY.arm.stow[1:], atol=0.05)


@pytest.fixture(scope="module")
def plain_flights():
    return [Rig(robot=HOBBY, seed=seed).fly() for seed in SEEDS]


def test_each_tick_logs_the_goals_that_the_tracker_gave(plain_flights):
    plain_flight = plain_flights[0]
    ticks = [tick.goal_angles for tick in plain_flight.of(Tick) if tick.stage == "track"]
    assert len(ticks) > 300
    assert ticks == [step.goal_angles for step in plain_flight.of(Step) if step.phase == "track"]


@pytest.mark.parametrize("driver", ["feetech", "dynamixel"])
def test_a_mission_through_the_driver_is_as_precise_as_one_without(wired, driver, plain_flights):
    errors = []
    for seed in SEEDS:
        rig = wired(driver, seed=seed).fly()
        assert rig.faults == {}
        errors.append(rig.mean_error())
    assert np.mean(errors) < 1.25 * np.mean([plain.mean_error() for plain in plain_flights])
    assert rig.plant.strike is None
    assert rig.landed
    assert is_stowed(rig)
    assert rig.bus.each("torque_on") == [False] * 3


def test_a_bench_run_swings_every_joint_and_turns_the_servos_off(wired):
    rig = wired("feetech", wall=3.0)
    rig.bench(robot=rig.robot)
    assert rig.faults == {}
    assert (np.ptp([tick.joints for tick in rig.of(Tick)], axis=0) > 1).all()
    assert is_stowed(rig)
    assert rig.bus.each("torque_on") == [False] * 3


@pytest.mark.parametrize(
    ("driver", "injected", "fault"),
    [("feetech", "process-killed", "process_died"), ("dynamixel", "loop-hang", "loop_stalled")],
)
def test_the_guardian_stows_the_arm_smoothly_and_turns_it_off(wired, driver, injected, fault):
    rig = wired(driver, injected).fly()
    assert rig.result.faults == [fault]
    assert np.abs(np.diff(rig.bus.servos[2].pulls)).max() * STEP < 0.1
    assert rig.plant.strike is None
    assert rig.landed
    assert is_stowed(rig)
    assert rig.bus.each("torque_on") == [False] * 3


@pytest.mark.parametrize("goals", [None, [0.1, 2.0, -1.0]])
def test_the_guardian_is_given_the_last_command(goals):
    board = Board()
    board.beat(5.0, ArmCommand(np.array([1.0, 2, 3]), goals and np.array(goals)), 0.02)
    time, command, payload = board.last_beat()
    assert (time, payload) == (5.0, 0.02)
    assert command.torque.tolist() == [1, 2, 3]
    assert (command.angles if goals is None else command.angles.tolist()) == goals


def test_a_servo_that_falls_silent_is_stowed_blind_and_named_at_the_end(wired):
    rig = wired("feetech")
    rig.when("track", 1, lambda: setattr(rig.bus.servos[2], "silent", True)).fly()
    assert rig.result.faults == ["servo_silent", "torque_left_on"]
    assert "servo 2 does not answer" in rig.faults["torque_left_on"]
    assert rig.plant.strike is None
    assert rig.landed
    assert is_stowed(rig)


@pytest.mark.parametrize(("injected", "stows"), [("servo-silent", True), ("servo-error", False)])
def test_the_simulators_servo_faults_end_in_a_landing(injected, stows):
    rig = Rig(injected, robot=HOBBY).fly()
    assert rig.result.faults == [injected.replace("-", "_")]
    assert rig.landed
    assert is_stowed(rig) == stows
    assert not rig.world.servos.enabled


def test_after_the_whole_computer_has_died_the_arm_holds_and_px4_lands():
    rig, seen = Rig(robot=HOBBY), {}

    def die():
        before = angles(rig)
        Rig.sleep_until(rig, rig.now() + 12)
        seen.update(moved=np.abs(angles(rig) - before).max(), strike=rig.plant.strike)
        seen.update(landed=rig.landed)

    rig.when("track", 1, die).fly()
    assert seen["moved"] < 0.1
    assert seen["strike"] is None
    assert seen["landed"]


def test_the_torque_goes_off_again_if_the_guardian_cannot_start(wired, monkeypatch):
    def fail(*_):
        assert rig.bus.each("powered") == [True] * 3
        raise BlockingIOError("no more processes")

    rig = wired("feetech")
    monkeypatch.setattr(SimulatedStandby, "start", fail)
    with pytest.raises(BlockingIOError):
        rig.fly()
    assert rig.bus.each("torque_on") == [False] * 3


@pytest.mark.parametrize(("robot", "passed"), [(ROBOT, True), (HOBBY, False)])
def test_position_servos_do_not_fly_on_a_driver_that_the_guardian_cannot_use(wired, robot, passed):
    rig = wired("feetech")
    rig.px4.connect()
    for servo in rig.bus.servos.values():
        servo.silent = True
    robot = amended(robot, "servos", amended(rig.robot.servos, "driver", "mine:Arm"))
    assert guardian_finding(replace(rig.connection, simulator=None), robot).passed == passed


@pytest.mark.parametrize(("simulated", "flown"), [(ROBOT, HOBBY), (HOBBY, ROBOT)])
def test_a_simulator_with_the_other_kind_of_servo_is_refused(simulated, flown):
    rig = Rig(robot=simulated)
    rig.px4.connect()
    [finding] = [each for each in check_bench(rig.connection, flown) if not each.passed]
    assert "give both the same --robot" in finding.detail


@pytest.mark.parametrize("driver", ["feetech", "dynamixel"])
def test_check_guides_the_wiring_test_with_the_torque_off(wired, driver, monkeypatch, tmp_path):
    rig = wired(driver)
    rig.px4.connect()
    rig.bus.before_read = lambda: None  # a hand moves the arm
    stowed = [2048, 2830, 2895]
    poses = iter([stowed, [2961, 2830, 2895], [2961, 2830, 2500], [2961, 2400, 2500], stowed])

    class Operator(io.StringIO):
        def isatty(self):
            return True

        def readline(self):
            for servo, steps in zip(rig.bus.servos.values(), next(poses), strict=True):
                servo.move(steps)
            return "\n"

    connection = replace(rig.connection, simulator=None)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("sys.stdin", Operator())
    monkeypatch.setattr(check_command, "load_robot", lambda _: rig.robot)
    monkeypatch.setattr(check_command, "connect", lambda *_: contextlib.nullcontext(connection))
    assert main(["check", "the link"]) == 0
    assert wiring_finding(rig.robot).passed
    assert rig.bus.each("pulls") == [[]] * 3
