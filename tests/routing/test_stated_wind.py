"""The route leaves room for the wind that is stated, and a refusal says what would do."""

import json
import re

import mujoco
import numpy as np
import pytest
from flying import ROBOT, SHORT, amended
from short_arms import SMALL, SMALL_FILE, links_in, refusal, with_links

import aeroctl
from aeroctl import _core
from aeroctl.cli import main
from aeroctl.curves.named import named_curve
from aeroctl.routing.plane import Plane
from aeroctl.routing.route import plan_route
from aeroctl.routing.volume import envelope
from aeroctl.runtime.latency import TickBenchmark
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics.mjcf import build_model
from aeroctl.sim.physics.plant import Hover, Plant

HEAVY = aeroctl.load_robot("heavy")
UNEVEN = aeroctl.Curve([[0, 0, 2], [0.25, 1, 2]])


def margin(robot, wind, speed=0.3):
    return plan_route(SHORT, speed, robot, wind).wind.margin


def offered_wind(words):
    return float(re.search(r"--max-wind of (\S+) m/s would do", words)[1])


@pytest.mark.parametrize("wind", [0, 1])
def test_a_push_of_the_margin_leaves_a_short_arm_in_reach_and_everything_clear(wind):
    route = plan_route(named_curve("star"), 0.3, SMALL, wind)
    model = build_model(SMALL, wall=Plane(np.array([-1.0, 0, 0]), -0.10))
    data, workspace, random = mujoco.MjData(model), _core.Workspace(SMALL), np.random.default_rng(0)
    for row in random.integers(len(route.tip), size=400):
        push = random.normal(size=3)
        data.qpos[:3] = base = route.base[row] + route.wind.margin * push / np.linalg.norm(push)
        data.qpos[7:] = workspace.joints_for(route.tip[row] - base)
        mujoco.mj_forward(model, data)
        np.testing.assert_allclose(data.site_xpos[0], route.tip[row], atol=1e-9)
        assert data.ncon == 0  # contacts
        assert data.nl == 0  # joints on a stop


def test_the_margin_grows_with_what_moves_the_base():
    soft = amended(ROBOT, "autopilot.position_gain", (1.0, 1.0, 1.5))
    assert margin(ROBOT, 0) < margin(ROBOT, 2) < margin(ROBOT, 5)
    assert margin(ROBOT, 0) < margin(ROBOT, 0, speed=0.5)
    assert margin(HEAVY, 4) < margin(ROBOT, 4) < margin(soft, 4)
    assert margin(ROBOT, 4) < margin(amended(ROBOT, "base.drag", (0.35, 0.04)), 4)


def test_the_wind_that_the_default_is_made_for_gives_about_the_default():
    assert margin(ROBOT, None) == 0.25
    assert margin(ROBOT, 7) == pytest.approx(0.25, abs=0.01)


def test_the_allowed_force_is_the_simulators_drag():
    route = plan_route(SHORT, 0.005, SMALL, 1.5)
    start = Hover(route.staging_point, 0, route.first_joints)
    plant = Plant(SMALL, Disturbances(wind=1.5), start, np.random.default_rng(0))
    zeros = np.zeros(3)
    hover = aeroctl.Command(zeros, start.position, zeros, 0.0, False, "approach", (), (0, 0), False)
    for _ in range(1500):
        plant.advance(hover)
    up = plant.data.xmat[1].reshape(3, 3)[:, 2]
    assert -up[0] / up[2] * SMALL.mass * 9.81 == pytest.approx(route.wind.mean_force, rel=0.03)


