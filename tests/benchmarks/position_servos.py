"""The robot `hobby` under aeroctl's law, and under a rival that sends inverse kinematics as goals.

usage: python tests/benchmarks/position_servos.py [SEEDS [CONDITION...]]   compares the two
       python tests/benchmarks/position_servos.py tune GENERATIONS         searches the rival

The rival is given all that the law is: the state predicted for the moment at which its goals will
act, the estimated joint zeros and payload, the curve ahead and the same base setpoints. The filter
is told the rival's goals. The rival also chooses the servos' P gains for itself.
"""

import sys
from typing import NamedTuple

import cma
import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

import aeroctl
from aeroctl import _core
from aeroctl.curves.named import NAMED_CURVES, named_curve
from aeroctl.sim.conditions import CONDITIONS
from aeroctl.sim.evaluation import aggregate_scores, seeded_episode
from aeroctl.sim.training_curves import draw_training_curve

HOBBY = aeroctl.load_robot("hobby")
GAIN_PER_REGISTER = 1.328  # N m/rad for each unit of the STS3215's P register
FAILURE_COST = 3  # of a flight that is not completed; an error of 20 mm costs the same


class Rival(NamedTuple):
    curve_lead: float = 0.025  # s beyond the delays at which the curve is read
    base_lead: float = 0.02  # s by which the base's motion is extrapolated, likewise
    gravity_share: float = 1.1  # of the sag under the arm's weight, which is added to the goals
    yaw_register: float = 56  # P
    lift_register: float = 56  # P of the shoulder and the elbow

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
                turn = Rotation.from_rotvec(self.base_lead * state["body_rates"])
                attitude = Rotation.from_quat(np.roll(state["attitude"], -1)) * turn
                base = state["position"] + self.base_lead * state["velocity"]
                tip = attitude.apply(kernel.target(delay + self.curve_lead)[0] - base, inverse=True)
                sag = self.gravity_share * compliance * state["holding_torque"]
                zeros = kernel.estimate["zero_errors"] + robot.arm.encoder_offsets
                command.goal_angles = workspace.joints_for(tip) + sag + zeros
                kernel.overrule(command.arm)
            return command

        return step


def fly(curve, name, condition, seed, rival=None):
    tracker = aeroctl.Tracker(curve, robot=rival.robot() if rival else HOBBY, beam="nominal")
    flight = seeded_episode(tracker, name, condition, seed, ["tip"])
    return flight.fly(until_stowed=False, step=rival and rival.flying(tracker))


def compare(seeds, conditions):
    """Each seed flies the next of the named curves, on which neither controller was tuned."""
    names = [NAMED_CURVES[seed % len(NAMED_CURVES)] for seed in range(seeds)]
    for condition in conditions:
        for label, rival in (("aeroctl", None), ("rival", Rival())):
            flights = [
                fly(named_curve(name), name, condition, seed, rival)
                for seed, name in enumerate(names)
            ]
            # A flight that ends in the approach has no error to average.
            score = aggregate_scores([flight for flight in flights if flight.score.duration_s])
            print(
                f"{condition:<6} {label:<8} {score.mean_error_m * 1e3:.2f} "
                f"({score.p99_error_m * 1e3:.2f}) mm, {score.completed}/{seeds} completed",
                "" if rival else f"chatter {score.chatter_nm:.3f} N m",
                *{fault for flight in flights for fault in flight.faults},
                flush=True,
            )


def cost(rival, generation):
    costs = []
    for seed in range(3 * generation, 3 * generation + 3):
        curve = draw_training_curve(np.random.default_rng([7, seed]), width=1.2)
        flight = fly(curve, "training", "field", seed, rival)
        costs.append(np.log(flight.score.mean_error_m * 1e3) if flight.completed else FAILURE_COST)
    return np.mean(costs)


def tune(generations):
    """CMA-ES over the logarithms of the rival's settings, on training curves."""
    strategy = cma.CMAEvolutionStrategy(np.log(Rival()), 0.25, {"seed": 1, "verbose": -9})
    for generation in range(generations):
        candidates = strategy.ask()
        costs = [cost(Rival(*np.exp(each)), generation) for each in candidates]
        strategy.tell(candidates, costs)
        mean = Rival(*np.exp(strategy.result.xfavorite).round(4).tolist())
        print(f"{np.exp(np.median(costs)):.2f} mm", mean, flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["tune"]:
        tune(int(sys.argv[2]))
    else:
        compare(int(sys.argv[1]) if sys.argv[1:] else 16, sys.argv[2:] or CONDITIONS)
