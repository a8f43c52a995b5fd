"""Write a commented robot file to start from.

example: aeroctl init mine.toml --like heavy
"""

import argparse
import shlex
from pathlib import Path

from aeroctl.robots.description import ROBOT_FILES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, nargs="?", default=Path("robot.toml"),
        help="the file to write, which must not exist (default robot.toml)",
    )  # fmt: skip
    parser.add_argument(
        "--like", choices=ROBOT_FILES, default="reference",
        help="the robot to start from: reference (default) is a 2.6 kg quadrotor, flexible is that "
        "with springy links, hobby is that with STS3215 position servos, and heavy is a 6 kg "
        "hexacopter with XM430 servos",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.robots.editing import write_robot_file

    write_robot_file(arguments.file, arguments.like)
    name = shlex.quote(str(arguments.file))
    print(
        f"wrote {name}; put in your own figures, then try: aeroctl fly wave --fast --robot {name}"
    )
    return 0
