"""Robots other than the reference: their tools and their flights."""

import re

import numpy as np
import pytest
from flying import ROBOT, amended, episode

import aeroctl
from aeroctl.robots.description import Tool
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics.plant import Hover, Plant

HEAVY = aeroctl.load_robot("heavy")
STROKES = aeroctl.Curve([[[0, 0, 2], [0, 0.4, 2]], [[0, 0.6, 2.2], [0, 0.6, 1.9]]])


@pytest.mark.parametrize("condition", ["calm", "harsh", "field"])
@pytest.mark.parametrize(
    "robot",
    [
        HEAVY,
        amended(amended(HEAVY, "period", 0.02), "arm.torque_lag", 0.02),
        amended(ROBOT, "arm.torque_lag", 0.035),
        amended(ROBOT, "tool", Tool(0.15, (0.06, 0.04, -0.03), 0.08)),
    ],
    ids=["heavy", "slow loop", "slow servos", "bent tool"],
)
def test_a_described_robot_flies_untrained(robot, condition):
    flight = episode(condition=condition, seed=7, robot=robot, beam="nominal").fly()
    assert flight.completed
    assert flight.score.mean_error_m < 0.002
    assert flight.score.chatter_nm < robot.arm.max_chatter


def test_a_tool_too_heavy_for_the_autopilot_is_refused_with_the_gain_that_bears_it():
    laden = amended(ROBOT, "tool.mass", 0.2)
    with pytest.raises(aeroctl.RouteError, match="rock it into the wall") as refusal:
        episode(robot=laden, beam="nominal")
    gain = float(re.search(r"rate_gain of ([\d.]+)", str(refusal.value))[1])
    tuned = amended(laden, "autopilot.rate_gain", (gain, gain, 0.3))
    assert episode(robot=tuned, beam="nominal").fly().completed
    with pytest.raises(aeroctl.RouteError, match=r"shoulder .* just to bear"):
        episode(robot=amended(tuned, "arm.max_torque", (2, 1.5, 2)), beam="nominal")


@pytest.mark.parametrize("lead", [0, 0.12])
def test_the_tool_leads_each_stroke_and_the_tip_lifts_between(lead):
    flight = episode(STROKES, robot=amended(ROBOT, "tool.lead_time", lead))
    assert flight.fly().completed
    phases = np.array([command.phase for command in flight.commands])
    tool = np.array([command.tool for command in flight.commands])
    assert (np.roll(tool, round(lead / ROBOT.period)) == (phases == "track")).all()
    assert np.count_nonzero(np.diff(tool)) == 4
    assert np.array(flight.tips)[phases == "transit", 0].min() == pytest.approx(-0.05, abs=0.003)


def test_a_geared_joint_has_its_play_and_its_top_speed():
    standing = Hover(np.array([0, 0, HEAVY.base.foot_depth]), 0.0, np.array(HEAVY.arm.stow))
    plant = Plant(HEAVY, Disturbances(), standing, np.random.default_rng(0), ground=0.0)
    plant.model.jnt_range[1], gaps = (-99, 99), []
    for torque in (0.3, -0.3, 3.2, 3.2, 3.2):
        plant.loop.set_torque(np.array([torque, 1, -1]))  # folded against its stops
        plant.run(100)
        gaps.append(plant.data.qpos[10] - plant.data.qpos[7])
    assert gaps[:2] == pytest.approx([0.0022, -0.0022], abs=3e-4)
    # The top speed is where the torque that is left equals the friction.
    assert plant.joint_rates[0] == pytest.approx((3.2 - 0.1) / (3.2 / 4.8 + 0.08), rel=0.1)


def test_friction_that_grows_with_the_load_counts_against_a_servo():
    weak = amended(aeroctl.load_robot("hobby"), "arm.max_torque", (0.75, 0.75, 0.75))
    episode(robot=amended(weak, "arm.load_friction", (0, 0, 0)), beam="nominal")
    with pytest.raises(aeroctl.RouteError, match="just to bear"):
        episode(robot=weak, beam="nominal")
