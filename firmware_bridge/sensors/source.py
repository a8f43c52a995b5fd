"""The interface of a source of motion capture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from aeroctl.flight.protocols import Clock
from aeroctl.robots.description import Robot


@dataclass(frozen=True, slots=True)
class MocapFrame:
    """One frame, in the stream's own axes and unit. What is not tracked is None or NaN."""

    time: float  # s when the cameras took it, on any steady clock
    position: ArrayLike | None  # of the base's rigid body
    attitude: ArrayLike | None  # quaternion (w, x, y, z), from that body to the stream's world
    tip: ArrayLike | None = None
    latency: float = 0.0  # s from then until it was sent, if the system says


class MocapSource(Protocol):
    """It is made as `Class(robot, clock)`, in a process of its own, and may use threads.

    If it raises once it has been made, it is closed and made again.
    """

    def read(self) -> MocapFrame | None:
        """The next frame, as soon as it arrives. It may wait for one, or return None."""

    def close(self) -> None: ...


SourceClass = Callable[[Robot, Clock], MocapSource]
