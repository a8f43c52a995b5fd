"""Whole flights on motion capture that aeroctl reads and forwards, and its pre-flight checks."""

import json

import numpy as np
import pytest
from flying import ROBOT, SHORT, amended
from lockstep import simulator
from mocap_servers import robot_with
from rig import Rig, decode

import aeroctl
from aeroctl.cli import main
from aeroctl.firmware_bridge.autopilot.checks import px4_findings
from aeroctl.firmware_bridge.sensors.catalogue import find_source
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.records import Reading, Step
from aeroctl.measurements import Imu, MarkerPose, TipPosition
from aeroctl.robots.description import ROBOT_FILES
from aeroctl.sim.sitl.in_memory import EPOCH

Y_UP, Z_UP, UPSIDE_DOWN = ("x", "-z", "y"), ("x", "y", "z"), ("x", "z", "-y")
LAB = robot_with(
    tip="tip", axes=("y", "-x", "z"), units="mm", body_axes=Y_UP, body_offset=(0.03, 0, 0.1)
)


class Watched(Rig):
    """Notes the base's true path, and each pose that PX4 is sent."""

    def __init__(self, *faults, **options):
        super().__init__(*faults, mocap=True, **options)
        self.poses, self.path, note = [], [], self.link.tamper
        self.world.pilot = lambda _: self.path.append((self.plant.time, *self.position))

        def note_pose(data):
            if (message := decode(data)).get_type() == "ODOMETRY":
                stamp = message.time_usec / 1e6 - EPOCH
                self.poses.append((self.time, stamp, message.x, -message.y, -message.z))
            return note(data)

        self.link.tamper = note_pose

    def true_positions(self, times):
        path = np.array(self.path)
        return np.column_stack([np.interp(times, path[:, 0], axis) for axis in path[:, 1:].T])

    def forwarded_errors(self):
        poses = np.array(self.poses)
        return np.linalg.norm(poses[:, 2:] - self.true_positions(poses[:, 1]), axis=1)

    def longest_gap(self):
        return np.diff([*(pose[0] for pose in self.poses), self.time]).max()

    def measurements(self, kind, record=Step):
        observations = [entry.observation() for entry in self.of(record)]
        return [each for seen in observations for each in seen.measurements if type(each) is kind]


@pytest.fixture(scope="module")
def flown():
    """In a lab with awkward axes and 30 ms of hidden delay. The tracker misses two ticks."""
    rig = Watched(robot=amended(LAB, "sensors.marker_delay", 0.03))
    rig.when("track", 1, lambda: rig.connection.worker.stall(0.035))
    return rig.fly()


def test_it_flies_on_the_forwarded_pose_alone(flown):
    assert flown.faults == {}
    assert flown.landed
    assert flown.result.coverage == 1
    assert flown.mean_error() < 0.001
    assert flown.longest_gap() < 0.08


def test_px4_is_sent_the_bases_true_place_at_the_stamped_time(flown):
    assert flown.forwarded_errors().mean() < 0.001  # the noise alone gives 0.0008


def test_the_tracker_is_left_to_take_off_the_declared_delay(flown):
    poses = flown.measurements(MarkerPose)
    truth = flown.true_positions([pose.time - EPOCH - 0.03 for pose in poses])
    assert np.linalg.norm([pose.position for pose in poses] - truth, axis=1).mean() < 0.001


@pytest.mark.parametrize("kind", [MarkerPose, TipPosition, Imu])
def test_each_reading_reaches_the_tracker_once(flown, kind):
    steps, times = (
        [step.time for step in flown.of(Step)],
        [m.time for m in flown.measurements(kind)],
    )
    resumed = steps[np.diff(steps).argmax() + 1]
    assert np.diff(steps).max() > 0.025
    assert np.diff(times).min() > 0.003
    assert len(times) > 0.95 * 100 * (steps[-1] - steps[0])
    assert sum(resumed - 0.08 < time <= resumed - 0.02 for time in times) >= 5


