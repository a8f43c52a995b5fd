"""The robot `hobby` under aeroctl's law, and under a rival that sends inverse kinematics as goals.

usage: python tests/benchmarks/position_servos.py [SEEDS [CONDITION...]]   compares the two
       python tests/benchmarks/position_servos.py tune GENERATIONS         searches the rival
       python tests/benchmarks/position_servos.py vary                     flies other servos

The rival is given all that the law is: the state predicted for the moment at which its goals will
act, the estimated joint zeros and payload, the curve ahead and the same base setpoints. The filter
is told the rival's goals. The rival also chooses the servos' P gains for itself.
"""

import dataclasses
import sys
from pathlib import Path
from typing import NamedTuple

import cma
import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from flying import amended

import aeroctl
from aeroctl import _core
from aeroctl.curves.named import NAMED_CURVES, named_curve
from aeroctl.sim.conditions import CONDITIONS, draw_condition
from aeroctl.sim.episode import Episode
from aeroctl.sim.evaluation import aggregate_scores, seeded_episode
from aeroctl.sim.training_curves import draw_training_curve
from aeroctl.tuning import tuning_for

HOBBY = aeroctl.load_robot("hobby")
GAIN_PER_REGISTER = 1.328  # N m/rad for each unit of the STS3215's P register
FAILURE_COST = 5  # of a flight that is not completed; an error of 150 mm costs the same
TUNING_FLIGHTS = 8  # for each candidate


class Rival(NamedTuple):
    lead: float = 0.016  # s beyond the delays at which the curve and the base are taken
    turn_lead: float = 0.0095  # s, likewise for the base's attitude
    gravity_share: float = 1.25  # of the sag under the arm's weight, which is added to the goals
    yaw_register: float = 54  # P
    lift_register: float = 96  # P of the shoulder and the elbow

    def robot(self):
        registers = np.round([self.yaw_register, self.lift_register, self.lift_register])
        gain = tuple((GAIN_PER_REGISTER * registers).tolist())
        return replace(HOBBY, position_loop=replace(HOBBY.position_loop, gain=gain))

    def flying(self, tracker):
        """Returns a step function. The joint law still unstows and stows the arm."""
        robot, kernel = tracker.robot, tracker.kernel
        workspace = _core.Workspace(robot)
        delay = robot.period + robot.position_loop.delay + robot.arm.torque_lag
        compliance = 1 / np.array(robot.position_loop.gain) + 1 / np.array(robot.arm.stiffness)

        def step(observation):
            command = tracker.step(observation)
            if kernel.engaged:
                state = kernel.predicted
                turn = Rotation.from_rotvec(self.turn_lead * state["body_rates"])
                attitude = Rotation.from_quat(np.roll(state["attitude"], -1)) * turn
                base = state["position"] + self.lead * state["velocity"]
                tip = attitude.apply(kernel.target(delay + self.lead)[0] - base, inverse=True)
                sag = self.gravity_share * compliance * state["holding_torque"]
                zeros = kernel.estimate["zero_errors"] + robot.arm.encoder_offsets
                offset = kernel.estimate["tip_offset"]
                command.goal_angles = workspace.joints_for(tip - offset) + sag + zeros
                kernel.overrule(command.arm)
            return command

        return step


def fly(curve, name, condition, seed, rival=None):
    robot, tuning = HOBBY, tuning_for(HOBBY)
    if rival:  # it may ring as much as suits its error
        robot, tuning = rival.robot(), replace(tuning, ringing_limit=1e9)
    tracker = aeroctl.Tracker(curve, robot=robot, beam="nominal", tuning=tuning)
    flight = seeded_episode(tracker, name, condition, seed, ["tip"])
    return flight.fly(until_stowed=False, step=rival and rival.flying(tracker))


def compare(seeds, conditions):
    """Each seed flies the next of the named curves, on which neither controller was tuned.

    Errors are those of the completed flights, since one that is lost would swamp the mean.
    """
    names = [NAMED_CURVES[seed % len(NAMED_CURVES)] for seed in range(seeds)]
    for condition in conditions:
        for label, rival in (("aeroctl", None), ("rival", Rival())):
            flights = [
                fly(named_curve(name), name, condition, seed, rival)
                for seed, name in enumerate(names)
            ]
            score = aggregate_scores([flight for flight in flights if flight.completed] or flights)
            print(
                f"{condition:<6} {label:<8} {score.mean_error_m * 1e3:.2f} "
                f"({score.p99_error_m * 1e3:.2f}) mm, {score.completed}/{seeds} completed",
                "" if rival else f"chatter {score.chatter_nm:.3f} N m",
                *{fault for flight in flights for fault in flight.faults},
                flush=True,
            )


def vary(seeds):
    """`field` with aeroctl alone, and one thing changed. The file is changed only where it says."""
    loop = HOBBY.position_loop
    rigid = amended(HOBBY, "arm.stiffness", None)
    cases = {
        "backlash 0.5 degrees": (HOBBY, amended(HOBBY, "arm.backlash", np.radians(0.5))),
        "backlash 1.3 degrees": (HOBBY, amended(HOBBY, "arm.backlash", np.radians(1.3))),
        "no load friction": (HOBBY, amended(HOBBY, "arm.load_friction", (0, 0, 0))),
        "rigid, in the file too": (rigid, rigid),
    }
    for key in ("gain", "damping"):
        for scale in (0.8, 1.2):
            value = tuple(scale * each for each in getattr(loop, key))
            cases[f"{key} x{scale}"] = (HOBBY, amended(HOBBY, f"position_loop.{key}", value))
    for label, (robot, true_robot) in cases.items():
        flights = []
        for seed in range(seeds):
            curve = named_curve(NAMED_CURVES[seed % len(NAMED_CURVES)])
            random = np.random.default_rng(seed)
            condition = dataclasses.replace(draw_condition("field", random), sensors=("tip",))
            tracker = aeroctl.Tracker(curve, robot=robot, beam="nominal")
            flights.append(Episode(tracker, condition, random, robot=true_robot).fly())
        score = aggregate_scores(flights)
        print(
            f"{label:<24} {score.mean_error_m * 1e3:.2f} mm, {score.completed}/{seeds} completed, "
            f"chatter {score.chatter_nm:.3f} N m",
            flush=True,
        )


def cost(rival, generation):
    costs = []
    for seed in range(generation * TUNING_FLIGHTS, (generation + 1) * TUNING_FLIGHTS):
        curve = draw_training_curve(np.random.default_rng([7, seed]), width=1.5)
        flight = fly(curve, "training", "field", seed, rival)
        costs.append(np.log(flight.score.mean_error_m * 1e3) if flight.completed else FAILURE_COST)
    return np.mean(costs)


def tune(generations):
    """CMA-ES over the logarithms of the rival's settings, on training curves."""
    strategy = cma.CMAEvolutionStrategy(np.log(Rival()), 0.15, {"seed": 1, "verbose": -9})
    for generation in range(generations):
        candidates = strategy.ask()
        costs = [cost(Rival(*np.exp(each)), generation) for each in candidates]
        strategy.tell(candidates, costs)
        mean = Rival(*np.exp(strategy.result.xfavorite).round(4).tolist())
        print(f"{np.exp(np.median(costs)):.2f} mm", mean, flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["tune"]:
        tune(int(sys.argv[2]))
    elif sys.argv[1:2] == ["vary"]:
        vary(len(NAMED_CURVES))
    else:
        compare(int(sys.argv[1]) if sys.argv[1:] else 16, sys.argv[2:] or CONDITIONS)
