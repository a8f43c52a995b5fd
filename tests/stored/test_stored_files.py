"""Files that earlier releases wrote open whole, and hold what those releases read from them."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pyproj
import pytest

import aeroctl
from aeroctl.cli import main
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Event, Tick
from aeroctl.learning.agent import load_agent
from aeroctl.search.formats.map_file import read_map
from aeroctl.search.formats.plan_file import read_plan

HERE = Path(__file__).parent
SHARED = HERE.parents[2] / "shared" / "stored"


@dataclass(frozen=True)
class Stored:
    folder: Path
    expected: dict


def stored_sets():
    for path in sorted(HERE.glob("*/expected.json")):
        yield pytest.param((path.parent, path), id=path.parent.name)
    for path in sorted(HERE.glob("*/expected-shared.json")):
        folder = SHARED / path.parent.name
        absent = pytest.mark.skipif(not folder.is_dir(), reason=f"there is no {folder}")
        yield pytest.param((folder, path), id=f"shared {folder.name}", marks=absent)


@pytest.fixture(params=list(stored_sets()))
def stored(request):
    folder, expected = request.param
    return Stored(folder, json.loads(expected.read_text()))


@pytest.fixture
def run_json(capsys):
    """Runs a command that must succeed, and returns what it prints with --json."""

    def run(*words):
        status = main([*map(str, words), "--json"])
        output = capsys.readouterr()
        assert status == 0, output.err
        return json.loads(output.out)

    return run


def assert_holds(found, expected, rel=0.0, where=""):
    """`found` has every value of `expected`. A later release may add keys."""
    if isinstance(found, msgspec.Struct):
        found = msgspec.structs.asdict(found)
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, rel, f"{where}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, rel, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rel, abs=0), where
    else:
        assert found == expected, where


def test_a_robot_file_keeps_every_value(stored):
    assert_holds(aeroctl.load_robot(stored.folder / "robot.toml"), stored.expected["robot"])


@pytest.mark.parametrize(
    "robot_in",
    [
        lambda folder: aeroctl.load_policy(folder / "policy.onnx").metadata.robot,
        lambda folder: load_agent(folder / "run").robot,
        lambda folder: FlightLog(folder / "flight.mcap").header.robot,
        lambda folder: FlightLog(folder / "bench.mcap").header.robot,
    ],
    ids=["policy", "checkpoint", "flight log", "bench log"],
)
def test_an_embedded_robot_keeps_every_value(stored, robot_in):
    assert_holds(robot_in(stored.folder), stored.expected["robot"] | {"name": "reference"})


@pytest.mark.parametrize("name", ["flight", "bench"])
def test_every_entry_of_a_log_decodes(stored, name):
    expected = stored.expected[name]
    log = FlightLog(stored.folder / f"{name}.mcap")
    entries = list(log.entries())
    torques = [entry.torque for entry in entries if isinstance(entry, Tick)]
    assert log.complete
    assert Counter(type(entry).__name__ for entry in entries) == expected["entries"]
    assert [entry.name for entry in entries if isinstance(entry, Event)] == expected["events"]
    assert_holds(np.sum(torques, axis=0), expected["torque_sums"], rel=1e-9)


def test_a_flight_log_keeps_its_curve_tuning_and_policy(stored):
    log = FlightLog(stored.folder / "flight.mcap")
    # The tuning's keys have been renamed since, so only its values are compared.
    logged_values = Counter(stored.expected["flight"]["tuning"].values())
    assert logged_values <= Counter(msgspec.structs.astuple(log.header.tuning))
    assert log.curve.strokes[0].tolist() == [[0, 0, 2], [0, 0.15, 2.05], [0, 0.3, 2]]
    assert len(aeroctl.Policy(log.policy, "attached").metadata.task.residuals()) == 125


def test_a_flight_log_gives_the_same_report(stored, run_json, tmp_path):
    summary = run_json("report", stored.folder / "flight.mcap", "--out", tmp_path / "a.html")
    assert_holds(summary, stored.expected["flight"]["report"], rel=1e-9)
    assert "Flight: seam" in (tmp_path / "a.html").read_text()


def test_a_flight_log_replays_to_its_end(stored, run_json):
    replayed = run_json("replay", stored.folder / "flight.mcap")
    assert replayed["matching"] == stored.expected["flight"]["entries"]["Step"]


def test_a_bench_log_gives_the_same_fit(stored, run_json):
    fit = run_json("identify", stored.folder / "bench.mcap")
    assert_holds(fit, stored.expected["bench"]["identify"], rel=1e-4)


def test_a_policy_keeps_its_task_and_flies(stored, run_json):
    path, expected = stored.folder / "policy.onnx", stored.expected["policy"]
    metadata = aeroctl.load_policy(path).metadata
    assert_holds(metadata.task, expected["task"])
    assert metadata.training["rounds_done"] == expected["rounds_done"]

    flight, *_ = run_json(
        "evaluate", "--curves", stored.folder / "seam.csv", "--policy", path,
        "--beam", "greedy", "--seeds", 1, "--conditions", "gusty",
    )  # fmt: skip
    assert flight["completed"] == 1
    assert flight["mean_width"] == 1  # the critic chose at every step
    assert flight["mean_error_m"] < 1.25 * expected["mean_error_m"]


def test_a_checkpoint_keeps_its_settings_critics_and_replay_buffer(stored):
    agent, expected = load_agent(stored.folder / "run"), stored.expected["checkpoint"]
    window = np.sin(np.arange(8 * 40, dtype=np.float32)).reshape(1, 8, 40)
    assert_holds(agent.settings, expected["settings"])
    assert agent.rounds_done == expected["rounds_done"]
    assert int(agent.replay.written) == expected["replay_ticks"]
    # These are each critic's values of the first, the middle and the last action.
    assert_holds(agent.values(window)[0, :, ::62], expected["values"], rel=1e-5)


def test_a_checkpoint_resumes_with_its_settings_and_exports(stored, run_json, tmp_path):
    expected, name = stored.expected["checkpoint"], "checkpoint.safetensors"
    rounds = expected["settings"]["rounds"]
    shutil.copyfile(stored.folder / "run" / name, tmp_path / name)
    trained = run_json("train", stored.folder / "settings.toml", "--out", tmp_path)
    assert trained["rounds"] == rounds
    ticks_added = int(load_agent(tmp_path).replay.written) - expected["replay_ticks"]
    assert (ticks_added > 0) == (expected["rounds_done"] < rounds)
    # A run that had started again would have added a flight's ticks for every round.
    assert ticks_added < expected["replay_ticks"]

    run_json("export", tmp_path, tmp_path / "a.onnx")
    assert aeroctl.load_policy(tmp_path / "a.onnx").metadata.training["rounds_done"] == rounds


def test_a_search_policy_plans_the_same_route(stored):
    if "search_policy" not in stored.expected:
        pytest.skip("this set has no search policy")
    weights = np.arange(16.0).reshape(4, 4) * 7 % 16 + 1
    route = aeroctl.search.plan(
        weights, start=(0, 0), steps=10, method="ppo", policy=stored.folder / "search-policy.onnx"
    )
    assert np.asarray(route.cells).tolist() == stored.expected["search_policy"]["cells"]


def test_a_plan_keeps_its_items_fence_and_figures(stored):
    def as_row(item):
        row = [item.command, item.frame, *item.params, item.latitude, item.longitude, item.altitude]
        return [None if np.isnan(value) else value for value in row]

    mission, expected = read_plan(stored.folder / "sortie-1.plan"), stored.expected["plan"]
    assert list(map(as_row, mission.items)) == expected["items"]
    assert list(map(as_row, mission.fence)) == expected["fence"]
    assert list(map(as_row, mission.rally)) == expected["rally"]
    assert_holds(vars(mission), expected["figures"])


def test_a_remaining_map_keeps_its_values_and_its_place(stored):
    remaining = read_map(stored.folder / "remaining.tif")
    values = remaining.values
    to_degrees = pyproj.Transformer.from_crs(remaining.crs, "EPSG:4326", always_xy=True)
    found = {
        "shape": values.shape,
        "peak": values.max(),
        "centroid": (np.indices(values.shape) * values).sum(axis=(1, 2)),
        "transform": remaining.transform[:6],
        "corner_lon_lat": to_degrees.transform(*remaining.transform @ (0, 0)),
    }
    assert_holds(found, stored.expected["remaining"], rel=1e-7)
