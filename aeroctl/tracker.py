"""The controller: one call a tick, from an observation to a command."""

import math
import warnings
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, Literal

from aeroctl import _core
from aeroctl.curves.curve import Curve
from aeroctl.errors import CurveError, Error, PolicyError
from aeroctl.files import PathLike
from aeroctl.messages import Command, Observation
from aeroctl.policy import Policy, load_policy, shipped_policy
from aeroctl.robots.description import Robot, load_robot
from aeroctl.routing.load_limits import check_load
from aeroctl.routing.route import plan_route
from aeroctl.routing.volume import Volume
from aeroctl.tuning import Tuning, tuning_for

Beam = Literal["adaptive", "nominal"] | tuple[int, int]

_NAMED_BEAMS = {"adaptive": _core.ADAPTIVE, "nominal": _core.NOMINAL}
_readings = attrgetter(
    *("time", "joints", "joint_rates", "pose_time", "position", "attitude", "velocity"),
    *("body_rates", "measurements"),
)


class Tracker:
    """Keeps the arm's tip on a curve. It approaches, tracks, retreats and stows.

    The flight starts at the first `step`, from any hover that is clear of the wall and with the
    arm in any pose.

    Args:
        curve: What the tip follows, in the world frame.
        speed: The tip's speed along the curve, m/s.
        robot: A file or a loaded `Robot`. The default is the reference robot.
        policy: A file or a loaded `Policy`. The default is the shipped policy.
        beam: "adaptive", a fixed (width, depth), or "nominal" for the law alone.
        budget: The seconds after which a step starts no further depth of search. With None, the
            search is never cut short.
        volume: If given, a route that leaves it or comes near its floor is refused.
        tuning: The settings of the estimator and the law. The default suits the robot's period.
        max_wind: The strongest mean wind to fly in, m/s. The route leaves room for it, and the
            flight ends if the wind is clearly stronger. With None, it leaves 0.25 m.

    Raises:
        aeroctl.Error: The robot cannot fly the curve, or the policy does not suit the robot.
    """

    def __init__(
        self,
        curve: Curve,
        speed: float = 0.3,
        *,
        robot: Robot | PathLike | None = None,
        policy: Policy | PathLike | None = None,
        beam: Beam = "adaptive",
        budget: float | None = None,
        volume: Volume | None = None,
        tuning: Tuning | None = None,
        max_wind: float | None = None,
    ) -> None:
        if not isinstance(curve, Curve):
            raise CurveError(f"the curve is a {type(curve).__name__}; wrap it in aeroctl.Curve")
        self.curve, self.speed = curve, speed
        self.robot = load_robot(robot)
        self.route = plan_route(curve, speed, self.robot, max_wind)
        check_load(self.route.first_joints, self.robot)
        self.volume = volume
        if volume:
            volume.check(self.route, self.robot)
        self.beam = beam
        self._beam = _beam_size(beam)
        self._budget = math.inf if budget is None else _checked_budget(budget)
        self.policy = _policy_for(self.robot, policy, wanted=self._beam != _core.NOMINAL)
        self.planner = self.policy.planner() if self.policy else None
        self.tuning = tuning or tuning_for(self.robot)
        self.kernel = _core.Tracker(self.robot, self.tuning, self.route, self.planner)
        self.started = False  # whether it has given a command
        self.stop_reason: str | None = None

    def step(
        self, observation: Observation, *, budget: float | None = None, beam: Beam | None = None
    ) -> Command:
        """Runs one control tick. `budget` and `beam` replace the tracker's for this tick alone.

        Bad sensor values never raise: a brief glitch is tolerated, and a lasting one aborts the
        flight. A field that is missing or has the wrong shape raises `aeroctl.Error`.
        """
        width, depth = self._beam if beam is None else _beam_size(beam)
        seconds = self._budget if budget is None else _checked_budget(budget)
        try:
            return self._command(self.kernel.step(_readings(observation), width, depth, seconds))
        except (ValueError, AttributeError) as error:
            raise Error(f"bad observation: {error}; see aeroctl.Observation") from error

    def stop(self, reason: str = "requested") -> None:
        """Turns the tool off, retreats and stows. Any thread or signal handler may call it."""
        self.stop_reason = self.stop_reason or reason or "requested"
        self.kernel.stop()

    def sense(self, observation: Observation) -> bool:
        """The first half of a step, for learners. Returns whether the tip law is in charge."""
        return self.kernel.sense(_readings(observation))

    def act(self, residual: Any) -> Command:
        """The second half. It adds three torques, N m, to the nominal law's, before the guard."""
        return self._command(self.kernel.act(residual))

    def _command(self, fields: tuple[Any, ...]) -> Command:
        torque, position, velocity, yaw, tool, phase, bits, beam, stowed, goals = fields
        self.started = True
        faults: tuple[str, ...] = (f"stopped: {self.stop_reason}",) if self.stop_reason else ()
        if bits:
            faults += tuple(name for bit, name in enumerate(_core.FAULTS) if bits >> bit & 1)
        return Command(
            torque, position, velocity, yaw, tool, _core.PHASES[phase], faults, beam, stowed, goals
        )


def _beam_size(beam: Beam) -> tuple[int, int]:
    if isinstance(beam, str) and beam in _NAMED_BEAMS:
        return _NAMED_BEAMS[beam]
    if isinstance(beam, tuple | list) and len(beam) == 2:
        width, depth = beam
        whole = isinstance(width, int | Integral) and isinstance(depth, int | Integral)
        if whole and 1 <= width <= _core.MAX_WIDTH and 1 <= depth <= _core.MAX_DEPTH:
            return int(width), int(depth)
    raise Error(
        f'the beam is {beam!r}; give "adaptive", "nominal", or (width, depth) '
        f"from (1, 1) to ({_core.MAX_WIDTH}, {_core.MAX_DEPTH})"
    )


def _checked_budget(budget: float) -> float:
    """A negative budget is allowed, because a loop that is running late passes one."""
    if not isinstance(budget, float | Real) or math.isnan(budget):
        raise Error(f"the budget is {budget!r}; give seconds, or None")
    return max(float(budget), 0.0)


def _policy_for(robot: Robot, source: Policy | PathLike | None, *, wanted: bool) -> Policy | None:
    policy = shipped_policy() if source is None else load_policy(source)
    mismatch = policy.mismatch(robot)
    if mismatch is None:
        return policy
    if source is not None:
        raise PolicyError(
            f"policy {policy.name} does not suit robot {robot.name!r}: {mismatch}; "
            "train one for this robot, or name none to fly the nominal law"
        )
    if wanted:
        warnings.warn(
            f"flying the nominal law, as the shipped policy does not suit robot {robot.name!r}: "
            f"{mismatch}",
            stacklevel=3,
        )
    return None
