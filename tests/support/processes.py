"""Flies `aeroctl fly` against `aeroctl sim` in real time, and kills or stops it in mid-curve.

The link runs through a relay here, which notes what PX4 is sent and when.
"""

import contextlib
import gc
import math
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import tty
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

from aeroctl.firmware_bridge.link import mavlink
from aeroctl.firmware_bridge.transport import parse_address
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Event

AEROCTL = [sys.executable, "-m", "aeroctl"]
HANG_TIME = 2.0  # s


@dataclass
class Outcome:
    stderr: str
    tool_was_on: bool = False  # when the signal came
    status: int = 0
    strike: str = ""
    faults: tuple = ()
    ending: str = ""
    log_is_whole: bool = False
    took_over: float = math.inf  # s from the signal until the setpoints went on
    tool_off: float = math.inf  # s from the signal
    pose_gap: float = math.inf  # s, the longest between forwarded poses after the signal
    memory: int = 0  # bytes that the guardian shared with no other process, before the signal


class Relay(threading.Thread):
    """Offers the simulator's link at `connection`, as "udp", "tcp" or "serial"."""

    def __init__(self, simulator, kind, stack):
        super().__init__(daemon=True)
        self.sent, self.running, self.listener, self.peer = [], True, None, None
        self.px4 = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.px4.connect(parse_address(simulator.removeprefix("udpout:")))
        if kind == "serial":
            master, slave = os.openpty()
            tty.setraw(slave)
            os.set_blocking(master, False)
            stack.callback(os.close, slave)
            self.near = stack.enter_context(os.fdopen(master, "r+b", buffering=0))
            self.connection = os.ttyname(slave)
        else:
            stream = kind == "tcp"
            self.near = stack.enter_context(
                socket.socket(type=socket.SOCK_STREAM if stream else socket.SOCK_DGRAM)
            )
            self.near.bind(("127.0.0.1", 0))
            self.connection = (
                f"{'tcp' if stream else 'udpout'}:127.0.0.1:{self.near.getsockname()[1]}"
            )
            if stream:
                self.listener = self.near
                self.listener.listen()
        self.kind = kind
        self.start()
        stack.callback(self.join)
        stack.callback(setattr, self, "running", False)

    def run(self):
        parser = mavlink.MAVLink(None)
        while self.running:
            for source in select.select([self.near, self.px4], [], [], 0.1)[0]:
                with contextlib.suppress(OSError):
                    if source is self.px4:
                        self._to_companion(self.px4.recv(65536))
                    elif source is self.listener:
                        self.near = self.listener.accept()[0]
                        self.near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    else:
                        for message in parser.parse_buffer(self._from_companion()) or ():
                            self.px4.send(message.get_msgbuf())
                            self.sent.append((time.monotonic(), message))
        self.near.close()

    def _from_companion(self):
        if self.kind == "udp":
            data, self.peer = self.near.recvfrom(65536)
            return data
        data = os.read(self.near.fileno(), 65536)
        self.running = self.running and bool(data)
        return data

    def _to_companion(self, data):
        if self.kind == "udp":
            self.near.sendto(data, self.peer)
        else:
            os.write(self.near.fileno(), data)

    def times_of(self, kind):
        return [t for t, m in self.sent if m.get_type() == kind]

    def setpoint_times(self):
        return self.times_of("SET_POSITION_TARGET_LOCAL_NED")

    def tool_values(self):
        switch = mavlink.MAV_CMD_DO_SET_ACTUATOR
        return [(t, m.param1) for t, m in self.sent if getattr(m, "command", None) == switch]


def guardian_of(pid):
    """The newest child that is a fork, and so has its parent's command line."""
    return (forks_of(pid) or [None])[-1]


