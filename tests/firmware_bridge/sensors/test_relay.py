"""What the relay makes of a stream: its axes, its times, and the poses that must not reach PX4."""

from types import SimpleNamespace

import numpy as np
import pytest
from mocap_servers import robot_with
from scipy.spatial.transform import Rotation

from aeroctl import MocapFrame
from aeroctl.firmware_bridge.sensors.relay import Relay

LEVEL = (1.0, 0.0, 0.0, 0.0)
RATE = 120  # Hz


class Stream:
    """The relay's source and its clock. The source's own clock is 500 s behind."""

    def __init__(self, **table):
        self.forwarded, self.time, self.frame, self.opened = [], 0.0, None, 0
        self.random = np.random.default_rng(0)
        robot = robot_with(**{"axes": ("x", "y", "z")} | table)
        clock = SimpleNamespace(now=lambda: self.time)
        self.relay = Relay(self.open, robot, clock, self.forwarded.append)

    def open(self, *_):
        self.opened += 1
        return self

    def read(self):
        if isinstance(self.frame, Exception):
            raise self.frame
        return self.frame

    def close(self):
        pass

    def give(self, frame, arrival):
        self.frame, self.time = frame, arrival
        return self.relay.step()

    def show(self, time, position, attitude=LEVEL, delay=0.0, source_time=None):
        noisy = None if position is None else position + self.random.normal(0, 0.0005, 3)
        own = time - 500 if source_time is None else source_time
        return self.give(MocapFrame(own, noisy, attitude), time + delay)


def times(start, end):
    return np.arange(round(start * RATE), round(end * RATE)) / RATE


def circling(time):
    """At 2 m/s and 4 m/s^2, which is far beyond any flight along a wall."""
    turn = 2 * time
    return np.array([np.cos(turn), np.sin(turn), 2]), (np.cos(turn / 2), 0, 0, np.sin(turn / 2))


def test_a_y_up_stream_in_millimetres():
    """The stream has x north and z east. The vehicle faces west, with its nose 0.3 rad up."""
    turned = Rotation.from_rotvec([0, np.pi / 2, 0]) * Rotation.from_rotvec([0, 0, 0.3])
    frame = MocapFrame(0, (1000, 2000, 3000), np.roll(turned.as_quat(), 1), (0, 10, 20))
    report = Stream(axes=("x", "-z", "y"), units="mm").give(frame, 0)
    nose = Rotation.from_quat(np.roll(report.base.attitude, -1)).apply([1, 0, 0])
    assert np.allclose(report.base.position, [1, -3, 2])
    assert np.allclose(nose, [0, np.cos(0.3), np.sin(0.3)])
    assert np.allclose(report.tip.position, [0, -0.02, 0.01])


def test_a_rigid_body_with_its_own_axes_and_origin():
    """Its y points forward, and it is 0.1 m ahead of the base. So it faces west when unturned."""
    stream = Stream(body_axes=("y", "-x", "z"), body_offset=(0.1, 0.0, 0.05))
    base = stream.give(MocapFrame(0, (0, 0, 1), LEVEL), 0).base
    assert np.allclose(base.position, [0, -0.1, 0.95])
    assert np.allclose(
        Rotation.from_quat(np.roll(base.attitude, -1)).as_rotvec(), [0, 0, np.pi / 2]
    )


@pytest.mark.parametrize("drift", [-1e-4, 0, 1e-4])
def test_stamps_lose_their_jitter_and_follow_a_drifting_clock(drift):
    stream, errors = Stream(), []
    for time in times(0, 30):
        delay = 0.003 + stream.random.exponential(0.002)
        report = stream.show(time, np.zeros(3), delay=delay, source_time=time * (1 + drift))
        errors += [report.base.time - time] if time > 1 else []
    assert np.abs(np.subtract(errors, 0.003)).max() < 0.0005


def test_the_latency_that_a_source_states_is_taken_off():
    report = Stream().give(MocapFrame(3.0, (0, 0, 0), LEVEL, latency=0.008), 10.0)
    assert report.base.time == pytest.approx(9.992)


def test_repeated_and_overtaken_frames_are_dropped():
    stream = Stream()
    for step in (0, 1, 1, 7, 2, 3, 4, 5, 6, 8):
        stream.show(step / RATE, np.zeros(3), delay=max(0, stream.time - step / RATE))
    assert [round(pose.time * RATE) for pose in stream.forwarded] == [0, 1, 7, 8]


def test_a_source_whose_clock_starts_again_is_followed():
    stream = Stream()
    for time in times(0, 2):
        stream.show(time, np.zeros(3), source_time=time - 1 if time >= 1 else time + 60)
    stamps = [pose.time for pose in stream.forwarded]
    assert stamps[-1] == pytest.approx(time)
    assert np.diff(stamps).max() < 0.05


def test_frames_that_have_begun_to_come_late_stay_late():
    stream = Stream()
    for time in times(0, 20):
        report = stream.show(time, np.zeros(3), delay=0.2 * (time >= 1))
    assert report.base == "comes 0.2 s late"
    assert stream.forwarded[-1].time < 1


def test_a_frozen_pose_is_not_forwarded_even_once():
    stream = Stream()
    reports = [stream.give(MocapFrame(t, (1, 2, 3), LEVEL, (1, 2, 4)), t) for t in times(0, 1)]
    assert len(stream.forwarded) == 1
    assert {report.base for report in reports[1:]} == {"is frozen"}
    assert {report.tip for report in reports[1:]} == {"is frozen"}


def test_quick_flight_with_gaps_is_forwarded():
    stream, shown = Stream(), 0
    for time in times(0, 10):
        if time % 2 < 1.5:
            stream.show(time, *circling(time))
            shown += 1
    assert len(stream.forwarded) == shown


@pytest.mark.parametrize("seconds", [0.01, 0.3, 5])
@pytest.mark.parametrize(("shift", "turn"), [(0.04, 0), (0.5, 0), (0, np.pi), (0, 0.3)])
def test_a_swapped_body_is_never_forwarded_and_the_true_one_is_found_again(shift, turn, seconds):
    stream, true = Stream(), []
    for time in times(0, 7):
        swapped = 1 <= time < 1 + seconds
        half = swapped * turn / 2
        place = np.array([0.3 * time, swapped * shift, 2])
        stream.show(time, place, (np.cos(half), 0, 0, np.sin(half)))
        true += [] if swapped else [time]
    assert [pose.time for pose in stream.forwarded] == pytest.approx(true)


@pytest.mark.parametrize(
    ("position", "attitude", "words"),
    [
        (None, None, "not tracked"),
        ((np.nan, 0, 0), LEVEL, "not tracked"),
        ((0, 0, 0), (0, 0, 0, 0), "no unit quaternion"),
    ],
)
def test_what_is_no_pose_is_not_forwarded(position, attitude, words):
    stream = Stream()
    assert words in stream.give(MocapFrame(0, position, attitude), 0).base
    assert stream.forwarded == []


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (OSError("unplugged"), "raised OSError('unplugged')"),
        ((0, 0, 0), "return an aeroctl.MocapFrame"),
        (MocapFrame(np.nan, None, None), "give both in seconds"),
        (MocapFrame(0, (0, 0, 0), np.eye(3)), "4 for an attitude"),
    ],
)
def test_a_source_that_fails_is_named_in_one_line_and_opened_again(frame, words):
    stream = Stream()
    failure = stream.give(frame, 0).words
    assert words in failure
    assert "\n" not in failure
    assert stream.show(1, np.zeros(3)).base.time == 1
    assert stream.opened == 2
