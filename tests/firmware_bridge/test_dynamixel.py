"""The Dynamixel driver against servos that speak Protocol 2.0 on a pseudo-terminal."""

import os
import select
import struct
import tty

import numpy as np
import pytest
from flying import ROBOT, amended

import aeroctl
from aeroctl.firmware_bridge.servos import dynamixel
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.flight.realtime import SystemClock
from aeroctl.messages import ArmCommand
from aeroctl.robots.servos import Servos

HEADER = b"\xff\xff\xfd\x00"
PATIENCE = 60  # s, only against a hang
ACCESS_ERROR, RANGE_ERROR, LIMIT_ERROR = 7, 4, 6


def crc(data):
    value = 0
    for byte in data:
        value ^= byte << 8
        for _ in range(8):
            value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return struct.pack("<H", value)


def read_exactly(descriptor, count):
    data = b""
    while len(data) < count:
        data += os.read(descriptor, count - len(data))
    return data


class Servo:
    """An XM430's control table, as shipped, with its rules for writing."""

    def __init__(self):
        self.table = bytearray(147)
        self.table[9], self.table[11] = 250, 3
        self.table[31], self.table[146] = 80, 30
        self.set(0, "<H", 1020)
        self.set(38, "<H", 1193)
        self.silent, self.wearing_writes, self.goals = False, 0, []

    def get(self, address, form="<B"):
        return struct.unpack_from(form, self.table, address)[0]

    def set(self, address, form, *values):
        struct.pack_into(form, self.table, address, *values)

    def write(self, address, data):
        tripped = self.get(98, "<b") == -1
        if address < 64 and self.table[64]:
            return ACCESS_ERROR
        if tripped and (address == 102 or (address == 98 and data != b"\0")):
            return RANGE_ERROR
        if address == 102 and abs(struct.unpack("<h", data)[0]) > self.get(38, "<H"):
            return LIMIT_ERROR
        self.wearing_writes += address < 64
        self.table[address : address + len(data)] = data
        if address == 11:  # a change of mode resets the goal to the limit
            self.set(102, "<h", self.get(38, "<H"))
        if self.table[64]:
            self.goals.append(self.get(102, "<h"))
        return 0


