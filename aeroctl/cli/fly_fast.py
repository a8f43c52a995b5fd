"""`fly --fast`: the episode runner, leaving the same log as any other flight."""

import argparse
import contextlib
import math
from pathlib import Path

import numpy as np

from aeroctl.flight.protocols import Joints, Pose
from aeroctl.flight.realtime import SystemClock
from aeroctl.flight.recorder import Recorder
from aeroctl.flight.records import Event, Tick
from aeroctl.flight.tracking import take_step
from aeroctl.sim.evaluation import seeded_episode
from aeroctl.tracker import Tracker


def fly_fast(tracker: Tracker, name: str, path: Path, arguments: argparse.Namespace) -> str | None:
    """Returns the strike, if there was one."""
    episode = seeded_episode(tracker, name, arguments.condition or "gusty", arguments.seed or 0)
    clock, announced = SystemClock(), set()
    with contextlib.closing(Recorder(path, tracker, name, now=0.0, live=False)) as log:
        for seen in episode.observations():
            joints = Joints(seen.time, np.asarray(seen.joints), np.asarray(seen.joint_rates))
            pose = Pose(
                seen.pose_time,
                *map(np.asarray, (seen.position, seen.attitude, seen.velocity, seen.body_rates)),
            )
            step = take_step(tracker, joints, pose, None, episode.plant.tip, clock, math.inf)
            for event in [("stage", step.phase), *(("fault", fault) for fault in step.faults)]:
                if event not in announced:
                    announced.add(event)
                    log.add(Event(seen.time, *event))
            log.add(step)
            setpoint = [*step.base_position, *step.base_velocity, step.base_yaw]
            log.add(
                Tick(
                    seen.time,
                    0.0,
                    step.duration,
                    step.phase,
                    step.joints,
                    step.torque,
                    setpoint,
                    step.tool,
                )
            )
            episode.apply(step.command())
    return episode.plant.strike
