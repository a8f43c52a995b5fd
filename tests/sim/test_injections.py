"""The injected faults do the same to the emulated PX4 as to a real one, which AEROCTL_PX4 names.

The figures are those of PX4 v1.17.0 SITL.
"""

import contextlib
import math
import os

import numpy as np
import pytest
from flying import ROBOT, amended
from rig import Rig, decode

import aeroctl
from aeroctl.firmware_bridge.autopilot.events import EVENT_FIELDS, event_id
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.firmware_bridge.simulator import ServoRequest
from aeroctl.messages import Setpoint
from aeroctl.sim.sitl.injection import Schedule

REAL = pytest.mark.skipif("AEROCTL_PX4" not in os.environ, reason="needs AEROCTL_PX4")
HOVER = np.array([-1.5, 0, 2])
FAULT_TIME = 12  # s, by when the vehicle hovers


class Hoverer(Rig):
    """A companion that holds one setpoint whatever happens, far from the wall."""

    def __init__(self, *faults, **options):
        super().__init__(*faults, **{"wall": 500, "condition": "calm"} | options)
        self.heard, self.event_ids = {}, []
        self.setpoint = Setpoint(HOVER, np.zeros(3), 0.0)
        self.px4.listeners.append(lambda message: self.heard.update({message.get_type(): message}))
        self.px4_link.tamper = self._note_event
        self.px4.connect()

    def _note_event(self, frame):
        if frame[7:10] == (410).to_bytes(3, "little"):
            self.event_ids.append(EVENT_FIELDS.unpack_from(frame[10:].ljust(20, b"\0"))[0])
        return [frame]

    def until(self, time):
        while self.time < time:
            self.px4.send(self.setpoint)
            self.settle(0.02).px4.poll()
        return self

    def hover(self):
        self.until(2)
        assert self.px4.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 6) is None
        assert self.px4.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1) is None
        return self.until(FAULT_TIME)

    def after(self, seconds):
        return self.until(FAULT_TIME + seconds)

    @property
    def sigma(self):
        return math.sqrt(self.heard["ODOMETRY"].pose_covariance[0])

    @property
    def flags(self):
        return self.heard["ESTIMATOR_STATUS"].flags

    @property
    def resets(self):
        return self.heard["ODOMETRY"].reset_counter

    @property
    def error(self):
        pose = self.heard["ODOMETRY"]
        return np.array([pose.x, -pose.y, -pose.z]) - self.position


@pytest.fixture(params=["emulated", pytest.param("real", marks=REAL)])
def start(request):
    binary = os.environ["AEROCTL_PX4"] if request.param == "real" else None
    with contextlib.ExitStack() as stack:
        yield lambda *faults, kind=Hoverer, **options: stack.enter_context(
            kind(*faults, px4=binary, **options)
        )


def test_a_whole_flight_over_a_bad_link(start):
    rig = start("packet-loss@0", "duplicates@0", "reordering@0", "garbage@0", kind=Rig).fly()
    assert not rig.faults
    assert rig.landed
    assert rig.mean_error() < 0.003


def test_without_its_source_px4_reckons_and_then_lands_blind(start):
    rig = start(f"pose-silent@{FAULT_TIME}", condition="gusty").hover()
    assert rig.sigma == pytest.approx(0.0037, rel=0.1)
    assert rig.flags == 303
    assert rig.after(0.4).sigma == pytest.approx(0.0086, rel=0.2)
    assert rig.flags == 303
    assert rig.after(0.7).flags == 47
    assert rig.after(4).sigma == pytest.approx(0.29, rel=0.1)
    assert 0.002 < np.linalg.norm(rig.error) < 0.15
    assert rig.after(9.5).mode == "Offboard"
    assert rig.after(10).mode == "Land"
    assert rig.flags == 37
    assert rig.after(14).plant.touching_ground
    assert math.dist(rig.position[:2], HOVER[:2]) > 1  # the wind has carried it


def test_a_source_that_comes_back_resets_the_estimate(start):
    rig = start(f"pose-silent@{FAULT_TIME}+1").hover()
    before = rig.resets
    assert rig.after(2).resets == before + 1
    assert rig.sigma == pytest.approx(0.0037, rel=0.1)


def test_a_frozen_source_flies_it_away_before_px4_shows_any_doubt(start):
    rig = start(f"pose-frozen@{FAULT_TIME + 1}").hover()
    before = rig.resets
    while rig.time < FAULT_TIME + 3:
        along = np.array([0, 0.25, 0])
        rig.setpoint = Setpoint(HOVER + along * (rig.time - FAULT_TIME), along, 0.0)
        rig.until(rig.time + 0.01)
    assert np.linalg.norm(rig.error) == pytest.approx(1.3, rel=0.3)
    assert rig.sigma < 0.0045
    assert rig.heard["ESTIMATOR_STATUS"].pos_horiz_ratio < 1
    rig.setpoint = Setpoint(HOVER, np.array([0, -4.0, 0]), 0.0)
    assert rig.after(8).resets >= before + 2  # a hard manoeuvre makes it reject the source


