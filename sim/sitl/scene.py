"""What the simulator is set up with: the robot, the weather, the wall and the injected faults."""

from dataclasses import dataclass, field

import numpy as np

from aeroctl.errors import Error
from aeroctl.robots.description import Robot
from aeroctl.routing.plane import Plane
from aeroctl.routing.surface import Surface
from aeroctl.sim.conditions import Disturbances, check_condition
from aeroctl.sim.sitl.emulator.navigator import Place
from aeroctl.sim.sitl.injection import MARKER_INJECTIONS, REAL_PX4_INJECTIONS, parse_injection

_MIN_START_DISTANCE = 0.5  # m from the wall


@dataclass(frozen=True)
class Scene:
    """Places are in m in the world frame. The vehicle starts facing the wall."""

    robot: Robot
    condition: str | Disturbances = "gusty"  # a name is drawn from with the seed
    seed: int = 0
    faults: tuple[str, ...] = ()  # each as NAME[@[START][+SECONDS[/PERIOD]]]
    wall: Surface = field(default_factory=lambda: Plane(np.array([-1.0, 0.0, 0.0]), -0.1))
    start: tuple[float, float, float] = (-1.5, 0.0, 0.0)  # a point on the ground
    hover: float | None = None  # the height of a pilot's hover above that point, to start in
    site: Place | None = None  # where on Earth the start is; with this, the wall is left out
    mocap: bool = False  # whether motion capture goes to the companion, and not to PX4

    def check(self, *, real_px4: bool = False) -> None:
        """Raises `aeroctl.Error` if this cannot be simulated."""
        names = {parse_injection(text).name for text in self.faults}
        if isinstance(self.condition, str):
            check_condition(self.condition)
        if real_px4 and (self.hover or names - set(REAL_PX4_INJECTIONS)):
            raise Error(
                "with a real PX4 the vehicle starts on the ground, and the faults are "
                f"{', '.join(REAL_PX4_INJECTIONS)}"
            )
        if not self.mocap and (markers := names & set(MARKER_INJECTIONS)):
            raise Error(f"the fault {min(markers)} needs a stream of markers; add --mocap")
        if self.mocap and (self.hover or self.site or "gps-only" in names):
            raise Error(
                "--mocap starts on the floor of a room; leave out --hover, --site and gps-only"
            )
        if self.site and (real_px4 or not (abs(self.site[0]) < 90 and abs(self.site[1]) <= 180)):
            raise Error(
                "a site is a latitude and a longitude in degrees, and only for the emulated PX4"
            )
        distance = float(self.wall.distance(self.start))
        finite = np.isfinite([*self.start, distance, self.hover or 0]).all()
        if not finite or distance < _MIN_START_DISTANCE:
            raise Error(
                f"the vehicle cannot start at {self.start}; put it {_MIN_START_DISTANCE} m or "
                "more before the wall"
            )
