"""Fly a curve in the simulator and print the scores.

example: aeroctl fly wave --condition gusty
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from aeroctl.cli import options
from aeroctl.errors import Error
from aeroctl.tracker import Tracker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("curve", metavar="CURVE", help=options.CURVE_HELP)
    options.add_tracker_arguments(parser)
    parser.add_argument("--beam", type=options.beam, default="adaptive", help=options.BEAM_HELP)
    parser.add_argument("--condition", default="gusty", help="calm, gusty (default), harsh or field")
    parser.add_argument("--seed", type=options.whole_number, default=0, help="of wind and noise")
    options.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.sim.evaluation import seeded_episode, summarise

    curve = options.load_curve(arguments.curve)
    tracker = Tracker(
        curve, arguments.speed, robot=arguments.robot, policy=arguments.policy, beam=arguments.beam
    )
    name = Path(arguments.curve).stem
    flight = seeded_episode(tracker, name, arguments.condition, arguments.seed).fly()
    score, summary = flight.score, summarise([flight])
    if arguments.json:
        options.print_json(asdict(score) | {"phase": flight.phase, "faults": flight.faults})
    else:
        print(f"error     {score.mean_error_m * 1e3:.2f} mm mean, {summary.mean_width}")
    if not flight.completed:
        raise Error("the flight failed")
    return 0
