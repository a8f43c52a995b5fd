"""Fit friction, payload, delays and springs to a log and, with a tip marker, the arm's geometry.

example: aeroctl identify logs/bench.mcap --update mine.toml
"""

import argparse
from pathlib import Path

from aeroctl.cli import options

EXTRA = "calibrate"  # needed only for a log with a tip marker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", type=Path, help="an .mcap file from aeroctl fly")
    parser.add_argument(
        "--update", type=Path, metavar="ROBOT",
        help="write the precise estimates into this robot file, keeping its comments",
    )  # fmt: skip
    options.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.flight_log.reader import FlightLog
    from aeroctl.identification.fit import identify_log
    from aeroctl.identification.output import fit_as_json, fit_as_table
    from aeroctl.identification.update import apply_fit

    log = FlightLog(arguments.log)
    fit = identify_log(log)
    lines = fit_as_table(fit, log.header.robot)
    if arguments.update:
        changes = apply_fit(arguments.update, fit, log) or ["nothing changed"]
        lines += [f"in {arguments.update}:", *(f"  {change}" for change in changes)]
    else:
        lines.append("--update ROBOT writes them into a robot file")
    if arguments.json:
        options.print_json(fit_as_json(fit))
    else:
        print("\n".join(lines))
    return 0
