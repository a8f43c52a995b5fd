"""Connects a flight to a simulator of its own. The simulator is imported only when it is used."""

import contextlib
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from aeroctl.errors import Error
from aeroctl.files import PathLike
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.sensors.catalogue import SIMULATOR, with_simulated_mocap
from aeroctl.firmware_bridge.sensors.feed import motion_capture
from aeroctl.firmware_bridge.servos.simulated import SimulatedArm
from aeroctl.firmware_bridge.simulator import SimulatorClient
from aeroctl.firmware_bridge.transport import Transport
from aeroctl.processes import start_child
from aeroctl.robots.description import Robot, load_robot
from aeroctl.routing.plane import Plane
from aeroctl.runtime.connection import Connection, connect
from aeroctl.tracker import Tracker

if TYPE_CHECKING:
    from aeroctl.sim.sitl.in_memory import SimulatedClock
    from aeroctl.sim.sitl.scene import Scene

_MAX_CLIMB = 1.5  # m from the ground up to the lowest point of the route
_BENCH_ROOM = 2.0  # m between the origin and the wall, beyond the arm's length


@dataclass(frozen=True)
class Simulation:
    """Stands in place of a connection, to fly in the built-in simulator. It needs the `sim` extra.

    Attributes:
        condition: "calm", "gusty", "harsh" or "field".
        seed: Sets the wind and the sensors' noise.
        faults: Faults to inject, each as NAME[@[START][+SECONDS]].
        real_time: Whether to fly in real time, over sockets, against a separate process. Otherwise
            the same mission runs over MAVLink in memory, as fast as it can be computed.
        mocap: Whether motion capture goes to aeroctl, which forwards it to PX4, as with --mocap.
        robot: The simulated vehicle, as a file or a name, if that is not the controller's robot.
            With the same condition and seed, it has the same springs, zeros and payload each time.
    """

    condition: str = "gusty"
    seed: int = 0
    faults: Sequence[str] = ()
    real_time: bool = False
    mocap: bool = False
    robot: Robot | PathLike | None = None

    @contextlib.contextmanager
    def connect(self, subject: Tracker | Robot) -> Iterator[Connection]:
        """Starts a simulator that suits this tracker's flight, or this robot's bench run."""
        from aeroctl.sim.conditions import warn_if_windier
        from aeroctl.sim.sitl.in_memory import MemoryTransport, SimulatedClock
        from aeroctl.sim.sitl.scene import Scene
        from aeroctl.sim.sitl.world import World

        robot = subject.robot if isinstance(subject, Tracker) else subject
        place = _around_route(subject) if isinstance(subject, Tracker) else _on_bench(robot)
        faults = (self.faults,) if isinstance(self.faults, str) else tuple(self.faults)
        scene = Scene(
            self._vehicle(robot), self.condition, self.seed, faults, **place, mocap=self.mocap
        )
        scene.check()
        if isinstance(subject, Tracker):
            warn_if_windier(self.condition, subject.route.wind.speed)
        if robot.mocap:  # the simulator lays its floor to suit the curve
            robot = replace(robot, mocap=replace(robot.mocap, floor=scene.start[2]))
        if self.real_time:
            with _simulator_process(scene) as (address, arm, *cameras):
                mocap = f"{SIMULATOR}:{cameras[0]}" if cameras else None
                with connect(address, robot, arm, mocap=mocap) as link:
                    yield link
        else:
            (mavlink, px4_end), (port, arm_end) = MemoryTransport.pair(), MemoryTransport.pair()
            clock = SimulatedClock(World(scene, px4_end, arm_end))
            px4 = Px4(mavlink, clock)
            px4.connect()
            with mocap_on_simulated_clock(px4, robot, clock):
                yield connection_on_simulated_clock(px4, port, clock)

    def _vehicle(self, described: Robot) -> Robot:
        """The robot to simulate. Its motion capture streams as the controller's file says."""
        if self.robot is None:
            return described
        vehicle = load_robot(self.robot)
        if (vehicle.position_loop is None) != (described.position_loop is None):
            raise Error(
                f"only one of the robots {vehicle.name!r} and {described.name!r} has position "
                "servos; simulate one whose servos take the same commands"
            )
        return replace(vehicle, mocap=described.mocap)


def connection_on_simulated_clock(px4: Px4, port: Transport, clock: "SimulatedClock") -> Connection:
    """`port` leads to the simulator's own port in the world that `clock` advances."""
    from aeroctl.sim.sitl.in_memory import InlineWorker

    simulator = SimulatorClient(port, clock, clock.wait_for_reply)
    return Connection(px4, SimulatedArm(simulator, clock), simulator, InlineWorker(clock))


def mocap_on_simulated_clock(
    px4: Px4, robot: Robot, clock: "SimulatedClock"
) -> contextlib.AbstractContextManager[object]:
    """Opens the motion capture of the world that `clock` advances, if that has any."""
    from aeroctl.sim.sitl.mocap.in_memory import InlineReader, MemorySource

    if (cameras := clock.world.cameras) is None:
        return contextlib.nullcontext()
    return motion_capture(
        px4,
        with_simulated_mocap(robot),
        lambda *_: MemorySource(cameras),
        lambda relay, *_: InlineReader(relay, clock),
    )


def _around_route(tracker: Tracker) -> dict[str, Any]:
    """The wall behind the curve, and a start on the ground below the staging point."""
    route = tracker.route
    floor = tracker.volume.low[2] if tracker.volume else -np.inf
    ground = max(route.base[:, 2].min() - _MAX_CLIMB, floor)
    return {"wall": route.surface, "start": (*route.staging_point[:2].tolist(), float(ground))}


def _on_bench(robot: Robot) -> dict[str, Any]:
    distance = 2 * robot.arm.upper.length + _BENCH_ROOM
    return {"wall": Plane(np.array([-1.0, 0.0, 0.0]), -distance)}


@contextlib.contextmanager
def _simulator_process(scene: "Scene") -> Iterator[list[str]]:
    """Yields the addresses of its MAVLink, its arm and any motion capture, all on loopback."""
    with start_child("aeroctl.sim.sitl.server") as process:
        assert process.stdin and process.stdout
        pickle.dump(scene, process.stdin)
        process.stdin.flush()
        addresses = process.stdout.readline().decode().split()
        if len(addresses) != (3 if scene.mocap else 2):
            raise Error("the simulator did not start; try aeroctl sim")
        try:
            yield addresses
        finally:
            process.terminate()
