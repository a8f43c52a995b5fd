"""Everything that the SITL server simulates. Its owner decides how fast its time passes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import msgspec
import numpy as np

from aeroctl.firmware_bridge.simulator import ServoRequest, SimulatorState
from aeroctl.firmware_bridge.transport import Tcp, Transport
from aeroctl.geometry import facing_yaw
from aeroctl.robots.mocap import SIMULATED_MOCAP
from aeroctl.sim.conditions import draw_condition
from aeroctl.sim.physics.plant import Hover, Plant
from aeroctl.sim.sitl.bad_link import BadLink
from aeroctl.sim.sitl.emulator.estimator import Estimator
from aeroctl.sim.sitl.emulator.px4 import EmulatedPx4
from aeroctl.sim.sitl.emulator.vision import VisionInput
from aeroctl.sim.sitl.hil import HilPx4
from aeroctl.sim.sitl.injection import COMPANION_INJECTIONS, Schedule
from aeroctl.sim.sitl.lockstep.process import Px4Process
from aeroctl.sim.sitl.lockstep.px4 import LockstepPx4
from aeroctl.sim.sitl.mocap.cameras import Cameras
from aeroctl.sim.sitl.position_source import PositionSource
from aeroctl.sim.sitl.scene import Scene
from aeroctl.sim.sitl.servos import SimulatedServos

_GUST_FORCE = 7.0  # N
_WINDS = {"wind-12": 12.0, "wind-9": 9.0}  # m/s, the strongest first
_GUSTINESS = 2 / 7  # the gusts' standard deviation over the mean wind, as in the harsh condition
_WALL_ERROR = 0.12  # m
_STRAP_STIFFNESS = 20.0  # N m/rad
_NEAR_WALL = 0.02  # m beyond the standoff, within which the tip counts as being at the wall


class Autopilot(Protocol):
    def before_step(self) -> None:
        """Does what is due before the next physics step."""

    def serve(self, lead: float = 0.0) -> None:
        """Answers what has arrived. The true time is `lead` seconds past the last physics step."""


class World:
    """`link` leads to the companion computer or, with `real_px4`, to PX4's simulator port.

    `port` is the simulator's own, on which a `SimulatorClient` reaches the arm. With a `process`,
    that real PX4 takes the emulator's place, and the companion shares its clock.
    """

    def __init__(
        self,
        scene: Scene,
        link: Transport,
        port: Transport,
        *,
        real_px4: bool = False,
        process: Px4Process | None = None,
    ) -> None:
        self.scene, self._port, robot = scene, port, scene.robot
        weather_random, plant_random, link_random = np.random.default_rng(scene.seed).spawn(3)
        disturbances = scene.condition
        if isinstance(disturbances, str):
            disturbances = draw_condition(disturbances, weather_random)
        if real_px4 or process:
            # PX4 stamps motion capture as it arrives, so here it is given without delay.
            disturbances = replace(disturbances, pose_delay=0.0, stamp_error=0.0, imu_latency=0.0)
        disturbances = replace(disturbances, marker_latency=0.0)  # the cameras add their own
        start = Hover(
            np.add(scene.start, [0, 0, scene.hover or robot.base.foot_depth]),
            facing_yaw(scene.wall.normal_at(scene.start)),
            np.array(robot.arm.stow),
        )
        wall = None if scene.site else scene.wall
        self.schedule, normal = Schedule(scene.faults), scene.wall.normal_at(scene.start)
        offset = (_WALL_ERROR * ("wall-nearer" in self.schedule.active) * normal).tolist()
        self.plant = Plant(robot, disturbances, start, plant_random, wall, scene.start[2], offset)
        if scene.site:  # nothing drives the arm in a search, so it is strapped in its stow
            self.plant.model.jnt_stiffness[1:4] = _STRAP_STIFFNESS
            self.plant.model.qpos_spring[7:10] = robot.arm.stow
        self._wind = self._usual_wind = (disturbances.wind, disturbances.gust)
        source_random, sensor_random = link_random.spawn(2)
        self.source = source = PositionSource(self.schedule, normal, source_random)
        self.cameras: Cameras | None = None
        if scene.mocap:
            table = robot.mocap or SIMULATED_MOCAP
            self.cameras = Cameras(self.plant, table, source, self.schedule, source_random)
        direct = None if scene.mocap else source  # what reaches PX4 without the companion
        self.servos = SimulatedServos(self.plant, robot, self.schedule)
        self.step_time = float(self.plant.model.opt.timestep)
        self.pilot: Callable[[float], None] = lambda _: None  # is called with the time
        self.autopilot: Autopilot
        bad_link = BadLink(link, self.schedule, lambda: self.plant.time, link_random)
        if process:
            hil = HilPx4(self.plant, robot, process.simulator, direct, sensor_random)
            self.autopilot = LockstepPx4(self.plant, hil, process, bad_link, self.schedule)
        elif real_px4:
            assert isinstance(link, Tcp)
            self.autopilot = HilPx4(self.plant, robot, link, direct, sensor_random)
        else:
            vision = VisionInput(self.plant, source_random)
            self.autopilot = emulated = EmulatedPx4(
                self.plant,
                robot,
                bad_link,
                self.schedule,
                scene.site,
                Estimator(self.plant, robot, direct or vision.source, sensor_random),
                vision,
            )
            if scene.hover:
                emulated.commander.begin_hovering()

    def advance_to(self, time: float) -> None:
        """Runs the physics to the step nearest this time, then answers what has arrived."""
        plant = self.plant
        while plant.time < time - self.step_time / 2:
            if self.schedule.injections:
                self._inject()
            if self.cameras:
                self.cameras.before_step()
            self.autopilot.before_step()
            self.servos.before_step()
            plant.run(1)
        if self.cameras:
            self.cameras.serve(time)
        self._serve_port(time - plant.time)
        self.autopilot.serve(time - plant.time)
        self.pilot(plant.time)

    def _inject(self) -> None:
        plant, wall, schedule = self.plant, self.scene.wall, self.schedule
        near = self.scene.robot.tool.standoff + _NEAR_WALL
        before = schedule.active
        schedule.update(
            plant.time, tip_at_wall=schedule.waiting and bool(wall.distance(plant.tip) < near)
        )
        self.source.update(self.step_time)
        if "gust" in schedule.active:
            plant.loop.set_external_force(-_GUST_FORCE * wall.normal_at(plant.tip))
        elif "gust" in before:
            plant.loop.set_external_force(np.zeros(3))
        winds = (
            (speed, speed * _GUSTINESS) for name, speed in _WINDS.items() if name in schedule.active
        )
        if (wind := next(winds, self._usual_wind)) != self._wind:
            self._wind = wind
            plant.loop.set_wind(*wind)

    def _serve_port(self, lead: float) -> None:
        while received := self._port.receive():
            data, peer = received
            try:
                request = msgspec.msgpack.decode(data, type=ServoRequest)
            except msgspec.DecodeError:
                continue
            self.servos.obey(request)
            if number := request.number:
                faults = [name for name in COMPANION_INJECTIONS if name in self.schedule.active]
                state = SimulatorState(number, self.plant.tip.tolist(), self.plant.strike, faults)
                state.position_servos = self.servos.by_position
                for message in (state, self.servos.reply(number, lead)):
                    self._port.send(msgspec.msgpack.encode(message), peer)
