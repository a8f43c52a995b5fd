"""Arguments and output that several commands share."""

import argparse
import os
from pathlib import Path
from typing import Any

import msgspec

from aeroctl.firmware_bridge.sensors.catalogue import FORMS
from aeroctl.flight.protocols import Finding
from aeroctl.robots.description import ROBOT_FILES
from aeroctl.tracker import Beam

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
    parser.add_argument("--speed", type=float, default=0.3, help="the tip's, in m/s (default 0.3)")
    add_wind_argument(parser)
    add_robot_arguments(parser)


def add_wind_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-wind", type=float, metavar="M/S",
        help="the strongest mean wind to fly in, 0 indoors; less wind needs less reach and room "
        "(default: leave 0.25 m for wind)",
    )  # fmt: skip


def add_robot_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--robot",
        type=Path,
        help=f"a robot file, or one of {', '.join(ROBOT_FILES)} (default reference)",
    )


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_argument(parser)
    parser.add_argument("--policy", type=Path, help="a policy file (default: the shipped policy)")


def add_json_argument(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def print_rows(rows: list[tuple[str, str]]) -> None:
    for label, text in rows:
        print(f"{label:<9} {text}")


def finding_lines(findings: list[Finding]) -> str:
    return "\n".join(f"{'ok  ' if f.passed else 'FAIL'}  {f.name:<15} {f.detail}" for f in findings)


def print_json(figures: Any) -> None:
    """A figure that could not be measured is null."""
    print(msgspec.json.format(msgspec.json.encode(figures, enc_hook=os.fspath)).decode())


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
    parser.add_argument(
        "--mocap", metavar="SOURCE", help=f"read motion capture, and forward it to PX4: {FORMS}"
    )


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--condition", help="the simulator's weather: calm, gusty (default), harsh or field"
    )
    parser.add_argument("--seed", type=whole_number, help="sets its wind and noise (default 0)")
    parser.add_argument(
        "--fault", action="append", default=[], metavar="NAME[@[START][+SECONDS]]",
        help="inject a fault, by default once the tip is tracking; a wrong name lists them",
    )  # fmt: skip
