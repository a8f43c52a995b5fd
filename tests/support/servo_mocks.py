"""Dynamixel X and Feetech STS3215 servos, byte for byte as their makers' manuals describe them.

They share no code and no constant with the drivers or the SDKs.
"""

import math
import struct


def crc(data):
    value = 0
    for byte in data:
        value ^= byte << 8
        for _ in range(8):
            value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return struct.pack("<H", value)


def checksum(data):
    return bytes([~sum(data) & 0xFF])


class Servo:
    """A control table. `steps` is the shaft's true position, and `pulls` its goals under power."""

    def __init__(self):
        self.steps, self.silent, self.wearing_writes, self.pulls = 2048, False, 0, []
        self.deaf_for = 0  # writes that are still to be lost
        self.stuck = set()  # addresses at which a write changes nothing

    def get(self, address, form="<B"):
        return struct.unpack_from(form, self.table, address)[0]

    def set(self, address, form, *values):
        struct.pack_into(form, self.table, address, *values)

    def write(self, address, data):
        if self.deaf_for or address in self.stuck:
            self.deaf_for = max(self.deaf_for - 1, 0)
            return
        self.store(address, data)
        if self.powered:
            self.pulls.append(self.goal)


class Dynamixel(Servo):
    """An XM430-W350 as shipped. Its position is at 132, in two's complement."""

    header, address_form = b"\xff\xff\xfd\x00", "<HH"

    def __init__(self):
        super().__init__()
        self.table = bytearray(147)
        self.table[9], self.table[11], self.table[31], self.table[146] = 250, 3, 80, 30
        self.set(0, "<H", 1020)
        self.set(36, "<HH", 885, 1193)
        self.set(48, "<ii", 4095, 0)
        self.restart()

    def restart(self):
        self.table[64:146] = bytes(82)
        self._reset_for_mode()

    def _reset_for_mode(self):
        self.set(80, "<HHH", 0, 0, 800)
        self.set(88, "<HH", 0, 0)
        self.set(100, "<hh", self.get(36, "<H"), self.get(38, "<H"))
        self.set(108, "<II", 0, 0)

    def move(self, steps, steps_per_second=0):
        self.steps = steps
        self.set(128, "<ii", round(steps_per_second / 4096 * 60 / 0.229), steps)

    def break_down(self):
        self.table[70], self.table[64] = 0x20, 0

    def heat(self, degrees):
        self.table[146] = degrees

    @property
    def torque_on(self):
        return bool(self.table[64])

    @property
    def powered(self):
        return self.torque_on and self.get(100, "<h") != 0

    @property
    def duty_limit(self):
        return self.get(100, "<h") / 885

    @property
    def saturating_error(self):
        """The steps of error at which the duty reaches its limit."""
        return self.get(100, "<h") * 128 / self.get(84, "<H")

    @property
    def goal(self):
        return self.get(116, "<i") if self.table[11] == 3 else self.get(102, "<h")

    def store(self, address, data):
        value = int.from_bytes(data, "little", signed=True)
        tripped = self.get(98, "<b") == -1
        refused = {
            98: tripped and value != 0,
            100: tripped or abs(value) > self.get(36, "<H"),
            102: tripped or abs(value) > self.get(38, "<H"),
            116: tripped or not self.get(52, "<i") <= value <= self.get(48, "<i"),
        }
        if refused.get(address) or (address < 64 and self.torque_on):
            return
        self.wearing_writes += address < 64
        self.table[address : address + len(data)] = data
        if address == 11:
            self._reset_for_mode()
        if address == 116 and self.table[10] & 0x08:
            self.table[64] = 1
        if address == 64 and value and self.table[11] == 3:
            self.move(self.steps % 4096)

    def reply(self, number, address, size):
        body = bytes([0x55, 0x80 * bool(self.table[70]), *self.table[address : address + size]])
        body = body.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = self.header + struct.pack("<BH", number, len(body) + 2) + body
        return packet + crc(packet)

    @classmethod
    def take_packet(cls, data):
        """The id, the instruction and the parameters, and the bytes after them."""
        end = 7 + struct.unpack_from("<H", data, 5)[0]
        assert data[:4] == cls.header
        assert data[end - 2 : end] == crc(data[: end - 2])
        body = data[8 : end - 2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
        return data[4], data[7], body, data[end:]


class Feetech(Servo):
    """An STS3215 as shipped, but left unlocked. Its position is at 56, in sign and magnitude."""

    header, address_form = b"\xff\xff", "<BB"

    def __init__(self):
        super().__init__()
        self.table = bytearray(87)
        self.set(3, "<H", 777)
        self.set(8, "<BHHB", 1, 0, 4095, 70)
        self.set(16, "<HB", 1000, 0x0C)
        self.set(21, "<BBBHBB", 32, 32, 0, 16, 1, 1)
        self.table[30], self.table[63], self.table[85], self.table[86] = 1, 30, 50, 1
        self.saved = bytearray(self.table)
        self.restart()
        self.table[55] = 0

    def restart(self):
        self.table = bytearray(self.saved)
        self.set(48, "<H", self.get(16, "<H"))
        self.table[55] = 1
        self.move(self.steps)

    def move(self, steps, steps_per_second=0):
        self.steps = steps
        position = steps if self.table[18] & 0x10 else steps % 4096
        speed = round(steps_per_second / 50) * (50 if self.table[18] & 0x04 else 1)
        self.set(56, "<HH", *(abs(value) | 0x8000 * (value < 0) for value in (position, speed)))

    def break_down(self):
        self.table[65] = 0x20

    def heat(self, degrees):
        self.table[63] = degrees

    @property
    def torque_on(self):
        return self.table[40] == 1

    @property
    def powered(self):
        return self.torque_on and self.get(48, "<H") != 0

    @property
    def duty_limit(self):
        return self.get(48, "<H") / 1000

    @property
    def saturating_error(self):
        return self.duty_limit / (0.166 * self.table[21]) * 4096 / math.tau

    @property
    def goal(self):
        raw = self.get(42, "<H")
        goal = -(raw & 0x7FFF) if raw & 0x8000 else raw
        return min(max(goal, self.get(9, "<H")), self.get(11, "<H"))

    def store(self, address, data):
        self.table[address : address + len(data)] = data
        if (address < 40 or address >= 80) and not self.table[55]:
            self.wearing_writes += 1
            self.saved[address : address + len(data)] = data
        if address in (33, 42):  # a change of mode turns the torque off, and a goal turns it on
            self.table[40] = address == 42
        if address == 18:
            self.move(self.steps)

    def reply(self, number, address, size):
        body = bytes([number, size + 2, self.table[65], *self.table[address : address + size]])
        return self.header + body + checksum(body)

    @classmethod
    def take_packet(cls, data):
        end = 4 + data[3]
        assert data[:2] == cls.header
        assert data[end - 1 : end] == checksum(data[2 : end - 1])
        return data[2], data[4], data[5 : end - 1], data[end:]