def forks_of(pid):
    """From the oldest to the newest."""
    forks = []
    command = Path(f"/proc/{pid}/cmdline").read_bytes()
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (entry / "stat").read_text().rpartition(")")[2].split()
            if int(fields[1]) == pid and (entry / "cmdline").read_bytes() == command:
                forks.append((int(fields[19]), int(entry.name)))  # by when each was started
    return [fork for _, fork in sorted(forks)]


def private_memory(pid):
    text = Path(f"/proc/{pid}/smaps").read_text()
    return 1024 * sum(map(int, re.findall(r"^Private_\w+: +(\d+) kB", text, re.MULTILINE)))


def robot_with_a_tool(folder):
    text = (files("aeroctl.robots") / "reference.toml").read_text()
    text = re.sub(r"^#? *actuator *=.*\n", "", text, flags=re.MULTILINE)
    path = folder / "robot.toml"
    path.write_text(re.sub(r"^\[tool\].*$", "[tool]\nactuator = 1", text, flags=re.MULTILINE))
    return str(path)


def fly_and_fail(folder, failure, moment, *, link="udp", condition="gusty", seed=0, mocap=False):
    """`failure` is "kill" or "hang", and comes `moment` seconds into the track phase."""
    robot, log = ["--robot", robot_with_a_tool(folder)], folder / "flight.mcap"
    scene = ["--condition", condition, "--seed", str(seed), *robot]
    ports = ["--listen", "127.0.0.1:0", "--arm", "127.0.0.1:0", *["--mocap=127.0.0.1:0"] * mocap]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        # The relay runs in this process, where a full collection would stall the link.
        gc.disable()
        stack.callback(gc.enable)
        sim = stack.enter_context(subprocess.Popen([*AEROCTL, "sim", *scene, *ports], **piped))
        stack.callback(sim.terminate)
        address, *arm = sim.stdout.readline().split("CURVE")[1].split()
        relay = Relay(address, link, stack)
        command = [*AEROCTL, "fly", "wave", relay.connection, *arm, *robot, "--yes", "--log", log]
        fly = stack.enter_context(subprocess.Popen(command, start_new_session=True, **piped))
        said = ""
        while not said.endswith(" track\n"):
            if not (line := fly.stderr.readline()):
                return Outcome(said)
            said += line
        time.sleep(moment)
        if (guardian := guardian_of(fly.pid)) is None:
            return Outcome(said + fly.stderr.read())
        memory = private_memory(guardian)
        failed_at = time.monotonic()
        os.killpg(fly.pid, signal.SIGKILL if failure == "kill" else signal.SIGSTOP)
        if failure == "hang":
            time.sleep(HANG_TIME)
            os.killpg(fly.pid, signal.SIGCONT)
        said += fly.stderr.read()  # it ends when the guardian and the log writer have exited
        sim.terminate()
        strike = "".join(re.findall(r"strike at .*", sim.stderr.read()))
    flight = FlightLog(log)
    events = [entry for entry in flight.entries() if isinstance(entry, Event)]
    faults = [event for event in events if event.kind == "fault"]
    tool = relay.tool_values()
    # The guardian's first message turns the tool off.
    off_at = min((t for t, value in tool if t > failed_at and value <= 0), default=math.inf)
    resumed_at = min((t for t in relay.setpoint_times() if t >= off_at), default=math.inf)
    poses = [failed_at, *(t for t in relay.times_of("ODOMETRY") if t > failed_at)]
    poses.append(max(poses[-1], *relay.setpoint_times()))
    return Outcome(
        said,
        tool_was_on=[value > 0 for t, value in tool if t < failed_at][-1],
        status=fly.returncode,
        strike=strike,
        faults=tuple(event.name for event in faults),
        ending="".join(event.name for event in events if event.kind == "end"),
        log_is_whole=flight.complete,
        took_over=resumed_at - failed_at,
        tool_off=off_at - failed_at if tool[-1][1] <= 0 else math.inf,
        pose_gap=max(later - earlier for earlier, later in pairwise(poses)),
        memory=memory,
    )
