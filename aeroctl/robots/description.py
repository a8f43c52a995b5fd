"""The robot description that both the controller and the simulator read.

Units are SI, and the body frame is forward, left, up. The joints are in the order yaw, shoulder,
elbow. `reference.toml` explains each field and gives its unit.
"""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from aeroctl.files import NonNegative, PathLike, Positive, Real, Record, read_toml
from aeroctl.files.versions import Document, Format
from aeroctl.robots.fields import NonNegatives, Positives, Reals, Sign
from aeroctl.robots.mocap import Mocap
from aeroctl.robots.position_loop import PositionLoop
from aeroctl.robots.servos import Servos

MAX_ROTORS = 8  # an octocopter
JOINT_NAMES = ("yaw", "shoulder", "elbow")
ROBOT_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
_GRAVITY = 9.81  # m/s^2
_MIN_THRUST_TO_WEIGHT = 1.3  # less leaves no thrust to steer with in wind
_MAX_TOOL_OFFSET = 0.75  # of the fore link's length; more is probably in the wrong unit

Output = Annotated[float, msgspec.Meta(ge=-1, le=1)]
SmallAngle = Annotated[float, msgspec.Meta(ge=-0.2, le=0.2, description="give rad, not degrees")]
SmallOffset = Annotated[float, msgspec.Meta(ge=-0.2, le=0.2, description="give m, not mm")]
MarkerNoise = Annotated[float, msgspec.Meta(gt=0, le=0.02, description="give m, not mm")]
Stiffness = Annotated[float, msgspec.Meta(ge=5, le=10_000)]
Stiffnesses = Annotated[
    tuple[Stiffness, Stiffness, Stiffness],
    msgspec.Meta(description="give three values in N m/rad, or leave it out for a rigid arm"),
]


class Base(Record, frozen=True):
    """The vehicle with its battery, but without the arm's moving parts."""

    mass: Positive
    inertia: Positives
    foot_depth: Positive
    drag: tuple[Positive, Positive] = (0.25, 0.03)


class Rotors(Record, frozen=True):
    """Where the rotors are, and the thrust that each can give."""

    positions: Annotated[
        tuple[tuple[Real, Real], ...], msgspec.Meta(min_length=4, max_length=MAX_ROTORS)
    ]
    spins: tuple[Sign, ...]
    radius: Positive
    min_thrust: NonNegative
    max_thrust: Positive
    lag: Positive
    moment_per_thrust: Positive

    def __post_init__(self) -> None:
        if len(self.spins) != len(self.positions):
            raise ValueError("spins needs one entry for each of positions")
        if self.min_thrust >= self.max_thrust:
            raise ValueError("min_thrust must be below max_thrust")


class Link(Record, frozen=True):
    """One rigid link of the arm."""

    length: Positive
    mass: Positive
    centre: Positive
    inertia_along: Positive
    inertia_across: Positive

    def __post_init__(self) -> None:
        if self.centre > self.length:
            raise ValueError("centre must lie within length")
        if self.inertia_along > 2 * self.inertia_across:
            raise ValueError("no body has inertia_along over twice its inertia_across")


class Arm(Record, frozen=True):
    """The joints, their servos and the two links."""

    mount_height: Positive
    yaw_mass: Positive
    yaw_inertia: Positive
    link_radius: Positive
    min_angle: Reals
    max_angle: Reals
    stow: Reals
    max_torque: Positives
    rotor_inertia: NonNegatives
    viscous_friction: NonNegatives
    coulomb_friction: NonNegatives
    torque_lag: Positive
    max_chatter: Positive
    upper: Link
    fore: Link
    backlash: Annotated[float, msgspec.Meta(ge=0, le=0.05)] = 0.0
    free_speed: Positive = 1e9
    load_friction: NonNegatives = (0.0, 0.0, 0.0)
    stiffness: Stiffnesses | None = None
    stiffness_tolerance: Annotated[
        float, msgspec.Meta(ge=0, le=0.6, description="give a share, not per cent")
    ] = 0.3
    spring_damping: Annotated[float, msgspec.Meta(ge=0, le=0.01)] = 0.0008
    encoder_offsets: tuple[SmallAngle, SmallAngle, SmallAngle] = (0.0, 0.0, 0.0)
    zero_tolerance: Annotated[
        float, msgspec.Meta(ge=0, le=0.05, description="give rad, not degrees")
    ] = 0.0
    mount_offset: tuple[SmallOffset, SmallOffset] = (0.0, 0.0)
    mount_tilt: tuple[SmallAngle, SmallAngle] = (0.0, 0.0)

    def __post_init__(self) -> None:
        for low, stow, high in zip(self.min_angle, self.stow, self.max_angle, strict=True):
            if not (low <= stow <= high and low < high):
                raise ValueError("each joint needs min_angle <= stow <= max_angle")
        if self.max_angle[2] >= 0:
            raise ValueError("the elbow's max_angle must be negative: the arm works elbow up")
        if (self.backlash or self.stiffness) and not min(self.rotor_inertia):
            raise ValueError("a joint with backlash or stiffness needs a rotor_inertia above zero")
        if max(self.load_friction) >= 1:
            raise ValueError("load_friction is a share, and must be below 1")
        if any(self.load_friction) and not min(self.coulomb_friction):
            raise ValueError("an arm with load_friction needs a coulomb_friction above zero")

    @property
    def mount(self) -> tuple[float, float, float]:
        """Where the yaw and shoulder axes meet, m in the body frame."""
        return (*self.mount_offset, self.mount_height)


