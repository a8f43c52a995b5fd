"""The estimator against the simulator's truth."""

import numpy as np
import pytest
from flying import episode, fly_until


def test_the_estimated_tip_is_better_than_one_reading_although_the_pose_is_late():
    errors = []
    for seed in range(3):  # one flight's figure moves with the processor's rounding
        flight = episode("wave", "harsh", seed, beam="nominal")
        fly_until(flight, 4)
        for _ in range(500):
            command = flight.tracker.step(flight.plant.observe())
            errors.append(flight.tracker.kernel.tip - flight.plant.tip)
            flight.apply(command)
    # One pose alone is 0.5 mm off on each axis, and 6 mm behind at this speed.
    assert np.sqrt(np.mean(np.square(errors), axis=0)).max() < 0.0005


@pytest.mark.parametrize("stamp_error", [-0.008, 0.008])
def test_it_finds_what_the_file_does_not_say(stamp_error):
    truth = {"stamp_error": stamp_error, "velocity_bias": (0.01, -0.01, 0), "payload": 0.04}
    flight = episode("wave", "field", changes=truth | {"servo_gain": (1, 1, 1)}, beam="nominal")
    fly_until(flight, 15)
    estimate = flight.tracker.kernel.estimate
    assert estimate["stamp_error"] == pytest.approx(stamp_error, abs=0.002)
    assert estimate["velocity_bias"] == pytest.approx(truth["velocity_bias"], abs=0.002)
    assert estimate["payload"] == pytest.approx(0.04, abs=0.012)
    assert estimate["joint_rate_delay"] == pytest.approx(0.01, abs=0.002)
    assert estimate["friction_scale"] == pytest.approx([1.25] * 3, abs=0.2)
    assert estimate["noise_correlation"] > 0.6
