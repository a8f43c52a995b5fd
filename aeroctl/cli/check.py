"""Check a vehicle's link, pose, PX4 parameters and servos, and this computer. Nothing moves.

On a terminal, it first guides you through a test of real servos that have not yet passed it.

example: aeroctl check /dev/ttyAMA0,921600 --robot mine.toml
"""

import argparse
import math
import sys

from aeroctl.cli import options
from aeroctl.errors import Error
from aeroctl.policy import load_policy
from aeroctl.robots.description import load_robot
from aeroctl.runtime.checks import check_vehicle, require_passed
from aeroctl.runtime.connection import connect
from aeroctl.runtime.guardian.proof import guardian_finding
from aeroctl.runtime.wiring import guide_wiring_test, has_real_servos, wiring_finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("connection", metavar="CONNECTION", help=options.CONNECTION_HELP)
    options.add_robot_arguments(parser)
    options.add_wind_argument(parser)
    options.add_link_arguments(parser)
    parser.add_argument(
        "--wiring", action="store_true", help="repeat the guided test of the joints, after a repair"
    )
    parser.add_argument(
        "--forward", action="store_true",
        help="after the checks, go on forwarding --mocap to PX4 until Ctrl-C, to fly by hand",
    )  # fmt: skip
    options.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    robot = load_robot(arguments.robot)
    policy = arguments.policy and load_policy(arguments.policy)
    attended = not arguments.json and sys.stdin is not None and sys.stdin.isatty()
    if arguments.wiring and not attended:
        raise Error("--wiring asks you to move the arm; run it on a terminal, without --json")
    if arguments.forward and not arguments.mocap:
        raise Error("--forward needs motion capture to forward; name it with --mocap")
    with connect(
        arguments.connection, robot, arguments.arm, arguments.system, arguments.mocap
    ) as connection:
        real = has_real_servos(connection, robot)
        if arguments.wiring and not real:
            raise Error("this arm is simulated, so it has no wiring to test; leave out --wiring")
        if real and attended and (arguments.wiring or not wiring_finding(robot).passed):
            guide_wiring_test(connection, robot, _guide)
        findings = check_vehicle(connection, robot, policy, arguments.max_wind)
        findings.append(guardian_finding(connection, robot))
        if arguments.json:
            options.print_json(findings)
        else:
            print(options.finding_lines(findings))
        require_passed(findings)
        if arguments.forward:
            print("PX4 has its position until Ctrl-C", file=sys.stderr, flush=True)
            connection.px4.wait_for(lambda: False, math.inf)
    return 0


def _guide(instruction: str) -> None:
    print(f"{instruction}. Then press Enter: ", end="", file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        raise Error("the test of the joints was not finished; run aeroctl check again")
