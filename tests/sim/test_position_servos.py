"""The simulated STS3215 against the closed-form behaviour of its published fit."""

import numpy as np
import pytest
from flying import ROBOT, amended

import aeroctl
from aeroctl import _core
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics.plant import Hover, Plant

HOBBY = aeroctl.load_robot("hobby")
STEP = 2 * np.pi / 4096  # rad
WORKING = STEP * np.array([0, 650, -850])  # rad
TORQUE_CONSTANT = 2.30  # N m/A
RESISTANCE = 3.45  # ohms
VOLTS = 12
COULOMB = 0.17  # N m
LOAD_SHARE = 0.21
VISCOUS = 0.017  # N m s


def standing(robot=HOBBY):
    """The vehicle on the ground, with its servos settled on goals at the working pose."""
    start = Hover(np.array([0, 0, robot.base.foot_depth]), 0.0, WORKING)
    plant = Plant(robot, Disturbances(), start, np.random.default_rng(0), ground=0.0)
    plant.loop.set_goal_angles(WORKING)
    run(plant, 1.5)
    return plant


def run(plant, seconds):
    plant.run(round(seconds / plant.model.opt.timestep))


def motor_torques(plant):
    return plant.data.qfrc_applied[-3:].copy()


def test_the_shipped_loop_is_the_published_motor_at_a_whole_p_register():
    stall = VOLTS * TORQUE_CONSTANT / RESISTANCE
    registers = np.divide(HOBBY.position_loop.gain, 0.166 * stall)
    assert registers == pytest.approx(registers.round(), abs=0.05)
    assert HOBBY.position_loop.damping == pytest.approx([TORQUE_CONSTANT**2 / RESISTANCE] * 3, 0.01)
    assert HOBBY.arm.free_speed == pytest.approx(VOLTS / TORQUE_CONSTANT, rel=0.01)
    assert HOBBY.arm.backlash >= np.radians(0.5) - 1e-4


def test_a_goal_acts_only_after_the_command_delay():
    plant = standing()
    plant.loop.set_goal_angles(np.add(WORKING, [20 * STEP, 0, 0]))
    run(plant, 0.006)
    assert motor_torques(plant)[0] == pytest.approx(0, abs=1e-6)
    run(plant, 0.004)
    assert motor_torques(plant)[0] > 0.7 * 20 * STEP * HOBBY.position_loop.gain[0]


@pytest.mark.parametrize(("goal", "acting"), [(1.4, 0), (-1.4, 0), (1.6, 2), (-2.4, -2)])
def test_goals_are_whole_steps_and_the_dead_zone_ignores_one(goal, acting):
    plant = standing()
    angles = plant.loop.read()[0]
    plant.loop.set_goal_angles(np.array([angles[0] + goal * STEP, *WORKING[1:]]))
    run(plant, 0.03)
    expected = acting * STEP * HOBBY.position_loop.gain[0]
    assert motor_torques(plant)[0] == pytest.approx(expected, abs=1e-3)


def test_the_supply_and_the_back_emf_set_the_top_speed():
    plant = standing()
    plant.model.jnt_range[1] = (-99, 99)
    plant.loop.set_goal_angles(np.array([50, 1.5, -0.2]))  # upright, so that it spins in balance
    run(plant, 2)
    # Friction is a share of the motor's torque too, so the motor needs more than the rest of it.
    stall, back_emf = VOLTS * TORQUE_CONSTANT / RESISTANCE, TORQUE_CONSTANT**2 / RESISTANCE
    kept = 1 - LOAD_SHARE
    speed = (kept * stall - COULOMB) / (kept * back_emf + VISCOUS)
    assert plant.data.qvel[-3] == pytest.approx(speed, rel=0.02)


@pytest.mark.parametrize("sign", [1, -1], ids=["lifting", "lowering"])
def test_friction_grows_with_the_load(sign):
    plant, rate, torques, loads = standing(), 0.1, [], []
    for tick in range(200):
        plant.loop.set_goal_angles(np.add(WORKING, [0, sign * rate * 0.01 * tick, 0]))
        run(plant, 0.01)
        dynamics = _core.Dynamics(HOBBY, plant.data.qpos[7:10], np.zeros(3), np.zeros(3), 0)
        torques.append(motor_torques(plant)[1])
        loads.append(dynamics.holding_torque[1])
    load, share = np.mean(loads[100:]), sign * LOAD_SHARE
    expected = ((1 + share) * load + sign * (COULOMB + VISCOUS * rate)) / (1 - share)
    assert np.mean(torques[100:]) == pytest.approx(expected, abs=0.02)


def test_a_held_arm_neither_creeps_nor_hunts():
    plant = standing()
    motors = plant.data.qpos[-3:].copy()
    run(plant, 2)
    assert plant.data.qpos[-3:] == pytest.approx(motors, abs=STEP)


def test_a_goal_of_nan_drops_that_joint_alone():
    plant = standing()
    plant.loop.set_goal_angles(WORKING * [1, np.nan, 1])
    run(plant, 0.2)
    assert motor_torques(plant)[1] == pytest.approx(0, abs=1e-9)
    assert plant.data.qpos[8] < WORKING[1] - 0.02
    assert plant.data.qpos[9] == pytest.approx(WORKING[2], abs=0.03)


def test_goals_are_angles_as_the_encoders_read_them():
    plant = standing(amended(HOBBY, "arm.encoder_offsets", (0.1, 0, 0)))
    assert plant.data.qpos[7] == pytest.approx(-0.1, abs=0.012)


def test_each_kind_of_servo_refuses_the_other_kinds_command():
    with pytest.raises(ValueError, match="takes goal angles"):
        standing().loop.set_torque(np.zeros(3))
    with pytest.raises(ValueError, match="takes torques"):
        standing(ROBOT)
