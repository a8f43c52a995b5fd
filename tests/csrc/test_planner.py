"""The learned part of a tick, inside real flights."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flying import episode, fly_until

from aeroctl import _core
from aeroctl.policy import Reward, shipped_policy

TASK = shipped_policy().metadata.task


def sensed_ticks(count, **options):
    flight = episode(**options)
    fly_until(flight, 4)
    for _ in range(count):
        flight.tracker.sense(flight.plant.observe())
        yield flight.tracker
        flight.apply(flight.tracker.act(np.zeros(3)))


def test_one_by_one_equals_the_greedy_action_and_deeper_search_differs():
    differences = 0
    for tracker in sensed_ticks(200):
        values = tracker.planner.values(tracker.kernel.window[None])[0]
        greedy = values.min(axis=0).argmax()
        action, *beam, critic_calls = tracker.kernel.plan(1, 1)
        assert action == greedy
        assert beam == [1, 1]
        assert critic_calls == 1
        differences += tracker.kernel.plan(6, 6)[0] != greedy
    assert differences > 5


def test_depth_two_is_reward_plus_the_conservative_leaf():
    for tracker in sensed_ticks(30):
        kernel, planner = tracker.kernel, tracker.planner
        kept = np.argsort(-planner.values(kernel.window[None])[0].min(axis=0))[:6]
        windows, rewards = zip(*map(kernel.simulate_action, kept), strict=True)
        leaves = planner.values(np.array(windows)).min(axis=1).max(axis=1)
        scores = dict(zip(kept, np.array(rewards) + TASK.discount * leaves, strict=True))
        assert scores[kernel.plan(6, 2)[0]] == pytest.approx(max(scores.values()), abs=1e-5)
        np.testing.assert_array_equal(windows[0][:-1], kernel.window[1:])


def test_an_expired_deadline_gives_the_nominal_command():
    late, nominal, searched = (episode(beam=(6, 6)) for _ in range(3))
    observation = [fly_until(flight, 4.5) for flight in (late, nominal, searched)][-1]
    fallback = late.tracker.step(observation, budget=0)
    assert fallback.beam == (0, 0)
    np.testing.assert_array_equal(
        fallback.torque, nominal.tracker.step(observation, beam="nominal").torque
    )
    assert searched.tracker.step(observation, budget=np.inf).beam == (6, 6)


@pytest.mark.parametrize("beam", ["adaptive", (6, 6)], ids=str)
def test_a_corrupted_critic_is_detected_and_the_nominal_law_flies_on(beam):
    corrupted, nominal = (episode(beam=beam) for _ in range(2))
    observation = [fly_until(flight, 4.5) for flight in (corrupted, nominal)][-1]
    planner = corrupted.tracker.planner
    planner.corrupt_critic()
    assert not planner.critic_failed
    assert np.isnan(planner.values(corrupted.tracker.kernel.window[None])).all()

    command = corrupted.tracker.step(observation)
    assert planner.critic_failed
    np.testing.assert_array_equal(
        command.torque, nominal.tracker.step(observation, beam="nominal").torque
    )
    before = len(corrupted.commands)
    corrupted.apply(command)
    assert corrupted.fly().completed
    assert {command.beam for command in corrupted.commands[before:]} == {(0, 0)}


def test_corrupting_one_planner_leaves_another_of_the_same_policy_sound():
    policy = shipped_policy()
    corrupted, sound = policy.planner(), policy.planner()
    corrupted.corrupt_critic()
    assert np.isfinite(sound.values(np.zeros((1, _core.WINDOW, _core.FEATURES), "f"))).all()


def test_the_meta_policys_features_and_draws_follow_the_equations():
    meta = shipped_policy().metadata.meta
    for tracker in sensed_ticks(5):
        tracker.kernel.plan(3, 5)
        tracker.kernel.plan(*_core.ADAPTIVE)
        online, target = tracker.planner.values(tracker.kernel.window[None])[0].astype(float)
        odds = np.exp((online - online.max()) / meta.temperature)
        odds /= odds.sum()
        entropy = -(odds * np.log(odds + 1e-300)).sum() / np.log(len(odds))
        deviation = np.median(np.abs(online - np.median(online)))
        disagreement = np.tanh(np.abs(online - target).mean() / (deviation + 1e-6))
        features = tracker.planner.meta_features
        assert features[2] == pytest.approx(disagreement, abs=1e-3)
        assert features[3] == pytest.approx(entropy, abs=1e-3)
        assert features[4:6] == pytest.approx([3 / 6, 5 / 6], abs=1e-3)  # the last beam

    tracker = next(sensed_ticks(1))
    counts = np.zeros((6, 6))
    for _ in range(6000):
        tracker.kernel.plan(1, 1)
        _, width, depth, _ = tracker.kernel.plan(*_core.ADAPTIVE)
        counts[width - 1, depth - 1] += 1
    hidden = np.maximum(meta.hidden @ tracker.planner.meta_features + meta.hidden_bias, 0)
    odds = np.exp(meta.output @ hidden + meta.output_bias)
    np.testing.assert_allclose(counts.ravel() / 6000, odds / odds.sum(), atol=0.02)


def test_the_reward_is_the_papers():
    reward = _core.Reward(Reward(2.0, 0.01, 0.1, 0.2, 5.0, 0.3))
    assert reward(0.0025, 1.5, 0.5, 2.0, False) == pytest.approx(1.5 - 0.15 - 0.15 - 0.4)
    assert reward(7.0, 0, 0, 0, True) == -5


_COUNT = """
import ctypes
from flying import episode
shim = ctypes.CDLL(None)
ctypes.c_bool.in_dll(shim, "counting").value = True
for beam in ("nominal", (6, 6), "adaptive"):
    assert episode(beam=beam).fly().completed
every_sensor = {"sensors": ("base", "tip", "imu")}
assert episode(robot="flexible", beam="nominal", changes=every_sensor).fly().completed
print(*(ctypes.c_long * 2).in_dll(shim, "kernel_allocations"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="replaces glibc's malloc")
def test_a_tick_allocates_nothing(tmp_path):
    tests = Path(__file__).parents[1]
    source, shim = tests.parent / "csrc/checks/count_allocations.cpp", tmp_path / "count.so"
    subprocess.run(["c++", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
    environment = os.environ | {"LD_PRELOAD": str(shim), "PYTHONPATH": str(tests / "support")}
    output = subprocess.check_output([sys.executable, "-c", _COUNT], env=environment, cwd=tmp_path)
    in_ticks, in_set_up = map(int, output.split())
    assert in_ticks == 0
    assert in_set_up > 0, "the counter saw nothing at all"