def test_a_drifting_source_takes_it_towards_the_wall(start):
    rig = start(f"pose-drift@{FAULT_TIME}").hover().after(8)
    assert rig.position[0] - HOVER[0] == pytest.approx(0.056, abs=0.02)
    assert rig.sigma == pytest.approx(0.0157, rel=0.1)


def test_each_small_reset_is_announced(start):
    rig = start(f"small-reset@{FAULT_TIME}+0.1/1").hover()
    before = rig.after(0.5).resets
    assert rig.after(3.5).resets > before + 2
    assert np.linalg.norm(rig.error) == pytest.approx(0.06, abs=0.01)


def test_with_no_position_its_covariance_looks_good_but_it_will_not_arm(start):
    rig = start("no-position").until(3)
    assert rig.flags == 165
    assert rig.sigma < 0.015
    assert not rig.px4.status.can_arm


def test_on_gps_the_position_is_uncertain(start):
    rig = start("gps-only").until(3)
    assert rig.flags == 959
    assert rig.px4.status.position_sigma == pytest.approx(0.16, rel=0.15)


@pytest.mark.parametrize(("seconds", "flies_on"), [(4, True), (5.5, False)])
def test_px4_flies_on_if_the_kill_switch_is_released_within_5_s(start, seconds, flies_on):
    rig = start()
    rig.setpoint = Setpoint(np.array([-1.5, 0, 0.6]), np.zeros(3), 0.0)
    rig.hover().kill(seconds)
    assert rig.after(2).plant.touching_ground
    assert rig.heard["HEARTBEAT"].system_status == 8
    assert event_id("commander_kill_sw_engaged") in rig.event_ids
    assert rig.after(10).armed == flies_on
    assert (rig.position[2] > 0.4) == flies_on


def test_the_pilot_and_the_battery(start):
    rig = start(f"low-battery@{FAULT_TIME}").hover()
    rig.take_over()
    assert rig.after(1).mode == "Position"
    assert rig.px4.status.battery == 0.15


def test_arming_can_be_denied(start):
    assert not start("arming-denied").until(3).px4.status.can_arm


def test_a_silent_pose_stream_leaves_px4_its_position(start):
    rig = start("odometry-silent@2").until(3)
    assert rig.now() - rig.px4.status.pose_heard_at == pytest.approx(1, abs=0.05)
    assert rig.px4.status.position_aided


def test_the_covariance_covers_a_noisy_pose():
    rig = Hoverer(robot=amended(ROBOT, "sensors.position", 0.02), beam="nominal").until(1)
    assert rig.sigma == pytest.approx(0.02)


def test_px4_answers_only_the_first_peer_that_it_heard():
    rig, answered = Rig(), []
    frame = mavlink.MAVLink_timesync_message(0, 1).pack(mavlink.MAVLink(None, 1, 191))
    waiting = [(frame, "second"), (frame, "first")]
    rig.px4_link.receive = lambda: waiting.pop() if waiting else None
    rig.px4_link.send = lambda data, peer: answered.append((decode(data).get_type(), peer))
    rig.settle(0)
    assert answered == [("TIMESYNC", "first")] * 2


def test_a_silent_servo_silences_those_after_it():
    servos = Rig("servo-silent@0").settle(0.1).world.servos
    servos.obey(ServoRequest(1))
    assert np.isnan(servos.reply(1, 0).angles).tolist() == [False, True, True]


@pytest.mark.parametrize(("faults", "struck"), [((), False), (("wall-nearer",), True)])
def test_the_wall_can_be_nearer(faults, struck):
    reach = np.abs(ROBOT.rotors.positions).max() + ROBOT.rotors.radius
    for gap, touches in ((0.11, struck), (0.13, False)):
        rig = Rig(*faults, start=(0.1 - reach - gap, 0, 0)).settle(0.01)
        assert ("wall" in (rig.plant.strike or "")) == touches


def test_the_wind_rises_to_its_speed():
    rig = Rig("wind-9@1", condition="calm", wall=500)

    def speed():
        """From the force on the vehicle at rest, whose drag is 0.25 v + 0.03 v^2."""
        return np.roots([0.03, 0.25, -np.linalg.norm(rig.plant.data.qfrc_applied[:3])]).max()

    rig.settle(0.9)
    assert speed() < 0.1
    rig.settle(2.1)
    speeds = [rig.settle(0.5) and speed() for _ in range(60)]
    assert np.mean(speeds) == pytest.approx(9, abs=2)
    assert np.std(speeds) > 1.5


def test_a_fault_recurs():
    schedule, begun, held = Schedule(["gust@2+0.25/1"]), [], 0
    for step in range(40):
        schedule.update(step / 8, tip_at_wall=False)
        begun += [step / 8] * len(schedule.begun)
        held += len(schedule.active)
    assert begun == [2, 3, 4]
    assert held == 6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gust@1+2/1", "longer than its duration"),
        ("gust@1+/1", "longer than its duration"),
        ("gust@1+1/x", "cannot read"),
        ("gps-only@3", "give it no times"),
    ],
)
def test_impossible_times_are_refused(text, words):
    with pytest.raises(aeroctl.Error, match=words):
        Schedule([text])
