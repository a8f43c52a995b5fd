"""The tracker leaves a wall that it touches, and a wind that it cannot hold."""

import mujoco
import numpy as np
import pytest
from flying import ROBOT, amended, episode, fly_until
from rig import Rig

from aeroctl.sim.conditions import CONDITIONS, Disturbances
from aeroctl.sim.physics.mjcf import WALL

ALONG_THE_WALL = np.pi / 2  # rad


def storm(speed, heading):
    return {"wind": speed, "gust": 0.29 * speed, "wind_heading": heading}


def press(flight, depth):
    """Moves the wall at 0.1 m/s until it is `depth` m into the tip's path.

    Returns the last command, and the seconds from the simulator's first contact until then.
    """
    plant, tracker = flight.plant, flight.tracker
    plant.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    wall, ticks = plant.model.geom(WALL), 0
    wall.sameframe = 0
    while True:
        wall.pos[0] = max(tracker.robot.arm.link_radius - depth, wall.pos[0] - 0.001)
        command = tracker.step(plant.observe())
        plant.advance(command)
        ticks += plant.strike is not None
        if command.faults or command.phase == "retreat":
            return command, ticks * tracker.robot.period


@pytest.mark.parametrize("wall", [0.0, -0.02, -0.15])
def test_a_wall_that_is_nearer_than_typed_is_left_within_a_second(wall):
    rig, touches = Rig(wall=wall), []
    rig.world.pilot = lambda time: (
        rig.plant.data.ncon and rig.plant.tip[2] > 1.5 and touches.append(time)
    )
    rig.fly()
    assert list(rig.faults) == ["contact"]
    assert rig.began("escape") - touches[0] < 1
    assert touches[-1] - touches[0] < 1.5
    assert rig.landed
    assert rig.stowed


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("robot", ["reference", "heavy", "hobby"])
def test_a_bulge_is_a_contact(robot, condition):
    flight = episode("wave", condition, robot=robot, beam="nominal")
    fly_until(flight, 4)
    command, seconds = press(flight, 0.01)
    assert command.faults == ("contact",)
    assert seconds < 1
    assert not command.tool


@pytest.mark.parametrize(
    "changes",
    [{"friction_scale": 2.5}, {"servo_gain": (0.8, 0.8, 1.2)}, {"link_mass_scale": 1.25}],
    ids=str,
)
def test_a_wrong_robot_file_is_no_contact(changes):
    assert episode("star", "field", changes=changes, beam="nominal").fly().completed


@pytest.mark.parametrize(
    "changes", [{"friction_scale": 2}, {"servo_gain": (0.8, 0.8, 1.2)}], ids=str
)
def test_friction_that_grows_with_the_load_is_no_contact(changes):
    assert episode("star", "field", changes=changes, robot="hobby", beam="nominal").fly().completed


@pytest.mark.parametrize("heading", [ALONG_THE_WALL, -ALONG_THE_WALL])
def test_a_gale_is_refused_before_the_vehicle_closes_in(heading):
    rig = Rig(condition=Disturbances(wind=17, wind_heading=heading, payload=0.05), hover=1.7)
    rig.fly()
    assert next(iter(rig.faults)) == "wind_limit"
    assert rig.began("escape") - rig.began("approach") < 3  # the arm takes 3 s to unfold


@pytest.mark.parametrize("seed", range(3))
def test_a_wind_that_rises_along_the_wall_is_left_without_a_strike(seed):
    flight = episode("wave", "harsh", seed, changes=storm(7, ALONG_THE_WALL), beam="nominal")
    for observation in flight.observations():
        extra = 9 * np.clip((observation.time - 5) / 2, 0, 1)  # N, which makes about 16 m/s
        flight.plant.loop.set_external_force(np.array([0, extra, 0]))
        flight.apply(flight.tracker.step(observation))
    assert flight.result().faults == ("wind_limit",)
    assert flight.result().strike is None


def test_a_lasting_gale_from_the_wall_is_over_the_limit():
    changes = storm(14, np.pi) | {"gust": 0.0}
    assert episode("wave", changes=changes, beam="nominal").fly().faults == ("wind_limit",)


def test_the_wind_limit_follows_the_robot_file():
    def faults(robot):
        changes = storm(7, ALONG_THE_WALL)
        return episode(condition="harsh", changes=changes, robot=robot, beam="nominal").fly().faults

    assert faults(ROBOT) == ()
    assert faults(amended(ROBOT, "autopilot.max_yaw_moment", 0.05)) == ("wind_limit",)
