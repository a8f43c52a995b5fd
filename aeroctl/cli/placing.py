"""The options that name a curve, put it on a wall and bound the flight."""

import argparse
from dataclasses import fields
from math import inf

from aeroctl.curves.curve import Curve
from aeroctl.curves.placement import Placement
from aeroctl.curves.reading import CURVE_SOURCES, load_placed_curve
from aeroctl.routing.volume import Volume

CURVE_HELP = CURVE_SOURCES


def add_placement_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("placing the curve, in metres: x north, y west, z up")
    group.add_argument(
        "--origin", type=float, nargs=3, metavar=("X", "Y", "Z"),
        help="the point of the wall where its (0, 0) goes; for a page, its lower left corner",
    )  # fmt: skip
    group.add_argument(
        "--heading", type=float, metavar="DEGREES",
        help="the vehicle's heading as it faces the wall: 0 is north (default), 90 is east",
    )  # fmt: skip
    group.add_argument("--scale", type=float, help="multiplies its size")
    group.add_argument("--width", type=float, help="scales it to be this wide")
    group.add_argument(
        "--corners", type=float, nargs=9,
        metavar=tuple(f"{axis}{n}" for n in "123" for axis in "XYZ"),
        help="fits it between three points of the wall: lower left, lower right and upper left",
    )  # fmt: skip


def add_volume_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the room to fly in").add_mutually_exclusive_group()
    group.add_argument("--floor", type=float, metavar="Z", help="the floor's height (default 0)")
    group.add_argument(
        "--volume", type=float, nargs=6, metavar=("X0", "X1", "Y0", "Y1", "Z0", "Z1"),
        help="a box that no part of the vehicle may leave; Z0 is the floor",
    )  # fmt: skip


def load_curve(text: str, arguments: argparse.Namespace) -> Curve:
    """Returns the curve in this file or of this name, placed as the options say."""
    values = {field.name: getattr(arguments, field.name) for field in fields(Placement)}
    return load_placed_curve(text, Placement(**values), arguments.robot, arguments.max_wind)


def volume_of(arguments: argparse.Namespace) -> Volume:
    """Returns the box that --volume gives, or else all the space above --floor."""
    if arguments.volume:
        return Volume(tuple(arguments.volume[::2]), tuple(arguments.volume[1::2]))
    return Volume((-inf, -inf, arguments.floor or 0.0))
