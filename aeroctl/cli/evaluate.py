"""Score a policy's beams, or your own controller, over curves, conditions and seeds.

example: aeroctl evaluate --beam nominal --beam greedy --beam 6,6 --beam adaptive --seeds 10
"""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeroctl.cli import options, placing
from aeroctl.curves.named import REFERENCE_CURVES
from aeroctl.policy import load_policy
from aeroctl.robots.description import load_robot

if TYPE_CHECKING:
    from aeroctl.sim.comparison import Cell, ScoreTable

_COLUMN_WIDTH = 14  # characters, which hold "12.345 (67.89)"


class _StoreOnce(argparse.Action):
    """Refuses a second value for an option that has no default, where argparse drops the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        if self.default is None and getattr(namespace, self.dest) not in (None, values):
            raise argparse.ArgumentError(self, "it takes one value; run evaluate once for each")
        setattr(namespace, self.dest, values)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.register("action", None, _StoreOnce)
    parser.add_argument(
        "--curves", nargs="+", action="extend", metavar="CURVE",
        help=f"{placing.CURVE_HELP} (default: the first four)",
    )  # fmt: skip
    parser.add_argument(
        "--conditions",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="any of calm, gusty, harsh and field (default: all)",
    )
    parser.add_argument(
        "--sensors", nargs="+", action="extend", default=[], metavar="NAME",
        help="also give the controller any of base and tip, which are markers, and imu",
    )  # fmt: skip
    parser.add_argument(
        "--beam", type=options.beam, action="append",
        help=f"{options.BEAM_HELP}; repeat it to compare with the first (default: adaptive)",
    )  # fmt: skip
    parser.add_argument(
        "--controller", type=Path, action="append", default=[], metavar="FILE",
        help="a Python file whose controller(tracker) returns a step function; it is compared "
        "with the first beam",
    )  # fmt: skip
    parser.add_argument(
        "--seeds", type=options.whole_number, default=5, help="how many seeds to fly (default 5)"
    )
    parser.add_argument("--first-seed", type=options.whole_number, default=0, metavar="SEED")
    options.add_tracker_arguments(parser)
    options.add_json_argument(parser)
    placing.add_placement_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from aeroctl.sim.comparison import compare_controllers, load_controller
    from aeroctl.sim.conditions import CONDITIONS, warn_if_windier

    for condition in arguments.conditions or CONDITIONS:
        warn_if_windier(condition, arguments.max_wind)
    robot = load_robot(arguments.robot)
    policy = arguments.policy and load_policy(arguments.policy)
    tables = compare_controllers(
        {
            name: placing.load_curve(name, arguments)
            for name in arguments.curves or REFERENCE_CURVES
        },
        range(arguments.first_seed, arguments.first_seed + arguments.seeds),
        conditions=arguments.conditions or CONDITIONS,
        beams=arguments.beam or ["adaptive"],
        controllers={str(path): load_controller(path) for path in arguments.controller},
        speed=arguments.speed,
        robot=robot,
        policy=policy,
        max_wind=arguments.max_wind,
        sensors=arguments.sensors,
        progress=partial(tqdm, unit="flight", disable=None, leave=False),
    )
    if arguments.json:
        options.print_json(
            [cell.figures() for table in tables for row in table.rows for cell in row]
        )
    else:
        print(
            f"Mean error (99th percentile) in mm, {arguments.seeds} seed(s), {arguments.speed} m/s"
        )
        for table in tables:
            _print_table(table, baseline=tables[0])
    return 0 if all(table.all_completed for table in tables) else 1


def _print_table(table: "ScoreTable", baseline: "ScoreTable") -> None:
    totals = table.rows[-1]
    lines = [[f"beam {table.overall.controller}", *(cell.condition for cell in totals)]]
    for row in table.rows:
        lines.append([row[0].curve, *map(_errors, row)])
    scores = [cell.score for cell in totals]
    lines.append(["completed", *(f"{s.completed}/{s.flights}" for s in scores)])
    lines.append(["least coverage", *(f"{s.coverage:.1%}" for s in scores)])
    lines.append(["most chatter, N m", *(_figure(s.chatter_nm, "{:.3f}") for s in scores)])
    lines.append(["mean beam", *(f"{s.mean_width:.1f} x {s.mean_depth:.1f}" for s in scores)])
    if table is not baseline:
        lines.append([f"against {baseline.overall.controller}", *map(_change, totals)])
    width = max(len(line[0]) for line in lines)
    print()
    for label, *entries in lines:
        print(label.ljust(width), *(entry.rjust(_COLUMN_WIDTH) for entry in entries))


def _errors(cell: "Cell") -> str:
    score = cell.score
    if score.completed < score.flights:
        return f"{score.flights - score.completed} failed"
    return f"{score.mean_error_m * 1e3:.3f} ({score.p99_error_m * 1e3:.2f})"


def _change(cell: "Cell") -> str:
    change = _figure(cell.change, "{:+.1%}", "not comparable")
    return change + _figure(cell.change_interval, " +-{:.1%}", "")


def _figure(value: float, template: str, absent: str = "-") -> str:
    return absent if math.isnan(value) else template.format(value)
