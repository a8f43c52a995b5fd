"""The faults that the simulator can inject, and when they hold."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from aeroctl.errors import Error

INJECTIONS = {
    "pose-silent": "motion capture stops, and PX4 goes on by dead reckoning",
    "pose-frozen": "motion capture keeps its value under new stamps",
    "pose-drift": "motion capture drifts at 7 mm/s towards the wall, and its covariance grows",
    "pose-jump": "motion capture shifts by 1 m, and announces no reset",
    "pose-flicker": "the local frame shifts by 7 cm, and no reset is announced",
    "estimator-reset": "the local frame shifts by 1 m, and the reset is announced",
    "small-reset": "the local frame shifts by 1.5 cm, and the reset is announced",
    "no-position": "PX4 has no position source, from the start",
    "gps-only": "PX4 has a plain GPS in place of motion capture, from the start",
    "odometry-silent": "PX4's pose does not reach the companion",
    "odometry-frozen": "PX4's pose reaches the companion with its old value under new stamps",
    "pose-nan": "the pose is NaN",
    "pose-late": "the pose arrives 0.2 s late",
    "pose-intermittent": "the pose drops out for 0.1 s in every 0.5",
    "link-lost": "nothing passes either way",
    "packet-loss": "20% of packets are lost each way",
    "duplicates": "every packet comes twice",
    "reordering": "30% of packets are held back by up to 30 ms",
    "garbage": "random bytes come between the packets",
    "servo-silent": "the shoulder servo obeys but does not answer, which silences the elbow too",
    "servo-error": "the shoulder servo reports a hardware error and drops its torque",
    "planner-stall": "the tracker hangs for 2 s",
    "planner-raise": "the tracker raises an exception",
    "loop-stall": "the flight's loop stops for 0.23 s",
    "loop-hang": "the flight's loop stops for 2 s",
    "process-killed": "the flight's process is killed",
    "critic-nan": "the critic gives NaN, from the start",
    "pilot-takeover": "the pilot selects Position mode",
    "kill-switch": "the kill switch stops the motors, until it is released",
    "low-battery": "the battery falls to 15%",
    "gust": "a 7 N gust pushes towards the wall",
    "wind-9": "the mean wind rises to 9 m/s within 2 s, with gusts to suit",
    "wind-12": "the mean wind rises to 12 m/s within 2 s, with gusts to suit",
    "wall-nearer": "the wall is 12 cm nearer than the route has it, from the start",
    "arming-denied": "one of PX4's checks for arming fails",
    "default-params": "PX4 has its stock parameters, from the start",
    "base-hidden": "motion capture does not see the base",
    "base-swapped": "another body, 0.5 m away and turned by 90 degrees, is taken for the base",
    "base-frozen": "the base keeps its pose in new frames, and counts as tracked",
    "base-late": "every frame of motion capture arrives 0.2 s late",
    "tip-hidden": "motion capture does not see the tip",
    "tip-swapped": "another marker, 7 cm away, is taken for the tip",
    "tip-frozen": "the tip keeps its place in new frames, and counts as tracked",
    "tip-late": "each frame has the tip where it was 0.2 s earlier",
}
# These need motion capture that goes to the companion.
MARKER_INJECTIONS = tuple(name for name in INJECTIONS if name.startswith(("base-", "tip-")))
# The simulator only announces these. `aeroctl fly` makes them happen.
COMPANION_INJECTIONS = (
    "planner-stall", "planner-raise", "critic-nan", "loop-stall", "loop-hang", "process-killed",
)  # fmt: skip
# When the simulator is only a real PX4's physics, it holds no other link and can inject only these.
REAL_PX4_INJECTIONS = (
    "pose-silent", "pose-frozen", "pose-drift", "pose-jump", "pose-flicker", "estimator-reset",
    "small-reset", "no-position", "servo-silent", "servo-error", "gust", "wind-9", "wind-12",
    "wall-nearer", *COMPANION_INJECTIONS, *MARKER_INJECTIONS,
)  # fmt: skip
_THROUGHOUT = ("gps-only", "wall-nearer")  # these cannot begin or end in flight
# These begin at once, unless a start is given.
FROM_THE_START = ("arming-denied", "default-params", "critic-nan", "no-position", *_THROUGHOUT)
_DEFAULT_DELAY = 4.0  # s after the tip first nears the wall, by when tracking has begun


def battery_percent(faults: set[str]) -> int:
    return 15 if "low-battery" in faults else 100


@dataclass(frozen=True)
class Injection:
    name: str
    start: float | None  # s of simulated time; None for once the tip is at the wall
    duration: float  # s
    period: float = math.inf  # s from each start to the next


def parse_injection(text: str) -> Injection:
    """NAME[@[START][+SECONDS[/PERIOD]]], all in seconds."""
    name, _, timing = text.partition("@")
    start, _, lengths = timing.partition("+")
    duration, recurs, period = lengths.partition("/")
    if name not in INJECTIONS:
        raise Error(f"there is no fault {name!r}; choose from {', '.join(INJECTIONS)}")
    try:
        begins = float(start) if start else 0.0 if name in FROM_THE_START else None
        lasts, every = float(duration or math.inf), float(period) if recurs else math.inf
        if not (lasts > 0 and (begins is None or begins >= 0)):
            raise ValueError(text)
    except ValueError:
        raise Error(
            f"cannot read the fault {text!r}; write NAME@START+DURATION in seconds, "
            "and add /PERIOD for one that recurs"
        ) from None
    if recurs and not every > lasts:
        raise Error(f"the fault {text!r} cannot recur; give a period longer than its duration")
    if name in _THROUGHOUT and (begins or lasts < math.inf):
        raise Error(f"the fault {name} holds for the whole flight; give it no times")
    return Injection(name, begins, lasts, every)


class Schedule:
    """Which injected faults hold at the present time."""

    def __init__(self, faults: Iterable[str]) -> None:
        self.injections = [parse_injection(text) for text in faults]
        self.active: set[str] = set()
        self.begun: set[str] = set()  # those that became active in the last update
        self._before: set[str] = set()
        self._default_start = math.inf
        self.update(0.0, tip_at_wall=False)
        self.begun, self._before = set(), set()  # a fault at time zero begins in the first step

    @property
    def waiting(self) -> bool:
        """Whether a fault's start still depends on when the tip reaches the wall."""
        return self._default_start == math.inf and any(i.start is None for i in self.injections)

    def update(self, time: float, *, tip_at_wall: bool) -> None:
        if tip_at_wall:
            self._default_start = min(self._default_start, time + _DEFAULT_DELAY)
        active = set()
        for injection in self.injections:
            start = self._default_start if injection.start is None else injection.start
            if time >= start and (time - start) % injection.period < injection.duration:
                active.add(injection.name)
        self.active, self.begun = active, active - self._before
        self._before = active