class Bus:
    """It is also the driver's clock, on which time passes only while no servo answers."""

    def __init__(self, ids):
        self.master, self.slave = os.openpty()
        tty.setraw(self.master)
        self.servos = {number: Servo() for number in ids}
        self.time, self.unread = 0.0, 0  # s, and bytes on their way to the driver

    def now(self):
        return self.time

    def attach(self, port):
        """Makes the servos answer before the port's write returns, however busy the computer is."""
        write, read, clear = port.write, port.read, port.reset_input_buffer

        def write_and_obey(data):
            count = write(data)
            self.handle(read_exactly(self.master, count))
            return count

        def read_what_was_sent(size):
            data = b""
            while len(data) < min(size, self.unread):
                assert select.select([port], [], [], PATIENCE)[0]
                data += read(min(size, self.unread) - len(data))
            self.unread -= len(data)
            return data

        port.write, port.read = write_and_obey, read_what_was_sent
        port.reset_input_buffer = lambda: (read_what_was_sent(self.unread), clear())

    def select(self, readers, writers, errors, seconds):
        self.time += 0 if self.unread else seconds + 1e-6

    def handle(self, data):
        while data:
            end = 7 + struct.unpack_from("<H", data, 5)[0]
            packet, data = data[:end], data[end:]
            assert packet[:4] == HEADER
            assert packet[-2:] == crc(packet[:-2])
            body = packet[8:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
            self.obey(packet[4], packet[7], body)

    def obey(self, number, instruction, body):
        address, size = struct.unpack_from("<HH", body + b"\0")
        if instruction == 0x83:
            for at in range(4, len(body), size + 1):
                self.servos[body[at]].write(address, body[at + 1 : at + 1 + size])
        elif instruction == 0x03 and number in self.servos:
            self.reply(number, self.servos[number].write(address, body[2:]), b"")
        elif instruction in (0x02, 0x82):
            for each in body[4:] or [number]:
                if each not in self.servos or self.servos[each].silent:
                    break  # the servos after it wait for its reply
                self.reply(each, 0, self.servos[each].table[address : address + size])

    def reply(self, number, error, data):
        servo = self.servos[number]
        body = bytes([0x55, error | 0x80 * bool(servo.table[70]), *data])
        body = body.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = HEADER + struct.pack("<BH", number, len(body) + 2) + body
        if not servo.silent:
            self.unread += os.write(self.master, packet + crc(packet))


@pytest.fixture
def bus(monkeypatch):
    bus = Bus([7, 3, 12])
    monkeypatch.setattr(dynamixel, "select", bus)
    wiring = Servos(
        os.ttyname(bus.slave), (7, 3, 12), (3.0, 1.0, 0.5), (1, 1, -1), (1.78, 1.78, 1.0)
    )
    bus.robot = amended(ROBOT, "servos", wiring)
    bus.arm = open_arm(bus.robot, bus)
    bus.attach(bus.arm._port.ser)
    yield bus
    bus.arm.close()
    os.close(bus.master)
    os.close(bus.slave)


def registers(bus, address, form="<B"):
    return [servo.get(address, form) for servo in bus.servos.values()]


def test_the_test_servos_checksum_is_the_manuals():
    assert crc(bytes.fromhex("fffffd0001030001")) == bytes.fromhex("194e")


def test_inspection_sets_the_servos_up_with_the_torque_off_and_spares_their_memory(bus):
    assert all(finding.passed for finding in bus.arm.inspect())
    assert [registers(bus, address) for address in (9, 11, 64, 98)] == [[0] * 3] * 3 + [[10] * 3]
    assert registers(bus, 38, "<H") == [417, 626, 743]
    bus.arm.inspect()
    assert [servo.wearing_writes for servo in bus.servos.values()] == [3] * 3


def test_torque_begins_at_zero_and_is_scaled_signed_and_limited(bus):
    bus.arm.inspect()
    bus.arm.enable()
    assert [servo.goals for servo in bus.servos.values()] == [[0]] * 3
    bus.arm.send(ArmCommand(np.array([0.48, -1.0, 0.269])))
    assert registers(bus, 102, "<h") == [100, -209, -100]
    bus.arm.send(ArmCommand(np.array([99, np.nan, 99])))
    assert registers(bus, 102, "<h") == [417, 0, -743]
    bus.arm.disable()
    assert registers(bus, 64) == [0] * 3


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
    bus.obey(0xFE, 0x82, struct.pack("<HH", 128, 19) + bytes([7, 3, 12]))
    bus.servos[7].set(132, "<i", 2048)
    assert bus.arm.read().angles[0] == pytest.approx(np.pi - 3)


@pytest.mark.parametrize("inspected", [True, False])
def test_an_xh430_v_gets_its_own_unit_of_current(bus, inspected):
    bus.servos[7].set(0, "<H", 1040)
    if inspected:
        assert "XH430-V350" in bus.arm.inspect()[0].detail
    bus.arm.send(ArmCommand(np.array([0.5, 0.5, 0])))
    amperes = np.multiply(registers(bus, 102, "<h")[:2], [1.34e-3, 2.69e-3])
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
    assert registers(bus, 102, "<h") == [100] * 3
    assert registers(bus, 98) == [10] * 3


def test_servos_that_are_holding_the_arm_are_never_switched_off_to_set_them_up(bus):
    bus.servos[3].table[64] = 1
    assert [finding.passed for finding in bus.arm.inspect()] == [True, False, True]
    assert registers(bus, 64) == [0, 1, 0]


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
        servo.goals.clear()
    assert all(finding.passed for finding in bus.arm.inspect())
    bus.arm.enable()
    assert [servo.goals for servo in bus.servos.values()] == [[0]] * 3
