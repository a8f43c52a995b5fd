"""Puts mock servos on a pseudo-terminal, in step with the driver or in real time."""

import contextlib
import math
import os
import select
import struct
import threading
import tty

import numpy as np
from flying import amended
from servo_mocks import Dynamixel, Feetech

from aeroctl.firmware_bridge.servos import bus as bus_module
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.firmware_bridge.simulator import ServoRequest
from aeroctl.flight.realtime import LOOP_PRIORITY, raise_priority
from aeroctl.robots.description import load_robot
from aeroctl.robots.servos import Servos

MAKES = {"dynamixel": Dynamixel, "feetech": Feetech}
PATIENCE = 60  # s, only against a hang
STEP = math.tau / 4096  # rad
SYNC_READ, SYNC_WRITE = 0x82, 0x83


def read_exactly(descriptor, count):
    data = b""
    while len(data) < count:
        assert select.select([descriptor], [], [], PATIENCE)[0]
        with contextlib.suppress(BlockingIOError):
            data += os.read(descriptor, count - len(data))
    return data


class Bus:
    """It is also the driver's clock, on which time passes only while no servo answers."""

    def __init__(self, make, ids):
        self.master, self.slave = os.openpty()
        tty.setraw(self.master)
        self.kind, self.port = MAKES[make], os.ttyname(self.slave)
        self.servos = {number: self.kind() for number in ids}
        self.time, self.unread = 0.0, 0  # s, and bytes on their way to the driver
        self.tamper = lambda number, packet: packet
        self.before_read = self.after_write = lambda: None
        self.late = b""  # replies that come only after the next request

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)

    def now(self):
        return self.time

    def registers(self, address, form="<B"):
        return [servo.get(address, form) for servo in self.servos.values()]

    def each(self, name):
        return [getattr(servo, name) for servo in self.servos.values()]

    def handle(self, data):
        while data:
            number, instruction, body, data = self.kind.take_packet(data)
            assert number == 0xFE
            address, size = struct.unpack_from(self.kind.address_form, body)
            rest = body[struct.calcsize(self.kind.address_form) :]
            {SYNC_READ: self.sync_read, SYNC_WRITE: self._sync_write}[instruction](
                address, size, rest
            )

    def _sync_write(self, address, size, entries):
        for at in range(0, len(entries), size + 1):
            if entries[at] in self.servos:
                self.servos[entries[at]].write(address, entries[at + 1 : at + 1 + size])
        self.after_write()

    def sync_read(self, address, size, numbers):
        self.before_read()
        replies, self.late = self.late, b""
        for number in numbers:
            if number not in self.servos or self.servos[number].silent:
                break  # the servos after it wait for its reply
            replies += self.tamper(number, self.servos[number].reply(number, address, size))
        self.unread += os.write(self.master, replies)

    def open(self, robot, monkeypatch, clock=None):
        """Opens the robot's driver. The servos answer at once, however busy the computer is."""
        arm = open_arm(robot, clock or self)
        port = arm.bus.port
        write, read, clear = port.writePort, port.readPort, port.clearPort

        def write_and_obey(packet):
            count = write(packet)
            self.handle(read_exactly(self.master, count))
            return count

        def count_read(size):
            data = read(size)
            self.unread -= len(data)
            return data

        def clear_what_was_sent():
            read_exactly(self.slave, self.unread)
            self.unread = 0
            clear()

        port.writePort, port.readPort = write_and_obey, count_read
        port.clearPort = clear_what_was_sent
        monkeypatch.setattr(bus_module, "select", self)
        return arm

    def select(self, readers, writers, errors, seconds):
        if self.unread:
            assert select.select(readers, [], [], PATIENCE)[0]
        else:
            self.time += seconds

    @contextlib.contextmanager
    def served(self):
        """Answers in real time, on a thread."""
        done = threading.Event()

        def serve():
            with contextlib.suppress(OSError):  # real servos answer however busy the computer is
                raise_priority(LOOP_PRIORITY + 2)
            while not done.is_set():
                if select.select([self.master], [], [], 0.1)[0]:
                    self.handle(os.read(self.master, 4096))

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()

    def drive(self, simulator, wiring):
        """Makes these position servos the motors and encoders of a simulator's arm."""
        directions, zeros, on = np.array(wiring.directions), np.array(wiring.zero_offsets), False

        def sense():
            if reply := simulator.ask(ServoRequest(), 0.05):
                steps = (directions * reply.angles + zeros) / STEP
                speeds = directions * reply.rates / STEP
                for servo, at, speed in zip(self.servos.values(), steps, speeds, strict=True):
                    servo.move(round(at), speed)

        def act():
            nonlocal on
            powered, was_on = np.array(self.each("powered")), on
            on = bool(powered.any())
            steps, most = np.array(self.each("steps")), np.array(self.each("saturating_error"))
            goals = directions * (
                np.clip(self.each("goal"), steps - most, steps + most) * STEP - zeros
            )
            switch = None if on == was_on else on
            simulator.send(
                ServoRequest(enable=switch, angles=np.where(powered, goals, np.nan).tolist())
            )

        self.before_read, self.after_write = sense, act
        sense()


def hobby_on(bus):
    """The shipped robot with position servos, wired to this bus with its elbow reversed."""
    feetech = bus.kind is Feetech
    servos = Servos(
        bus.port,
        tuple(bus.servos),
        (math.pi, math.pi - 1.4, math.pi - 1.4),
        (1, 1, -1),
        driver="feetech" if feetech else "dynamixel",
        p_gains=(32 if feetech else 928,) * 3,
    )
    robot = amended(load_robot("hobby"), "servos", servos)
    return robot if feetech else amended(robot, "position_loop.dead_zone", 0)