def test_the_log_replays_exactly(tmp_path):
    tracker = aeroctl.Tracker(SHORT, robot="flexible", beam="nominal")
    result = aeroctl.fly(tracker, aeroctl.Simulation(), mocap="sim", log=tmp_path / "a.mcap")
    assert result.failure is None
    assert result.mean_error_m < 0.0008
    assert main(["replay", str(result.log)]) == 0


def test_the_imu_is_in_the_bodys_frame(flown):
    force = np.mean([imu.specific_force for imu in flown.measurements(Imu)], axis=0)
    assert force[2] == pytest.approx(9.81, abs=0.4)


def test_without_forwarding_px4_has_no_position():
    rig = Rig(mocap=True)
    rig.px4.connect()
    [pose] = [finding for finding in px4_findings(rig.px4, ROBOT) if finding.name == "pose"]
    assert "no position source" in pose.detail


def test_a_bench_run_logs_the_markers():
    rig = Watched()
    rig.when("swing", 1, rig.interrupt).bench()
    assert len(rig.measurements(TipPosition, Reading)) > 90
    assert len(rig.measurements(Imu, Reading)) > 90


@pytest.mark.parametrize("fault", ["base-frozen", "base-swapped", "base-late"])
def test_px4_is_never_sent_a_bad_pose(fault):
    rig = Watched()
    rig.when("take-off", 2, lambda: rig.inject(fault)).fly()
    assert rig.forwarded_errors().max() < 0.005
    assert max(sent - stamp for sent, stamp, *_ in rig.poses) < 0.15
    assert next(iter(rig.faults)) == "marker_lost"
    assert any(event.name == "mocap" for event in rig.events)
    assert rig.landed


def test_px4_keeps_its_pose_through_the_guardians_landing():
    rig = Watched()
    rig.when("approach", 0.5, rig.hang(2)).fly()
    assert list(rig.faults) == ["loop_stalled"]
    assert rig.longest_gap() < 0.08
    assert rig.landed


def test_a_pilot_who_takes_over_keeps_the_pose_until_the_vehicle_is_down():
    rig = Watched()
    rig.when("approach", 0.5, rig.take_over)
    rig.when("released", 6, lambda: rig.commander.set_mode("Land")).fly()
    assert list(rig.faults) == ["pilot_takeover"]
    assert rig.longest_gap() < 0.08
    assert rig.landed


def test_a_pilot_who_has_armed_at_the_question_keeps_the_pose_after_a_no():
    rig = Watched()

    def think_and_refuse(_plan):
        rig.commander.arm()  # PX4 disarms by itself after 11 s
        rig.settle(3)
        return False

    warned, refused = pytest.warns(match="until it is disarmed"), pytest.raises(aeroctl.Error)
    with warned, refused, rig.connected():
        aeroctl.fly(rig.tracker, rig.connection, log=rig.log, confirm=think_and_refuse)
    assert not rig.armed
    assert rig.longest_gap() < 0.08


def test_an_unverified_pose_is_not_sent_to_an_armed_vehicle():
    rig = Watched()
    rig.commander.armed = True
    rig.commander._armed_at = 0
    with pytest.raises(aeroctl.Error, match="land and disarm"):
        rig.check()
    assert rig.poses == []


def failures(rig):
    return {finding.name: finding.detail for finding in rig.check() if not finding.passed}


@pytest.mark.parametrize(
    ("true", "stated", "check", "remedy"),
    [
        ({"tip": "tip"}, {"axes": Z_UP}, "tip marker", "mocap.axes"),
        ({"tip": "tip"}, {"axes": UPSIDE_DOWN}, "tip marker", "mocap.axes"),
        ({"tip": "tip"}, {"body_axes": ("-x", "z", "y")}, "tip marker", "mocap.body_axes"),
        ({"tip": "tip"}, {"body_offset": (0, 0, 0.1)}, "tip marker", "mocap.body_offset"),
        ({}, {"axes": Z_UP}, "floor", "mocap.axes"),
        ({}, {"axes": UPSIDE_DOWN}, "floor", "mocap.axes"),
        ({}, {"body_axes": Z_UP}, "gravity", "mocap.body_axes"),
        ({}, {"units": "mm"}, "mocap", "mocap.units"),
        ({"units": "mm"}, {"units": "m"}, "mocap", "mocap.units"),
    ],
)
def test_a_wrong_table_is_refused_on_the_ground(true, stated, check, remedy):
    rig = Rig(mocap=True, true_robot=robot_with(**true), robot=robot_with(**true | stated))
    name, detail = next(iter(failures(rig).items()))
    assert name == check
    assert remedy in detail


