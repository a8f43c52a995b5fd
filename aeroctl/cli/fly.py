"""Fly a curve: in the simulator, or on whatever the connection leads to.

example: aeroctl fly wave --condition harsh
         aeroctl fly logo.svg --width 2 --dry-run
         aeroctl fly --bench /dev/ttyAMA0,921600 --robot mine.toml
         aeroctl fly seam.csv /dev/ttyAMA0,921600 --robot mine.toml
"""

import argparse
import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aeroctl.cli import options, placing
from aeroctl.errors import Error
from aeroctl.files import write_atomically
from aeroctl.flight_log.paths import unused_path
from aeroctl.reports.dry_run import preview_of, render_preview
from aeroctl.reports.flight_page import summary_rows
from aeroctl.robots.description import load_robot
from aeroctl.runtime.flying import fly, run_bench
from aeroctl.runtime.simulation import Simulation
from aeroctl.tracker import Tracker

INTERMIXED = True  # options may stand between the curve and the connection
_INTERRUPTED = 130  # the exit status after Ctrl-C
_CONNECTIONS = ("udp:", "udpout:", "tcp:", "/dev/")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("curve", metavar="CURVE", nargs="?", help=placing.CURVE_HELP)
    parser.add_argument(
        "connection", metavar="CONNECTION", nargs="?",
        help=f"{options.CONNECTION_HELP} (default: a simulator of its own)",
    )  # fmt: skip
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--dry-run", action="store_true", help="only check the route, and draw it as a page"
    )
    instead.add_argument(
        "--bench", action="store_true",
        help="only swing the arm, with the vehicle unarmed, for aeroctl identify; needs no curve",
    )  # fmt: skip
    options.add_tracker_arguments(parser)
    parser.add_argument("--beam", type=options.beam, default="adaptive", help=options.BEAM_HELP)
    parser.add_argument("--yes", action="store_true", help="arm and fly without asking")
    parser.add_argument(
        "--log", type=Path, metavar="FILE",
        help="a new .mcap file; the report goes beside it (default: logs/TIME-CURVE.mcap)",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, metavar="PAGE", help="the dry run's .html file (default: in logs/)"
    )
    options.add_link_arguments(parser)
    parser.add_argument(
        "--fast",
        action="store_true",
        help="fly the same simulated mission without waiting for real time",
    )
    options.add_scene_arguments(parser)
    options.add_json_argument(parser)
    placing.add_placement_arguments(parser)
    placing.add_volume_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    first = arguments.curve or ""
    if not arguments.connection and first.startswith(_CONNECTIONS) and not os.path.isfile(first):  # noqa: PTH113
        arguments.curve, arguments.connection = None, first
    _refuse_unused_options(arguments)
    if arguments.bench:
        return _bench(arguments)
    if arguments.curve is None:
        raise Error(f"there is no curve to fly; give {placing.CURVE_HELP}")
    tracker = Tracker(
        placing.load_curve(arguments.curve, arguments),
        arguments.speed,
        robot=arguments.robot,
        policy=arguments.policy,
        beam=arguments.beam,
        volume=placing.volume_of(arguments),
        max_wind=arguments.max_wind,
    )
    return (_dry_run if arguments.dry_run else _fly)(tracker, Path(arguments.curve).stem, arguments)


def _refuse_unused_options(arguments: argparse.Namespace) -> None:
    scene = arguments.condition is not None or arguments.seed is not None or arguments.fault
    if arguments.connection and (scene or arguments.fast):
        raise Error(
            "--fast, --condition, --seed and --fault need no connection; give them to aeroctl sim"
        )
    if not arguments.connection and (arguments.arm or arguments.system):
        raise Error("--arm and --system belong to a connection; name one")
    if arguments.out and not (arguments.dry_run and arguments.out.suffix in (".html", ".htm")):
        raise Error("--out names the page of a --dry-run, and ends in .html; a flight takes --log")
    # A mistyped connection must not turn into a run in the simulator.
    if arguments.bench and arguments.curve and not arguments.connection:
        placing.load_curve(arguments.curve, arguments)


def _flight_options(arguments: argparse.Namespace) -> dict[str, Any]:
    simulation = Simulation(
        arguments.condition or "gusty", arguments.seed or 0, arguments.fault, not arguments.fast
    )
    return {
        "connection": arguments.connection or simulation,
        "log": arguments.log,
        "confirm": (lambda _: True) if arguments.yes else None,
        "arm": arguments.arm,
        "system": arguments.system,
        "mocap": arguments.mocap,
        "on_checks": lambda findings: print(options.finding_lines(findings), file=sys.stderr),
    }


def _dry_run(tracker: Tracker, name: str, arguments: argparse.Namespace) -> int:
    preview, page = preview_of(tracker), arguments.out or unused_path(f"{name}-dry-run", ".html")
    write_atomically(page, render_preview(tracker, preview, name).encode(errors="replace"))
    if arguments.json:
        options.print_json(asdict(preview) | {"report": page})
    else:
        options.print_rows([*preview.rows(), ("page", str(page))])
    return 0


def _bench(arguments: argparse.Namespace) -> int:
    result = run_bench(load_robot(arguments.robot), **_flight_options(arguments))
    if arguments.json:
        options.print_json({"faults": list(result.faults), "log": result.log})
    if list(result.faults) == ["stopped"]:
        return _INTERRUPTED
    if result.faults:
        cause = ": ".join(filter(None, next(iter(result.faults.items()))))
        raise Error(f"the bench run failed with {cause}; its log is {result.log}")
    if not arguments.json:
        print(f"next: aeroctl identify {shlex.quote(str(result.log))}")
    return 0


def _fly(tracker: Tracker, name: str, arguments: argparse.Namespace) -> int:
    result = fly(tracker, name=name, **_flight_options(arguments))
    if arguments.json:
        options.print_json(result)
    else:
        files = [("log", str(result.log)), ("report", str(result.report))]
        options.print_rows([*summary_rows(result), *files])
    if result.failure == "stopped":
        return _INTERRUPTED
    if result.failure:
        raise Error(f"the flight failed: {result.failure}; see {result.report}")
    return 0
