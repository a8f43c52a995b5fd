"""The Dynamixel driver in current mode, against mock servos on a pseudo-terminal."""

import numpy as np
import pytest
from flying import ROBOT, amended
from servo_bus import Bus
from servo_mocks import crc

import aeroctl
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.flight.realtime import SystemClock
from aeroctl.messages import ArmCommand
from aeroctl.robots.servos import Servos


@pytest.fixture
def bus(monkeypatch):
    with Bus("dynamixel", [7, 3, 12]) as bus:
        wiring = Servos(bus.port, (7, 3, 12), (3.0, 1.0, 0.5), (1, 1, -1), (1.78, 1.78, 1.0))
        bus.robot = amended(ROBOT, "servos", wiring)
        bus.arm = bus.open(bus.robot, monkeypatch)
        yield bus
        bus.arm.close()


def test_the_test_servos_checksum_is_the_manuals():
    assert crc(bytes.fromhex("fffffd0001030001")) == bytes.fromhex("194e")


def test_inspection_sets_the_servos_up_with_the_torque_off_and_spares_their_memory(bus):
    assert all(finding.passed for finding in bus.arm.inspect())
    assert [bus.registers(address) for address in (9, 11, 64, 98)] == [[0] * 3] * 3 + [[10] * 3]
    assert bus.registers(38, "<H") == [417, 626, 743]
    bus.arm.inspect()
    assert [servo.wearing_writes for servo in bus.servos.values()] == [3] * 3


def test_torque_begins_at_zero_and_is_scaled_signed_and_limited(bus):
    bus.arm.inspect()
    bus.arm.enable()
    assert [servo.pulls for servo in bus.servos.values()] == [[0]] * 3
    bus.arm.send(ArmCommand(np.array([0.48, -1.0, 0.269])))
    assert bus.registers(102, "<h") == [100, -209, -100]
    bus.arm.send(ArmCommand(np.array([99, np.nan, 99])))
    assert bus.registers(102, "<h") == [417, 0, -743]
    bus.arm.disable()
    assert bus.registers(64) == [0] * 3


def test_readings_take_offsets_directions_whole_turns_and_stuffed_bytes(bus):
    for servo, rate, steps in zip(
        bus.servos.values(), (10, -1, 100), (2048, 2045 + 4096, 1024), strict=True
    ):
        servo.set(126, "<hii", 0, rate, steps)
    assert b"\xff\xff\xfd" in bus.servos[3].table
    joints = bus.arm.read()
    np.testing.assert_allclose(joints.angles, [np.pi - 3, np.pi * 2045 / 2048 - 1, 0.5 - np.pi / 2])
    np.testing.assert_allclose(joints.rates, np.array([10, -1, -100]) * 0.229 * np.pi / 30)


def test_a_silent_servo_hides_no_other_and_a_hardware_error_is_reported(bus):
    bus.servos[7].silent, bus.servos[12].table[70] = True, 0x20
    bus.arm.read()  # this one finds out which is silent
    joints = bus.arm.read()
    assert np.isnan(joints.angles).tolist() == [True, False, False]
    assert joints.error == "servo 12 reports a hardware error"
    findings = bus.arm.inspect()
    assert [finding.passed for finding in findings] == [False, True, False]
    assert "does not answer" in findings[0].detail
    assert "0x20" in findings[2].detail


@pytest.mark.parametrize("silent", [(7,), (3,), (12,), (7, 3), (7, 12), (3, 12)])
def test_each_silent_servo_hides_the_others_for_one_read_at_most(bus, silent):
    for number in silent:
        bus.servos[number].silent = True
    readings = [np.isnan(bus.arm.read().angles).tolist() for _ in range(6)]
    assert readings[len(silent) :] == [[n in silent for n in bus.servos]] * (6 - len(silent))
    for number in silent:
        bus.servos[number].silent = False
    assert np.isfinite(bus.arm.read().angles).all()


def test_a_late_reply_does_not_make_the_next_readings_old(bus):
    bus.sync_read(128, 19, [7, 3, 12])
    bus.servos[7].set(132, "<i", 2048)
    assert bus.arm.read().angles[0] == pytest.approx(np.pi - 3)


