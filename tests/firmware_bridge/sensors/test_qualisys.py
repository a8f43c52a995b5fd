"""The Qualisys source against a server of QTM's real-time protocol on loopback."""

import contextlib
import socket

import numpy as np
import pytest
from mocap_servers import PATIENCE, Qtm, next_frame, robot_with
from scipy.spatial.transform import Rotation

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.sensors import qualisys
from aeroctl.firmware_bridge.sensors.catalogue import find_source
from aeroctl.flight.realtime import SystemClock

DRONE = ((1500.0, -2000.0, 250.0), Rotation.from_euler("zyx", [1.0, 0.2, -0.1]))
NOZZLE = ((1000.0, -2500.0, 500.0), Rotation.identity())
CAPTURE_STARTED = 3
SETTINGS_CHANGED = 11


def open_source(address, **table):
    return find_source("qualisys:{}:{}".format(*address))(robot_with(**table), SystemClock())


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(qualisys, "_SILENCE", PATIENCE)
    with contextlib.ExitStack() as stack:

        def connect(qtm, patience=PATIENCE, **table):
            monkeypatch.setattr(qualisys, "_ANSWER_TIME", patience)
            source = open_source(stack.enter_context(qtm).address, **table)
            next_frame(stack.enter_context(contextlib.closing(source)))
            return qtm, source

        yield connect


@pytest.mark.parametrize("rotation", [DRONE[1], *Rotation.from_rotvec(np.pi * np.eye(3))])
def test_it_finds_its_bodies_among_others(connect, rotation):
    qtm, source = connect(Qtm(), tip="nozzle")
    qtm.event(CAPTURE_STARTED)
    qtm.frame(12.5, (DRONE[0], rotation), NOZZLE)
    frame = next_frame(source)
    assert frame.time == 12.5
    assert frame.position == DRONE[0]
    assert Rotation.from_quat(np.roll(frame.attitude, -1)).approx_equal(rotation, atol=1e-6)
    assert frame.tip == NOZZLE[0]


def test_what_is_not_tracked_is_nan(connect):
    qtm, source = connect(Qtm(), tip="dot")
    qtm.frame(1.0, DRONE, dot=(1.0, 2.0, 3.0), hidden=["drone"])
    qtm.frame(1.1, DRONE, dot=None)
    first, second = next_frame(source), next_frame(source)
    assert np.isnan([*first.position, *first.attitude]).all()
    assert first.tip == (1, 2, 3)
    assert second.position == DRONE[0]
    assert np.isnan(second.tip).all()


def test_it_follows_its_body_when_the_list_is_reordered(connect):
    qtm, source = connect(Qtm())
    qtm.bodies = ["drone", "nozzle", "wand"]
    qtm.event(SETTINGS_CHANGED)
    qtm.frame(1.0, DRONE, NOZZLE)
    assert next_frame(source).position == DRONE[0]


def test_it_does_not_take_another_body_when_one_goes_unannounced(connect):
    qtm, source = connect(Qtm())
    qtm.bodies.remove("wand")
    qtm.frame(1.0, DRONE, NOZZLE)
    with pytest.raises(LinkError, match="do not have the bodies"):
        next_frame(source)


def test_a_closed_connection_is_an_error_so_that_it_connects_again(connect):
    qtm, source = connect(Qtm())
    qtm.client.shutdown(socket.SHUT_RDWR)
    with pytest.raises(LinkError, match="closed the connection"):
        next_frame(source)


@pytest.mark.parametrize(
    ("qtm", "options", "words"),
    [
        ({}, {"body": "Drone"}, r"no 6DOF body 'Drone'.*'wand', 'drone', 'nozzle'"),
        ({}, {"tip": "pen"}, r"no 'pen'; set mocap.tip.*'dot'"),
        ({"live": False}, {}, "gives no settings; start a preview"),
        ({"mute": True}, {"patience": 0.05}, "does not answer; check its address"),
    ],
)
def test_errors_give_the_cause_and_the_remedy(connect, qtm, options, words):
    with pytest.raises(LinkError, match=words):
        connect(Qtm(**qtm), **options)


def test_a_port_on_which_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(LinkError, match="refuses the connection"):
            open_source(unused.getsockname())
