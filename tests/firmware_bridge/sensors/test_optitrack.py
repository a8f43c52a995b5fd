"""The OptiTrack source against a NatNet server on loopback."""

import contextlib

import numpy as np
import pytest
from mocap_servers import PATIENCE, Motive, next_frame, robot_with
from scipy.spatial.transform import Rotation

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.sensors import optitrack
from aeroctl.firmware_bridge.sensors.catalogue import find_source
from aeroctl.flight.realtime import SystemClock

TURN = Rotation.from_euler("yxz", [1.0, 0.2, -0.1])
DRONE = ((1.5, 0.25, -2.0), TURN)
NOZZLE = ((1.0, 0.5, -2.5), Rotation.identity())
KEEPALIVE = 10


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(optitrack, "_SILENCE", PATIENCE)
    monkeypatch.setattr(optitrack, "_ANSWER_TIME", 0.15)
    with contextlib.ExitStack() as stack:

        def connect(motive, tries=100, clock=None, **table):
            monkeypatch.setattr(optitrack, "_TRIES", tries)
            source = find_source("optitrack:{}:{}".format(*stack.enter_context(motive).address))
            opened = source(robot_with(**table), clock or SystemClock())
            return motive, stack.enter_context(contextlib.closing(opened))

        yield connect


@pytest.mark.parametrize("version", [(3, 0), (4, 0), (4, 1), (4, 2)], ids=str)
def test_it_finds_its_bodies_among_others(connect, version):
    motive, source = connect(Motive(version), tip="nozzle")
    motive.frame(12.5, DRONE, NOZZLE)
    frame = next_frame(source)
    assert frame.time == 12.5
    assert frame.position == DRONE[0]
    assert np.allclose(frame.attitude, np.roll(TURN.as_quat(), 1))
    assert frame.tip == NOZZLE[0]


def test_a_body_that_is_not_tracked_gives_no_pose_although_motive_repeats_one(connect):
    motive, source = connect(Motive(), tip="nozzle")
    motive.frame(1.0, DRONE, NOZZLE, hidden=["drone"])
    motive.frame(1.1, DRONE, NOZZLE, hidden=["nozzle"])
    first, second = next_frame(source), next_frame(source)
    assert first.position is None
    assert first.tip == NOZZLE[0]
    assert second.position == DRONE[0]
    assert second.tip is None


@pytest.mark.parametrize("name", ["dot", "arm:dot"])
def test_the_tip_may_be_a_single_marker(connect, name):
    motive, source = connect(Motive(), tip=name)
    motive.frame(1.0, dot=(1.0, 2.0, 3.0))
    motive.frame(1.1, dot=None)
    assert next_frame(source).tip == (1, 2, 3)
    assert next_frame(source).tip is None


def test_it_gives_the_latency_that_motive_has_measured(connect):
    motive, source = connect(Motive())
    motive.frame(1.0, latency=0.004)
    motive.frame(2.0, latency=0.007)
    assert next_frame(source).latency == 0
    assert next_frame(source).latency == pytest.approx(0.007, abs=1e-6)


def test_it_connects_through_lost_requests_and_a_frame_that_comes_first(connect):
    motive, source = connect(Motive(lose=[0, 4], eager=True))
    motive.frame(3.0, DRONE)
    assert next_frame(source).position == DRONE[0]


def test_a_broken_packet_costs_only_its_own_frame(connect):
    motive, source = connect(Motive())
    for cut in (1, 30, 150):
        motive.frame(1.0, cut=cut)
    motive.frame(2.0)
    assert next_frame(source).time == 2


def test_it_keeps_itself_known_without_flooding_motive(connect):
    clock = SystemClock()
    motive, source = connect(Motive(), clock=clock)
    start, before = clock.now(), motive.requests.count(KEEPALIVE)
    for step in range(1000):
        clock.now = lambda step=step: start + step / 200
        source.read()
    described = len(source._descriptions)
    source._client.request_modeldef()
    while len(source._descriptions) == described:
        source.read()  # Motive has read every earlier request when it answers that one
    assert 8 <= motive.requests.count(KEEPALIVE) - before <= 11


def test_silence_is_an_error_so_that_it_connects_again(connect, monkeypatch):
    _, source = connect(Motive())
    monkeypatch.setattr(optitrack, "_SILENCE", 0)
    with pytest.raises(LinkError, match=r"no frames.*Unicast"):
        source.read()


@pytest.mark.parametrize(
    ("motive", "options", "words"),
    [
        ({}, {"body": "Drone"}, r"no rigid body 'Drone'.*'wand', 'drone', 'nozzle'"),
        ({}, {"tip": "pen"}, r"no 'pen'; set mocap.tip.*'arm:dot'"),
        ({"version": (2, 10)}, {}, "NatNet 2.10.*3.0 or later"),
        ({"lose": [0]}, {"tries": 1}, "does not answer.*enable its NatNet streaming"),
        ({"strange_asset": True}, {"tries": 4}, "no list of its assets.*only rigid bodies"),
    ],
)
def test_errors_give_the_cause_and_the_remedy(connect, motive, options, words):
    with pytest.raises(LinkError, match=words):
        connect(Motive(**motive), **options)
