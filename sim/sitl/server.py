"""Serves a `World` on UDP sockets, in real time."""

import contextlib
import pickle
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from aeroctl.firmware_bridge.sensors.catalogue import NATNET_PORT
from aeroctl.firmware_bridge.simulator import DEFAULT_ADDRESS
from aeroctl.firmware_bridge.transport import Udp, parse_address
from aeroctl.flight.realtime import LOOP_PRIORITY, raise_priority
from aeroctl.sim.sitl.emulator.pilot import Pilot
from aeroctl.sim.sitl.emulator.px4 import EmulatedPx4
from aeroctl.sim.sitl.mocap.natnet_server import NatNetServer
from aeroctl.sim.sitl.px4_process import px4_connection, px4_environment
from aeroctl.sim.sitl.scene import Scene
from aeroctl.sim.sitl.world import World

# PX4 SITL's own ports.
_ONBOARD_PORT = "14580"  # on which it listens to a companion computer
_COMPANION_ADDRESS = ("127.0.0.1", 14540)  # to which it sends
_SIMULATOR_PORT = "4560"  # on which it looks for its physics
_ANY_FREE_PORT = "127.0.0.1:0"
_MAX_BACKLOG = 0.5  # s; when the simulation is further behind, that time is dropped

Say = Callable[[str], None]


@dataclass(frozen=True)
class Server:
    world: World
    sockets: list[Udp]
    connection: str  # what a companion connects to
    arm_address: str
    mocap_address: str | None

    def serve(self, say: Say, running: Callable[[], bool] = lambda: True) -> None:
        """Keeps the world's time with the computer's. `say` is told of a strike."""
        # The world must not pause for other programs, any more than the loop that flies in it.
        with contextlib.suppress(OSError, AttributeError):
            raise_priority(LOOP_PRIORITY - 2)
        world, sockets = self.world, [udp.socket for udp in self.sockets]
        origin, struck = time.monotonic() - world.plant.time, False
        while running():
            now = time.monotonic()
            if now - origin - world.plant.time > _MAX_BACKLOG:
                origin = now - world.plant.time
            world.advance_to(now - origin)
            if world.plant.strike and not struck:
                struck = True
                say(f"strike at {world.plant.time:.2f} s: {world.plant.strike}")
            next_step = origin + world.plant.time + world.step_time
            select.select(sockets, [], [], max(0.0, next_step - time.monotonic()))


@contextlib.contextmanager
def emulator_server(
    scene: Scene,
    listen: str | None = None,
    arm: str | None = None,
    say: Say = print,
    *,
    start_missions: bool = False,
    mocap: str | None = None,
) -> Iterator[Server]:
    """Answers MAVLink on `listen` as PX4 would, and serves the arm on `arm`.

    Those are HOST:PORT, as is `mocap`, on which the scene's motion capture is served. On a scene
    with a site, `say` is told how each mission goes.
    """
    scene.check()
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(contextlib.closing(Udp(parse_address(arm or DEFAULT_ADDRESS))))
        link = Udp(parse_address(listen or _ONBOARD_PORT), None if listen else _COMPANION_ADDRESS)
        stack.callback(link.close)
        world = World(scene, link, port)
        if scene.site:
            assert isinstance(world.autopilot, EmulatedPx4)
            world.pilot = Pilot(world.autopilot.commander, say, starts=start_missions).look
        cameras = stack.enter_context(_served_cameras(world, mocap))
        yield Server(world, [port, link], f"udpout:{link.address}", port.address, cameras)


@contextlib.contextmanager
def px4_server(
    scene: Scene,
    binary: Path | None,
    listen: str | None = None,
    arm: str | None = None,
    say: Say = print,
    *,
    mocap: str | None = None,
) -> Iterator[Server]:
    """Serves as the physics of a real PX4 SITL. Without a `binary` to start, it waits for one."""
    scene.check(real_px4=True)
    address = parse_address(listen or _SIMULATOR_PORT)
    with contextlib.closing(Udp(parse_address(arm or DEFAULT_ADDRESS))) as port:
        environment = px4_environment(scene.robot)
        if binary is None:
            variables = " ".join(map("=".join, environment.items()))
            say(f"waiting for PX4 SITL on port {address[1]}; start it with\n{variables}")
        with px4_connection(address, binary, environment) as link:
            world = World(scene, link, port, real_px4=True)
            connection = "udp:{}:{}".format(*_COMPANION_ADDRESS)
            with _served_cameras(world, mocap) as cameras:
                yield Server(world, [port], connection, port.address, cameras)


@contextlib.contextmanager
def _served_cameras(world: World, address: str | None) -> Iterator[str | None]:
    """Yields the HOST:PORT of the world's motion capture, if it has any."""
    if (cameras := world.cameras) is None:
        yield None
        return
    with contextlib.closing(Udp(parse_address(address or str(NATNET_PORT)))) as port:
        server = NatNetServer(port, cameras.table, lambda: world.plant.time)
        cameras.deliver, cameras.answer = server.send_frame, server.serve
        yield port.address


def main() -> None:
    """The simulator that `aeroctl.fly` starts for a flight in real time.

    It reads a scene from its parent, prints its addresses, and ends when its input does.
    """
    scene = pickle.load(sys.stdin.buffer)
    parent = threading.Thread(target=sys.stdin.buffer.read, daemon=True)
    parent.start()
    with emulator_server(scene, _ANY_FREE_PORT, _ANY_FREE_PORT, mocap=_ANY_FREE_PORT) as server:
        print(server.connection, server.arm_address, server.mocap_address or "", flush=True)
        server.serve(lambda _: None, parent.is_alive)
