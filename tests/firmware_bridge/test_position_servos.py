"""The drivers of position servos, against mock servos on a pseudo-terminal."""

import contextlib
import math
import os

import msgspec
import numpy as np
import pytest
from flying import ROBOT, amended
from servo_bus import Bus
from servo_mocks import checksum

import aeroctl
from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.flight.realtime import SystemClock
from aeroctl.flight.script import LIMP
from aeroctl.messages import ArmCommand
from aeroctl.robots.position_loop import PositionLoop
from aeroctl.robots.servos import Servos

IDS = (7, 3, 12)
STEP = math.tau / 4096  # rad
# With the reference arm's ranges, each joint is in the middle of its range at step 2048.
ZEROS = (math.pi, math.pi - 1.4, math.pi - 1.4)
DIRECTIONS = (1, 1, -1)
STOWED = [2048, 2830, 2895]
P_GAINS = {"dynamixel": (900, 900, 800), "feetech": (32, 32, 28)}
# So max_torque takes 0.05, 0.075 and 0.1 rad at rest, and 0.075 rad more at 2 rad/s.
LOOP = PositionLoop((40.0, 40.0, 20.0), damping=(1.5, 1.5, 0.75))

only_dynamixel = pytest.mark.parametrize("bus", ["dynamixel"], indirect=True)
only_feetech = pytest.mark.parametrize("bus", ["feetech"], indirect=True)


def wired(make, port, loop=LOOP, **changes):
    servos = Servos(port, IDS, ZEROS, DIRECTIONS, driver=make, p_gains=P_GAINS[make])
    robot = amended(ROBOT, "servos", msgspec.structs.replace(servos, **changes))
    return amended(amended(robot, "position_loop", loop), "arm.free_speed", 5.0)


@pytest.fixture(params=["dynamixel", "feetech"])
def bus(request, monkeypatch):
    with Bus(request.param, IDS) as bus, contextlib.ExitStack() as stack:
        for servo, steps in zip(bus.servos.values(), STOWED, strict=True):
            servo.move(steps)

        def rewire(**changes):
            bus.robot = wired(request.param, bus.port, **changes)
            bus.arm = stack.enter_context(contextlib.closing(bus.open(bus.robot, monkeypatch)))

        bus.rewire = rewire
        rewire()
        yield bus


def start(bus):
    assert failures(bus) == []
    bus.arm.enable()


def failures(bus):
    return [finding.detail for finding in bus.arm.inspect() if not finding.passed]


def goal(*angles):
    return ArmCommand(np.zeros(3), np.array(angles, float))


# Setting up.


def test_the_mock_feetechs_checksum_is_the_manuals():
    assert checksum(bytes.fromhex("0104023802")) == b"\xbe"


@only_dynamixel
@pytest.mark.parametrize("mode", [0, 3])
def test_a_dynamixel_is_left_with_only_the_gains_that_the_model_has(bus, mode):
    bus.rewire(d_gains=(0, 50, 0))
    for servo in bus.servos.values():
        servo.table[10], servo.table[11] = 0x0D, mode
        servo.set(80, "<HHHxxHH", 4000, 7, 640, 5, 5)
        servo.set(98, "<b", -1)
        servo.set(108, "<II", 20, 100)
    assert failures(bus) == []
    assert bus.registers(10) == [0x01] * 3
    assert bus.registers(11) == [3] * 3
    assert bus.registers(80, "<H") == [0, 50, 0]
    assert bus.registers(84, "<H") == [900, 900, 800]
    assert [bus.registers(address) for address in (9, 82, 88, 90, 98, 108, 112)] == [[0] * 3] * 7


@only_dynamixel
@pytest.mark.parametrize(("model", "name"), [(1060, "XL430-W250"), (1080, "XC430-W240")])
def test_a_dynamixel_without_current_control_will_do(bus, model, name):
    bus.servos[7].set(0, "<H", model)
    finding = bus.arm.inspect()[0]
    assert finding.passed
    assert name in finding.detail


@only_dynamixel
def test_a_second_flight_writes_nothing_to_a_dynamixels_eeprom(bus):
    start(bus)
    bus.arm.disable()
    worn = bus.each("wearing_writes")
    start(bus)
    assert bus.each("wearing_writes") == worn


@only_dynamixel
def test_a_homing_offset_is_refused(bus):
    bus.servos[3].set(20, "<i", -200)
    assert failures(bus) == ["its homing offset is -200; set it to 0, and correct zero_offsets"]


