"""The bench run, over MAVLink."""

import numpy as np
import pytest
from flying import ROBOT, amended
from rig import Rig

import aeroctl
from aeroctl.flight.bench.motion import plan_bench_motion
from aeroctl.flight_log.records import Tick
from aeroctl.messages import ArmCommand
from aeroctl.runtime.checks import check_bench


def test_a_bench_run_moves_only_the_arm():
    rig = Rig(wall=3.0).bench()
    assert not rig.faults
    assert rig.stowed
    assert rig.landed
    assert not rig.world.servos.enabled
    assert rig.plant.strike is None
    assert len(rig.setpoints()) == 0
    assert rig.commands(after=rig.began("swing")) == []
    assert (np.ptp([tick.joints for tick in rig.of(Tick)], axis=0) > 1).all()
    rig.assert_torques_were_safe()


@pytest.mark.parametrize(
    ("described", "share"), [("reference", 0.5), ("reference", 1.3), ("flexible", 0.7)]
)
def test_a_springy_arm_follows_the_swings_and_does_not_ring_up(described, share):
    robot = amended(ROBOT, "arm.stiffness", (100 * share, 100 * share, 60 * share))
    robot, described = amended(robot, "arm.stiffness_tolerance", 0.0), aeroctl.load_robot(described)
    rig = Rig(robot=robot, beam="nominal", condition="field", wall=3.0).bench(robot=described)
    assert not rig.faults
    motion, swing = plan_bench_motion(described), slice(400, 2400)
    assert np.abs([tick.joints for tick in rig.of(Tick)[swing]] - motion.targets[:, 0]).max() < 0.3
    feedback = np.array([tick.torque for tick in rig.of(Tick)])
    feedback[swing] -= motion.torques
    each_second = np.diff(feedback, axis=0)[:2600].reshape(-1, 100, 3).std(axis=1)
    assert each_second.max() < ROBOT.arm.max_chatter / 2


def test_a_flying_vehicle_is_no_bench():
    rig = Rig(hover=1.5)
    rig.px4.connect()
    assert [f.name for f in check_bench(rig.connection, ROBOT) if not f.passed] == ["bench"]
    rig = Rig(hover=1.5).bench(checked=False)
    assert list(rig.faults) == ["bad_start"]
    assert not rig.world.servos.largest_goal.any()


@pytest.mark.parametrize("name", ["stopped", "armed", "link_lost", "servo_silent"])
def test_an_interruption_folds_the_arm(name):
    faults = {"link_lost": ["link-lost@8"], "servo_silent": ["servo-silent@8"]}.get(name, [])
    rig = Rig(*faults, wall=3.0)
    actions = {"stopped": rig.interrupt, "armed": lambda: rig.commander.arm()}
    rig.when("swing", 6, actions.get(name, lambda: None)).bench()
    assert next(iter(rig.faults)) == name
    assert rig.began("fold") < 10
    assert rig.settle(1).stowed
    assert rig.plant.strike is None


@pytest.mark.parametrize(
    ("gains", "name"),
    [((1, 0.1, 1), "not_following"), ((-1, 1, 1), "runaway"), ((1, 8, 8), "runaway")],
)
def test_a_miswired_servo_ends_the_run_early(gains, name):
    rig = Rig(wall=3.0)
    send = rig.arm.send
    rig.arm.send = lambda command: send(ArmCommand(command.torque * gains))
    rig.bench()
    assert next(iter(rig.faults)) == name
    assert not rig.world.servos.enabled
    assert rig.time < 18
