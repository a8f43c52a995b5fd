"""An episode: a tracker flies the simulated vehicle tick by tick, with no link or mission."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from aeroctl.geometry import Array
from aeroctl.messages import Command, Observation, Phase
from aeroctl.robots.description import Robot
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics.plant import Hover, Plant
from aeroctl.sim.scoring import Score, score
from aeroctl.tracker import Tracker

StepFunction = Callable[[Observation], Command]

_EXTRA_TIME = 120.0  # s beyond the route's duration, after which an episode is cut off


@dataclass(frozen=True)
class EpisodeResult:
    """How an episode went."""

    score: Score
    phase: Phase  # of the last command
    faults: tuple[str, ...]
    strike: str | None  # the first collision, in words
    settle_s: float  # the time until the track phase began; NaN if it never did
    beams: dict[tuple[int, int], int]  # how many tracking ticks reached each (width, depth)

    @property
    def completed(self) -> bool:
        """Whether the tip covered the whole curve, with no fault and no strike."""
        return not self.faults and self.strike is None and self.score.coverage == 1


def hover_at_start(tracker: Tracker) -> Hover:
    """Returns a hover at the start of the route, with the tip on the curve's first point."""
    route = tracker.route
    return Hover(route.base[0], route.yaw[0], route.first_joints)


class Episode:
    """One simulated flight of a tracker that has not been stepped yet.

    `seed` sets the gusts, the sensor noise and the missed ticks. The vehicle begins at `start`, or
    else with its tip on the curve's first point. It is built from `robot`, or else from the
    tracker's. Call `fly`, or loop over `observations` and `apply` a command for each.
    """

    def __init__(
        self,
        tracker: Tracker,
        disturbances: Disturbances,
        seed: int | np.random.Generator = 0,
        start: Hover | None = None,
        robot: Robot | None = None,
    ) -> None:
        plant_random, self._random = np.random.default_rng(seed).spawn(2)
        start = start or hover_at_start(tracker)
        self.tracker = tracker
        self.plant = Plant(
            robot or tracker.robot, disturbances, start, plant_random, tracker.route.surface
        )
        self.commands: list[Command] = []  # the command in force in each period
        self.tips: list[Array] = []  # the true tip at the start of each period
        self._missed_ticks = disturbances.missed_ticks
        self._max_periods = (tracker.route.duration + _EXTRA_TIME) / tracker.robot.period

    def apply(self, command: Command) -> None:
        """Holds this command for one period, and through any missed ticks that follow."""
        while True:
            self.commands.append(command)
            self.tips.append(self.plant.tip)
            self.plant.advance(command)
            if not self._missed_ticks or self._random.random() >= self._missed_ticks:
                return

    def has_ended(self, *, until_stowed: bool) -> bool:
        """Whether the episode has ended.

        With `until_stowed`, it ends when the arm is stowed. Otherwise it ends when the tip leaves
        the curve for good. A strike or a time-out ends it either way.
        """
        if not self.commands:
            return False
        last = self.commands[-1]
        ended = last.stowed if until_stowed else last.phase in ("retreat", "done", "abort")
        return ended or self.plant.strike is not None or len(self.commands) > self._max_periods

    def observations(self, *, until_stowed: bool = True) -> Iterator[Observation]:
        """Yields an observation for each tick. Call `apply` before taking the next one."""
        while not self.has_ended(until_stowed=until_stowed):
            yield self.plant.observe()

    def fly(self, *, until_stowed: bool = True, step: StepFunction | None = None) -> EpisodeResult:
        """Flies until the episode is `over`. If given, `step` replaces the tracker's own step."""
        step = step or self.tracker.step
        for observation in self.observations(until_stowed=until_stowed):
            self.apply(step(observation))
        return self.result()

    def result(self) -> EpisodeResult:
        """Scores the episode so far."""
        commands, period = self.commands, self.tracker.robot.period
        tracking = np.array([command.phase == "track" for command in commands])
        torques = np.array([command.torque for command in commands])
        changes = np.diff(torques, axis=0, prepend=torques[:1])
        # A missed tick repeats the last command, and must not count as a tick without chatter.
        is_new = np.array([a is not b for a, b in zip(commands, [None, *commands], strict=False)])
        tips = np.array(self.tips)[tracking]
        return EpisodeResult(
            score(self.tracker.curve, tips, changes[tracking & is_new], period),
            commands[-1].phase,
            commands[-1].faults,
            self.plant.strike,
            period * int(tracking.argmax()) if tracking.any() else np.nan,
            dict(Counter(command.beam for command in commands if command.phase == "track")),
        )
