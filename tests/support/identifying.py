"""Logs of simulated robots whose true values are known, and how far a fit is from those."""

import numpy as np
from flying import amended
from rig import Rig

import aeroctl
from aeroctl.curves.named import named_curve
from aeroctl.flight_log.records import Reading, Tick
from aeroctl.sim.conditions import draw_condition
from aeroctl.sim.episode import Episode


def bench_log(robot, described, truth, random, *faults, posed=True, mocap=False, prepare=None):
    """A bench run over MAVLink of `robot`, by a companion that believes it to be `described`."""
    rig = Rig(
        *faults,
        *([] if posed else ["odometry-silent@0"]),
        robot=described,
        true_robot=robot,
        beam="nominal",
        condition=truth,
        seed=random.integers(1 << 32),
        wall=3.0,
        mocap=mocap,
    )
    if prepare:
        prepare(rig)
    rig.bench(robot=described)
    assert not rig.faults
    assert rig.plant.strike is None
    return rig.entries


def flight_log(robot, truth, random, curve="star", vehicle=None):
    flight = Episode(
        aeroctl.Tracker(named_curve(curve), robot=robot, beam="nominal"),
        truth,
        random,
        robot=vehicle,
    )
    log = []
    for seen in flight.observations():
        flight.apply(command := flight.tracker.step(seen))
        log.append(Reading.of(seen))
        log.append(Tick(seen.time, 0, 0, "", [], command.torque.tolist(), None, False))
    return log


def errors_of(fit, robot, truth):
    """As shares of the true values; not a number where that is zero."""
    arm, fit = truth.true_robot(robot).arm, fit.dynamics
    pairs = {
        "Coulomb friction": (fit.coulomb_friction_nm, arm.coulomb_friction),
        "viscous friction": (fit.viscous_friction_nms, arm.viscous_friction),
        "rotor inertia": (fit.rotor_inertia_kgm2, arm.rotor_inertia),
        "servo gain": (fit.servo_gain, truth.servo_gain),
        "payload": (fit.payload_kg, truth.payload or np.nan),
        "torque lag": (fit.torque_lag_s, arm.torque_lag),
        "joint rate delay": (fit.joint_rate_delay_s, truth.joint_rate_delay or np.nan),
        "pose delay": (fit.pose_delay_s, truth.pose_delay + truth.stamp_error),
    }
    return {name: np.atleast_1d(figure.value / true - 1) for name, (figure, true) in pairs.items()}


def misbuilt(robot, random, delay=0.03):
    """The robot with its links and mount up to 5 mm and 10 mrad off, and its markers late."""
    arm, (upper, fore, x, y, z) = robot.arm, random.uniform(-0.005, 0.005, 5).tolist()
    changes = {
        "arm.upper.length": arm.upper.length + upper,
        "arm.fore.length": arm.fore.length + fore,
        "arm.mount_offset": (x, y),
        "arm.mount_height": arm.mount_height + z,
        "arm.mount_tilt": tuple(random.uniform(-0.01, 0.01, 2).tolist()),
        "sensors.marker_delay": delay,
    }
    for path, value in changes.items():
        robot = amended(robot, path, value)
    return robot


def geometry_of(robot):
    """What a calibration fits, under the keys of its JSON."""
    arm = robot.arm
    return {
        "encoder_offsets_rad": np.array(arm.encoder_offsets),
        "link_lengths_m": np.array([arm.upper.length, arm.fore.length]),
        "mount_m": np.array(arm.mount),
        "mount_tilt_rad": np.array(arm.mount_tilt),
        "marker_delay_s": np.array([robot.sensors.marker_delay]),
    }


def condition_of(name, seed):
    """What `Simulation(name, seed)` draws."""
    return draw_condition(name, np.random.default_rng(seed).spawn(1)[0])
