"""The manual's table of fault cases, which runs on the emulator and on a real PX4 alike."""

from dataclasses import dataclass, replace

import numpy as np
from campaign import SPRAYER, room_of
from flying import SHORT
from judging import Judge, Verdict
from rig import Rig

from aeroctl.sim.sitl.injection import (
    FROM_THE_START,
    INJECTIONS,
    MARKER_INJECTIONS,
    parse_injection,
)

# Each case is injected 1 s into a stage. A fault's start counts from then.
_TIMED = {
    "pose-flicker": "pose-flicker@+0.1/1",
    "small-reset": "small-reset@+0.1/2",
    "loop-stall": "loop-stall@+0.1/2",
    "kill-switch": "kill-switch@+4",
    "gust": "gust@+3",
}
CASES = {
    **{(_TIMED.get(name, name),): "track" for name in INJECTIONS},
    ("link-lost@+3",): "track",
    ("odometry-silent@+1", "estimator-reset@0.2"): "track",
    ("base-hidden@+0.15/1",): "track",
    ("base-swapped@+0.15/1",): "track",
    ("servo-silent@0",): "take-off",
    ("kill-switch@0+4",): "take-off",
    ("planner-raise@0",): "retreat",
}
SLOW = {"pose-drift": 0.04, "wind-9": 0.1, "wind-12": 0.1}  # m/s of the tip, so that these tell


@dataclass(frozen=True)
class Case:
    verdict: Verdict
    onset: float  # s
    rig: Rig

    def words(self):
        """The outcome, as the manual gives it."""
        verdict = self.verdict
        if verdict.refusal:
            return f"refused by the {verdict.refusal.split()[1]} check"
        ending = {"landed": "landed", "pilot": "with the pilot", "flying": "**still flying**"}
        if not verdict.faults:
            words = ["curve finished"]
        elif verdict.down_at == 0:
            return f"`{verdict.faults[0]}`, never armed"
        else:
            delay = verdict.fault_at - self.onset
            words = [f"`{verdict.faults[0]}`" + (f" after {delay:.1f} s" if self.onset else "")]
            words.append(ending[verdict.ending])
        if verdict.outside_m > 0:
            words.append(f"**{verdict.outside_m:.2f} m out**")
        if verdict.strike:
            words.append(f"**{verdict.strike}**")
        return ", ".join(words)


def label(faults):
    stage = CASES[faults]
    names = " with ".join(
        f"`{fault.replace('@0', '@') if stage != 'track' else fault}`" for fault in faults
    )
    return names.replace("@`", "`") + ("" if stage == "track" else f" in the {stage}")


def fly_case(faults, px4=None, seed=0, mocap=False):
    """In gusty air, inside the room that a dry run asks for. A marker's fault implies `mocap`."""
    injections = [parse_injection(text) for text in faults]
    speed = SLOW.get(injections[0].name, 0.3)
    volume, start = room_of(SHORT, SPRAYER, speed)
    at_once = injections[0].name in FROM_THE_START
    with Rig(
        *(faults if at_once else ()), robot=SPRAYER, speed=speed, seed=seed, volume=volume,
        start=start, px4=px4, mocap=mocap or injections[0].name in MARKER_INJECTIONS,
    ) as rig:  # fmt: skip
        onset = []

        def inject():
            onset.append(rig.time)
            rig.world.schedule.injections += [
                replace(each, start=rig.plant.time + (each.start or 0)) for each in injections
            ]

        if not at_once:
            rig.when(CASES[faults], 1, inject)
        return Case(Judge(rig).fly(), np.sum(onset), rig)