@only_feetech
def test_a_feetech_is_left_with_only_the_gains_that_the_model_has(bus):
    bus.rewire(d_gains=(0, 8, 0), loop=amended(LOOP, "dead_zone", 2))
    for servo in bus.servos.values():
        servo.table[23], servo.table[33], servo.table[41], servo.table[18] = 4, 1, 254, 0x1C
    start(bus)
    assert bus.registers(18) == [0x0C] * 3
    assert bus.registers(21) == [32, 32, 28]
    assert bus.registers(22) == [0, 8, 0]
    assert bus.registers(26) == [2] * 3
    assert bus.registers(27) == [2] * 3
    assert [bus.registers(address) for address in (23, 24, 33, 41, 85)] == [[0] * 3] * 5
    assert bus.registers(46, "<H") == [3400] * 3
    assert bus.each("wearing_writes") == [0] * 3


def test_the_duty_is_limited_to_what_gives_max_torque(bus):
    start(bus)
    errors = np.array([0.125, 0.15, 0.175])
    by_make = {
        "dynamixel": errors / STEP * [900, 900, 800] / 128 / 885,
        "feetech": errors * [32, 32, 28] * 0.166,
    }
    assert bus.each("duty_limit") == pytest.approx(by_make[bus.robot.servos.driver], abs=0.002)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_p_register_that_does_not_give_the_files_gain_is_refused(bus, factor):
    first, *others = bus.robot.servos.p_gains
    bus.rewire(p_gains=(round(first * factor), *others))
    [detail] = failures(bus)
    assert "position_loop.gain is 40" in detail


def test_inspecting_and_reading_never_turn_the_torque_on(bus):
    bus.arm.inspect()
    bus.arm.read()
    assert bus.each("torque_on") == [False] * 3
    assert bus.each("pulls") == [[]] * 3


def test_a_setting_that_does_not_stick_fails_the_check(bus):
    address = {"dynamixel": 84, "feetech": 21}[bus.robot.servos.driver]
    bus.servos[12].set(address, "<B", 1)
    bus.servos[12].stuck.add(address)
    [detail] = failures(bus)
    assert f"(address {address})" in detail


def test_a_lost_write_is_repeated(bus):
    bus.servos[3].deaf_for = 2
    assert failures(bus) == []


def test_another_model_is_refused_untouched(bus):
    bus.servos[3].set({"dynamixel": 0, "feetech": 3}[bus.robot.servos.driver], "<H", 1284)
    before = bytes(bus.servos[3].table)
    [detail] = failures(bus)
    assert "model 1284 is not known" in detail
    assert bus.servos[3].table == before


def test_a_warm_servo_fails_the_check(bus):
    bus.servos[3].heat(61)
    [detail] = failures(bus)
    assert "let it cool" in detail


def test_an_arm_that_a_dead_computer_left_standing_is_not_dropped(bus):
    start(bus)
    bus.rewire()
    assert ["its torque is on" in detail for detail in failures(bus)] == [True] * 3
    assert bus.each("powered") == [True] * 3


# Switching the torque.


def test_enabling_pulls_nowhere_but_where_each_joint_is(bus):
    start(bus)
    bus.arm.send(goal(1.0, 1.0, -1.0))
    bus.arm.disable()
    for servo in bus.servos.values():
        servo.pulls.clear()
    start(bus)
    assert [set(pulls) for pulls in bus.each("pulls")] == [{steps} for steps in STOWED]


def test_a_joint_that_has_counted_a_turn_does_not_jump(bus):
    bus.servos[3].move(STOWED[1] - 4096)
    start(bus)
    assert set(bus.servos[3].pulls) == {STOWED[1]}


def test_a_power_cycle_after_the_check_loses_no_setting(bus):
    assert failures(bus) == []
    for servo in bus.servos.values():
        servo.restart()
        servo.move(servo.steps)
    bus.arm.enable()
    address, form = {"dynamixel": (84, "<H"), "feetech": (21, "<B")}[bus.robot.servos.driver]
    assert tuple(bus.registers(address, form)) == bus.robot.servos.p_gains
    assert [set(pulls) for pulls in bus.each("pulls")] == [{steps} for steps in STOWED]


def test_a_joint_outside_its_range_is_not_pulled_into_it(bus):
    assert failures(bus) == []
    bus.servos[7].move(100)
    with pytest.raises(LinkError, match="the yaw is outside its range"):
        bus.arm.enable()
    assert bus.each("pulls") == [[]] * 3


