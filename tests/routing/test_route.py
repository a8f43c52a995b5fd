"""Routes, judged by plain geometry and by MuJoCo."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from flying import ROBOT, amended
from hypothesis import given, settings
from hypothesis import strategies as st

import aeroctl
from aeroctl import _core
from aeroctl.curves.named import NAMED_CURVES, named_curve, on_wall
from aeroctl.routing.plane import Plane
from aeroctl.routing.route import plan_base, plan_route, wall_planes
from aeroctl.routing.volume import envelope
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics.mjcf import build_model
from aeroctl.sim.physics.plant import Hover, Plant
from aeroctl.sim.scoring import distances_to_curve


@pytest.mark.parametrize("speed", [0.1, 0.6])
@pytest.mark.parametrize("name", NAMED_CURVES)
def test_a_quarter_metre_of_wind_leaves_the_tip_in_reach_and_everything_clear(name, speed):
    route = plan_route(named_curve(name), speed, ROBOT)
    model = build_model(ROBOT, wall=Plane(np.array([-1.0, 0, 0]), -0.10))
    data, workspace, random = mujoco.MjData(model), _core.Workspace(ROBOT), np.random.default_rng(0)
    for row in random.integers(len(route.tip), size=400):
        push = random.normal(size=3)
        data.qpos[:3] = base = route.base[row] + 0.25 * push / np.linalg.norm(push)
        data.qpos[7:] = workspace.joints_for(route.tip[row] - base)
        mujoco.mj_forward(model, data)
        np.testing.assert_allclose(data.site_xpos[0], route.tip[row], atol=1e-9)
        assert data.ncon == 0  # contacts
        assert data.nl == 0  # joints on a stop


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 12), st.floats(0.05, 0.5))
def test_progress_on_a_scribble_never_jumps(seed, corners, speed):
    curve = on_wall(*np.random.default_rng(seed).uniform(-0.5, 0.5, (2, corners)))
    route = plan_route(curve, speed, ROBOT)
    tips = route.tip[route.on_curve]
    steps = np.linalg.norm(np.diff(tips, axis=0), axis=1)
    assert steps.max() <= speed * ROBOT.period * 1.001
    assert steps.sum() == pytest.approx(curve.length, abs=corners * speed * ROBOT.period)
    assert len(tips) * ROBOT.period <= curve.length / speed + 1
    assert distances_to_curve(tips, curve).max() < 1e-9
    np.testing.assert_allclose(tips[[0, -1]], curve.strokes[0][[0, -1]], atol=1e-9)
    assert np.linalg.norm(np.diff(route.base, 2, axis=0), axis=1).max() <= 3 * ROBOT.period**2


@pytest.mark.parametrize(
    ("points", "speed", "message"),
    [
        ([[0, n % 2, 2 + n / 50] for n in range(9)], 1.2, r"at \(0.00, [01].00, 2.\d+\) m.*accel"),
        ([[0, 0, 2], [0, 1, 2], [1, 1, 2]], 0.3, r"at \(0\.\d\d, 1.00, 2.00\) m.*reach"),
        ([[0, 0, 2], [0.6, 1, 2]], 0.03, "the wall's heading"),
        ([[0, 0, 2000], [0, 3000, 2000]], 0.3, "check that it is in metres"),
        ([[0, 0, 2], [0, 1, 2]], 0, "speed is 0"),
        ([[0, 0, 2], [0, 1, 2]], float("nan"), "speed is nan"),
        ([[0, 0, 2], [0, 1, 2]], 20, "speed is 20"),
    ],
)
def test_what_cannot_be_flown_is_refused_with_where_and_why(points, speed, message):
    with pytest.raises(aeroctl.RouteError, match=message):
        aeroctl.Tracker(aeroctl.Curve(points), speed)


def test_an_arm_too_short_for_the_wind_margin_is_refused():
    robot = amended(amended(ROBOT, "arm.fore.length", 0.25), "arm.upper.length", 0.3)
    with pytest.raises(aeroctl.RouteError, match="longer reach"):
        plan_route(named_curve("straight"), 0.3, robot)


def test_the_first_joints_put_the_tip_on_the_first_point():
    route = plan_route(aeroctl.Curve([[0, 0, 2], [0.8, 0.6, 2]], [-0.6, 0.8, 0.1]), 0.3, ROBOT)
    start = Hover(route.base[0], route.yaw[0], route.first_joints)
    plant = Plant(ROBOT, Disturbances(), start, np.random.default_rng(0))
    np.testing.assert_allclose(plant.tip, route.tip[0], atol=1e-9)


def round_a_cylinder(radius, side):
    """A tip's path over 2 rad, and the normals. `side` is 1 for outside and -1 for inside."""
    angle = np.linspace(0, 2, 2001)
    outwards = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(len(angle))])
    return radius * outwards + [0, 0, 2], side * outwards


@pytest.mark.parametrize(("side", "bulge"), [(1, 0), (-1, 3 * (1 - np.cos(0.6 / 3)))])
def test_each_rows_plane_bounds_a_curved_wall_within_a_rotors_reach(side, bulge):
    tip, normals = round_a_cylinder(3, side)
    wall = wall_planes(tip, normals, np.full(len(tip), True), standoff=0.1)
    np.testing.assert_allclose(wall.distance(tip), 0.1 - bulge, atol=0.003)


def test_the_base_faces_each_rows_plane_from_the_distance_of_a_flat_wall():
    flat = plan_route(named_curve("straight"), 0.3, ROBOT)
    tip, normals = round_a_cylinder(1.5, 1)
    wall = wall_planes(tip, normals, np.full(len(tip), True), ROBOT.tool.standoff)
    base, yaw = plan_base(tip, wall, ROBOT, flat.wind.margin)
    np.testing.assert_allclose(
        np.column_stack([np.cos(yaw), np.sin(yaw)]), -normals[:, :2], atol=1e-12
    )
    np.testing.assert_allclose(wall.distance(base), flat.wall.distance(flat.base)[0], atol=0.01)


def test_the_envelope_turns_with_each_rows_yaw():
    flat = plan_route(named_curve("straight"), 0.3, ROBOT)
    rows = len(flat.tip)
    turning = replace(flat, yaw=np.linspace(0, 2, rows))
    for row in (0, rows // 3, rows - 1):
        steady = replace(flat, yaw=np.full(rows, turning.yaw[row]))
        np.testing.assert_allclose(
            np.array(envelope(turning, ROBOT))[:, row], np.array(envelope(steady, ROBOT))[:, row]
        )