@pytest.mark.parametrize("inspected", [True, False])
def test_an_xh430_v_gets_its_own_unit_of_current(bus, inspected):
    bus.servos[7].set(0, "<H", 1040)
    if inspected:
        assert "XH430-V350" in bus.arm.inspect()[0].detail
    bus.arm.send(ArmCommand(np.array([0.5, 0.5, 0])))
    amperes = np.multiply(bus.registers(102, "<h")[:2], [1.34e-3, 2.69e-3])
    assert amperes * 1.78 == pytest.approx([0.5, 0.5], abs=0.003)


@pytest.mark.parametrize(
    ("model", "words"),
    [(1200, "XL330-M288 controls its supply"), (1060, "no current control"), (5, "model 5 is not")],
)
def test_a_servo_that_cannot_set_its_torque_is_refused_untouched(bus, model, words):
    bus.servos[3].set(0, "<H", model)
    finding = bus.arm.inspect()[1]
    assert not finding.passed
    assert words in finding.detail
    assert bus.servos[3].wearing_writes == 0


def test_a_warm_servo_fails_the_check_by_its_own_limit(bus):
    bus.servos[7].table[146], bus.servos[3].table[146] = 60, 61
    bus.servos[12].table[31], bus.servos[12].table[146] = 70, 55
    assert [finding.passed for finding in bus.arm.inspect()] == [True, False, False]


def test_a_servo_that_heats_up_is_reported_while_it_still_holds_the_arm(bus):
    bus.arm.inspect()
    bus.arm.enable()
    bus.servos[3].table[146] = 69
    assert bus.arm.read().error is None
    bus.servos[3].table[146] = 70
    joints = bus.arm.read()
    assert joints.error == "servo 3 is at 70 C, and shuts down at 80"
    assert np.isfinite(joints.angles).all()


def test_a_read_waits_less_than_half_a_period_for_silent_servos(bus):
    for servo in bus.servos.values():
        servo.silent = True
    assert np.isnan(bus.arm.read().angles).all()
    assert 0 < bus.time < ROBOT.period / 2


def test_a_tripped_watchdog_is_cleared_after_a_stall(bus):
    bus.arm.inspect()
    bus.arm.enable()
    for servo in bus.servos.values():
        servo.set(98, "<b", -1)
    bus.time += 1
    bus.arm.send(ArmCommand(np.array([0.48, 0.48, -0.269])))
    assert bus.registers(102, "<h") == [100] * 3
    assert bus.registers(98) == [10] * 3


def test_servos_that_are_holding_the_arm_are_never_switched_off_to_set_them_up(bus):
    bus.servos[3].table[64] = 1
    assert [finding.passed for finding in bus.arm.inspect()] == [True, False, True]
    assert bus.registers(64) == [0, 1, 0]


def test_a_position_servo_that_a_watchdog_has_stopped_is_not_dropped(bus):
    bus.servos[3].table[64] = 1
    bus.servos[3].set(98, "<b", -1)
    assert not bus.arm.inspect()[1].passed
    assert bus.servos[3].torque_on


def test_a_robot_file_can_name_its_own_driver(bus, tmp_path, monkeypatch):
    (tmp_path / "my_arm.py").write_text(
        "class Arm:\n"
        "    def __init__(self, robot, clock): self.port = robot.servos.port\n"
        "    def write(self, torque): self.torque = torque\n"
        "    inspect = enable = read = disable = close = None\n"
        "class Half: pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def opened(name):
        return open_arm(amended(bus.robot, "servos.driver", name), SystemClock())

    arm = opened("my_arm:Arm")
    arm.send(ArmCommand(np.array([1.0, 2, 3])))
    assert arm.port == bus.robot.servos.port
    assert arm.torque.tolist() == [1, 2, 3]
    for name, words in (("my_arm:Half", "lacks inspect"), ("nobody:Arm", "cannot load")):
        with pytest.raises(aeroctl.Error, match=words):
            opened(name)
    with pytest.raises(aeroctl.Error, match=r"no \[servos\]"):
        open_arm(ROBOT, SystemClock())


def test_the_goal_of_a_killed_flight_is_never_revived(bus):
    bus.arm.inspect()
    bus.arm.enable()
    bus.arm.send(ArmCommand(np.ones(3)))
    bus.arm.read()
    for servo in bus.servos.values():
        servo.set(98, "<b", -1)
        servo.pulls.clear()
    assert all(finding.passed for finding in bus.arm.inspect())
    bus.arm.enable()
    assert [servo.pulls for servo in bus.servos.values()] == [[0]] * 3