def test_the_torque_goes_off_although_packets_are_lost(bus):
    start(bus)
    bus.servos[3].deaf_for = 3
    bus.arm.disable()
    assert bus.each("torque_on") == [False] * 3


def test_a_servo_that_does_not_confirm_is_named_and_the_others_go_off(bus):
    start(bus)
    bus.servos[7].silent, bus.servos[12].deaf_for = True, 2
    with pytest.raises(LinkError, match="servo 7 does not answer"):
        bus.arm.disable()
    assert not bus.servos[12].torque_on


def test_the_goal_of_a_loop_that_wakes_too_late_moves_nothing(bus):
    start(bus)
    bus.arm.disable()
    bus.arm.send(goal(1.0, 1.0, -1.0))
    assert bus.each("powered") == [False] * 3
    assert failures(bus) == []
    assert bus.each("torque_on") == [False] * 3


# Goals.


@pytest.mark.parametrize("turns", [0, 1, -2])
def test_a_goal_that_is_reached_reads_as_it_was_sent(bus, turns):
    bus.rewire(zero_offsets=tuple(zero + turns * math.tau for zero in ZEROS))
    start(bus)
    bus.arm.send(goal(-0.5, 2.0, -0.4))
    assert bus.each("goal") == [1722, 2439, 1396]
    for servo in bus.servos.values():
        servo.move(servo.goal)
    assert bus.arm.read().angles == pytest.approx([-0.5, 2.0, -0.4], abs=STEP / 2)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [(7.0, [1.45, 2.675, 0.0]), (-1e300, [-1.45, 0.125, -2.8])],
)
def test_a_goal_passes_a_stop_by_no_more_than_max_torque_takes(bus, sent, expected):
    start(bus)
    bus.arm.send(goal(sent, sent, sent))
    angles = np.multiply(DIRECTIONS, np.array(bus.each("goal")) * STEP - ZEROS)
    assert angles == pytest.approx(expected, abs=STEP)


def test_a_soft_servos_goal_stops_at_the_seam(bus):
    bus.rewire(loop=PositionLoop((0.5, 0.5, 0.5), damping=(0.02, 0.02, 0.02)))
    start(bus)
    bus.arm.send(goal(-4.0, 6.0, 3.0))
    assert bus.each("goal") == [0, 4095, 0]


@pytest.mark.parametrize(("zero", "advice"), [(0.5, "+151"), (1.45, "+97"), (4.85, "-98")])
def test_a_range_at_or_across_the_seam_is_refused(bus, zero, advice):
    bus.rewire(zero_offsets=(zero, *ZEROS[1:]))
    [detail] = failures(bus)
    assert "seam" in detail
    assert f"{advice} degrees" in detail


def test_a_servo_without_a_goal_keeps_its_last(bus):
    start(bus)
    bus.arm.send(LIMP)
    bus.arm.send(goal(np.nan, np.nan, np.nan))
    bus.arm.send(goal(np.nan, 1.4, np.inf))
    assert bus.each("goal") == [STOWED[0], 2048, STOWED[2]]


# Readings.


@pytest.mark.parametrize("coarse", [False, True])
def test_rates_have_their_sign_and_unit(bus, coarse):
    for servo, speed in zip(bus.servos.values(), (-1000, 50, 2000), strict=True):
        if bus.robot.servos.driver == "feetech" and coarse:
            servo.table[18] = 0x08
        servo.move(2048, speed)
    bus.arm.inspect()
    assert bus.arm.read().rates == pytest.approx(np.array([-1000, 50, -2000]) * STEP, abs=0.012)


@only_feetech
def test_a_negative_position_is_sign_and_magnitude(bus):
    bus.servos[7].table[18] |= 0x10
    bus.servos[7].move(2100 - 4096)
    assert bus.arm.read().angles[0] == pytest.approx(52 * STEP)


@pytest.mark.parametrize("silent", [(7,), (3,), (12,), (7, 3), IDS])
def test_silent_servos_cost_under_half_a_period_and_soon_hide_no_other(bus, silent):
    start(bus)
    for number in silent:
        bus.servos[number].silent = True
    for _ in range(3):
        before = bus.time
        angles = bus.arm.read().angles
        assert bus.time - before < ROBOT.period / 2
    assert np.isnan(angles).tolist() == [number in silent for number in IDS]


