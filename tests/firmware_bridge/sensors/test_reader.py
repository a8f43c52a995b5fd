"""The reader's process, with sources that behave as badly as a user's might."""

import contextlib
import itertools
import os
import select
import signal
import time

import pytest
from mocap_servers import PATIENCE, Motive, Qtm, robot_with

from aeroctl import MocapFrame
from aeroctl.firmware_bridge.sensors import reader as reader_module
from aeroctl.firmware_bridge.sensors.catalogue import find_source
from aeroctl.firmware_bridge.sensors.reader import ForkedReader
from aeroctl.firmware_bridge.sensors.relay import Relay
from aeroctl.flight.realtime import SystemClock


class Steady:
    def __init__(self, robot, clock):
        self.clock, self.count = clock, itertools.count()

    def read(self):
        time.sleep(0.0002)
        return MocapFrame(self.clock.now(), (1e-6 * next(self.count), 0, 0), (1, 0, 0, 0))

    def close(self):
        pass


class Hanging(Steady):
    def read(self):
        time.sleep(10 * PATIENCE)


class Crashing(Steady):
    def read(self):
        print("a client's last words")
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def start(monkeypatch):
    """Gives a reader, and a pipe that gets a byte for each forwarded pose."""
    monkeypatch.setattr(reader_module, "raise_priority", lambda _: None)
    with contextlib.ExitStack() as stack:

        def start(source, linger=lambda: None):
            poses, sender = os.pipe()
            relay = Relay(source, robot_with(), SystemClock(), lambda _: os.write(sender, b"."))
            reader = ForkedReader(relay, SystemClock(), linger)
            os.close(sender)
            return reader, stack.enter_context(os.fdopen(poses, "rb"))

        yield start


@pytest.mark.parametrize(("name", "kind"), [("optitrack", Motive), ("qualisys", Qtm)])
def test_each_client_works_in_it(start, name, kind):
    with kind() as server:
        reader, poses = start(find_source("{}:{}:{}".format(name, *server.address)))
        end = time.monotonic() + PATIENCE
        while not select.select([poses], [], [], 0.01)[0] and time.monotonic() < end:
            if kind is Motive and server.client:  # QTM sends its first frame unasked
                server.frame(time.monotonic())
        reader.close()
    assert poses.read(1) == b"."


def test_it_goes_on_forwarding_while_nobody_reads_its_reports(start):
    reader, poses = start(Steady)
    assert len(poses.read(1000)) == 1000
    assert next(reader.reports()).base.position[0] == 0
    reader.close()


def test_a_source_that_hangs_holds_up_nothing_and_is_ended(start):
    reader, poses = start(Hanging)
    assert list(reader.reports()) == []
    reader.close()
    assert poses.read() == b""


def test_a_source_that_crashes_is_named_and_keeps_off_the_standard_output(start, capfd):
    reader, poses = start(Crashing)
    poses.read()
    select.select([reader._socket], [], [], PATIENCE)
    assert "has ended" in next(reader.reports()).words
    assert capfd.readouterr().out == ""
    reader.close()


def test_left_without_a_word_it_forwards_for_as_long_as_it_must_linger(start):
    wait, release = os.pipe()
    reader, poses = start(Steady, lambda: os.read(wait, 1))
    reader._socket.close()  # as the death of the flight's process does
    assert len(poses.read(500)) == 500
    os.write(release, b".")
    poses.read()
    assert os.waitpid(reader._child, 0)[0] == reader._child
    os.close(wait)
    os.close(release)
