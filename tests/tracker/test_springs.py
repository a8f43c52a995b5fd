"""An arm that flexes, against MuJoCo's springs."""

import numpy as np
import pytest
from flying import ROBOT, SHORT, amended, episode, fly_tampered, fly_until

import aeroctl
from aeroctl.sim.conditions import draw_condition, draw_training_condition
from aeroctl.sim.episode import Episode
from aeroctl.sim.physics.plant import Hover

FLEXIBLE = aeroctl.load_robot("flexible")
TRUE_ZEROS = {"zero_errors": (0, 0, 0)}


def stiffened(factor):
    return amended(FLEXIBLE, "arm.stiffness", tuple(factor * k for k in FLEXIBLE.arm.stiffness))


def fly_from_stow(robot, true_robot, seed=0, beam="nominal"):
    """Returns the flight, and each half second's RMS rate at which a spring winds, in rad/s."""
    tracker = aeroctl.Tracker(SHORT, robot=robot, beam=beam)
    start = Hover(tracker.route.staging_point, tracker.route.yaw[0], np.array(ROBOT.arm.stow))
    random = np.random.default_rng(seed)
    flight = Episode(tracker, draw_condition("field", random), random, start, true_robot)
    winding = []
    for observation in flight.observations():
        flight.apply(tracker.step(observation))
        winding.append(flight.plant.data.qvel[-3:] - flight.plant.joint_rates)
    halves = np.reshape(winding[: len(winding) // 50 * 50], (-1, 50, 3))
    return flight, np.sqrt(np.mean(halves**2, axis=1)).max(axis=1)


def test_the_simulated_arm_sags_by_its_weight_over_its_stiffness():
    flight = episode(
        robot="flexible",
        condition="calm",
        beam="nominal",
        changes=TRUE_ZEROS | {"stiffness_errors": (0, -1, 0)},
    )
    shoulder, elbow = flight.tracker.route.first_joints[1:]
    upper, fore = FLEXIBLE.arm.upper, FLEXIBLE.arm.fore
    moment = (upper.mass * upper.centre + fore.mass * upper.length) * np.cos(shoulder)
    moment += fore.mass * fore.centre * np.cos(shoulder + elbow)
    read = flight.plant.observe().joints[1]
    assert read - shoulder == pytest.approx(9.81 * moment / 70, abs=0.0008)


def test_each_flight_draws_another_arm_within_the_tolerances():
    arms = [
        draw_condition("calm", np.random.default_rng(seed)).true_robot(FLEXIBLE).arm
        for seed in range(50)
    ]
    scales = np.array([arm.stiffness for arm in arms]) / [100, 100, 60]
    zeros = np.array([arm.encoder_offsets for arm in arms])
    np.testing.assert_allclose([scales.min(), scales.max()], [0.7, 1.3], atol=0.02)
    np.testing.assert_allclose([zeros.min(), zeros.max()], [-0.009, 0.009], atol=0.0005)


@pytest.mark.parametrize("seed", range(3))
def test_with_a_tip_marker_it_keeps_its_precision(seed):
    flight = episode(
        "wave", "field", seed, robot="flexible", beam="nominal", changes={"sensors": ("tip",)}
    )
    result = flight.fly(until_stowed=False)
    assert result.completed
    assert result.score.mean_error_m < 0.0007
    assert result.score.chatter_nm < FLEXIBLE.arm.max_chatter


@pytest.mark.parametrize("errors", [(1, -1, 1), (-1, 1, -1)])
def test_the_stiffness_is_learned_from_the_encoders_alone(errors):
    changes = TRUE_ZEROS | {"stiffness_errors": errors}
    flight = episode("wave", "field", robot="flexible", beam="nominal", changes=changes)
    result = flight.fly(until_stowed=False)
    learned = flight.tracker.kernel.estimate["stiffness_scale"]
    # The elbow's spring moves little mass, and so shows least.
    np.testing.assert_allclose(learned[:2], 1 + 0.3 * np.array(errors[:2]), rtol=0.15)
    assert np.sign(learned[2] - 1) == errors[2]
    assert result.score.mean_error_m < 0.0011


@pytest.mark.parametrize("factor", [0.3, 1, 4, 100])
def test_an_arm_of_any_stated_stiffness_flies_without_ringing(factor):
    flight, winding = fly_from_stow(stiffened(factor), stiffened(factor))
    assert flight.result().completed
    assert winding.max() < 0.2
    assert not flight.tracker.kernel.rang


@pytest.mark.parametrize("factor", [0.7, 1, 2])
@pytest.mark.parametrize("seed", range(2))
def test_a_springy_arm_with_a_rigid_file_does_not_ring_up(factor, seed):
    flight, winding = fly_from_stow(ROBOT, stiffened(factor), seed, beam="adaptive")
    tracking = [command.phase == "track" for command in flight.commands[::50]][: len(winding)]
    assert flight.result().completed
    assert flight.result().score.chatter_nm < ROBOT.arm.max_chatter
    assert winding.max() < 0.8
    assert np.median(winding[tracking]) < 0.15


def test_an_arm_that_rings_at_any_gain_ends_the_flight():
    def ring(observation):
        observation.joint_rates[1] += 0.5 * np.sin(200 * observation.time) * (observation.time > 2)

    result = fly_tampered(episode(), ring)
    assert result.faults == ("arm_ringing",)
    assert result.strike is None


@pytest.mark.parametrize("robot", ["reference", "heavy"])
def test_a_rigid_arm_is_never_taken_to_ring(robot):
    flight, _ = fly_from_stow(robot, None)
    assert not flight.tracker.kernel.rang


def test_the_jolt_of_a_start_is_not_taken_for_ringing():
    for seed in range(40):
        random = np.random.default_rng(seed)
        flight = Episode(aeroctl.Tracker(SHORT), draw_training_condition(random), random)
        fly_until(flight, 1)
        assert not flight.tracker.kernel.rang
