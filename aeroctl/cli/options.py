"""Arguments and output that several commands share."""

import argparse
import os
from pathlib import Path
from typing import Any

import msgspec

from aeroctl.curve import Curve
from aeroctl.curve_file import read_curve
from aeroctl.errors import Error
from aeroctl.shapes import NAMED_CURVES, named_curve
from aeroctl.tracker import Beam

CURVE_HELP = f"a CSV file of y, z or x, y, z in metres, or one of {', '.join(NAMED_CURVES)}"
BEAM_HELP = "adaptive, nominal (the law alone), greedy, or WIDTH,DEPTH such as 6,6"
CONNECTION_HELP = "udp:HOST:PORT to listen, udpout:HOST:PORT, tcp:HOST:PORT or /dev/DEVICE[,BAUD]"


def beam(text: str) -> Beam:
    if text == "adaptive":
        return "adaptive"
    if text == "nominal":
        return "nominal"
    width, depth = ("1,1" if text == "greedy" else text).split(",")
    return int(width), int(depth)


def whole_number(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def add_tracker_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speed", type=float, default=0.3, help="of the tip, m/s (default 0.3)")
    add_robot_arguments(parser)


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", type=Path, help="a robot file (default: the reference robot)")
    parser.add_argument("--policy", type=Path, help="a policy file (default: the shipped policy)")


def add_json_argument(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def load_curve(text: str) -> Curve:
    if os.path.isfile(text):  # noqa: PTH113  (Path raises on a name that is too long)
        return read_curve(text)
    if text in NAMED_CURVES:
        return named_curve(text)
    raise Error(f"there is no curve file {text}; give {CURVE_HELP}")


def print_json(figures: Any) -> None:
    """A figure that could not be measured is null."""
    print(msgspec.json.format(msgspec.json.encode(figures)).decode())


def add_system_argument(parser: Any) -> None:
    parser.add_argument(
        "--system",
        type=int,
        choices=range(1, 256),
        metavar="ID",
        help="PX4's system id, if the link carries several",
    )


def add_link_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_argument(parser)
    parser.add_argument(
        "--arm",
        metavar="HOST:PORT",
        help="where aeroctl sim serves its arm, or 'robot' for the robot file's servos "
        "(default: the simulator's with a simulated PX4, the robot file's with a real one)",
    )


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--condition", help="of the simulator: calm, gusty (default), harsh or field"
    )
    parser.add_argument("--seed", type=whole_number, help="of its wind and noise (default 0)")
    parser.add_argument(
        "--fault", action="append", default=[], metavar="NAME[@[START][+SECONDS]]",
        help="inject a fault, by default once the tip is tracking; a wrong name lists them",
    )  # fmt: skip
