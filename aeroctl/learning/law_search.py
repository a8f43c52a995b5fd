"""Tunes the nominal law with CMA-ES, on training curves in randomised conditions.

This is how the values in `aeroctl.tuning` were found. Run
`python -m aeroctl.learning.law_search GENERATIONS [ROBOT]`. It starts from the robot's present
tuning, and after each generation it prints the mean of its search distribution as JSON.
"""

import dataclasses
import itertools
import json
import sys

import cma
import numpy as np
from msgspec.structs import asdict, replace

from aeroctl.geometry import Array
from aeroctl.robots.description import Robot, load_robot
from aeroctl.sim.conditions import SENSORS, draw_training_condition
from aeroctl.sim.episode import Episode
from aeroctl.sim.training_curves import draw_training_curve
from aeroctl.tracker import Tracker
from aeroctl.tuning import Tuning, tuning_for

FLIGHTS = 24  # for each candidate; all candidates of a generation fly the same ones
CHATTER_GOAL = 0.145  # N m, which leaves the rest of the chatter cap to the planner

_FLIGHT_SEED = 7
_SPEEDS = (0.2, 0.45)  # m/s, the least and the most
_TRACKING_SECONDS = 6  # s that a curve would take if it were straight
_CHATTER_PENALTY = 2  # cost for each N m over the goal
_FAILURE_COST = 3  # of a flight that is not completed; an error of 20 mm costs the same

# The search is over the logarithm of each value's ratio to its present value.
_POPULATION = 20
_INITIAL_STEP = 0.25
_SENSITIVE_STEP_SHARE = 0.35  # of that step, for the values in _SENSITIVE
_MAX_LOG_RATIO = 2.5  # about 12 times, up or down

# These are not searched, because the tracking error does not show their benefit. The first three
# keep the vehicle safe. The others allow for what is not simulated, like a hose's pull or EKF2.
_FIXED = (
    *("wind_share", "wind_smoothing", "ringing_limit", "disturbance_noise", "stamp_prior"),
    *("marker_stamp_prior", "tip_shift_prior", "tip_shift_drift", "zero_drift"),
    *("tip_offset_prior", "tip_offset_drift"),
    *("pose_position_drift", "pose_attitude_drift", "pose_velocity_drift"),
)
_POSITION_SERVOS_ONLY = ("softening", "yaw_gain", "backlash_noise")
_SENSITIVE = ("bandwidth", "damping", "friction_share", "servo_lag_share", "moment_adaptation")
_SENSOR_SETS = ((), ("tip",), (), SENSORS)  # the flights take these in turn


def _cost(robot: Robot, tuning: Tuning, generation: int) -> float:
    """Averages the logarithm of the error, so that calm air counts as much as strong wind."""
    total = 0.0
    for flight, sensors in zip(range(FLIGHTS), itertools.cycle(_SENSOR_SETS)):
        random = np.random.default_rng([_FLIGHT_SEED, generation, flight])
        speed = random.uniform(*_SPEEDS)
        curve = draw_training_curve(random, width=_TRACKING_SECONDS * speed)
        tracker = Tracker(curve, speed, robot=robot, beam="nominal", tuning=tuning)
        condition = dataclasses.replace(draw_training_condition(random), sensors=sensors)
        if not sensors:  # wrong zeros would hide every other error, so the arm is calibrated
            condition = dataclasses.replace(condition, zero_errors=(0, 0, 0))
        result = Episode(tracker, condition, random).fly(until_stowed=False)
        excess = max(0.0, result.score.chatter_nm - CHATTER_GOAL)
        if result.completed:
            total += np.log(result.score.mean_error_m * 1e3) + _CHATTER_PENALTY * excess
        else:
            total += _FAILURE_COST
    return total / FLIGHTS


def search(generations: int, robot: Robot) -> None:
    """Runs CMA-ES, and prints each generation's mean tuning and its gain over the present one."""
    present = tuning_for(robot)
    fixed = _FIXED if robot.position_loop else (*_FIXED, *_POSITION_SERVOS_ONLY)
    start = {name: value for name, value in asdict(present).items() if name not in fixed}

    def tuning_at(logarithms: Array) -> Tuning:
        pairs = zip(start.items(), np.exp(logarithms), strict=True)
        return replace(present, **{name: float(f"{x * ratio:.3g}") for (name, x), ratio in pairs})

    options = {
        "seed": 1,
        "popsize": _POPULATION,
        "CMA_stds": [_SENSITIVE_STEP_SHARE if name in _SENSITIVE else 1.0 for name in start],
        "bounds": [-_MAX_LOG_RATIO, _MAX_LOG_RATIO],
        "verbose": -9,
    }
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(start)), _INITIAL_STEP, options)
    for generation in range(generations):
        candidates = strategy.ask()
        strategy.tell(
            candidates, [_cost(robot, tuning_at(each), generation) for each in candidates]
        )
        mean = tuning_at(strategy.result.xfavorite)
        gain = _cost(robot, present, generation) - _cost(robot, mean, generation)
        print(json.dumps({"generation": generation, "gain": gain, **asdict(mean)}), flush=True)


if __name__ == "__main__":
    search(int(sys.argv[1]), load_robot(*sys.argv[2:]))
