"""The policy file: one ONNX graph of both critics, with everything else in its metadata."""

import itertools
import platform
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from aeroctl import _core
from aeroctl.errors import PolicyError
from aeroctl.files import NonNegative, PathLike, Positive, Real, Record, read_bytes
from aeroctl.files.versions import Format
from aeroctl.geometry import Array
from aeroctl.robots.description import ROBOT_FORMAT, Robot

METADATA_KEY = "aeroctl"
MAX_POLICY_BYTES = 64 << 20  # about 200 times the shipped policy
SHIPPED_POLICY = Path(__file__).parent / "policies" / "reference.onnx"
_CPU_FOLDER = Path("/sys/devices/system/cpu")

# The share by which a robot's value may differ from the one that a policy was trained for. Each is
# the range that training randomises. The period must be the same, apart from rounding.
_RELATIVE_TOLERANCES = {
    "base.mass": 0.25,
    "base.inertia": 0.25,
    "arm.viscous_friction": 0.2,
    "arm.coulomb_friction": 0.2,
    "autopilot.position_gain": 0.2,
    "autopilot.attitude_gain": 0.25,
    "autopilot.rate_gain": 0.15,
    "period": 1e-6,
}
_DEFAULT_RELATIVE_TOLERANCE = 0.05
_MIN_QUOTED_TOLERANCE = 0.01  # a smaller share would be printed as 0%
# These values may be zero, where a share would allow no difference at all.
_ABSOLUTE_TOLERANCES = {
    "tool.mass": 0.03,  # kg
    "tool.offset": 0.02,  # m
}
# The critic sees nothing that depends on these. Most only shape the route or the guard.
_IGNORED_KEYS = {
    *("format_version", "name", "tool.standoff", "base.foot_depth", "rotors.radius"),
    *("rotors.spins", "rotors.positions", "rotors.min_thrust", "rotors.max_thrust"),
    *("arm.link_radius", "arm.min_angle", "arm.max_angle", "arm.stow", "servos"),
    *("tool.lead_time", "tool.actuator", "tool.off_on"),
    *("arm.encoder_offsets", "arm.zero_tolerance", "arm.stiffness_tolerance", "mocap"),
    *("arm.mount_offset", "arm.mount_tilt", "sensors.marker_delay", "sensors.tip_marker"),
    *("sensors.marker_position", "sensors.marker_attitude"),
    *("sensors.accelerometer", "sensors.gyroscope"),
    "base.drag",
}


class Reward(Record, frozen=True):
    """The weights of a tick's reward."""

    position_weight: Positive = 1.0
    error_radius: Positive = 0.003  # m of tip error at which the position reward is zero
    torque_weight: NonNegative = 0.001  # cost per N m of torque
    rate_weight: NonNegative = 0.001  # cost per (rad/s)^2 of joint rate
    violation_weight: NonNegative = 1.0  # cost of a joint outside its range
    change_weight: NonNegative = 0.1  # cost per (N m)^2 of torque change since the last tick


class Task(Record, frozen=True):
    """The actions, reward and discount that a critic was trained for."""

    # The torques that an action may add to or take from a joint, N m. Zero is always offered too.
    steps: Annotated[tuple[Positive, ...], msgspec.Meta(min_length=1, max_length=5)] = (
        0.018,
        0.055,
    )
    discount: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.85
    error_floor: NonNegative = 0.0003  # m of tip error that a rollout is assumed not to see
    reward: Reward = Reward()

    def residuals(self) -> Array:
        """Returns each action's torques, (actions, 3) in N m. They are added to the nominal law.

        The middle row is zero.
        """
        levels = sorted([0.0, *self.steps, *(-step for step in self.steps)])
        return np.array(list(itertools.product(levels, repeat=3)))


class MetaWeights(Record, frozen=True):
    """The two layers of the meta-policy, which picks the beam. A matrix has a row per output."""

    hidden: list[list[Real]]
    hidden_bias: list[Real]
    output: list[list[Real]]
    output_bias: list[Real]
    temperature: Positive


class Metadata(Record, frozen=True):
    """Everything in a policy file except the critics."""

    format_version: int
    robot: Robot
    task: Task
    meta: MetaWeights
    training: dict[str, Any]  # a record of how it was made, which the code does not use


