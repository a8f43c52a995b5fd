"""Flights in and over a stated wind: `python tests/benchmarks/stated_wind.py PART [SEEDS [PX4]]`.

Each robot gets the shortest arm that its route accepts, so that no reach is to spare. The seeds
cycle through the named curves, and each draws its own wind heading. The parts are:

  within  episodes in the stated wind: false aborts, and how far the base strays
  long    the same along a wave of 100 m, which takes six minutes
  over    flights in a stronger wind: which fault ends them, when, and any strike
  still   whole missions in still air, on the emulator or on the PX4 binary that is named
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from rig import Rig
from short_arms import SMALL, with_shortest_arm

import aeroctl
from aeroctl.curves.named import NAMED_CURVES, named_curve, on_wall
from aeroctl.flight_log.records import Step
from aeroctl.robots.wind_allowance import strongest_wind
from aeroctl.sim.conditions import SENSORS, draw_condition
from aeroctl.sim.episode import Episode
from aeroctl.sim.physics.plant import Hover

ROBOTS = [SMALL, aeroctl.load_robot(), aeroctl.load_robot("heavy")]
GUSTINESS = 0.3  # as in the gusty condition, the gustiest
LEVELLING_ERROR = np.radians(1.5)


def case(robot, stated, wind, seed, speed=0.3, curve=None):
    """The curve, the robot with its shortest arm, and the `field` condition in this wind."""
    curve = curve or named_curve(list(NAMED_CURVES)[seed % len(NAMED_CURVES)])
    drawn = draw_condition("field", np.random.default_rng([14, seed]))
    drawn = replace(drawn, wind=wind, gust=GUSTINESS * wind, payload=0.1 * robot.arm.fore.mass)
    return curve, with_shortest_arm(robot, curve, max_wind=stated, speed=speed), drawn


def staged(tracker):
    return Hover(tracker.route.staging_point, 0, np.array(tracker.robot.arm.stow))


def straying(tracker, plant):
    """How far the base is from its route, m."""
    route = tracker.route
    row = min(round(tracker.kernel.route_time / route.period), len(route.base) - 1)
    return np.linalg.norm(plant.data.qpos[:3] - route.base[row])


def episode(robot, wind, seed, speed, curve):
    """Every third has a base 15% lighter than its file, and every third a levelling error.

    Every other round of the curves also has markers and a biased IMU, and then no levelling error.
    """
    curve, robot, drawn = case(robot, wind, wind, seed, speed, curve)
    sensors = SENSORS if seed // len(NAMED_CURVES) % 2 else ()
    drawn = replace(drawn, mass_scale=0.85 if seed % 3 == 1 else 1, sensors=sensors)
    axis = np.array([np.cos(seed), np.sin(seed), 0])
    tilt = Rotation.from_rotvec(axis * LEVELLING_ERROR)
    tracker = aeroctl.Tracker(curve, speed, robot=robot, beam="nominal", max_wind=wind)
    flight, farthest = Episode(tracker, drawn, seed, staged(tracker)), 0
    for observation in flight.observations():
        if seed % 3 == 2 and not sensors:
            seen = Rotation.from_quat(np.roll(observation.attitude, -1)) * tilt
            observation = replace(observation, attitude=np.roll(seen.as_quat(), 1))
        command = tracker.step(observation)
        if command.phase == "track":
            farthest = max(farthest, straying(tracker, flight.plant))
        flight.apply(command)
    problems = [*command.faults, *filter(None, [flight.plant.strike])]
    return (
        problems,
        farthest,
        tracker.route.wind.margin,
        robot.arm.upper.length + robot.arm.fore.length,
    )


def within(seeds, curve=None):
    for robot in ROBOTS:
        winds = (0, 1, 2, 4, strongest_wind(robot))
        other_speeds = [] if curve else [(0, 0.1), (0, 0.6), (2, 0.6)]
        for wind, speed in [*((wind, 0.3) for wind in winds), *other_speeds]:
            problems, farthest, margins, links = zip(
                *(episode(robot, wind, seed, speed, curve) for seed in range(seeds)), strict=True
            )
            print(
                f"{robot.name}, {wind} m/s, tip at {speed}: margin {margins[0]}, strayed "
                f"{max(farthest):.3f}, links {min(links):.2f} to {max(links):.2f} m,",
                dict(Counter(name for names in problems for name in names)) or "no fault",
                flush=True,
            )


def long(seeds):
    along = np.arange(0, 100, 0.005)
    within(seeds, on_wall(along, 0.15 * np.sin(3 * along)))


def mission(robot, stated, wind, seed, **options):
    curve, robot, drawn = case(robot, stated, wind, seed)
    route = aeroctl.Tracker(curve, robot=robot, beam="nominal", max_wind=stated).route
    return Rig(
        curve=curve, robot=robot, beam="nominal", wall=robot.tool.standoff, max_wind=stated,
        condition=drawn, seed=seed, start=(*route.staging_point[:2], 0), **options,
    )  # fmt: skip


def blowing(robot, stated, wind, seed):
    """An episode from the staging point, in which the wind rises from the start."""
    curve, robot, drawn = case(robot, stated, wind, seed)
    tracker = aeroctl.Tracker(curve, robot=robot, beam="nominal", max_wind=stated)
    flight = Episode(tracker, drawn, seed, staged(tracker))
    result, phases = flight.fly(), [command.phase for command in flight.commands]
    seconds = phases.index("abort") * robot.period if result.faults else np.nan
    return next(iter(result.faults), "none"), seconds, "track" in phases, result.strike


def rising(robot, stated, wind, seed):
    """A whole mission. The wind is as stated until 2 s into the curve, and then rises in 2 s."""
    rig = mission(robot, stated, stated, seed, hover=1.9)
    rig.when("track", 2, lambda: rig.plant.loop.set_wind(wind, GUSTINESS * wind)).fly()
    seconds = rig.began("escape") - rig.triggered_at if rig.faults else np.nan
    return next(iter(rig.faults), "none"), seconds, True, rig.plant.strike


def over(seeds):
    for flight, count in ((blowing, 3 * seeds), (rising, seeds)):
        for robot in ROBOTS[:2]:
            for stated, wind in ((0, 4), (1, 4), (0, 7), (1, 7)):
                faults, seconds, tracked, strikes = zip(
                    *(flight(robot, stated, wind, seed) for seed in range(count)), strict=True
                )
                print(
                    f"{flight.__name__}, {robot.name}, {stated} stated, {wind} m/s: "
                    f"{dict(Counter(faults))}, after {np.nanmedian(seconds):.1f} s (at most "
                    f"{np.nanmax(seconds):.1f}), {sum(tracked)} reached the curve, "
                    f"{sum(map(bool, strikes))} struck",
                    flush=True,
                )


def still(seeds, px4=None):
    for robot in ROBOTS[:2]:
        for seed in range(seeds):
            with mission(robot, 0, 0, seed, px4=px4) as rig:
                distances = []

                def note(_, rig=rig, distances=distances):
                    step = next((e for e in rig.entries[:-4:-1] if isinstance(e, Step)), None)
                    if step and step.phase == "track":
                        distances.append(straying(rig.tracker, rig.plant))

                rig.world.pilot = note
                rig.fly()
            print(
                f"{robot.name}, seed {seed}: margin {rig.tracker.route.wind.margin}, strayed "
                f"{max(distances, default=np.nan):.3f} m, error {rig.result.mean_error_m * 1e3:.2f}"
                f" mm, {rig.result.failure or 'clean'}",
                flush=True,
            )


if __name__ == "__main__":
    part = {"within": within, "long": long, "over": over, "still": still}[sys.argv[1]]
    part(int(sys.argv[2]) if sys.argv[2:] else 24, *sys.argv[3:])
