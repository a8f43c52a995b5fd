"""Run the simulator as a server: it answers as PX4 does, or is the physics of a real PX4 SITL.

example: aeroctl sim --condition harsh --fault pose-silent
then:    aeroctl fly wave udp:127.0.0.1:14540
"""

import argparse
import signal
import sys
from pathlib import Path

from aeroctl.cli import options
from aeroctl.curves.curve import wall_normal
from aeroctl.robots.description import load_robot
from aeroctl.routing.plane import Plane

EXTRA = "sim"
_START_DISTANCE = 1.5  # m back from the origin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_robot_argument(parser)
    options.add_scene_arguments(parser)
    parser.add_argument(
        "--wall",
        type=float,
        default=0.1,
        metavar="M",
        help="from the origin to the wall (default 0.1)",
    )
    parser.add_argument(
        "--heading",
        type=float,
        default=0.0,
        metavar="DEGREES",
        help="that faces the wall (default 0: north)",
    )
    parser.add_argument(
        "--lean",
        type=float,
        default=0.0,
        metavar="DEGREES",
        help="of the wall's top, away from the vehicle",
    )
    parser.add_argument(
        "--start", type=float, nargs=3, metavar=("X", "Y", "Z"),
        help="a point on the ground, m (default: 1.5 back from the origin)",
    )  # fmt: skip
    parser.add_argument(
        "--hover", type=float, metavar="HEIGHT", help="start armed in a pilot's hover this high, m"
    )
    parser.add_argument(
        "--site", type=float, nargs=2, metavar=("LAT", "LON"),
        help="stand here on open ground, with no wall, to take and fly missions",
    )  # fmt: skip
    parser.add_argument(
        "--start-missions", action="store_true", help="start each mission, as a pilot would"
    )
    parser.add_argument(
        "--px4", nargs="?", const="", metavar="BINARY",
        help="be the physics of a real PX4 SITL: start this binary, or wait for one",
    )  # fmt: skip
    parser.add_argument(
        "--listen", metavar="HOST:PORT",
        help="for MAVLink (default 127.0.0.1:14580, and also send to 14540); with --px4, for "
        "PX4 (4560)",
    )  # fmt: skip
    parser.add_argument("--arm", metavar="HOST:PORT", help="for the arm (default 127.0.0.1:14590)")
    parser.add_argument(
        "--mocap", nargs="?", const="", metavar="HOST:PORT",
        help="stream motion capture as OptiTrack does (default 127.0.0.1:1510), for fly --mocap "
        "sim; PX4 then has only the pose that is forwarded to it",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.sim.sitl.scene import Scene
    from aeroctl.sim.sitl.server import emulator_server, px4_server

    def say(text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    scene = Scene(
        load_robot(arguments.robot),
        arguments.condition or "gusty",
        arguments.seed or 0,
        tuple(arguments.fault),
        Plane(wall_normal(arguments.heading, arguments.lean), -arguments.wall),
        tuple(arguments.start or (_START_DISTANCE * wall_normal(arguments.heading)).tolist()),
        arguments.hover,
        arguments.site and (*arguments.site, 0.0),
        arguments.mocap is not None,
    )
    ports, mocap = (arguments.listen, arguments.arm), arguments.mocap
    if arguments.px4 is None:
        opening = emulator_server(
            scene, *ports, say, start_missions=arguments.start_missions, mocap=mocap
        )
    else:
        binary = Path(arguments.px4) if arguments.px4 else None
        opening = px4_server(scene, binary, *ports, say, mocap=mocap)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with opening as server:
        if scene.site:
            print(f"ready: aeroctl search ... --upload {server.connection}", flush=True)
        else:
            arm = f" --arm {server.arm_address}" if arguments.arm else ""
            source = f" --mocap sim:{server.mocap_address}" if scene.mocap else ""
            print(f"ready: aeroctl fly CURVE {server.connection}{arm}{source}", flush=True)
        server.serve(say)
    return 0
