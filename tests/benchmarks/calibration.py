"""Calibrates simulated vehicles on the bench, and then flies each with no marker.

usage: python tests/benchmarks/calibration.py [SEEDS]
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from identifying import condition_of, geometry_of, misbuilt

import aeroctl
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.reader import FlightLog
from aeroctl.identification.fit import identify_log
from aeroctl.identification.output import fit_as_json
from aeroctl.identification.update import apply_fit
from aeroctl.robots.editing import write_robot_file
from aeroctl.sim.episode import Episode
from aeroctl.sim.training_curves import draw_training_curve

SEEDS = range(7000, 7000 + int("".join(sys.argv[1:]) or 10))
FLEXIBLE = aeroctl.load_robot("flexible")
CASES = {  # the file that the user starts from, and whether the vehicle's geometry is off
    "flexible": ("flexible", False),
    "flexible, misbuilt": ("flexible", True),
    "a rigid arm's file, misbuilt": ("reference", True),
}


def calibrated(like, vehicle, seed):
    """Returns the robot after a bench run and `identify --update`, the fit, and its time."""
    with tempfile.TemporaryDirectory() as folder:
        path, log = Path(folder, "mine.toml"), Path(folder, "bench.mcap")
        write_robot_file(path, like)
        simulation = aeroctl.Simulation("field", seed, mocap=True, robot=vehicle)
        assert not aeroctl.run_bench(aeroctl.load_robot(path), simulation, log=log).faults
        began = time.process_time()
        fit = identify_log(FlightLog(log))
        apply_fit(path, fit, FlightLog(log))
        return aeroctl.load_robot(path), fit_as_json(fit), time.process_time() - began


def tracker_for(robot, seed):
    return aeroctl.Tracker(draw_training_curve(np.random.default_rng(seed), 2.0), robot=robot)


def fly(robot, vehicle, seed):
    flight = Episode(tracker_for(robot, seed), condition_of("field", seed), seed, robot=vehicle)
    result = flight.fly(until_stowed=False)
    return result.score.mean_error_m, result.score.chatter_nm, result.completed


def fly_mission(robot, vehicle, seed):
    simulation = aeroctl.Simulation("field", seed, robot=vehicle)
    result = aeroctl.fly(tracker_for(robot, seed), simulation, log=MemoryLog())
    return result.mean_error_m or np.nan, result.chatter_nm or np.nan, not result.failure


def report_flights(label, flights):
    errors, chatter, completed = np.array(flights).T * [[1e3], [1], [1]]
    print(
        f"  {label:<26}{np.nanmean(errors):.2f} mm (worst {np.nanmax(errors):.2f}), chatter "
        f"{np.nanmax(chatter):.3f} N m, {completed.sum():.0f} of {len(flights)} completed"
    )


def report_estimates(fits, robots, truths):
    for key in geometry_of(FLEXIBLE):
        errors = np.abs([f[key] - geometry_of(t)[key] for f, t in zip(fits, truths, strict=True)])
        intervals = np.reshape([fit["intervals"][key] for fit in fits], errors.shape)
        print(
            f"  {key:<24}worst error {errors.max() * 1e3:.2f}e-3, mean interval "
            f"{intervals.mean() * 1e3:.2f}e-3, {(errors < intervals).mean():.0%} inside it"
        )
    for key, tolerance in (
        ("stiffness", "stiffness_tolerance"),
        ("encoder_offsets", "zero_tolerance"),
    ):
        filed, true = (np.array([getattr(r.arm, key) for r in each]) for each in (robots, truths))
        errors = np.abs(true / filed - 1 if key == "stiffness" else true - filed)
        allowed = np.array([[getattr(robot.arm, tolerance)] for robot in robots])
        print(
            f"  {tolerance:<24}{allowed.min():g} to {allowed.max():g}, worst errors "
            f"{errors.max(axis=0).round(4)}, {(errors < allowed).sum()} of {errors.size} inside it"
        )


warnings.simplefilter("ignore")  # the shipped policy may not suit a robot
for name, (like, is_off) in CASES.items():
    vehicles = [misbuilt(FLEXIBLE, np.random.default_rng(s)) if is_off else FLEXIBLE for s in SEEDS]
    runs = list(zip(vehicles, SEEDS, strict=True))
    robots, fits, seconds = zip(*(calibrated(like, *run) for run in runs), strict=True)
    after = [(robot, *run) for robot, run in zip(robots, runs, strict=True)]
    print(f"{name}: identify took {np.mean(seconds):.1f} s")
    report_flights("uncalibrated", [fly(like, *run) for run in runs])
    report_flights("calibrated", [fly(*run) for run in after])
    report_flights("calibrated, over MAVLink", [fly_mission(*run) for run in after])
    report_estimates(fits, robots, [condition_of("field", s).true_robot(v) for v, s in runs])
    sys.stdout.flush()
