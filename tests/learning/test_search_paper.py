"""The search paper's environment, PPO, tuning and study."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import aeroctl.sim
from aeroctl.cli import main
from aeroctl.learning.search.ppo import PpoSettings, train_policy
from aeroctl.learning.search.tuning import tune
from aeroctl.policy import SHIPPED_POLICY
from aeroctl.search import plan, random_map


def test_gymnasium_accepts_the_environment():
    check_env(gymnasium.make("aeroctl/Search-v0").unwrapped)


@pytest.mark.parametrize("reward", ["final", "stepwise"])
@pytest.mark.parametrize("beta", [0, 1, 2.5])
def test_an_episodes_reward_is_the_papers(reward, beta):
    grid, (row, column) = random_map("uniform", 4, 1), (1, 2)
    environment = gymnasium.make("aeroctl/Search-v0", beta=beta, reward=reward)
    environment.reset(options={"map": grid, "start": (row, column)})
    first, rewards = {(row, column): 1}, []
    for time, action in enumerate(np.random.default_rng(3).integers(4, size=15), 2):
        state, paid, terminated, truncated, _ = environment.step(action)
        row = min(max(row + (0, 0, -1, 1)[action], 0), 3)
        column = min(max(column + (-1, 1, 0, 0)[action], 0), 3)
        first.setdefault((row, column), time)
        rewards.append(paid)
        left = [p * (cell not in first) for cell, p in np.ndenumerate(grid)]
        assert state == pytest.approx([column, row, *left])
        assert (terminated, truncated) == (time == 16, False)
    assert sum(left) > 0.1
    assert sum(rewards) == pytest.approx(
        -sum(grid[cell] * t for cell, t in first.items()) - beta * 17 * sum(left)
    )
    assert any(rewards[:-1]) == (reward == "stepwise")


def test_a_short_training_learns_and_its_file_plans(tmp_path):
    path = tmp_path / "policy.onnx"
    rewards = [reward for _, reward in train_policy(PpoSettings(size=3, episodes=7000), path)]
    assert rewards[-1] > rewards[0] + 1.5
    problems = [(random_map("uniform", 3, seed), (seed % 3, 1), 9) for seed in range(30)]
    gaps = [
        plan(*p, method="ppo", policy=path).expected_time / plan(*p).expected_time for p in problems
    ]
    assert np.mean(gaps) < 1.08


def test_tuning_goes_on_where_it_stopped(tmp_path):
    base, journal = PpoSettings(size=2), tmp_path / "trials.log"
    stopped = tune(base, 3, 1200, journal)
    assert [next(stopped)[0], next(stopped)[0]] == [1, 2]
    resumed, whole = (list(tune(base, 3, 1200, path)) for path in (journal, tmp_path / "other.log"))
    assert [done for done, _ in resumed] == [2, 3]
    assert resumed[-1] == whole[-1] and whole[-1][1] != base
    with pytest.raises(aeroctl.Error, match="other settings"):
        next(tune(base, 3, 600, journal))


def test_the_study_writes_its_figures(tmp_path, capsys):
    assert main(["study", "search", "--quick", "--json", "--out", str(tmp_path)]) == 0
    gaps = {method: row["mean_gap"] for method, row in json.loads(capsys.readouterr().out).items()}
    assert gaps["exact"] == 0 < gaps["ppo"] < gaps["greedy"] < gaps["lawnmower"]
    assert len(list(tmp_path.glob("*.png"))) == 3
    assert len(json.loads((tmp_path / "results.json").read_text())["cases"]) == 9


def test_the_study_can_tune_and_train_its_own_policy(tmp_path):
    (tmp_path / "small.toml").write_text('size = 2\nreward = "final"\nview = "raw"')
    command = [
        "study",
        "search",
        "--quick",
        "--train",
        str(tmp_path / "small.toml"),
        "--tune",
        "1",
        "--out",
        str(tmp_path),
    ]
    assert main(command) == 0
    assert json.loads((tmp_path / "results.json").read_text())["training"]["view"] == "raw"
    assert main(command) == 1  # it would overwrite the policy


def test_each_kind_of_policy_refuses_the_other():
    folder = SHIPPED_POLICY.parent
    with pytest.raises(aeroctl.PolicyError, match="not a usable search policy"):
        plan(np.ones((4, 4)), (0, 0), 16, method="ppo", policy=folder / "reference.onnx")
    with pytest.raises(aeroctl.PolicyError, match="not a usable policy"):
        aeroctl.load_policy(folder / "search.onnx")
