"""Compares controllers over curves, conditions and seeds. Each meets the same wind and noise."""

import itertools
import math
import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from aeroctl.curves.curve import Curve
from aeroctl.errors import Error
from aeroctl.policy import Policy
from aeroctl.robots.description import Robot
from aeroctl.sim.conditions import CONDITIONS, check_condition
from aeroctl.sim.episode import EpisodeResult, StepFunction
from aeroctl.sim.evaluation import AggregateScore, aggregate_scores, paired_change, seeded_episode
from aeroctl.tracker import Beam, Tracker

# A user's controller. It gets a new tracker for each flight, and returns the function to fly.
Controller = Callable[[Tracker], StepFunction]

_ALL = "all"  # the label of the row that pools the curves, and of the column for the conditions


class Case(NamedTuple):
    """One flight of a comparison."""

    seed: int
    condition: str
    curve: str
    controller: Any  # a beam, or the name of a user's controller


@dataclass(frozen=True)
class Cell:
    """One controller's score on one curve, or all, in one condition, or all.

    The errors are NaN unless it completed every flight. The change is NaN unless the first
    controller did too, and its interval also needs more than one flight.
    """

    controller: Beam | str
    curve: str
    condition: str
    score: AggregateScore
    change: float  # the relative change of the mean error from the first controller's
    change_interval: float  # the half-width of that change's 95% confidence interval

    def figures(self) -> dict[str, Any]:
        """Returns the cell as one flat record, as `aeroctl evaluate --json` prints it."""
        labels = {"beam": self.controller, "curve": self.curve, "condition": self.condition}
        change = {"change": self.change, "change_interval": self.change_interval}
        return labels | asdict(self.score) | change


@dataclass(frozen=True)
class ScoreTable:
    """One controller's scores, with a row for each curve and a column for each condition.

    A last row pools the curves, and a last column pools the conditions.
    """

    rows: list[list[Cell]]

    @property
    def overall(self) -> Cell:
        """The cell that pools all of this controller's flights."""
        return self.rows[-1][-1]

    @property
    def all_completed(self) -> bool:
        return self.overall.score.completed == self.overall.score.flights


def load_controller(path: Path) -> Controller:
    """Runs a Python file and returns its `controller`. Raises `Error` if either is missing."""
    if not path.is_file():
        raise Error(f"there is no file {path}; check the path")
    controller: Controller | None = runpy.run_path(str(path)).get("controller")
    if not callable(controller):
        raise Error(f"{path} has no controller(tracker); define one that returns a step function")
    return controller


def compare_controllers(
    curves: Mapping[str, Curve],
    seeds: Sequence[int],
    *,
    conditions: Sequence[str] = CONDITIONS,
    beams: Sequence[Beam] = ("adaptive",),
    controllers: Mapping[str, Controller] | None = None,
    speed: float = 0.3,
    robot: Robot | None = None,
    policy: Policy | None = None,
    max_wind: float | None = None,
    sensors: Sequence[str] = (),
    progress: Callable[[list[Case]], Iterable[Case]] = iter,
) -> list[ScoreTable]:
    """Flies every beam and controller on every curve, in every condition, with every seed.

    `curves` and `controllers` are keyed by the names to show. `speed` is the tip's, in m/s.
    `sensors` names those that go straight to the controller. `progress` wraps the list of
    flights, as `tqdm` does. `max_wind` is as for `Tracker`.

    Returns a table for each beam and then for each controller, with changes from the first table.
    Raises `Error` if there are no seeds, a condition is unknown, or a curve cannot be flown.
    """
    if not seeds:
        raise Error("there are no seeds to fly; give --seeds 1 or more")
    conditions = [check_condition(name) for name in dict.fromkeys(conditions)]
    controllers = controllers or {}
    compared = list(dict.fromkeys([*beams, *controllers]))

    # Seeds vary slowest, so that a curve or a beam that cannot be flown fails early.
    cases = [Case(*values) for values in itertools.product(seeds, conditions, curves, compared)]
    results: dict[Case, EpisodeResult] = {}
    for case in progress(cases):
        make_step = controllers.get(case.controller)
        beam: Beam = "nominal" if make_step else case.controller
        tracker = Tracker(
            curves[case.curve], speed, robot=robot, policy=policy, beam=beam, max_wind=max_wind
        )
        # The stem leaves a curve file's wind the same wherever the file is kept.
        episode = seeded_episode(tracker, Path(case.curve).stem, case.condition, case.seed, sensors)
        results[case] = episode.fly(
            until_stowed=False, step=make_step(tracker) if make_step else None
        )

    def select(
        controller: Beam | str, curve: str | None, condition: str | None
    ) -> list[EpisodeResult]:
        """None stands for every curve, or every condition."""
        return [
            results[Case(seed, each_condition, each_curve, controller)]
            for each_curve in ([curve] if curve else curves)
            for each_condition in ([condition] if condition else conditions)
            for seed in seeds
        ]

    def cell(controller: Beam | str, curve: str | None, condition: str | None) -> Cell:
        flights = select(controller, curve, condition)
        change = paired_change(select(compared[0], curve, condition), flights)
        score = aggregate_scores(flights)
        if score.completed < score.flights:
            score = replace(score, mean_error_m=math.nan, p99_error_m=math.nan)
        return Cell(controller, curve or _ALL, condition or _ALL, score, *change)

    return [
        ScoreTable(
            [
                [cell(controller, curve, condition) for condition in [*conditions, None]]
                for curve in [*curves, None]
            ]
        )
        for controller in compared
    ]
