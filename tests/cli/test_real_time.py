"""Flights in real time. They need an idle computer, so `make real-time` runs them apart."""

import json
import os
import signal
import subprocess
import sys

import pytest

from aeroctl.cli import main
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Event

pytestmark = pytest.mark.real_time

AEROCTL = [sys.executable, "-m", "aeroctl"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.csv").write_text("y,z\n0,1.2\n0.6,1.3\n")


@pytest.mark.parametrize("options", [[], ["--mocap", "sim"]])
def test_a_whole_flight_in_real_time_over_mavlink(options):
    leaning_east = ["--corners", *["2", "-3", "1", "1.4", "-3", "1", "2", "-3.1", "2"]]
    result = subprocess.run(
        [*AEROCTL, "fly", "line.csv", "--json", *leaning_east, *options],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    flight = json.loads(result.stdout)
    assert flight["coverage"] == 1
    assert flight["faults"] == []
    assert flight["true_tip"]
    assert main(["replay", flight["log"]]) == 0


def test_ctrl_c_leaves_the_simulator_running_for_the_landing():
    command = [*AEROCTL, "fly", "wave", "--log", "a.mcap"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        next(line for line in process.stderr if line.endswith(" take-off\n"))
        os.killpg(process.pid, signal.SIGINT)
        process.stderr.read()
    events = [entry for entry in FlightLog("a.mcap").entries() if isinstance(entry, Event)]
    assert process.returncode == 130
    assert [event.name for event in events[-3:]] == ["stopped", "land", "landed"]


@pytest.mark.skipif("AEROCTL_PX4" not in os.environ, reason="set AEROCTL_PX4 to a PX4 SITL binary")
@pytest.mark.parametrize(("options", "error"), [([], 0.003), (["--mocap=127.0.0.1:0"], 0.0006)])
def test_a_whole_flight_against_real_px4(options, error, capsys):
    command = [
        *AEROCTL,
        "sim",
        "--arm",
        "127.0.0.1:0",
        "--px4",
        os.environ["AEROCTL_PX4"],
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split("CURVE")[1].split()
            assert main(["fly", "wave", *link, "--yes", "--json"]) == 0
        finally:
            process.terminate()
    flight = json.loads(capsys.readouterr().out)
    assert flight["coverage"] == 1
    assert flight["faults"] == []
    assert flight["strike"] is None
    assert flight["mean_error_m"] < error
