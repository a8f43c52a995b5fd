"""The calibration against the simulator's true values."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
from flying import ROBOT, SHORT, amended
from identifying import bench_log, condition_of, errors_of, flight_log, geometry_of, misbuilt

import aeroctl
from aeroctl.cli import main
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.records import Reading, Tick
from aeroctl.identification.fit import identify
from aeroctl.identification.output import fit_as_json
from aeroctl.identification.recording import Recording
from aeroctl.identification.update import apply_fit
from aeroctl.measurements import MarkerPose, TipPosition
from aeroctl.robots.editing import update_robot_file, write_robot_file
from aeroctl.runtime.flying import run_bench
from aeroctl.sim.episode import Episode

FLEXIBLE = aeroctl.load_robot("flexible")
VEHICLE = misbuilt(FLEXIBLE, np.random.default_rng(1))
TRUTH = replace(condition_of("field", 1), payload=0.05)
TRUE = TRUTH.true_robot(VEHICLE)
# In m, rad and s. The simulated feed adds a millisecond or two of its own to the delay.
BOUNDS = {
    "encoder_offsets_rad": 0.0015,
    "link_lengths_m": 0.0005,
    "mount_m": 0.0005,
    "mount_tilt_rad": 0.0015,
    "marker_delay_s": 0.003,
}
SERVOS = """
[servos]
port = "/dev/null"
ids = [1, 2, 3]
zero_offsets = [3.0, 1.7, 4.5]
directions = [1, 1, 1]
torque_constants = [1.78, 1.78, 1.78]
"""


@pytest.fixture(scope="module")
def bench():
    """The springy vehicle's run, with a rigid arm's file and 50 g that the file does not have."""
    return bench_log(VEHICLE, ROBOT, TRUTH, np.random.default_rng(1), mocap=True)


def tampered(entries, change):
    """`change` is called with each observation and the seconds since the first."""
    first = next(entry.time for entry in entries if isinstance(entry, Reading))
    changed = []
    for entry in entries:
        if isinstance(entry, Reading):
            change(seen := entry.observation(), entry.time - first)
            entry = Reading.of(seen)
        changed.append(entry)
    return changed


def markers(seen, kind):
    return [each for each in seen.measurements if isinstance(each, kind)]


def drop(seen, kind):
    seen.measurements = [each for each in seen.measurements if not isinstance(each, kind)]


def mirrored(entries, joint, about=0.0):
    """The log that a joint with the wrong direction would have given of the same motion."""
    entries = copy.deepcopy(entries)
    for entry in entries:
        if isinstance(entry, Reading):
            entry.joints[joint] = 2 * about - entry.joints[joint]
            entry.joint_rates[joint] *= -1
        elif isinstance(entry, Tick):
            entry.torque[joint] *= -1
    return entries


def fitted(entries, robot=ROBOT):
    return fit_as_json(identify(robot, Recording(entries)))


def assert_geometry(found, true=TRUE, keys=tuple(BOUNDS), scale=1):
    for key in keys:
        assert np.all(found["determined"][key]), key
        assert found[key] == pytest.approx(geometry_of(true)[key], abs=scale * BOUNDS[key]), key


class RealLog:
    """Stands for the log of a real arm that was run with this file."""

    def __init__(self, path):
        self.path, self.header = "bench.mcap", self
        self.robot, self.simulated = aeroctl.load_robot(path), False


@pytest.fixture
def file(tmp_path):
    write_robot_file(path := tmp_path / "mine.toml", "reference")
    path.write_text(path.read_text() + SERVOS)
    return path


def test_a_rigid_file_gains_the_true_geometry_and_springs(bench, file):
    fit = identify(ROBOT, Recording(bench))
    assert_geometry(fit_as_json(fit))
    assert fit.directions.tolist() == [1, 1, 1]
    errors = errors_of(fit, VEHICLE, TRUTH)
    for key in set(errors) - {"pose delay"}:
        assert np.abs(errors[key]).max() < 0.15, key

    log = RealLog(file)
    apply_fit(file, fit, log)
    arm = aeroctl.load_robot(file).arm
    assert arm.stiffness_tolerance < 0.3
    assert TRUE.arm.stiffness == pytest.approx(arm.stiffness, rel=arm.stiffness_tolerance)
    assert arm.zero_tolerance < 0.002
    assert TRUE.arm.encoder_offsets == pytest.approx(arm.encoder_offsets, abs=arm.zero_tolerance)
    assert apply_fit(file, fit, log) == []

    update_robot_file(file, {"servos": {"zero_offsets": [3.1, 1.7, 4.5]}})
    with pytest.raises(aeroctl.Error, match=r"zero_offsets in .* has changed"):
        apply_fit(file, fit, log)


def test_a_rehearsal_flies_the_calibrated_vehicle_within_a_millimetre(tmp_path, capsys):
    """The file holds another vehicle's calibration at first."""
    path, log = tmp_path / "mine.toml", tmp_path / "bench.mcap"
    write_robot_file(path, "flexible")
    earlier = {"encoder_offsets": [0.01, -0.01, 0.01], "mount_tilt": [0.01, 0.0]}
    update_robot_file(path, {"arm": earlier, "sensors": {"marker_delay": 0.01}})
    before = aeroctl.load_robot(path)
    run_bench(before, aeroctl.Simulation("field", 2, mocap=True, robot=VEHICLE), log=log)
    assert main(["identify", str(log), "--update", str(path), "--json"]) == 0
    truth = condition_of("field", 2)
    assert_geometry(json.loads(capsys.readouterr().out), truth.true_robot(VEHICLE))

    tracker = aeroctl.Tracker(SHORT, robot=before, beam="nominal")
    assert Episode(tracker, truth, robot=VEHICLE).fly().score.mean_error_m > 0.003
    tracker = aeroctl.Tracker(SHORT, robot=path, beam="nominal")
    result = aeroctl.fly(tracker, aeroctl.Simulation("field", 2, robot=VEHICLE), log=MemoryLog())
    assert not result.failure
    assert result.mean_error_m < 0.001


