"""A short arm works in the wind that is stated, and leaves the wall in a stronger one."""

from dataclasses import replace

import numpy as np
import pytest
from flying import ROBOT, SHORT, episode
from lockstep import simulator
from rig import Rig
from scipy.spatial.transform import Rotation
from short_arms import SMALL, SMALL_FILE, with_shortest_arm

import aeroctl
from aeroctl.cli import main
from aeroctl.curves.named import named_curve
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.replay import replay
from aeroctl.routing.volume import envelope
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.episode import Episode
from aeroctl.sim.physics.plant import Hover

HEADINGS = [0.0, np.pi / 2, np.pi]  # rad: towards the wall, along it, and away from it


def wind_of(speed, heading):
    return {"wind": speed, "gust": 0.3 * speed, "wind_heading": heading}


def tracker_for(curve=SHORT, max_wind=0):
    return aeroctl.Tracker(curve, robot=SMALL, beam="nominal", max_wind=max_wind)


def small_rig(*faults, **options):
    return Rig(*faults, robot=SMALL, beam="nominal", max_wind=0, **options)


def test_an_arm_of_half_the_length_flies_a_whole_mission_indoors(tmp_path):
    plans = []
    result = aeroctl.fly(
        tracker_for(named_curve("wave")),
        aeroctl.Simulation("calm"),
        log=tmp_path / "a.mcap",
        confirm=lambda plan: plans.append(plan) or True,
    )
    assert SMALL.arm.upper.length + SMALL.arm.fore.length == 0.4
    assert "in a mean wind of at most 0 m/s" in plans[0]
    assert result.failure is None
    assert result.coverage == 1
    assert result.tool_coverage == 1
    assert result.mean_error_m < 0.0007
    assert "stated wind was 0 m/s" in result.report.read_text()
    replayed = replay(FlightLog(result.log))
    assert replayed.matching == replayed.steps


def test_a_flight_that_the_wind_ended_replays(tmp_path):
    result = aeroctl.fly(tracker_for(), aeroctl.Simulation("gusty"), log=tmp_path / "a.mcap")
    replayed = replay(FlightLog(result.log))
    assert result.faults == ["wind_limit"]
    assert replayed.matching == replayed.steps


def test_a_short_arm_passes_the_checks_only_with_its_wind_stated(capsys):
    with simulator("--robot", str(SMALL_FILE), "--condition", "calm") as link:
        assert main(["check", *link, "--robot", str(SMALL_FILE), "--max-wind", "0"]) == 0
        assert main(["check", *link, "--robot", str(SMALL_FILE)]) == 1
    assert "--max-wind" in capsys.readouterr().err


@pytest.mark.parametrize("heading", HEADINGS)
@pytest.mark.parametrize("wind", [1, 4, 7])
def test_the_shortest_arm_finishes_in_the_stated_wind(wind, heading):
    robot = with_shortest_arm(ROBOT, named_curve("zigzag"), max_wind=wind)
    changes = wind_of(wind, heading)
    flight = episode("zigzag", "field", changes=changes, robot=robot, beam="nominal", max_wind=wind)
    assert flight.fly().completed


@pytest.mark.parametrize("yaw", [0.0, 3.0])
def test_a_levelling_error_and_a_payload_are_no_wind(yaw):
    tracker, tilt = tracker_for(), Rotation.from_euler("y", 2, degrees=True)
    start = Hover(tracker.route.staging_point, yaw, np.array(SMALL.arm.stow))
    flight = Episode(tracker, Disturbances(payload=0.01, mass_scale=0.85), start=start)
    for observation in flight.observations():
        seen = Rotation.from_quat(np.roll(observation.attitude, -1)) * tilt
        flight.apply(tracker.step(replace(observation, attitude=np.roll(seen.as_quat(), 1))))
    assert flight.result().faults == ()
    assert flight.result().phase == "done"


@pytest.mark.parametrize("heading", HEADINGS)
@pytest.mark.parametrize(("stated", "wind", "gust"), [(0, 4, 1.2), (1, 7, 2), (0, 6, 0)])
def test_a_stronger_wind_ends_the_flight_before_the_curve(stated, wind, gust, heading):
    tracker = tracker_for(max_wind=stated)
    start = Hover(tracker.route.staging_point, 0, np.array(SMALL.arm.stow))
    flight = Episode(tracker, Disturbances(wind, heading, gust), start=start)
    result = flight.fly()
    assert result.faults == ("wind_limit",)
    assert result.strike is None
    assert not any(command.tool for command in flight.commands)


def test_a_wind_that_rises_towards_the_wall_in_mid_curve_is_left_without_a_strike():
    rig = small_rig(condition=Disturbances(wind_heading=0.0))
    rig.when("track", 1, lambda: rig.plant.loop.set_wind(7, 2)).fly()
    assert next(iter(rig.faults)) == "wind_limit"
    assert rig.plant.strike is None
    assert rig.landed


def test_an_escape_in_still_air_stays_in_the_smaller_volume():
    route = tracker_for().route
    lows, highs = envelope(route, SMALL)
    low, high = lows.min(axis=0), highs.max(axis=0)
    volume = aeroctl.Volume((*low[:2], 0), tuple(high))
    start = (*route.staging_point[:2], 0)
    rig, places = small_rig("planner-raise", condition="calm", volume=volume, start=start), []
    rig.world.pilot = lambda _: places.append(rig.position[:2])
    rig.fly()
    rotors = SMALL.rotors.positions[0][0] + SMALL.rotors.radius
    assert list(rig.faults) == ["planner_failed"]
    assert (np.min(places, axis=0) - rotors > low[:2]).all()
    assert (np.max(places, axis=0) + rotors < high[:2]).all()
