"""The tracker on servos that take goal angles."""

from dataclasses import replace

import numpy as np
import pytest
from flying import amended, episode, fly_tampered, fly_until

import aeroctl
from aeroctl.robots.description import ROBOT_FILES
from aeroctl.sim.conditions import draw_condition
from aeroctl.sim.episode import Episode, hover_at_start
from aeroctl.sim.physics.plant import Hover

HOBBY = aeroctl.load_robot("hobby")
STOW = np.array(HOBBY.arm.stow)
STEP = 2 * np.pi / 4096  # rad
STROKES = aeroctl.Curve([[[0, 0, 2], [0, 0.4, 2]], [[0, 0.6, 2.2], [0, 0.6, 1.9]]])


def hobby(curve="circle", condition="field", robot=HOBBY, start=None, **changes):
    changes = {"sensors": ("tip",), **changes}
    return episode(curve, condition, 3, start, changes, robot=robot, beam="nominal")


def from_stowed(robot=HOBBY):
    first = hover_at_start(aeroctl.Tracker(STROKES, robot=robot, beam="nominal"))
    start = Hover(first.position - np.array([0.6, 0, 0]), first.yaw, STOW)
    return hobby(STROKES, robot=robot, start=start)


@pytest.mark.parametrize(
    "robot",
    [
        HOBBY,
        amended(HOBBY, "arm.stiffness", None),
        amended(HOBBY, "arm.encoder_offsets", (0.1, -0.15, 0.12)),
    ],
    ids=["springy", "rigid", "offset encoders"],
)
def test_a_whole_flight_from_stowed_to_stowed(robot):
    flight = from_stowed(robot)
    result = flight.fly()
    assert result.completed
    assert result.score.mean_error_m < 0.0025
    assert result.score.chatter_nm < robot.arm.max_chatter
    assert flight.plant.data.qpos[7:10] == pytest.approx(STOW, abs=0.05)
    steps = np.array([command.goal_angles for command in flight.commands]) / STEP
    assert steps == pytest.approx(steps.round(), abs=1e-6)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("position_loop.gain", (50, 50, 50)),
        ("position_loop.damping", (1.9, 1.9, 1.9)),
        ("arm.backlash", np.radians(1.3)),
        ("arm.load_friction", (0, 0, 0)),
    ],
)
def test_servos_that_differ_from_the_fit_still_track(key, value):
    tracker = aeroctl.Tracker(STROKES, robot=HOBBY, beam="nominal")
    disturbances = replace(draw_condition("field", np.random.default_rng(0)), sensors=("tip",))
    result = Episode(tracker, disturbances, robot=amended(HOBBY, key, value)).fly()
    assert result.completed
    assert result.score.mean_error_m < 0.0025


def test_the_commanded_torque_is_what_the_motors_give():
    flight = hobby("wave", "calm")
    fly_until(flight, 2)
    plant, given = flight.plant, []
    for _ in range(200):
        flight.apply(flight.tracker.step(plant.observe()))
        given.append(plant.data.qfrc_applied[-3:].copy())
    # A goal is sent a period after its tick, and has taken effect when the next period ends.
    commanded = np.array([command.torque for command in flight.commands[-201:-1]])
    assert np.sqrt(np.mean((given - commanded)[:, 1:] ** 2)) < 0.1
    assert np.std(commanded[:, 1]) > 0.3


def test_the_arm_stows_with_no_encoder_readings():
    def silence(observation):
        if observation.time > 3:
            observation.joints = observation.joint_rates = np.full(3, np.nan)

    flight = hobby()
    result = fly_tampered(flight, silence)
    assert result.phase == "abort"
    assert result.strike is None
    assert flight.plant.data.qpos[7:10] == pytest.approx(STOW, abs=0.05)


def test_a_stowed_arm_is_not_thrown_out_before_its_first_reading():
    flight = from_stowed()
    for _ in range(20):
        observation = flight.plant.observe()
        observation.joints = np.full(3, np.nan)
        flight.apply(flight.tracker.step(observation))
    assert flight.plant.data.qpos[7:10] == pytest.approx(STOW, abs=0.05)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("delay = 0.0066", "delay = 6.6", "at most one period"),
        ("load_friction = [0.21,", "load_friction = [21,", "is a share"),
        ("coulomb_friction = [0.17,", "coulomb_friction = [0,", "coulomb_friction above zero"),
    ],
)
def test_an_impossible_servo_is_refused(tmp_path, key, value, message):
    (tmp_path / "a.toml").write_text(ROBOT_FILES["hobby"].read_text().replace(key, value))
    with pytest.raises(aeroctl.Error, match=message):
        aeroctl.load_robot(tmp_path / "a.toml")
