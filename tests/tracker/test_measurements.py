"""Markers and an IMU that go straight into the estimator."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from drifting import DriftingAutopilot
from flying import ROBOT, SHORT, amended, episode, fly_until

import aeroctl
from aeroctl.measurements import Imu, MarkerPose, TipPosition
from aeroctl.sim.conditions import SENSORS, draw_condition
from aeroctl.sim.episode import Episode
from aeroctl.sim.physics.plant import Hover


def sensed(sensors=SENSORS, curve="wave", robot="flexible", **changes):
    return episode(
        curve, "field", robot=robot, beam="nominal", changes={"sensors": sensors, **changes}
    )


def fly_spoiled(flight, kind, spoil, start, seconds):
    """`spoil` gives the readings that replace one, from those until `start` and until now."""
    history = []

    def step(observation):
        [reading] = [each for each in observation.measurements if isinstance(each, kind)]
        history.append(reading)
        if start <= observation.time < start + seconds:
            others = [each for each in observation.measurements if each is not reading]
            observation.measurements = others + spoil(history[: round(start * 100) + 1], history)
        return flight.tracker.step(observation)

    return flight.fly(step=step)


def changed(reading, **fields):
    return type(reading)(**{name: getattr(reading, name) for name in reading.__slots__} | fields)


SPOILS = {
    "hidden": lambda before, now: [],
    "not a number": lambda before, now: [changed(now[-1], position=[np.nan] * 3)],
    "frozen": lambda before, now: [changed(before[-1], time=now[-1].time)],
    "late": lambda before, now: [now[-40]],
    "swapped with a far marker": lambda before, now: [
        changed(now[-1], position=now[-1].position + np.array([-0.5, 0, -0.3]))
    ],
    "swapped with a near marker": lambda before, now: [
        changed(now[-1], position=now[-1].position + np.array([-0.045, 0, 0]))
    ],
}


def test_the_base_is_held_in_the_markers_frame_however_the_autopilot_errs():
    flight, offset = sensed(), (0.15, -0.1, 0.1)
    autopilot = DriftingAutopilot(flight.tracker, offset=offset, turn=0.1)
    plain = sensed()
    for run, step in ((flight, autopilot.step), (plain, None)):
        result = run.fly(until_stowed=False, step=step)
        assert result.completed
        assert result.score.mean_error_m < 0.0007
    np.testing.assert_allclose(
        flight.tracker.kernel.estimate["position_error"], autopilot.error, atol=0.002
    )
    np.testing.assert_allclose(flight.plant.data.qpos[:7], plain.plant.data.qpos[:7], atol=0.03)


def test_a_tip_marker_alone_takes_out_the_poses_drift():
    errors = []
    for sensors in ((), ("tip",)):
        flight = sensed(sensors, robot="reference")
        result = flight.fly(until_stowed=False, step=DriftingAutopilot(flight.tracker).step)
        errors.append(result.score.mean_error_m)
    assert errors[0] > 0.008
    assert errors[1] < 0.001


@pytest.mark.parametrize("sensors", [("tip",), SENSORS])
@pytest.mark.parametrize(
    ("key", "value"), [("tool.offset", (0.03, 0, 0)), ("arm.mount_height", 0.13)]
)
def test_a_tip_marker_takes_out_wrong_dimensions(key, value, sensors):
    tracker = aeroctl.Tracker(SHORT, robot="flexible", beam="nominal")
    start = Hover(tracker.route.staging_point, tracker.route.yaw[0], np.array(ROBOT.arm.stow))
    condition = replace(draw_condition("field", np.random.default_rng(0)), sensors=sensors)
    result = Episode(tracker, condition, 0, start, amended(tracker.robot, key, value)).fly()
    assert result.completed
    assert result.score.mean_error_m < 0.0007


@pytest.mark.parametrize("delay", [-0.008, 0.03])
def test_each_sensors_own_delay_is_learned(delay):
    flight = sensed(marker_stamp_error=delay, imu_stamp_error=0.006)
    result = flight.fly(until_stowed=False)
    estimate = flight.tracker.kernel.estimate
    assert estimate["base_marker_delay"] == pytest.approx(delay, abs=0.003)
    assert estimate["tip_marker_delay"] == pytest.approx(delay, abs=0.003)
    assert estimate["imu_delay"] == pytest.approx(0.006, abs=0.002)
    assert result.completed
    assert result.score.mean_error_m < 0.0008


def test_the_accelerometers_bias_is_learned():
    flight = sensed()

    def step(observation):
        observation.measurements[-1].specific_force += [0.5, -0.5, 0]
        return flight.tracker.step(observation)

    plain = sensed()
    plain.fly(until_stowed=False)
    flight.fly(until_stowed=False, step=step)
    biases = [run.tracker.kernel.estimate["accelerometer_bias"] for run in (flight, plain)]
    np.testing.assert_allclose(biases[0] - biases[1], [0.5, -0.5, 0], atol=0.08)


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize("kind", [MarkerPose, TipPosition])
def test_a_brief_fault_of_a_marker_is_ridden_out(kind, spoil):
    result = fly_spoiled(sensed(curve=SHORT), kind, SPOILS[spoil], 3.5, 0.3)
    assert result.completed
    assert result.score.max_error_m < 0.004


@pytest.mark.parametrize("spoil", SPOILS)
def test_a_lasting_fault_of_the_bases_marker_is_named(spoil):
    result = fly_spoiled(sensed(curve=SHORT), MarkerPose, SPOILS[spoil], 3.5, 99)
    assert result.faults == ("marker_lost",)
    assert result.strike is None
    assert result.score.max_error_m < 0.004


@pytest.mark.parametrize("sensors", [("tip",), SENSORS])
@pytest.mark.parametrize("spoil", SPOILS)
def test_a_lasting_fault_of_the_tips_marker_is_ridden_out_or_named(spoil, sensors):
    result = fly_spoiled(sensed(sensors, SHORT), TipPosition, SPOILS[spoil], 3.5, 99)
    assert result.faults == (("tip_marker_wrong",) if "swapped" in spoil else ())
    assert result.strike is None
    assert result.score.max_error_m < 0.005


@pytest.mark.parametrize(
    ("kind", "fault"), [(MarkerPose, "marker_lost"), (TipPosition, "tip_marker_wrong")]
)
def test_a_wrong_marker_from_the_start_never_moves_the_tip(kind, fault):
    flight = sensed(curve=SHORT)
    result = fly_spoiled(flight, kind, SPOILS["swapped with a far marker"], 0, 99)
    assert result.faults == (fault,)
    assert max(tip[0] for tip in flight.tips) < 0.02


def test_a_marker_that_sticks_while_its_noise_goes_on_is_named():
    noise = np.random.default_rng(0).normal

    def stuck(before, now):
        return [changed(now[-1], position=before[-1].position + noise(0, 3e-4, 3))]

    result = fly_spoiled(sensed(("tip",), SHORT), TipPosition, stuck, 3.5, 99)
    assert result.faults == ("tip_marker_wrong",)
    assert result.score.max_error_m < 0.01


def test_an_imu_in_other_axes_is_left_out():
    def upside_down(before, now):
        return [
            Imu(
                now[-1].time, now[-1].specific_force * [1, -1, -1], now[-1].body_rates * [1, -1, -1]
            )
        ]

    result = fly_spoiled(sensed(curve=SHORT), Imu, upside_down, 0, 99)
    assert result.completed
    assert result.score.mean_error_m < 0.0007


def test_readings_may_come_in_bursts_in_any_order_and_twice():
    observations = []
    flight = sensed(curve=SHORT)
    for observation in itertools.islice(flight.observations(), 400):
        observations.append(observation)
        flight.apply(flight.tracker.step(observation))
    tips = []
    for shuffled in (False, True):
        tracker, waiting = aeroctl.Tracker(SHORT, robot="flexible", beam="nominal"), []
        for count, (observation, command) in enumerate(
            zip(observations, flight.commands, strict=True)
        ):
            waiting += observation.measurements
            due, waiting = (waiting, []) if count % 3 == 0 else ([], waiting)
            if shuffled:
                due = random.Random(count).sample(due * 2, 2 * len(due))
            tracker.step(changed(observation, measurements=due))
            tracker.kernel.overrule(command.arm)
        tips.append(tracker.kernel.tip)
    np.testing.assert_array_equal(*tips)
    np.testing.assert_allclose(tips[0], flight.tips[-1], atol=0.0015)


def test_a_flood_of_readings_keeps_the_newest():
    flight = sensed(("tip",), SHORT)

    def step(observation):
        [tip] = observation.measurements
        old = [TipPosition(tip.time - 5 - n, [9.0, 9, n]) for n in range(100)]
        observation.measurements = [*old[:50], tip, *old[50:], TipPosition(np.nan, [0, 0, 0])]
        return flight.tracker.step(observation)

    assert flight.fly(until_stowed=False, step=step).score.mean_error_m < 0.0007


@pytest.mark.parametrize(
    ("measurements", "message"),
    [
        ([TipPosition(0.0, [1, 2])], "position must be 3"),
        ([MarkerPose(0.0, [1, 2, 3], [1, 0, 0])], "attitude must be 4"),
        ([(0.0, [1, 2, 3])], "tuple is none of aeroctl.measurements"),
        (TipPosition(0.0, [1, 2, 3]), "must be a list"),
    ],
)
def test_a_malformed_measurement_is_explained(measurements, message):
    flight = sensed(curve=SHORT)
    with pytest.raises(aeroctl.Error, match=message):
        flight.tracker.step(changed(fly_until(flight, 0.1), measurements=measurements))