def test_no_flipped_bit_is_taken_for_a_reading(bus):
    start(bus)
    truth, sizes = bus.arm.read(), []
    bus.tamper = lambda _, packet: sizes.append(len(packet)) or packet
    bus.arm.read()
    for bit in range(8 * sizes[0]):

        def flip(number, packet, bit=bit):
            flipped = int.from_bytes(packet, "little") ^ (number == 3) << bit
            return flipped.to_bytes(len(packet), "little")

        bus.tamper, before = flip, bus.time
        joints = bus.arm.read()
        assert np.isnan(joints.angles[1])
        assert ((joints.angles == truth.angles) | np.isnan(joints.angles)).all()
        assert joints.error is None
        assert bus.time - before < ROBOT.period / 2


def test_noise_between_the_replies_is_skipped(bus):
    bus.tamper = lambda _, packet: b"\x00\xff\x13\xff" + packet
    assert bus.arm.read().angles == pytest.approx(ROBOT.arm.stow, abs=STEP)


def test_a_read_does_not_last_as_long_as_the_noise(bus):
    bus.tamper = lambda _, packet: b"\xff" * 1000
    assert np.isnan(bus.arm.read().angles).all()
    assert bus.unread > 2000


def test_replies_that_come_after_the_next_request_delay_only_one_reading(bus):
    def delay(_, packet):
        bus.late += packet
        return b""

    bus.tamper = delay
    assert np.isnan(bus.arm.read().angles).all()
    bus.tamper = lambda _, packet: packet
    bus.arm.read()
    bus.servos[7].move(2100)
    assert bus.arm.read().angles[0] == pytest.approx(52 * STEP)


def test_a_late_reply_of_another_length_is_no_reading(bus):
    bus.late = bus.servos[7].reply(7, 0, 32)
    assert bus.arm.read().angles[0] == pytest.approx(0)


def test_a_servos_error_is_reported_with_its_angle(bus):
    start(bus)
    bus.servos[3].break_down()
    joints = bus.arm.read()
    words = {"dynamixel": "a hardware error", "feetech": "an overload"}[bus.robot.servos.driver]
    assert joints.error == f"servo 3 reports {words}"
    assert np.isfinite(joints.angles).all()


def test_a_servo_with_an_error_fails_the_check(bus):
    bus.servos[3].break_down()
    assert [finding.passed for finding in bus.arm.inspect()] == [True, False, True]


@only_feetech
def test_a_feetech_that_restarts_in_flight_is_reported(bus):
    start(bus)
    assert bus.arm.read().error is None
    bus.servos[12].restart()
    assert "servo 12 has lost its settings" in bus.arm.read().error


@pytest.mark.parametrize("make", ["dynamixel", "feetech"])
def test_a_port_that_is_stuck_or_gone_neither_blocks_nor_raises(make):
    master, slave = os.openpty()
    with contextlib.closing(open_arm(wired(make, os.ttyname(slave)), SystemClock())) as arm:
        os.set_blocking(slave, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(slave, bytes(64))
        arm.send(goal(0, 1, -1))
        assert np.isnan(arm.read().angles).all()
        os.close(master)
        arm.send(goal(0, 1, -1))
        assert np.isnan(arm.read().angles).all()
    os.close(slave)


# A driver that does not suit the robot.


class TorqueDriver:
    inspect = enable = write = read = disable = close = None


@pytest.mark.parametrize(
    ("make", "changes", "by_position", "words"),
    [
        ("feetech", {}, False, r"no \[position_loop\]"),
        ("dynamixel", {}, False, "lacks torque_constants"),
        ("dynamixel", {"p_gains": None}, True, "lacks p_gains"),
        ("dynamixel", {"loop": amended(LOOP, "dead_zone", 1)}, True, "no dead zone"),
        ("feetech", {"p_gains": (32, 800, 32)}, True, "at most 254"),
        ("feetech", {"baud": 2_000_000}, True, "cannot run at 2000000 baud"),
        ("feetech", {"driver": f"{__name__}:TorqueDriver"}, True, "takes only torques"),
        ("feetech", {}, True, "cannot open"),
    ],
)
def test_a_mismatch_is_named(make, changes, by_position, words, tmp_path):
    robot = wired(make, str(tmp_path / "no-port"), **changes)
    with pytest.raises(aeroctl.Error, match=words):
        open_arm(robot if by_position else amended(robot, "position_loop", None), SystemClock())