def test_a_rigid_arm_stays_rigid_and_a_rocking_base_is_no_spring():
    def soften_the_feet(rig):
        rig.plant.model.geom("the ground").solref[:] = (0.35, 0.3)

    vehicle, random = misbuilt(ROBOT, np.random.default_rng(3)), np.random.default_rng(3)
    log = bench_log(vehicle, ROBOT, TRUTH, random, mocap=True, prepare=soften_the_feet)
    assert np.ptp(Recording(log).attitude[:, 1:3], axis=0).min() > 0.002
    for robot in (ROBOT, FLEXIBLE):
        found = fitted(log, robot)
        assert found["stiffness_nm_per_rad"] is None
        assert_geometry(found, vehicle)


def test_hidden_frozen_and_swapped_markers_are_left_out(bench):
    frozen = {}

    def spoil(seen, time):
        for tip in markers(seen, TipPosition):
            if 5 < time < 7:
                tip.position = np.full(3, np.nan)
            elif 8 < time < 10:
                tip.position = frozen.setdefault("tip", tip.position)
            elif 11 < time < 15:
                tip.position += (0.0, 0.008, 0.0) if time < 13 else (0.3, 0.0, -0.2)
        for base in markers(seen, MarkerPose):
            if 17 < time < 18:
                base.position += (0.5, 0.0, 0.0)
        if 19 < time < 20:
            drop(seen, MarkerPose)

    found = fitted(tampered(bench, spoil))
    assert_geometry(found)
    assert found["marker_rejected_share"] == pytest.approx(5 / 19, abs=0.03)


def test_the_autopilot_stands_in_for_the_base_markers(bench):
    found = fitted(tampered(bench, lambda seen, _: drop(seen, MarkerPose)))
    assert_geometry(found, keys=("link_lengths_m", "marker_delay_s"))
    assert any("PX4's pose" in note for note in found["notes"])


def test_without_any_pose_the_mount_is_left_as_it_was(file):
    def blind(seen, _):
        drop(seen, MarkerPose)
        seen.pose_time = np.nan
        for tip in markers(seen, TipPosition):
            tip.position = np.array([-tip.position[1], tip.position[0], tip.position[2]]) + 3

    truth = condition_of("calm", 4)
    log = tampered(bench_log(VEHICLE, ROBOT, truth, np.random.default_rng(4), mocap=True), blind)
    fit = identify(ROBOT, Recording(log))
    apply_fit(file, fit, RealLog(file))
    arm, true = aeroctl.load_robot(file).arm, truth.true_robot(VEHICLE).arm
    assert arm.mount == ROBOT.arm.mount
    assert arm.mount_tilt == (0, 0)
    assert arm.encoder_offsets[0] == 0
    assert arm.encoder_offsets[1:] == pytest.approx(true.encoder_offsets[1:], abs=0.0015)
    assert arm.fore.length == pytest.approx(true.fore.length, abs=0.0005)


