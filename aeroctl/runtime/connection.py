"""Opens everything that a flight talks to: the autopilot, the arm and the clock."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from aeroctl.errors import Error
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.sensors.catalogue import (
    find_source,
    is_simulators,
    with_simulated_mocap,
)
from aeroctl.firmware_bridge.sensors.feed import motion_capture
from aeroctl.firmware_bridge.sensors.reader import ForkedReader
from aeroctl.firmware_bridge.sensors.source import SourceClass
from aeroctl.firmware_bridge.servos.drivers import open_arm
from aeroctl.firmware_bridge.servos.simulated import SimulatedArm
from aeroctl.firmware_bridge.simulator import DEFAULT_ADDRESS, SimulatorClient
from aeroctl.firmware_bridge.transport import Udp, open_transport, parse_address
from aeroctl.flight.protocols import Arm
from aeroctl.flight.realtime import SystemClock
from aeroctl.flight.worker import Worker
from aeroctl.robots.description import Robot


@dataclass(frozen=True)
class Connection:
    """A connected autopilot, which holds the clock, and its arm."""

    px4: Px4
    arm: Arm
    simulator: SimulatorClient | None = None  # if the arm is a simulator's
    worker: Worker | None = None  # a simulated clock has its own; in real time it is a thread

    @property
    def real_time(self) -> bool:
        return self.worker is None


@contextlib.contextmanager
def connect(
    address: str,
    robot: Robot,
    arm: str | None = None,
    system: int | None = None,
    mocap: str | SourceClass | None = None,
) -> Iterator[Connection]:
    """Connects to PX4 and opens the arm. Nothing moves.

    Args:
        address: udp:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/DEVICE[,BAUD].
        robot: Its `[servos]` table describes a real arm.
        arm: "robot" for those servos, or the HOST:PORT of a simulator's arm. By default a
            simulated PX4 gets the simulator's arm, and a real one gets the servos.
        system: PX4's system id, if the link carries several.
        mocap: A source of motion capture, whose pose is forwarded to PX4 from now on.
    """
    clock, source = SystemClock(), None if mocap is None else find_source(mocap)
    simulated_mocap = mocap is not None and is_simulators(mocap)
    if source and not (robot.mocap or simulated_mocap):
        raise Error(f"robot {robot.name!r} has no [mocap] table; give --robot a file that has one")
    with contextlib.ExitStack() as stack:
        px4 = stack.enter_context(contextlib.closing(Px4(open_transport(address), clock, system)))
        px4.connect()
        if simulated_mocap and not px4.simulated:
            raise Error("a real vehicle cannot fly on simulated motion capture; name its source")
        if source:  # its process is forked first, so that it does not hold the servos' port
            stack.enter_context(
                motion_capture(px4, with_simulated_mocap(robot), source, ForkedReader)
            )
        if arm == "robot" or (arm is None and not px4.simulated):
            connection = Connection(px4, open_arm(robot, clock))
        elif px4.simulated:
            udp = Udp(None, parse_address(arm or DEFAULT_ADDRESS))
            simulator = SimulatorClient(udp, clock, partial(clock.wait_readable, udp.socket))
            connection = Connection(px4, SimulatedArm(simulator, clock), simulator)
        else:
            raise Error("a real vehicle cannot fly a simulated arm; leave out --arm")
        with contextlib.closing(connection.arm):
            yield connection