def test_a_right_table_passes_without_a_tip():
    assert failures(Rig(mocap=True, robot=robot_with())) == {}


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("base-hidden@0", "mocap", "is not tracked"),
        ("base-frozen@0", "mocap", "is frozen"),
        ("tip-hidden@0", "tip marker", "is not tracked"),
        ("tip-swapped@0", "tip marker", "the joints put the tip at"),
    ],
)
def test_a_bad_marker_is_refused_on_the_ground(fault, check, words):
    assert words in failures(Rig(fault, mocap=True))[check]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("EKF2_EV_DELAY", 20.0, "EKF2_EV_DELAY set"),
        ("EKF2_EV_CTRL", 0, "does not take up the pose"),
    ],
)
def test_px4_must_take_the_pose_as_it_is(name, value, words):
    rig = Rig(mocap=True)
    rig.commander.parameters[name] = value
    rig.commander.retune()
    assert words in failures(rig)["fusion"]


def test_the_command_reads_the_simulators_natnet_stream(capsys):
    with simulator("--mocap") as link:
        assert main(["check", *link, "--json"]) == 0
    found = {finding["name"]: finding["detail"] for finding in json.loads(capsys.readouterr().out)}
    assert {"mocap", "imu", "gravity", "tip marker", "fusion"} <= set(found)


class OwnSource:
    """A user's source. This one passes on the simulator's stream, at the address in `stream`."""

    stream = ""

    def __init__(self, robot, clock):
        self.inner = find_source(self.stream)(robot, clock)

    def read(self):
        frame = self.inner.read()
        return frame and aeroctl.MocapFrame(frame.time, list(frame.position), frame.attitude)

    def close(self):
        self.inner.close()


def test_a_users_class_is_a_source(monkeypatch):
    tracker, findings = aeroctl.Tracker(SHORT, robot=robot_with(body="base")), []
    with simulator("--mocap") as (address, _, arm, stream):
        monkeypatch.setattr(OwnSource, "stream", stream.partition("=")[2])
        with pytest.raises(aeroctl.Error, match="not confirmed"):
            aeroctl.fly(
                tracker, address, log=MemoryLog(), confirm=lambda _: False, arm=arm,
                mocap=OwnSource, on_checks=findings.extend,
            )  # fmt: skip
    assert "fusion" in [finding.name for finding in findings]


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--mocap", "vicon"], "is no source of motion capture; give optitrack:"),
        (["--mocap", "nowhere:Source"], "cannot load the source"),
        (["--mocap", "json:JSONDecoder"], "no class with read and close"),
        (["--mocap", "qualisys:127.0.0.1"], "has no [mocap] table"),
        (["--forward"], "name it with --mocap"),
    ],
)
def test_a_wrong_source_is_refused_before_anything_is_opened(words, error, capsys):
    assert main(["check", "udp:127.0.0.1:0", *words]) == 1
    assert error in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--mocap", "optitrack:127.0.0.1"], "belongs to a connection"),
        (["--fault", "tip-hidden"], "add --mocap"),
    ],
)
def test_the_built_in_simulator_has_only_its_own_markers(words, error, capsys, tmp_path):
    assert main(["fly", "wave", "--fast", "--log", str(tmp_path / "a.mcap"), *words]) == 1
    assert error in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ('axes = ["x", "z", "y"]\nunits = "m"', "right-handed"),
        ('axes = ["x", "x", "z"]\nunits = "m"', "three different axes"),
        ('axes = ["x", "y", "z"]', "units"),
        ('units = "m"', "axes"),
    ],
)
def test_the_axes_and_the_unit_must_be_stated(table, error, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(f'{ROBOT_FILES["reference"].read_text()}\n[mocap]\nbody = "drone"\n{table}\n')
    with pytest.raises(aeroctl.Error, match=error):
        aeroctl.load_robot(path)
