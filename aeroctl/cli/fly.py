"""Fly a curve: in the simulator, or on whatever the connection leads to.

example: aeroctl fly wave --condition harsh
         aeroctl fly seam.csv /dev/ttyAMA0,921600 --robot mine.toml
"""

import argparse
import itertools
import os
import time
from dataclasses import asdict
from pathlib import Path

from aeroctl.cli import options
from aeroctl.errors import Error
from aeroctl.tracker import Tracker

_INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("curve", metavar="CURVE", help=options.CURVE_HELP)
    parser.add_argument(
        "connection", metavar="CONNECTION", nargs="?",
        help=f"{options.CONNECTION_HELP} (default: a simulator of its own)",
    )  # fmt: skip
    options.add_tracker_arguments(parser)
    parser.add_argument("--beam", type=options.beam, default="adaptive", help=options.BEAM_HELP)
    parser.add_argument("--yes", action="store_true", help="arm and fly without asking")
    parser.add_argument(
        "--log", type=Path, metavar="FILE",
        help="a new .mcap file; the report goes beside it (default: logs/TIME-CURVE.mcap)",
    )  # fmt: skip
    options.add_link_arguments(parser)
    parser.add_argument(
        "--fast", action="store_true", help="simulate in this process, without MAVLink or waiting"
    )
    options.add_scene_arguments(parser)
    options.add_json_argument(parser)


def _refuse_unused_options(arguments: argparse.Namespace) -> None:
    scene = arguments.condition is not None or arguments.seed is not None or arguments.fault
    if arguments.connection and (scene or arguments.fast):
        raise Error(
            "--fast, --condition, --seed and --fault need no connection; give them to aeroctl sim"
        )
    if not arguments.connection and (arguments.arm or arguments.system):
        raise Error("--arm and --system belong to a connection; name one")
    if arguments.fast and arguments.fault:
        raise Error("--fault needs the MAVLink simulator; leave out --fast")


def _log_path(chosen: Path | None, name: str) -> Path:
    if chosen is None:
        stem = f"logs/{time.strftime('%Y%m%d-%H%M%S')}-{name}"
        paths = (Path(f"{stem}{f'-{n}' if n > 1 else ''}.mcap") for n in itertools.count(1))
        return next(path for path in paths if not path.exists())
    taken = any(map(os.path.exists, (chosen, chosen.parent / f"{chosen.stem}.html")))
    if chosen.suffix != ".mcap" or taken:
        raise Error(
            f"the log {chosen} must be a new file that ends in .mcap, with no report beside "
            "it; choose another"
        )
    return chosen


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.cli.report import write_report
    from aeroctl.flight.report import summary_rows

    _refuse_unused_options(arguments)
    curve, name = options.load_curve(arguments.curve), Path(arguments.curve).stem
    tracker = Tracker(
        curve, arguments.speed, robot=arguments.robot, policy=arguments.policy, beam=arguments.beam
    )
    log = _log_path(arguments.log, name)
    if arguments.fast:
        from aeroctl.cli.fly_fast import fly_fast

        strike = fly_fast(tracker, name, log, arguments)
    else:
        from aeroctl.cli.fly_live import fly_live

        strike = fly_live(tracker, name, log, arguments)

    summary, report = write_report(log, None)
    if arguments.json:
        options.print_json(
            asdict(summary) | {"strike": strike, "log": str(log), "report": str(report)}
        )
    else:
        for label, text in [*summary_rows(summary), ("log", str(log)), ("report", str(report))]:
            print(f"{label:<9} {text}")
    if strike is None and summary.faults == ["stopped"]:
        return _INTERRUPTED
    if strike or summary.faults or summary.coverage < 1:
        cause = (
            strike or ", ".join(summary.faults) or f"it covered {summary.coverage:.1%} of the curve"
        )
        raise Error(f"the flight failed: {cause}; see {report}")
    return 0
