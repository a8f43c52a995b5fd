"""Finds the reach and the wind with which a refused route would be accepted."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from aeroctl import _core
from aeroctl.errors import RouteError
from aeroctl.robots.description import Link, Robot

_GROWTH = 1.3  # factor by which the links are lengthened, until they will do
_MAX_LENGTH = 3.0  # m of the two links together; no multirotor carries more
_LENGTH_STEP = 0.01  # m, of the two links together
_WIND_STEPS = 10  # in 1 m/s


def longer_arm(plan: Callable[[Robot], object], robot: Robot) -> str | None:
    """The shortest arm of the same proportions for which `plan` raises nothing, in words."""

    def accepts(steps: int) -> bool:
        return _succeeds(lambda: plan(_with_length(robot, steps * _LENGTH_STEP)))

    refused = math.floor((robot.arm.upper.length + robot.arm.fore.length) / _LENGTH_STEP)
    while not accepts(accepted := math.ceil(refused * _GROWTH) + 1):
        if accepted * _LENGTH_STEP > _MAX_LENGTH:
            return None
        refused = accepted
    longer = _with_length(robot, _last_accepted(accepts, accepted, refused) * _LENGTH_STEP)
    reach, arm = round(_core.Workspace(longer).reach, 3), longer.arm
    return f"a reach of {reach:g} m (links of {arm.upper.length:g} and {arm.fore.length:g} m)"


def lower_wind(plan: Callable[[float], object], most: float) -> str | None:
    """The strongest wind, up to `most` m/s, for which `plan` raises nothing, in words."""

    def accepts(steps: int) -> bool:
        return _succeeds(lambda: plan(steps / _WIND_STEPS))

    if not accepts(0):
        return None
    steps = _last_accepted(accepts, 0, math.floor(most * _WIND_STEPS) + 1)
    return f"a --max-wind of {steps / _WIND_STEPS:g} m/s"


def _succeeds(plan: Callable[[], object]) -> bool:
    try:
        plan()
    except RouteError:
        return False
    return True


def _last_accepted(accepts: Callable[[int], bool], accepted: int, refused: int) -> int:
    """Bisects to an accepted value whose neighbour on the side of `refused` is refused."""
    while abs(accepted - refused) > 1:
        middle = (accepted + refused) // 2
        accepted, refused = (middle, refused) if accepts(middle) else (accepted, middle)
    return accepted


def _with_length(robot: Robot, length: float) -> Robot:
    """The robot with both links stretched, to the millimetre, to `length` m together."""
    arm = robot.arm
    factor = length / (arm.upper.length + arm.fore.length)

    def stretched(link: Link) -> Link:
        return replace(link, length=max(round(link.length * factor, 3), link.length))

    return replace(robot, arm=replace(arm, upper=stretched(arm.upper), fore=stretched(arm.fore)))