@pytest.mark.parametrize(
    ("robot", "curve", "wind"),
    [
        (SMALL, SHORT, None),
        (SMALL, named_curve("star"), 3),
        (with_links(ROBOT, 0.17, 0.13), SHORT, 0),
        (with_links(HEAVY, 0.25, 0.2), SHORT, 4),
        (SMALL, UNEVEN, 0),
    ],
    ids=["unstated", "corners", "unequal links", "tool offset", "uneven wall"],
)
def test_the_reach_that_a_refusal_gives_is_the_least_that_is_accepted(robot, curve, wind):
    words = refusal(curve, robot, max_wind=wind)
    upper, fore = links_in(words)
    along, _, above = robot.tool.offset
    reach = float(re.search(r"a reach of (\S+) m", words)[1])
    assert reach == pytest.approx(upper + np.hypot(fore + along, above), abs=0.001)
    assert refusal(curve, with_links(robot, upper, fore), max_wind=wind) is None
    shorter = with_links(robot, upper - 0.006, fore - 0.006)
    assert "a reach of" in refusal(curve, shorter, max_wind=wind)


@pytest.mark.parametrize("wind", [None, 5])
def test_the_wind_that_a_refusal_gives_is_the_most_that_is_accepted(wind):
    offered = offered_wind(refusal(SHORT, SMALL, max_wind=wind))
    assert refusal(SHORT, SMALL, max_wind=offered) is None
    assert offered_wind(refusal(SHORT, SMALL, max_wind=offered + 0.1)) == offered


def test_no_wind_is_offered_if_still_air_would_not_do():
    assert "--max-wind" not in refusal(SHORT, with_links(ROBOT, 0.15, 0.15))


def test_a_wind_that_would_turn_the_vehicle_is_refused_with_one_that_would_not():
    robot = amended(ROBOT, "autopilot.max_yaw_moment", 0.05)
    words = refusal(SHORT, robot, max_wind=6)
    assert "needs a yaw moment" in words
    assert "reach" not in words
    assert refusal(SHORT, robot, max_wind=offered_wind(words)) is None


@pytest.mark.parametrize("wind", [-1, float("nan"), -float("inf"), "calm", True, [2]], ids=repr)
def test_what_is_no_wind_speed_is_refused(wind):
    assert refusal(SHORT, ROBOT, max_wind=wind).endswith("give 0 to 7.1 m/s, and 0 indoors")


@pytest.mark.parametrize("wind", [7.2, float("inf"), 10**400], ids=["7.2", "inf", "huge"])
def test_more_wind_than_the_vehicle_can_hold_is_refused(wind):
    assert "can hold its place in 7.1" in refusal(SHORT, ROBOT, max_wind=wind)


def test_still_air_needs_a_smaller_volume():
    low, high = envelope(plan_route(SHORT, 0.3, ROBOT, 0), ROBOT)
    volume = aeroctl.Volume(tuple(low.min(axis=0)), tuple(high.max(axis=0)))
    assert refusal(SHORT, ROBOT, volume=volume, max_wind=0) is None
    assert "past the flight volume" in refusal(SHORT, ROBOT, volume=volume, max_wind=1)


def test_still_air_leaves_reach_for_an_uneven_wall(tmp_path):
    along = np.linspace(0, 2, 200)
    points = np.column_stack([0.06 * np.sin(2 * np.pi * along), along, 2 + 0 * along])
    np.savetxt(tmp_path / "c.csv", points, delimiter=",")
    options = ["fly", str(tmp_path / "c.csv"), "--dry-run", "--out", str(tmp_path / "c.html")]
    assert main(options) == 1
    assert main([*options, "--max-wind", "0"]) == 0


def test_the_dry_run_shows_the_stated_wind(tmp_path, capsys):
    options = ["fly", "wave", "--dry-run", "--out", str(tmp_path / "c.html"), "--max-wind", "2.5"]
    assert main(options) == 0
    assert "up to 2.5 m/s" in capsys.readouterr().out
    assert "up to 2.5 m/s" in (tmp_path / "c.html").read_text()


@pytest.mark.filterwarnings("ignore:flying the nominal law")
def test_a_short_arm_can_be_evaluated_in_still_air(capsys):
    options = ["--curves", "arc", "--conditions", "calm", "--seeds", "1", "--json"]
    assert main(["evaluate", "--robot", str(SMALL_FILE), "--max-wind", "0", *options]) == 0
    assert json.loads(capsys.readouterr().out)[0]["completed"] == 1


def test_a_short_arms_tick_can_be_timed():
    assert len(TickBenchmark(SMALL, None, "nominal", 50).time().durations) == 50