class Tool(Record, frozen=True):
    """What the arm carries, and how it is switched."""

    standoff: Positive
    offset: Reals = (0.0, 0.0, 0.0)
    mass: NonNegative = 0.0
    lead_time: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    actuator: Annotated[int, msgspec.Meta(ge=1, le=6)] | Literal["trigger"] | None = None
    off_on: tuple[Output, Output] = (-1.0, 1.0)


class Autopilot(Record, frozen=True):
    """The gains of PX4's cascade of controllers, along the x, y and z axes."""

    position_gain: Positives
    velocity_gain: Positives
    velocity_integral_gain: NonNegatives
    attitude_gain: Positives
    rate_gain: Positives
    rate_integral_gain: NonNegatives
    max_yaw_moment: Positive


class Sensors(Record, frozen=True):
    """The standard deviation of each reading, and the resolution of the encoders."""

    position: Positive
    attitude: Positive
    velocity: Positive
    body_rate: Positive
    joint_rate: Positive
    joint_steps: Annotated[int, msgspec.Meta(gt=0, le=1 << 30)]
    marker_position: MarkerNoise = 0.0005
    marker_attitude: Annotated[
        float, msgspec.Meta(gt=0, le=0.03, description="give rad, not degrees")
    ] = 0.001
    tip_marker: MarkerNoise = 0.0003
    marker_delay: Annotated[float, msgspec.Meta(ge=-0.02, le=0.1, description="give s, not ms")] = (
        0.0
    )
    accelerometer: Positive = 0.3
    gyroscope: Positive = 0.01


class Robot(Record, frozen=True, omit_defaults=True):
    """A multirotor with an overhead three-joint arm."""

    format_version: int
    name: str
    period: Annotated[float, msgspec.Meta(ge=0.002, le=0.02)]
    base: Base
    rotors: Rotors
    arm: Arm
    tool: Tool
    autopilot: Autopilot
    sensors: Sensors
    servos: Servos | None = None
    position_loop: PositionLoop | None = None
    mocap: Mocap | None = None

    def __post_init__(self) -> None:
        smallest, middle, largest = sorted(self.base.inertia)
        if smallest + middle < largest:
            raise ValueError("no body has one base.inertia over the sum of the other two")
        thrust = len(self.rotors.positions) * self.rotors.max_thrust
        if thrust < _MIN_THRUST_TO_WEIGHT * _GRAVITY * self.mass:
            raise ValueError(
                f"rotors.max_thrust must lift at least {_MIN_THRUST_TO_WEIGHT} times the whole mass"
            )
        if math.hypot(*self.tool.offset) > _MAX_TOOL_OFFSET * self.arm.fore.length:
            raise ValueError(
                "tool.offset must be under three quarters of arm.fore.length, in metres"
            )
        if self.position_loop and self.position_loop.delay > self.period:
            raise ValueError("position_loop.delay must be at most one period, in seconds")

    @property
    def mass(self) -> float:
        """The mass of the base, the arm and the tool together, kg."""
        arm = self.arm
        return self.base.mass + arm.yaw_mass + arm.upper.mass + arm.fore.mass + self.tool.mass


def _to_format_2(robot: Document) -> Document:
    """Format 2 only adds keys, and their defaults describe a robot of format 1."""
    return robot


ROBOT_FORMAT = Format(Robot, (_to_format_2,))


@cache
def _shipped(name: str) -> Robot:
    return read_toml(ROBOT_FILES[name], ROBOT_FORMAT)


def load_robot(source: Robot | PathLike | None = None) -> Robot:
    """Returns the robot in a TOML file, or the shipped robot of this name.

    A file comes before a shipped robot of the same name. None gives the reference robot, and a
    `Robot` is returned as it is. Raises `Error` if the file cannot be read or is not valid.
    """
    if source is None or (str(source) in ROBOT_FILES and not Path(str(source)).is_file()):
        return _shipped(str(source or "reference"))
    return source if isinstance(source, Robot) else read_toml(source, ROBOT_FORMAT)