def test_a_reversed_yaw_joint_is_mended(bench, file):
    fit, log = identify(ROBOT, Recording(mirrored(bench, 0))), RealLog(file)
    assert fit_as_json(fit)["reversed_joints"] == ["yaw"]
    assert_geometry(fit_as_json(fit))
    apply_fit(file, fit, log)
    apply_fit(file, fit, log)
    assert aeroctl.load_robot(file).servos.directions == (-1, 1, 1)


@pytest.mark.parametrize(("joint", "name"), [(1, "shoulder"), (2, "elbow")])
def test_any_other_reversed_joint_is_named_and_refused(bench, joint, name):
    with pytest.raises(aeroctl.Error, match=f"the {name} turned the wrong way"):
        fitted(mirrored(bench, joint, about=ROBOT.arm.stow[joint]))


def other_marker(tip):
    tip.position = np.random.default_rng(int(tip.time * 1e3)).normal((-1.4, 0, 0.5), 0.0003)


def in_millimetres(tip):
    tip.position *= 1000


def very_late(tip):
    tip.time += 0.1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (other_marker, "does not move as this arm's tip"),
        (in_millimetres, "does not move as this arm's tip"),
        (very_late, "13. ms older than their stamps"),
    ],
)
def test_a_marker_that_contradicts_the_arm_is_refused(bench, spoil, words):
    log = tampered(bench, lambda seen, _: [spoil(tip) for tip in markers(seen, TipPosition)])
    with pytest.raises(aeroctl.Error, match=words):
        fitted(log)


def test_with_the_tip_hidden_the_ringing_still_gives_the_springs(bench):
    found = fitted(tampered(bench, lambda seen, time: time > 1 and drop(seen, TipPosition)))
    assert "encoder_offsets_rad" not in found
    assert any("hidden or frozen" in note for note in found["notes"])
    tolerance = found["stiffness_tolerance"]
    assert TRUE.arm.stiffness == pytest.approx(found["stiffness_nm_per_rad"], rel=tolerance)


def test_a_flight_gives_the_delay_and_the_zeros():
    vehicle = amended(FLEXIBLE, "sensors.marker_delay", 0.01)
    truth = replace(TRUTH, sensors=("base", "tip"))
    found = fitted(flight_log(FLEXIBLE, truth, np.random.default_rng(5), vehicle=vehicle), FLEXIBLE)
    assert found["marker_delay_s"] == pytest.approx(0.01, abs=0.001)
    assert all(found["determined"]["encoder_offsets_rad"])
    zeros = truth.true_robot(vehicle).arm.encoder_offsets
    assert found["encoder_offsets_rad"] == pytest.approx(zeros, abs=found["zero_tolerance_rad"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_position_servos_give_the_geometry_and_the_delay_but_no_friction(tmp_path):
    write_robot_file(path := tmp_path / "mine.toml", "hobby")
    robot = aeroctl.load_robot(path)
    vehicle = misbuilt(amended(robot, "arm.zero_tolerance", 0.009), np.random.default_rng(6))
    log = bench_log(vehicle, robot, TRUTH, np.random.default_rng(6), mocap=True)
    fit = identify(robot, Recording(log))
    true = TRUTH.true_robot(vehicle)
    assert_geometry(fit_as_json(fit), true, scale=2)  # the sag is known less well
    apply_fit(path, fit, RealLog(path))
    updated = aeroctl.load_robot(path)
    assert updated.arm.coulomb_friction == robot.arm.coulomb_friction
    tolerance = updated.arm.stiffness_tolerance
    assert true.arm.stiffness == pytest.approx(updated.arm.stiffness, rel=tolerance)


def test_a_simulation_refuses_a_robot_with_other_servos():
    with pytest.raises(aeroctl.Error, match="position servos"):
        run_bench(ROBOT, aeroctl.Simulation(robot="hobby"), log=MemoryLog())
