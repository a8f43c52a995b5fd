"""Every way out of a flight ends, near where it began, whatever else goes wrong meanwhile."""

import numpy as np
import pytest
from campaign import fly_campaign_flight, room_of
from flying import ROBOT, SHORT, amended
from judging import Judge
from rig import Rig

import aeroctl
from aeroctl.firmware_bridge.link import mavlink

SET_POSITION = "SET_POSITION_TARGET_LOCAL_NED"


def in_its_room(*faults, **scene):
    volume, start = room_of(SHORT, ROBOT)
    return Rig(*faults, volume=volume, start=start, **scene)


@pytest.mark.parametrize(
    "fault", ["pose-flicker@+0.1/1", "small-reset@+0.1/2", "loop-stall@+0.1/2"]
)
def test_a_fault_that_recurs_does_not_start_the_escape_again(fault):
    rig = Rig(fault)
    verdict = Judge(rig).fly()
    assert rig.began("land") - verdict.fault_at < 2.05
    assert 0.4 < verdict.travel_m < 1.1
    assert rig.landed


def test_no_position_is_sent_while_the_frame_could_have_moved():
    rig = Rig("odometry-silent@14+1", "estimator-reset@14.2")
    places = []
    rig.triggers.append((lambda: places.append(rig.position[0]), None))
    rig.fly()
    blind = [m for time, m in rig.sent if time > 14.1 and m.get_type() == SET_POSITION]
    assert len(blind) > 200
    assert all(message.type_mask & 7 == 7 for message in blind)
    assert max(places) < -0.4
    assert rig.plant.strike is None


@pytest.mark.parametrize(
    ("stage", "seconds", "fault"),
    [("take-off", 2, "servo-silent"), ("retreat", 4, "planner-raise")],
)
def test_a_vehicle_that_is_already_clear_of_the_wall_backs_off_no_farther(stage, seconds, fault):
    rig = in_its_room(condition="calm")
    verdict = Judge(rig.when(stage, seconds, lambda: rig.inject(fault))).fly()
    assert len(verdict.faults) == 1
    assert verdict.travel_m < 0.15
    assert verdict.outside_m == 0


def test_the_volume_is_a_fence():
    rig = in_its_room(condition="calm")
    push = rig.plant.loop.set_external_force
    rig.when("land", 0.1, lambda: push(np.array([-25.0, 0, 0]))).fly()
    assert next(iter(rig.faults)) == "left_volume"
    assert rig.faults["left_volume"] == f"at x = {rig.tracker.volume.low[0]:g} m"


def test_a_take_off_at_the_edge_of_the_volume_is_refused():
    volume, (x, y, z) = room_of(SHORT, ROBOT)
    with pytest.raises(aeroctl.Error, match=r"0\.(39|40|41) m too near the edge"):
        Rig(volume=volume, start=(x - 0.4, y, z)).fly()


@pytest.mark.parametrize(("stage", "seconds"), [("take-off", 0.2), ("track", 1)])
def test_the_kill_switch_ends_the_flight_even_if_it_is_released(stage, seconds):
    rig = Rig()
    rig.when(stage, seconds, lambda: rig.kill(4)).fly()
    rig.sleep_until(rig.now() + max(0, rig.triggered_at + 4 - rig.time))
    heights = [rig.settle(0.1).position[2] for _ in range(60)]
    assert list(rig.faults) == ["kill_switch"]
    assert len(rig.setpoints(after=rig.triggered_at + 0.05)) == 0
    assert max(heights) < 0.4


@pytest.mark.parametrize(
    "also", [[], ["packet-loss@0"], ["process-killed@14.6"], ["link-lost@14.6+1"]]
)
def test_a_frozen_source_is_ignored_for_the_landing_and_then_used_again(also):
    rig, seen = Rig("pose-frozen@14", *also), set()
    rig.triggers.append((lambda: seen.add(rig.commander.parameters["EKF2_EV_CTRL"]), None))
    verdict = Judge(rig).fly()
    assert seen == {11, 0}
    assert verdict.tool_off_s(14) < 0.5
    assert verdict.travel_m < 2
    assert verdict.strike is None
    assert rig.commander.parameters["EKF2_EV_CTRL"] == 11


