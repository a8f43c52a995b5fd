"""The wind, model errors and sensor errors of a simulated flight, unknown to the controller."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as amend

from aeroctl.errors import Error
from aeroctl.geometry import Array
from aeroctl.robots.description import Robot

Triple = tuple[float, float, float]
SENSORS = ("base", "tip", "imu")  # motion capture of the base and of the tip, and the IMU

# Most training flights have only the robot file's sensor noise, and a few have a poor pose feed.
_GOOD_EQUIPMENT_SHARE = 0.55  # of all training flights
_GOOD_POSE_FEED_SHARE = 0.85  # of the other training flights


@dataclass(frozen=True)
class Disturbances:
    """How one flight differs from the robot file in still air. A scale multiplies its value."""

    wind: float = 0.0  # m/s, the mean speed
    wind_heading: float = 0.0  # rad, the direction that it blows towards in the world frame
    gust: float = 0.0  # m/s, the standard deviation of the horizontal gusts
    payload: float = 0.0  # kg at the tip
    friction_scale: float = 1.0
    servo_gain: Triple = (1.0, 1.0, 1.0)  # each joint's true torque over its commanded torque
    mass_scale: float = 1.0  # of the base
    inertia_scale: float = 1.0  # of the base
    link_mass_scale: float = 1.0
    torque_lag_scale: float = 1.0
    rotor_lag_scale: float = 1.0
    position_gain_scale: float = 1.0
    attitude_gain_scale: float = 1.0
    rate_gain_scale: float = 1.0
    pose_delay: float = 0.01  # s from a pose's time stamp to its arrival
    pose_period: float = 0.0  # s between poses; zero gives a pose every tick
    stamp_error: float = 0.0  # s by which a pose is older than its time stamp says
    body_rate_delay: float = 0.0  # s by which the body rates are older than the pose
    joint_rate_delay: float = 0.0  # s, a pure delay
    joint_rate_lag: float = 0.0  # s, the time constant of a first-order filter
    noise_time: float = 0.0  # s, the correlation time of the position and attitude noise
    velocity_bias: Triple = (0.0, 0.0, 0.0)  # m/s, world frame
    missed_ticks: float = 0.0  # the share of periods in which the controller does not run
    stiffness_errors: Triple = (0.0, 0.0, 0.0)  # from -1 to 1, of the robot file's tolerance
    zero_errors: Triple = (0.0, 0.0, 0.0)  # likewise
    sensors: tuple[str, ...] = ()  # those of `SENSORS` whose readings an observation carries
    marker_latency: float = 0.02  # s from a marker's time stamp to its arrival
    marker_stamp_error: float = 0.0  # s by which it is older than its stamp and the robot file say
    imu_latency: float = 0.004  # s, likewise for the IMU
    imu_stamp_error: float = 0.0

    def true_robot(self, robot: Robot) -> Robot:
        """Returns the robot as it really is on this flight."""
        base, arm, autopilot = robot.base, robot.arm, robot.autopilot
        stiffness = 1 + arm.stiffness_tolerance * np.array(self.stiffness_errors)
        zeros = arm.zero_tolerance * np.array(self.zero_errors)
        return amend(
            robot,
            base=amend(
                base,
                mass=base.mass * self.mass_scale,
                inertia=_scaled(base.inertia, self.inertia_scale),
            ),
            rotors=amend(robot.rotors, lag=robot.rotors.lag * self.rotor_lag_scale),
            arm=amend(
                arm,
                upper=amend(arm.upper, mass=arm.upper.mass * self.link_mass_scale),
                fore=amend(arm.fore, mass=arm.fore.mass * self.link_mass_scale),
                stiffness=arm.stiffness and _triple(arm.stiffness * stiffness),
                encoder_offsets=_triple(arm.encoder_offsets + zeros),
                torque_lag=arm.torque_lag * self.torque_lag_scale,
                viscous_friction=_scaled(arm.viscous_friction, self.friction_scale),
                coulomb_friction=_scaled(arm.coulomb_friction, self.friction_scale),
                load_friction=_scaled(arm.load_friction, self.friction_scale),
            ),
            autopilot=amend(
                autopilot,
                position_gain=_scaled(autopilot.position_gain, self.position_gain_scale),
                attitude_gain=_scaled(autopilot.attitude_gain, self.attitude_gain_scale),
                rate_gain=_scaled(autopilot.rate_gain, self.rate_gain_scale),
            ),
        )


_GUSTY = Disturbances(wind=4.0, gust=1.2, payload=0.02, friction_scale=1.25)
_NAMED = {
    "calm": Disturbances(),
    "gusty": _GUSTY,
    "harsh": Disturbances(wind=7.0, gust=2.0, payload=0.05, friction_scale=1.5, pose_delay=0.02),
    "field": replace(
        _GUSTY, pose_delay=0.02, body_rate_delay=0.004, joint_rate_delay=0.01, noise_time=0.05
    ),
}
CONDITIONS = tuple(_NAMED)


def check_condition(name: str) -> str:
    """Returns `name`, or raises `Error` if it is not one of `CONDITIONS`."""
    if name not in _NAMED:
        raise Error(f"there is no condition {name!r}; choose from {', '.join(CONDITIONS)}")
    return name


def warn_if_windier(name: str, max_wind: float | None) -> None:
    """Warns if this condition has more than the stated wind, since the flight will then abort."""
    if max_wind is not None and (wind := _NAMED[check_condition(name)].wind) > max_wind:
        warnings.warn(
            f"{name} has {wind:g} m/s of wind, over the stated {max_wind:g}, so it will probably "
            "end in wind_limit; calm has none",
            stacklevel=2,
        )


def check_sensors(names: Sequence[str]) -> tuple[str, ...]:
    """Returns each name once, or raises `Error` if one is not among `SENSORS`."""
    if unknown := [name for name in names if name not in SENSORS]:
        raise Error(f"there is no sensor {unknown[0]!r}; choose from {', '.join(SENSORS)}")
    return tuple(name for name in SENSORS if name in names)


def draw_condition(name: str, random: np.random.Generator) -> Disturbances:
    """Draws one flight of a named condition. Raises `Error` if the name is unknown."""
    drawn = replace(_NAMED[check_condition(name)], wind_heading=random.uniform(-np.pi, np.pi))
    if name == "field":
        drawn = _with_equipment_errors(drawn, random)
    return _with_arm_errors(drawn, random)


def draw_training_condition(random: np.random.Generator) -> Disturbances:
    """Draws one flight for domain randomisation.

    The wind ranges from still air to a little more than `harsh`. The vehicle differs from its file,
    and its sensors may be delayed and biased.
    """
    return _with_arm_errors(_draw_training_weather_and_equipment(random), random)


def _draw_training_weather_and_equipment(random: np.random.Generator) -> Disturbances:
    uniform = random.uniform
    harsh = _NAMED["harsh"]
    severity = max(0.0, uniform(-0.25, 1.1))  # 0 is still air and 1 is `harsh`
    mass = uniform(0.75, 1.25)
    drawn = Disturbances(
        wind=harsh.wind * severity,
        wind_heading=uniform(-np.pi, np.pi),
        gust=harsh.gust * severity * uniform(0.8, 1.1),
        payload=max(0.0, uniform(-0.01, 0.06)),
        friction_scale=uniform(0.8, 1.6),
        mass_scale=mass,
        inertia_scale=mass * uniform(0.95, 1.05),
        link_mass_scale=uniform(0.95, 1.05),
        torque_lag_scale=uniform(0.65, 1.5),
        rotor_lag_scale=uniform(0.8, 1.2),
        position_gain_scale=uniform(0.8, 1.25),
        attitude_gain_scale=uniform(0.75, 1.25),
        rate_gain_scale=uniform(0.85, 1.15),
        pose_delay=float(random.choice([0.01, 0.02, uniform(0.005, 0.03)])),
    )
    if random.random() < _GOOD_EQUIPMENT_SHARE:
        return drawn
    latency = uniform(0.002, 0.012)
    filtered = random.random() < 0.5
    drawn = replace(
        _with_equipment_errors(drawn, random),
        body_rate_delay=uniform(0, 0.006),
        joint_rate_delay=0.0 if filtered else latency,
        joint_rate_lag=latency if filtered else 0.0,
        noise_time=uniform(0.01, 0.07),
    )
    if random.random() < _GOOD_POSE_FEED_SHARE:
        return drawn
    return replace(
        drawn,
        pose_delay=uniform(0.02, 0.05),
        pose_period=uniform(0.01, 1 / 30),
        stamp_error=uniform(-0.01, 0.01),
        missed_ticks=uniform(0, 0.05),
    )


def _with_equipment_errors(drawn: Disturbances, random: np.random.Generator) -> Disturbances:
    return replace(
        drawn,
        stamp_error=random.uniform(-0.004, 0.004),
        velocity_bias=tuple(random.normal(0, 0.005, 3).tolist()),
        servo_gain=tuple(random.uniform(0.9, 1.1, 3).tolist()),
    )


def _with_arm_errors(drawn: Disturbances, random: np.random.Generator) -> Disturbances:
    errors = random.uniform(-1, 1, (2, 3))
    return replace(drawn, stiffness_errors=_triple(errors[0]), zero_errors=_triple(errors[1]))


def _triple(values: Array) -> Triple:
    return float(values[0]), float(values[1]), float(values[2])


def _scaled(values: Triple, scale: float) -> Triple:
    return values[0] * scale, values[1] * scale, values[2] * scale
