"""The fit against the simulator's true values."""

import json

import numpy as np
import pytest
from flying import ROBOT, amended
from identifying import bench_log, errors_of, flight_log

import aeroctl
from aeroctl.cli import main
from aeroctl.flight_log.reader import FlightLog
from aeroctl.flight_log.records import Reading
from aeroctl.identification.fit import identify
from aeroctl.identification.recording import Recording
from aeroctl.identification.update import robot_values
from aeroctl.robots.editing import update_robot_file
from aeroctl.sim.conditions import draw_condition

HEAVY = aeroctl.load_robot("heavy")


def guessed(robot):
    """Returns the robot as a newcomer might describe it, with low guesses for its servos."""
    for key, share in (
        ("coulomb_friction", 0.3),
        ("viscous_friction", 0.2),
        ("rotor_inertia", 0.4),
    ):
        robot = amended(robot, f"arm.{key}", tuple(share * v for v in getattr(robot.arm, key)))
    return amended(robot, "arm.torque_lag", 0.004)


@pytest.mark.parametrize("robot", [ROBOT, HEAVY], ids=lambda robot: robot.name)
def test_a_bench_run_corrects_a_rough_file(robot):
    random = np.random.default_rng(21)
    truth = draw_condition("field", random)
    fit = identify(guessed(robot), Recording(bench_log(robot, guessed(robot), truth, random)))
    errors = errors_of(fit, robot, truth)
    assert np.isnan(errors.pop("pose delay")).all()
    for key, error in errors.items():
        assert np.abs(error).max() < 0.15, key
    assert fit.stiffness.values is None


@pytest.mark.parametrize("robot", [ROBOT, HEAVY], ids=lambda robot: robot.name)
def test_a_flight_of_a_rigid_arm_shows_no_spring(robot):
    random = np.random.default_rng(24)
    log = flight_log(robot, draw_condition("field", random), random)
    assert identify(robot, Recording(log)).stiffness.values is None


def test_a_bench_needs_no_pose_and_survives_gaps():
    random = np.random.default_rng(22)
    truth = draw_condition("field", random)
    log = bench_log(ROBOT, ROBOT, truth, random, posed=False)
    for reading in [entry for entry in log if isinstance(entry, Reading)][900:1000]:
        reading.joints[1] = None
    errors = errors_of(identify(ROBOT, Recording(log)), ROBOT, truth)
    for key in ("Coulomb friction", "payload", "torque lag"):
        assert np.abs(errors[key]).max() < 0.15, key


def test_a_flight_gives_friction_payload_and_delays():
    random = np.random.default_rng(23)
    truth = draw_condition("field", random)
    errors = errors_of(identify(ROBOT, Recording(flight_log(ROBOT, truth, random))), ROBOT, truth)
    for key in ("Coulomb friction", "payload", "joint rate delay", "pose delay"):
        assert np.abs(errors[key]).max() < 0.15, key


def test_update_writes_only_what_is_precise_and_keeps_the_comments(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "mine.toml"]) == 0
    (tmp_path / "mine.toml").chmod(0o600)
    options = ["--fast", "--robot", "mine.toml", "--condition", "field"]
    assert main(["fly", "straight", "--speed", "0.15", *options, "--log", "flight.mcap"]) == 0
    assert main(["fly", "--bench", *options, "--log", "bench.mcap"]) == 0
    assert main(["identify", "flight.mcap", "--update", "mine.toml"]) == 0
    assert "?" in next(line for line in capsys.readouterr().out.split("\n") if "viscous" in line)
    assert aeroctl.load_robot("mine.toml").arm.viscous_friction[0] == 0.03

    assert main(["identify", "bench.mcap", "--update", "mine.toml", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert main(["identify", "bench.mcap", "--update", "mine.toml"]) == 0
    assert capsys.readouterr().out.endswith("in mine.toml:\n  nothing changed\n")
    mine = aeroctl.load_robot("mine.toml")
    assert mine.arm.viscous_friction == pytest.approx([0.0375] * 3, rel=0.15)
    assert mine.tool.mass == pytest.approx(0.02, rel=0.15)
    assert figures["payload_kg"] == pytest.approx(0.02, rel=0.15)
    assert (tmp_path / "mine.toml").stat().st_mode & 0o777 == 0o600
    assert "# N m s\n" in (tmp_path / "mine.toml").read_text()

    text = (tmp_path / "mine.toml").read_text()
    servos = text[text.index("# [servos]") :]
    (tmp_path / "real.toml").write_text(text.replace(servos, servos.replace("\n# ", "\n")[2:]))
    assert main(["identify", "bench.mcap", "--update", "real.toml"]) == 1
    assert "simulated arm" in capsys.readouterr().err
    real = aeroctl.load_robot("real.toml")
    fit = identify(ROBOT, Recording(FlightLog("bench.mcap").entries()))
    update_robot_file(
        tmp_path / "real.toml", robot_values(fit, amended(ROBOT, "servos", real.servos), real)
    )
    gains = draw_condition("field", np.random.default_rng(0).spawn(1)[0]).servo_gain
    constants = aeroctl.load_robot("real.toml").servos.torque_constants
    assert constants == pytest.approx(np.multiply(gains, 1.78), rel=0.03)

    assert main(["init", "other.toml"]) == 0
    assert main(["identify", "bench.mcap", "--update", "other.toml"]) == 1
    assert "give its file" in capsys.readouterr().err
    assert main(["report", "bench.mcap"]) == 1
    assert "is a bench run" in capsys.readouterr().err


@pytest.mark.parametrize("entries", [0, 50, 250])
def test_too_short_a_log_is_an_error(entries):
    random = np.random.default_rng(0)
    log = bench_log(ROBOT, ROBOT, draw_condition("calm", random), random)
    with pytest.raises(aeroctl.Error, match="give the log of a"):
        identify(ROBOT, Recording(log[:entries]))
