"""PX4 parameters: their form on the wire, the shipped file, and the check against it."""

import struct
from pathlib import Path

from aeroctl.firmware_bridge.autopilot.allocation import full_moments
from aeroctl.firmware_bridge.link import Message, mavlink, payload_of
from aeroctl.flight.protocols import Finding
from aeroctl.robots.description import Robot

PARAMS_FILE = Path(__file__).parents[1] / "px4.params"
GAIN_TOLERANCE = 0.2  # the share by which a gain may differ from the robot file's
_RATE_AXES = ("ROLL", "PITCH", "YAW")
_RATE_TERMS = {"P": "rate_gain", "I": "rate_integral_gain"}  # each one's key in the robot file
_RATE_DIGITS = 3  # significant digits of a converted gain
_OVERRIDE_SPEED_SINCE = (1, 18)  # the release in which MAN_OVERRIDE_SPD replaced COM_RC_OVERRIDE
_MAX_OVERRIDE_SPEED = 1.0  # stick travel per s that takes over; it is PX4's default
_VISION_VELOCITY = 4  # the bit of EKF2_EV_CTRL that only some motion capture systems can feed
# The check that a parameter belongs to, by how its name begins. The first match counts.
_TOPICS = {
    "gains": ("MC_", "MPC_"),
    "estimator": ("EKF2_",),
    "stick override": ("COM_RC_OVERRIDE", "MAN_OVERRIDE_SPD"),
    "failsafe": ("",),
}

Value = int | float

# Each gain's place in the robot file's autopilot table: its key, and the axes that it serves.
GAINS = {
    "MPC_XY_P": ("position_gain", (0, 1)),
    "MPC_Z_P": ("position_gain", (2,)),
    "MPC_XY_VEL_P_ACC": ("velocity_gain", (0, 1)),
    "MPC_Z_VEL_P_ACC": ("velocity_gain", (2,)),
    "MPC_XY_VEL_I_ACC": ("velocity_integral_gain", (0, 1)),
    "MPC_Z_VEL_I_ACC": ("velocity_integral_gain", (2,)),
    "MC_ROLL_P": ("attitude_gain", (0,)),
    "MC_PITCH_P": ("attitude_gain", (1,)),
    "MC_YAW_P": ("attitude_gain", (2,)),
}


def value_of(message: Message) -> Value:
    """An integer travels as its own four bytes in the float field, so it is read from the frame."""
    whole = message.param_type == mavlink.MAV_PARAM_TYPE_INT32
    value: Value = struct.unpack_from("<i" if whole else "<f", payload_of(message, 4))[0]
    return value


def on_the_wire(value: Value) -> tuple[float, int]:
    """The float field and the type of a parameter message."""
    if isinstance(value, int):
        return struct.unpack("<f", struct.pack("<i", value))[0], mavlink.MAV_PARAM_TYPE_INT32
    return value, mavlink.MAV_PARAM_TYPE_REAL32


def wanted_parameters(robot: Robot, release: tuple[int, ...] = (1, 17)) -> dict[str, Value]:
    """The shipped file for this release of PX4, with this robot's gains."""
    wanted: dict[str, Value] = {}
    for line in PARAMS_FILE.read_text().splitlines():
        if not line.startswith("#"):
            _, _, name, text, kind = line.split("\t")
            wanted[name] = int(text) if int(kind) == mavlink.MAV_PARAM_TYPE_INT32 else float(text)
    if release >= _OVERRIDE_SPEED_SINCE:
        del wanted["COM_RC_OVERRIDE"]
        wanted["MAN_OVERRIDE_SPD"] = _MAX_OVERRIDE_SPEED
    gains, moments = robot.autopilot, full_moments(robot.rotors)
    wanted |= {name: getattr(gains, key)[axes[0]] for name, (key, axes) in GAINS.items()}
    for term, key in _RATE_TERMS.items():
        for axis, gain in zip(_RATE_AXES, getattr(gains, key) / moments, strict=True):
            wanted[f"MC_{axis}RATE_{term}"] = float(f"{gain:.{_RATE_DIGITS}g}")
    return wanted


def parameter_findings(wanted: dict[str, Value], found: dict[str, Value]) -> list[Finding]:
    """One finding for each topic. `found` lacks the parameters that PX4 did not report."""
    wrong: dict[str, list[str]] = {topic: [] for topic in _TOPICS}
    for name in wanted:
        topic = next(topic for topic, starts in _TOPICS.items() if name.startswith(starts))
        if problem := _problem(name, wanted[name], found):
            wrong[topic].append(problem)
    remedy = f"; set that, or load {PARAMS_FILE} in QGroundControl"
    remedies = {"gains": "; set that in PX4, or give the robot file the gains that PX4 has"}
    return [
        Finding(topic, False, ", ".join(problems) + remedies.get(topic, remedy))
        if problems
        else Finding(topic, True, "as required")
        for topic, problems in wrong.items()
    ]


def _problem(name: str, wanted: Value, found: dict[str, Value]) -> str | None:
    if name not in found:
        return f"{name} was not reported"
    value, tolerance = found[name], 1e-6
    if name.endswith("RATE_K"):
        return None  # it counts in the gains that it multiplies
    if name.endswith(("RATE_P", "RATE_I")):
        tolerance, factor = GAIN_TOLERANCE, name[:-1] + "K"
        if found.get(factor, 1) != 1:
            name, value = f"{name} times {factor}", value * found[factor]
    elif name in GAINS:
        tolerance = GAIN_TOLERANCE
    elif (name == "EKF2_EV_CTRL" and value == wanted + _VISION_VELOCITY) or (
        name == "MAN_OVERRIDE_SPD" and 0 < value < wanted
    ):
        return None
    if abs(value - wanted) <= tolerance * abs(wanted):
        return None
    return f"{name} is {value:g}, not {wanted:g}"
