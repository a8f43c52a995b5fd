"""Run a flight log through the real tracker, and check that it commands the same.

example: aeroctl replay logs/flight.mcap
"""

import argparse
from pathlib import Path

from aeroctl.cli import options
from aeroctl.errors import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", type=Path, help="an .mcap file from aeroctl fly")
    options.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.flight_log.reader import FlightLog
    from aeroctl.flight_log.replay import replay

    log = FlightLog(arguments.log)
    result = replay(log)
    if arguments.json:
        options.print_json(result)
    else:
        print(f"{result.matching} of {result.steps} steps give the logged commands")
    if result.matching < result.steps:
        raise Error(
            f"step {result.matching + 1} differs by more than rounding; if the log is unchanged, "
            f"replay it with the release that flew it ({log.header.aeroctl_version})"
        )
    return 0
