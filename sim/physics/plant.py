"""The simulated vehicle. It takes commands, and gives both observations and the true state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from aeroctl.geometry import Array
from aeroctl.measurements import Measurement
from aeroctl.messages import Command, Observation
from aeroctl.robots.description import Robot
from aeroctl.routing.surface import Surface
from aeroctl.sim.conditions import Disturbances
from aeroctl.sim.physics._inner import InnerLoop
from aeroctl.sim.physics.imu import InertialUnit
from aeroctl.sim.physics.markers import Markers
from aeroctl.sim.physics.mjcf import FOOT, GROUND, build_model

# Places in MuJoCo's arrays. The base's free joint comes first, and then the arm's three joints.
_JOINT_ANGLES = slice(7, 10)  # in qpos
_JOINT_DOFS = slice(6, 9)  # in qvel and the forces
_VERTICAL_DOF = 2
_ARM_JOINTS = slice(1, 4)  # in the model's list of joints


@dataclass(frozen=True)
class Hover:
    """A level hover at rest."""

    position: Array  # m, world frame
    yaw: float  # rad
    joints: Array  # rad


class Plant:
    """The robot in MuJoCo, under its autopilot.

    It starts in flight at `start`. If `ground` gives the ground's z in m, it starts instead with
    its rotors stopped and no torque on its arm. `random` draws the gusts and the sensor noise.
    The wall stands `wall_offset` m from where `wall` has it.
    """

    def __init__(
        self,
        robot: Robot,
        disturbances: Disturbances,
        start: Hover,
        random: np.random.Generator,
        wall: Surface | None = None,
        ground: float | None = None,
        wall_offset: Sequence[float] = (0, 0, 0),
    ) -> None:
        true_robot = disturbances.true_robot(robot)
        self.model = build_model(true_robot, disturbances.payload, wall, ground, wall_offset)
        self.data = mujoco.MjData(self.model)
        attitude = [np.cos(start.yaw / 2), 0, 0, np.sin(start.yaw / 2)]
        self.data.qpos[: _JOINT_ANGLES.stop] = [*start.position, *attitude, *start.joints]
        transmission = self.data.qpos[_JOINT_ANGLES.stop :].reshape(-1, 3)
        transmission[:] = start.joints
        mujoco.mj_forward(self.model, self.data)
        flying = ground is None
        torque = flying * self.data.qfrc_bias[_JOINT_DOFS]
        thrust = flying * self.data.qfrc_bias[_VERTICAL_DOF]
        if true_robot.arm.stiffness:
            transmission += torque / true_robot.arm.stiffness
        self.loop = InnerLoop(
            self.model, self.data, true_robot, disturbances, torque, thrust, random
        )
        marker_random, imu_random = random.spawn(2)
        self.markers = Markers(self.loop, true_robot, disturbances, marker_random)
        self.imu = InertialUnit(self.loop, true_robot, disturbances, imu_random)
        sources: dict[str, Callable[[], Measurement]] = {
            "base": self.markers.base,
            "tip": self.markers.tip,
            "imu": self.imu.read,
        }
        self._sources = [sources[name] for name in disturbances.sensors]
        self._geom_names = [self.model.geom(index).name for index in range(self.model.ngeom)]
        self.touching_ground = False
        self._tip: Array = self.data.site_xpos[0]
        self._joint_rates: Array = self.data.qvel[_JOINT_DOFS]
        self.strike: str | None = None  # the first collision, in words

    @property
    def time(self) -> float:
        """The simulated time, in s."""
        return self.loop.time

    @property
    def tip(self) -> Array:
        """The tip's true position, in m in the world frame."""
        return self._tip.copy()

    @property
    def joint_rates(self) -> Array:
        """The true joint rates, in rad/s."""
        return self._joint_rates.copy()

    @property
    def at_joint_limit(self) -> bool:
        """Whether a joint is outside its range."""
        joints = self.data.qpos[_JOINT_ANGLES]
        low, high = self.model.jnt_range[_ARM_JOINTS].T
        return bool(self.data.nl) and bool(((joints < low) | (joints > high)).any())

    def observe(self) -> Observation:
        """Reads the sensors, with their delays and noise."""
        measurements = [source() for source in self._sources]
        return Observation(self.loop.time, *self.loop.read(), measurements)

    def advance(self, command: Command) -> None:
        """Flies one control period."""
        self.loop.advance(
            command.torque,
            command.base_position,
            command.base_velocity,
            command.base_yaw,
            command.goal_angles,
        )
        self._update_contacts_and_tip()

    def run(self, steps: int) -> None:
        """Runs this many physics steps under the commands that `loop` last received."""
        self.loop.run(steps)
        self._update_contacts_and_tip()

    def _update_contacts_and_tip(self) -> None:
        self.touching_ground = False
        if self.data.ncon:
            for pair in self.data.contact.geom.tolist():
                first, second = (self._geom_names[index] for index in pair)
                if first == GROUND and second.startswith(FOOT):
                    self.touching_ground = True
                elif self.strike is None:
                    self.strike = f"{first} and {second} touched"
        mujoco.mj_kinematics(self.model, self.data)
        self.loop.record_tip()