POLICY_FORMAT = Format(Metadata, embedded={"robot": ROBOT_FORMAT}, error=PolicyError)


def _require_all_cores() -> None:
    """On ARM Linux, ONNX Runtime aborts or corrupts memory as it starts if a core is switched off.

    It sizes a table by the number of cores, and indexes it by their ids.
    """
    if platform.machine() != "aarch64" or not _CPU_FOLDER.is_dir():
        return
    online, present = ((_CPU_FOLDER / name).read_text().strip() for name in ("online", "present"))
    if online != present:
        raise PolicyError(
            f"only cores {online} of {present} are on, which crashes ONNX Runtime on ARM; switch "
            "them all on (on a Jetson, choose a power mode that has them all with nvpmodel)"
        )


@cache
def _load_runtime() -> None:
    """Gives the kernel the C library of the onnxruntime package, without importing the package."""
    _require_all_cores()
    package = find_spec("onnxruntime")
    folder = Path(package.origin).parent / "capi" if package and package.origin else None
    library = folder and next(folder.glob("libonnxruntime.*"), None)
    if not library:
        raise PolicyError("the ONNX Runtime library is missing; pip install 'onnxruntime>=1.23'")
    try:
        _core.OnnxSession.load_library(str(library))
    except _core.OnnxError as error:
        raise PolicyError(f"cannot load {library}: {error}; reinstall onnxruntime") from error


class Policy:
    """A loaded policy, which any number of trackers may share.

    Args:
        content: The bytes of a policy file.
        name: What errors call the policy.
        task: Replaces the file's own task. The studies need this, because a file cannot describe
            their actions.

    Raises:
        PolicyError: If the content is not a usable policy.
    """

    def __init__(self, content: bytes, name: str, task: Task | None = None) -> None:
        _load_runtime()
        self.name = name
        self.content = content
        try:
            self._session = _core.OnnxSession(content)
            text = self._session.metadata(METADATA_KEY)
            if not text:
                raise ValueError("it has no aeroctl metadata")
            self.metadata = POLICY_FORMAT.read_json(text, f"policy {name}")
            self._task = task or self.metadata.task
            self.planner()  # This checks that the graph, the task and the weights fit together.
        except (_core.OnnxError, msgspec.DecodeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise PolicyError(
                f"{name} is not a usable policy ({cause}); make one with aeroctl export"
            ) from error

    def planner(self) -> _core.Planner:
        """Returns a planner with buffers of its own, for one tracker."""
        return _core.Planner(
            self._session, list(self._task.residuals()), self._task, self.metadata.meta
        )

    def mismatch(self, robot: Robot) -> str | None:
        """Returns why the policy does not suit this robot, or None if it does."""
        trained = dict(_dotted_items(self.metadata.robot))
        for key, value in _dotted_items(robot):
            if key in _IGNORED_KEYS or value is trained.get(key):
                continue
            if value is None or trained.get(key) is None:
                return f"only {'the policy' if value is None else 'this robot'} has {key}"
            relative = _RELATIVE_TOLERANCES.get(key, _DEFAULT_RELATIVE_TOLERANCE)
            absolute = _ABSOLUTE_TOLERANCES.get(key, 0)
            if np.allclose(value, trained[key], relative, absolute):
                continue
            tolerance = absolute or format(relative, ".0%")
            within = f" (within {tolerance})" if relative >= _MIN_QUOTED_TOLERANCE else ""
            return f"it was trained for {key} = {trained[key]}{within}, and this robot has {value}"
        return None


def _dotted_items(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value of nested records, with a key such as "arm.upper.length"."""
    for key, value in msgspec.structs.asdict(record).items():
        if isinstance(value, Record) and key not in _IGNORED_KEYS:
            yield from _dotted_items(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@cache
def shipped_policy() -> Policy:
    """Returns the policy that comes with aeroctl, which suits the reference robot."""
    return load_policy(SHIPPED_POLICY)


def load_policy(source: Policy | PathLike) -> Policy:
    """Returns the policy in this ONNX file. A `Policy` is returned as it is.

    Raises `Error` if the file cannot be read, and `PolicyError` if it is not a usable policy.
    """
    if isinstance(source, Policy):
        return source
    return Policy(read_bytes(source, MAX_POLICY_BYTES), str(source))
