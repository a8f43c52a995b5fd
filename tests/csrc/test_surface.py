"""The kernel on a hand-made route round a chimney, whose yaw and normal turn along it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from flying import ROBOT, SHORT

import aeroctl
from aeroctl import _core
from aeroctl.geometry import heading_of
from aeroctl.routing.plane import Plane

RADIUS = 1.5  # m, of the tip's circle about the z axis
FIRST_YAW = 2.4  # rad; the yaw passes through pi
TURN = 1.6  # rad
ROWS = 1600


def chimney_route():
    """The posture of a flat wall's route, carried round the circle from rest to rest."""
    flat = aeroctl.Tracker(SHORT, beam="nominal").route
    angle = FIRST_YAW + TURN * (1 - np.cos(np.linspace(0, np.pi, ROWS))) / 2
    normal = -np.column_stack([np.cos(angle), np.sin(angle), np.zeros(ROWS)])
    tip = RADIUS * normal + [0, 0, 2]
    forward, _, up = flat.tip[0] - flat.base[0]
    return replace(
        flat,
        tip=tip,
        base=tip + forward * normal - [0, 0, up],
        yaw=np.arctan2(np.sin(angle), np.cos(angle)),
        wall=Plane(normal, np.full(ROWS, RADIUS - ROBOT.tool.standoff)),
        on_curve=np.full(ROWS, True),
    )


class ModelFlight:
    """Flies a route on the kernel's own model of the vehicle, which starts off facing along x."""

    def __init__(self, route):
        self.tracker = aeroctl.Tracker(SHORT, beam="nominal")
        tuning = self.tracker.tuning
        self.kernel = self.tracker.kernel = _core.Tracker(ROBOT, tuning, route, None)
        self.plant = _core.ModelPlant(ROBOT, tuning, route.staging_point, route.first_joints)
        self.ticks = 0

    def fly_until(self, done):
        """Returns the commands on the way."""
        commands = []
        while not (commands and done(commands[-1])):
            assert self.ticks < 10_000, "the flight never got there"
            time = self.ticks * ROBOT.period
            command = self.tracker.step(
                aeroctl.Observation(time, *self.plant.joints, time, *self.plant.pose)
            )
            self.plant.advance(
                command.arm, command.base_position, command.base_velocity, command.base_yaw
            )
            commands.append(command)
            self.ticks += 1
        return commands

    def reached(self, row, _):
        return self.kernel.route_time >= row * ROBOT.period


def angle_between(first, second):
    return np.angle(np.exp(1j * (first - second)))


def test_the_heading_follows_the_rows_and_the_tip_stays_on_the_curve():
    route = chimney_route()
    flight = ModelFlight(route)
    for row in range(300, ROWS - 1, 100):
        command = flight.fly_until(partial(flight.reached, row))[-1]
        assert command.faults == ()
        assert abs(angle_between(command.base_yaw, route.yaw[row])) < 0.003
        assert abs(angle_between(heading_of(flight.plant.pose[1]), route.yaw[row])) < 0.1
        assert np.linalg.norm(flight.kernel.path_error(flight.kernel.tip)) < 0.001


def test_the_yaw_never_jumps_and_the_retreat_is_along_the_last_normal():
    route = chimney_route()
    commands = ModelFlight(route).fly_until(lambda command: command.stowed)
    assert commands[-1].phase == "done"
    first = [command.phase for command in commands].index("track")
    yaws = np.unwrap([command.base_yaw for command in commands[first + 1 :]])
    assert np.abs(np.diff(yaws)).max() < 0.002
    np.testing.assert_allclose(commands[-1].base_position, route.backed_off()[-1], atol=0.005)


def test_a_stop_halfway_retreats_along_that_rows_normal():
    route = chimney_route()
    flight = ModelFlight(route)
    flight.fly_until(partial(flight.reached, ROWS // 2))
    flight.tracker.stop()
    last = flight.fly_until(lambda command: command.stowed)[-1]
    np.testing.assert_allclose(last.base_position, route.backed_off()[ROWS // 2], atol=0.01)
    assert abs(angle_between(last.base_yaw, route.yaw[ROWS // 2])) < 0.005


def test_clearance_is_checked_against_each_rows_own_plane():
    route = chimney_route()
    bulge = 0.4 * (np.arange(ROWS) >= 1200)
    route = replace(route, wall=Plane(route.wall.normal, route.wall.offset + bulge))
    flight = ModelFlight(route)
    last = flight.fly_until(lambda command: command.stowed)[-1]
    assert last.faults == ("wall_clearance", "wind_limit")  # no room is left for any wind
    assert flight.kernel.route_time == pytest.approx(1200 * ROBOT.period, abs=0.02)
    assert route.wall[1200].distance(last.base_position) == pytest.approx(
        route.wall[1200].distance(route.backed_off()[1200]), abs=0.005
    )


def test_a_route_whose_arrays_differ_in_length_is_refused():
    route = chimney_route()
    with pytest.raises(ValueError, match="number of rows"):
        ModelFlight(replace(route, yaw=route.yaw[:-1], base=route.base[:-1]))
