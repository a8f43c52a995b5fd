"""The plant as the physics of a real PX4 SITL, in lockstep over its simulator link."""

import math
import select

import numpy as np

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.frames import flip, flip_attitude, place_at
from aeroctl.firmware_bridge.link import MavlinkChannel, mavlink
from aeroctl.firmware_bridge.transport import Tcp
from aeroctl.geometry import Array, rotate
from aeroctl.robots.description import Robot
from aeroctl.sim.physics.imu import IMU_PERIOD
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.emulator.odometry import covariance
from aeroctl.sim.sitl.position_source import GPS_SIGMAS, SOURCE_PERIOD, PositionSource

GPS_ORIGIN = (47.398, 8.546, 488.0)  # latitude, longitude and m above the sea of the world's origin
_GPS_PERIOD = 0.1  # s
_EARTH_FIELD = np.array([0.215, -0.013, -0.431])  # gauss there, in the world frame
_IMU_FIELDS = 0x003F  # bits of HIL_SENSOR's fields_updated
_COMPASS_FIELDS = 0x01C0
_BAROMETER_FIELDS = 0x1A00
# PX4 stores the IMU's readings as int16 and does not clamp them.
_MAX_FORCE = 150.0  # m/s^2
_MAX_RATE = math.radians(1990)  # rad/s
# PX4 takes a sensor without noise to be stuck.
_FIELD_NOISE = 0.002  # gauss
_PRESSURE_NOISE = 0.01  # hPa
_STEP_TIMEOUT = 30.0  # s for PX4 to answer one step


class HilPx4:
    """Sends the IMU, the barometer and any `source`, and takes the motors' commands."""

    def __init__(
        self,
        plant: Plant,
        robot: Robot,
        transport: Tcp,
        source: PositionSource | None,
        random: np.random.Generator,
    ) -> None:
        self._plant, self._rotors = plant, robot.rotors
        self._source, self._random = source, random
        self._pose: tuple[Array, Array] | None = None  # as motion capture last gave it
        self._tcp, self._link = transport, MavlinkChannel(transport, 1, 200)
        self._steps, self._in_lockstep = 0, False
        self.boot_time = 0.0  # s on PX4's clock when the world's began
        self.armed = False
        self.controls = np.zeros(16)  # PX4's outputs, of which the first four are the motors

    @property
    def time(self) -> float:
        """PX4's clock, in s."""
        return self._steps * IMU_PERIOD

    @property
    def due(self) -> bool:
        """Whether the world has reached the IMU's next sample."""
        return self.boot_time + self._plant.time > self.time + IMU_PERIOD - 1e-9

    @property
    def slow_step(self) -> bool:
        """Whether the last step carried the barometer and motion capture."""
        return self._steps % round(SOURCE_PERIOD / IMU_PERIOD) == 0

    def serve(self, lead: float = 0.0) -> None:
        """Nothing is due between steps: the companion talks to PX4 itself."""

    def before_step(self) -> None:
        if self.due:
            self.step()

    def step(self) -> None:
        """Moves PX4's clock on by one sample of the IMU."""
        self._steps += 1
        stamp, slow = round(self.time * 1e6), self.slow_step
        source = self._source
        slow_fields = _BAROMETER_FIELDS | _COMPASS_FIELDS * bool(source and source.gps)
        self._send_sensors(stamp, _IMU_FIELDS | slow_fields * slow)
        if source and not source.silent:
            if source.gps and self._steps % round(_GPS_PERIOD / IMU_PERIOD) == 0:
                self._send_fix(source, stamp)
            elif slow and not source.gps:
                self._send_pose(source, stamp)
        # PX4 answers nothing until it has booted, and from then on answers every step.
        while not self._handle_motors() and self._in_lockstep:
            if self._tcp.ended or not select.select([self._tcp.socket], [], [], _STEP_TIMEOUT)[0]:
                raise LinkError("PX4 has stopped answering the simulator; see its own output")

    def _send_sensors(self, stamp: int, fields: int) -> None:
        qpos, imu, normal = self._plant.data.qpos, self._plant.imu.read(), self._random.normal
        to_body, field = qpos[3:7] * [1, -1, -1, -1], np.zeros(3)
        if fields & _COMPASS_FIELDS:
            field = rotate(to_body, _EARTH_FIELD) + normal(0, _FIELD_NOISE, 3)
        self._link.out.hil_sensor_send(
            stamp,
            *flip(imu.specific_force).clip(-_MAX_FORCE, _MAX_FORCE),
            *flip(imu.body_rates).clip(-_MAX_RATE, _MAX_RATE),
            *flip(field),
            1013.25 * (1 - 2.25577e-5 * qpos[2]) ** 5.25588 + normal(0, _PRESSURE_NOISE),
            0,
            qpos[2],
            20.0,
            fields,
        )

    def _send_fix(self, source: PositionSource, stamp: int) -> None:
        data = self._plant.data
        position = data.qpos[:3] + source.shift + source.error
        fields = [
            *np.multiply(place_at(GPS_ORIGIN, position), 1e7),
            1e3 * (GPS_ORIGIN[2] + position[2]),
            *100 * GPS_SIGMAS[1:],
            100 * math.hypot(*data.qvel[:2]),
            *100 * flip(data.qvel[:3]),
        ]
        fix, unknown_course, satellites = mavlink.GPS_FIX_TYPE_3D_FIX, 65_535, 12
        self._link.out.hil_gps_send(stamp, fix, *map(round, fields), unknown_course, satellites)

    def _send_pose(self, source: PositionSource, stamp: int) -> None:
        if not source.frozen or self._pose is None:
            _, _, _, position, attitude, *_ = self._plant.loop.read(fresh=True)
            self._pose = position + source.shift + source.error, attitude
        position, attitude = self._pose
        self._link.out.odometry_send(
            stamp,
            mavlink.MAV_FRAME_LOCAL_NED,
            mavlink.MAV_FRAME_BODY_FRD,
            *flip(position),
            flip_attitude(attitude).tolist(),
            *[math.nan] * 6,
            covariance([source.stated_sigma**2] * 3),
            covariance([]),
            source.resets % 256,
            mavlink.MAV_ESTIMATOR_TYPE_VISION,  # PX4 silently ignores MOCAP
            100,
        )

    def _handle_motors(self) -> bool:
        heard = False
        for message, _ in self._link.messages():
            if message.get_type() == "HIL_ACTUATOR_CONTROLS":
                heard = self._in_lockstep = True
                self.armed = bool(message.mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
                self.controls = np.array(message.controls)
                shares = np.fmin(np.fmax(self.controls[:4], 0), 1)  # NaN stops a motor
                self._plant.loop.set_thrusts(shares * self._rotors.max_thrust)
        return heard