@pytest.mark.parametrize("seed", range(3))
def test_after_a_glitch_a_high_flight_lands_on_its_source_again(seed):
    rig = Rig(curve=aeroctl.Curve([[0, 0, 9], [0, 1, 9]]), seed=seed)
    verdict = Judge(rig.when("track", 1, lambda: rig.inject("pose-frozen", 0.4))).fly()
    assert verdict.faults[0] == "pose_rejected"
    assert verdict.strike is None
    assert verdict.travel_m < 2


@pytest.mark.parametrize(("seconds", "radius"), [(0.6, 2), (np.inf, 8)])
def test_a_pilot_who_takes_over_from_a_bad_source_keeps_a_position(seconds, radius):
    rig, seen = Rig(), {}

    def look():
        seen.update(mode=rig.mode, distance=np.linalg.norm(rig.position[:2]))
        rig.interrupt()

    rig.when("track", 1, lambda: rig.inject("pose-frozen", seconds))
    rig.when("escape", 0.5, rig.interrupt).when("escape", 1.5, rig.take_over)
    rig.when("released", 12, look).fly()
    assert seen["mode"] == "Position"
    assert seen["distance"] < radius
    assert rig.commander.parameters["EKF2_EV_CTRL"] == 11


def test_a_source_that_is_left_off_is_a_fault():
    rig = Rig("pose-frozen@14")
    rig.when("land", 1, lambda: rig.inject("link-lost")).when("released", 3, rig.interrupt).fly()
    assert list(rig.faults)[-1] == "source_left_off"
    assert rig.commander.parameters["EKF2_EV_CTRL"] == 0


@pytest.mark.parametrize(
    ("fault", "name"), [("link-lost", "link_lost"), ("kill-switch", "kill_switch")]
)
def test_a_fault_after_the_touchdown_is_not_swallowed(fault, name):
    rig = Rig()
    down = lambda: "land" in rig.stages() and not rig.px4.status.in_air  # noqa: E731
    rig.triggers.append((down, lambda: rig.inject(fault)))
    assert list(rig.fly().faults) == [name]
    assert rig.time - rig.triggered_at < 1


def test_a_drifting_pose_is_given_up_within_half_the_standoff():
    rig = Rig("pose-drift", speed=0.05).fly()
    true_tips = [entry.true_tip[0] for entry in rig.entries if getattr(entry, "true_tip", None)]
    assert next(iter(rig.faults)) == "pose_uncertain"
    assert 0.01 < max(true_tips) < ROBOT.tool.standoff / 2


def test_the_noise_that_a_robot_file_states_is_no_jump():
    rig = Rig(robot=amended(ROBOT, "sensors.position", 0.02), beam="nominal").fly()
    assert rig.faults == {}


def test_a_velocity_in_an_unknown_frame_is_refused():
    rig = Rig()
    rig.emulator.odometry.velocity_frame = mavlink.MAV_FRAME_LOCAL_ENU
    assert "pose" in [finding.name for finding in rig.check() if not finding.passed]


# Rounding decides if this one tips over as it lands. The manual says how often storms do that.
_BLIND_IN_A_STORM = pytest.param(917, marks=pytest.mark.xfail(reason="12 m/s of wind, and no pose"))


@pytest.mark.parametrize("seed", [*range(900, 917), _BLIND_IN_A_STORM, *range(918, 924)])
def test_a_small_campaign_of_random_faults(seed):
    outcome = fly_campaign_flight(seed)
    # The manual states how often the vehicle leaves the volume without a position or its motors.
    adrift = outcome.group in ("PX4 without a position", "kill switch")
    allowed = ["left the volume"] if adrift else []
    assert outcome.failures() in ([], allowed)
