"""Flights with random faults on the emulated PX4, and what each must achieve."""

from dataclasses import dataclass

import numpy as np
from flying import ROBOT, SHORT, amended
from judging import Judge, Verdict
from rig import Rig

import aeroctl
from aeroctl.routing.volume import envelope
from aeroctl.sim.conditions import CONDITIONS
from aeroctl.sim.sitl.injection import INJECTIONS, MARKER_INJECTIONS

ENDING_TIME = 30  # s from the first fault until the descent or the pilot's flight begins
TOOL_TIME = 0.5  # s
LAST_START = 27  # s; a low flight without faults touches down at about this time

SPRAYER = amended(ROBOT, "tool.actuator", 1)
CURVES = [SHORT, aeroctl.Curve([[[0, 0, 1.4], [0, -0.6, 1.4]], [[0, -0.6, 1.6], [0, -0.2, 2]]])]
HIGH_CURVE = aeroctl.Curve([[0, 0, 6], [0, 0.6, 6.2]])  # for one flight in ten
# The checks refuse the first four. A wall in the wrong place can be found only by touching it.
NOT_IN_FLIGHT = {"no-position", "gps-only", "arming-denied", "default-params", "wall-nearer"}
POOL = [
    *(name for name in INJECTIONS if name not in {*NOT_IN_FLIGHT, *MARKER_INJECTIONS}),
    "ctrl-c",
]
# A flight may go on through these, and the tool may stay on until a fault is named.
TOLERABLE = {
    "pose-intermittent", "packet-loss", "duplicates", "reordering", "garbage", "critic-nan",
    "pose-drift", "gust", "wind-9", "wind-12", "ctrl-c",
}  # fmt: skip
NO_POSITION = {"pose-silent", "pose-frozen", "pose-jump"}  # PX4 then has none that it can use
STORM = {"wind-9", "wind-12", "gust"}


@dataclass(frozen=True)
class Planned:
    name: str
    start: float
    seconds: float
    period: float

    def is_harmless_before(self, approach_at):
        """The take-off goes on through a small reset, and it does not call the tracker."""
        if self.name.startswith("planner-"):
            return self.period == np.inf and self.start + self.seconds < approach_at
        return self.name == "small-reset" and self.start < approach_at

    def __str__(self):
        lasting = f"+{self.seconds:.2f}" if self.seconds < np.inf else ""
        recurring = f"/{self.period:.2f}" if self.period < np.inf else ""
        return f"{self.name}@{self.start:.2f}{lasting}{recurring}"


def draw_faults(random):
    """One to three, each lasting, passing or recurring. They often come close together."""
    first, faults = random.uniform(2, LAST_START), []
    for index, name in enumerate(random.choice(POOL, random.integers(1, 4), replace=False)):
        close = index == 0 or random.random() < 0.6
        start = (
            first + bool(index) * random.uniform(0, 3) if close else random.uniform(2, LAST_START)
        )
        kind = random.choice(["lasting", "passing", "recurring"])
        seconds = {"lasting": np.inf, "passing": random.uniform(0.1, 4)}.get(kind)
        seconds = seconds or random.uniform(0.05, 0.6)
        period = seconds + random.uniform(0.4, 2.5) if kind == "recurring" else np.inf
        faults.append(Planned(str(name), round(start, 2), seconds, period))
    return faults


@dataclass(frozen=True)
class Outcome:
    seed: int
    condition: str
    planned: list  # those that began before the vehicle was down
    verdict: Verdict
    approach_at: float  # s, when the take-off ended; infinite if it never did

    @property
    def group(self):
        """The first of these kinds of fault that this flight met."""
        names = {fault.name for fault in self.planned}
        groups = {
            "kill switch": {"kill-switch"},
            "PX4 without a position": NO_POSITION,
            "dead servo": {"servo-error"},
            "storm": STORM,
        }
        return next((group for group, causes in groups.items() if names & causes), "all others")

    @property
    def ending_s(self):
        """From the first fault that was named until the descent or the pilot's flight began."""
        verdict = self.verdict
        flew_on = verdict.faults and verdict.descent_at < np.inf
        return max(0.0, verdict.descent_at - verdict.fault_at) if flew_on else 0.0

    @property
    def tool_s(self):
        """From the first fault that was named, or that began and lasted, until the tool was off."""
        onsets = [
            fault.start
            for fault in self.planned
            if fault.name not in TOLERABLE and fault.seconds >= TOOL_TIME
            if not fault.is_harmless_before(self.approach_at)
        ]
        return self.verdict.tool_off_s(min([self.verdict.fault_at, *onsets]))

    def failures(self):
        verdict, excused = self.verdict, self.group not in ("all others", "storm")
        checks = {
            "still flying": verdict.ending == "flying" or self.ending_s > ENDING_TIME,
            "tool on": self.tool_s > TOOL_TIME,
            "left the volume": verdict.outside_m > 0,
            "strike": verdict.strike is not None and not excused,
        }
        return [name for name, failed in checks.items() if failed]


def room_of(curve, robot, speed=0.3):
    """The room that a dry run asks for, down to the ground, and the place to take off from."""
    route = aeroctl.Tracker(curve, speed, robot=robot, beam="nominal").route
    low, high = envelope(route, robot)
    low, high = low.min(axis=0) - 1e-6, high.max(axis=0) + 1e-6
    return aeroctl.Volume((*low[:2], 0.0), tuple(high)), (*route.staging_point[:2], 0.0)


def fly_campaign_flight(seed):
    random = np.random.default_rng(seed)
    planned, condition = draw_faults(random), CONDITIONS[seed % len(CONDITIONS)]
    curve = HIGH_CURVE if random.random() < 0.1 else CURVES[random.integers(len(CURVES))]
    volume, start = room_of(curve, SPRAYER)
    injected = [str(fault) for fault in planned if fault.name != "ctrl-c"]
    rig = Rig(
        *injected, curve=curve, robot=SPRAYER, condition=condition, seed=seed, volume=volume,
        start=start,
    )  # fmt: skip
    for fault in planned:
        if fault.name == "ctrl-c":
            rig.triggers.append((lambda at=fault.start: rig.time >= at, rig.interrupt))
    verdict = Judge(rig).fly()
    began = [f for f in planned if f.start < verdict.down_at]
    approach_at = rig.began("approach") if "approach" in rig.stages() else np.inf
    return Outcome(seed, condition, began, verdict, approach_at)
