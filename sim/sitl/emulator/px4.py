"""The emulated PX4's MAVLink interface: its answers and its streams."""

import math
import struct
from collections.abc import Callable

import numpy as np

from aeroctl.firmware_bridge.autopilot.events import (
    EVENT_CRC_EXTRA,
    EVENT_FIELDS,
    EVENT_ID,
    event_id,
)
from aeroctl.firmware_bridge.autopilot.imu import HALF_PERIOD
from aeroctl.firmware_bridge.autopilot.modes import CUSTOM_MODES, MODES
from aeroctl.firmware_bridge.autopilot.parameters import on_the_wire, value_of
from aeroctl.firmware_bridge.autopilot.px4 import SIMULATION_UID
from aeroctl.firmware_bridge.frames import flip, place_at
from aeroctl.firmware_bridge.link import MavlinkChannel, Message, mavlink
from aeroctl.firmware_bridge.missions.items import MISSION
from aeroctl.firmware_bridge.transport import Transport
from aeroctl.messages import Setpoint
from aeroctl.robots.description import Robot
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.emulator.commander import ACCEPTED, STICK_MODES, Commander
from aeroctl.sim.sitl.emulator.estimator import Estimator
from aeroctl.sim.sitl.emulator.mission_server import MissionServer
from aeroctl.sim.sitl.emulator.navigator import Place
from aeroctl.sim.sitl.emulator.odometry import Odometry
from aeroctl.sim.sitl.emulator.outputs import Outputs
from aeroctl.sim.sitl.emulator.vision import VisionInput
from aeroctl.sim.sitl.injection import Schedule, battery_percent
from aeroctl.sim.sitl.position_source import GPS_PARAMETERS

BOOT_TIME = 5.0  # s on PX4's clock when the simulation starts
RELEASE = 0x011100FF  # 1.17.0
_FORCE = 21196  # the parameter that makes a disarm command work in flight
_IMU_FIELDS = 0x3F  # the bits of HIGHRES_IMU's fields_updated
_MODE_NAMES = {numbers: name for name, numbers in MODES.items()}


class EmulatedPx4:
    def __init__(
        self,
        plant: Plant,
        robot: Robot,
        transport: Transport,
        schedule: Schedule,
        site: Place | None,
        estimator: Estimator,
        vision: VisionInput,
    ) -> None:
        self._vision = vision
        self._plant, self._schedule, self._period = plant, schedule, robot.period
        self._link = MavlinkChannel(transport, 1, 1)
        self.estimator, stock = estimator, "default-params" in schedule.active
        self.commander = Commander(plant, robot, estimator, site, stock=stock)
        if "gps-only" in schedule.active:
            self.commander.parameters |= GPS_PARAMETERS
        self.missions = MissionServer(self._link, self.commander.navigator, lambda: plant.time)
        self.odometry = Odometry(plant, self._link, estimator, BOOT_TIME)
        self._streams: dict[int, tuple[Callable[[], None], float]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: (self._send_heartbeat, 1.0),
            mavlink.MAVLINK_MSG_ID_ODOMETRY: (self.odometry.send, 1 / 30),
            mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: (
                lambda: self.odometry.send_status(at_rest=not self.armed and plant.touching_ground),
                1.0,
            ),
            mavlink.MAVLINK_MSG_ID_CURRENT_MODE: (self._send_mode, 2.0),
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: (self._send_landed_state, 0.2),
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: (self._send_health, 0.2),
            mavlink.MAVLINK_MSG_ID_TIMESYNC: (
                lambda: self._link.out.timesync_send(0, self._nanoseconds),
                0.1,
            ),
        }
        # It is sent only when asked for, which spares the flights that do not use it.
        self._streams[mavlink.MAVLINK_MSG_ID_HIGHRES_IMU] = self._send_imu, math.inf
        if site:
            self._streams[mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT] = self._send_place, 0.2
            self._streams[mavlink.MAVLINK_MSG_ID_MISSION_CURRENT] = self._send_progress, 1.0
        self._intervals = {number: interval for number, (_, interval) in self._streams.items()}
        self._due = dict.fromkeys(self._streams, 0.0)
        self._due[mavlink.MAVLINK_MSG_ID_HIGHRES_IMU] = math.inf
        self._flown_at, self._event_count = -math.inf, 0
        self.outputs = Outputs(self.commander)
        self._mode_sent: tuple[str, str, float] = ("", "", -math.inf)

    @property
    def armed(self) -> bool:
        return self.commander.armed

    @property
    def mode(self) -> str:
        return self.commander.mode

    @property
    def _nanoseconds(self) -> int:
        return round((BOOT_TIME + self._plant.time) * 1e9)

    def before_step(self) -> None:
        now, commander, begun = self._plant.time, self.commander, self._schedule.begun
        self._vision.update()
        self.estimator.update()
        commander.arming_denied = "arming-denied" in self._schedule.active
        commander.set_kill_switch(engaged="kill-switch" in self._schedule.active)
        if "pilot-takeover" in begun:
            commander.handle_sticks(moved=False)
            commander.set_mode("Position")
        if now - self._flown_at > self._period - 1e-9:
            self._flown_at = now
            commander.fly()
            self.missions.update()
        self._send_events()
        self.odometry.update(now)
        self.outputs.update(now)
        for number, (send, _) in self._streams.items():
            if now >= self._due[number] - 1e-9 and (
                number != mavlink.MAVLINK_MSG_ID_ODOMETRY or self.odometry.sample_ready
            ):
                self._due[number] = max(self._due[number] + self._intervals[number], now)
                send()

    def serve(self, lead: float = 0.0) -> None:
        """Answers what has arrived. The true time is `lead` s past the last physics step."""
        for message, peer in self._link.messages():
            if self._link.peer is None:  # PX4 hears anyone, but answers only the first for ever
                self._link.peer = peer
            if getattr(message, "target_system", 1) not in (0, 1):
                continue
            match message.get_type():
                case "SET_POSITION_TARGET_LOCAL_NED":
                    self._handle_setpoint(message)
                case "COMMAND_LONG":
                    self._handle_command(message)
                case "TIMESYNC" if message.tc1 == 0:
                    self._link.out.timesync_send(self._nanoseconds + round(lead * 1e9), message.ts1)
                case "TIMESYNC":
                    self._vision.handle_answer(message, BOOT_TIME + self._plant.time + lead)
                case "ODOMETRY":
                    self._vision.handle_pose(message, BOOT_TIME + self._plant.time)
                case "PARAM_REQUEST_READ":
                    self._send_parameter(message.param_id)
                case "PARAM_SET":
                    self._set_parameter(message)
                case "MANUAL_CONTROL":
                    self.commander.handle_sticks(moved=max(abs(message.x), abs(message.y)) > 300)
                case kind if kind.startswith("MISSION_"):
                    self.missions.hear(message)
            self._send_events()

    def _send_events(self) -> None:
        while self.commander.events:
            self._send_event(self.commander.events.pop(0))

    def _handle_setpoint(self, message: Message) -> None:
        fields = np.array([message.x, message.y, message.z, message.vx, message.vy, message.vz])
        fields[[bool(message.type_mask >> bit & 1) for bit in range(6)]] = np.nan
        yaw = (
            math.nan
            if message.type_mask & mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE
            else -message.yaw
        )
        if message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED and np.isfinite(fields).any():
            self.commander.handle_setpoint(Setpoint(flip(fields[:3]), flip(fields[3:]), yaw))

    def _handle_command(self, message: Message) -> None:
        commander = self.commander

        def acknowledge(result: int) -> None:
            sender = (message.get_srcSystem(), message.get_srcComponent())
            self._link.out.command_ack_send(message.command, result, 0, 0, *sender)

        match message.command:
            case mavlink.MAV_CMD_DO_SET_MODE:
                acknowledge(ACCEPTED)  # PX4 always accepts first, and then gives its verdict
                mode = _MODE_NAMES.get((message.param2, message.param3))
                acknowledge(commander.set_mode(mode) if mode else ACCEPTED)
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
                forced = message.param2 == _FORCE
                acknowledge(
                    commander.arm() if message.param1 == 1 else commander.disarm(forced=forced)
                )
            case mavlink.MAV_CMD_MISSION_START:
                acknowledge(commander.start_mission())
            case mavlink.MAV_CMD_NAV_LAND:
                acknowledge(commander.set_mode("Land"))
            case mavlink.MAV_CMD_RUN_PREARM_CHECKS:
                commander.events += commander.failed_checks()
                acknowledge(ACCEPTED)
            case mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
                acknowledge(self._set_interval(message.param1, message.param2))
            case mavlink.MAV_CMD_REQUEST_MESSAGE if (
                message.param1 == mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
            ):
                self._link.out.autopilot_version_send(
                    0, RELEASE, RELEASE, 0, 1, *[[0] * 8] * 3, 0, 0, SIMULATION_UID
                )
                acknowledge(ACCEPTED)
            case _:
                result = self.outputs.handle_command(message, self._plant.time)
                acknowledge(mavlink.MAV_RESULT_UNSUPPORTED if result is None else result)

    def _set_interval(self, number: int, microseconds: float) -> int:
        if number not in self._streams or number == mavlink.MAVLINK_MSG_ID_HEARTBEAT:
            return int(mavlink.MAV_RESULT_FAILED)
        default = self._streams[number][1]
        self._intervals[number] = math.inf if microseconds < 0 else microseconds / 1e6 or default
        self._due[number] = self._plant.time if microseconds >= 0 else math.inf
        return int(ACCEPTED)

    def _set_parameter(self, message: Message) -> None:
        """A wrong name or type gets no answer."""
        parameters, value = self.commander.parameters, value_of(message)
        if type(parameters.get(message.param_id)) is type(value):
            parameters[message.param_id] = value
            self.commander.retune()
            self._send_parameter(message.param_id)

    def _send_parameter(self, name: str) -> None:
        parameters = self.commander.parameters
        if name in parameters:
            place = list(parameters).index(name)
            self._link.out.param_value_send(
                name.encode(), *on_the_wire(parameters[name]), len(parameters), place
            )

    def _send_event(self, name: str) -> None:
        """Builds the frame by hand, because pymavlink's dialects lack EVENT."""
        out, self._event_count = self._link.out, self._event_count + 1
        time = self._nanoseconds // 1_000_000
        levels = self.commander.event_levels(name)
        payload = EVENT_FIELDS.pack(event_id(name), time, self._event_count % 65_536, 0, 0, levels)
        body = bytes([len(payload), 0, 0, out.seq, 1, 1]) + EVENT_ID.to_bytes(3, "little") + payload
        checksum = mavlink.x25crc(body + bytes([EVENT_CRC_EXTRA])).crc
        out.seq = (out.seq + 1) % 256
        self._link.write(bytes([mavlink.PROTOCOL_MARKER_V2]) + body + struct.pack("<H", checksum))

    def _send_heartbeat(self) -> None:
        commander, mode = self.commander, self.commander.mode
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_STABILIZE_ENABLED
        if mode in STICK_MODES:
            flags |= mavlink.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED
        elif mode != "Offboard":
            flags |= mavlink.MAV_MODE_FLAG_GUIDED_ENABLED | mavlink.MAV_MODE_FLAG_AUTO_ENABLED
        if commander.armed:
            flags |= mavlink.MAV_MODE_FLAG_SAFETY_ARMED
            state = (
                mavlink.MAV_STATE_ACTIVE
                if mode == commander.intended
                else mavlink.MAV_STATE_CRITICAL
            )
        else:
            failed = commander.failed_checks()
            if mode == "Offboard" and not commander.has_had_setpoint:
                flags &= ~mavlink.MAV_MODE_FLAG_STABILIZE_ENABLED
            state = mavlink.MAV_STATE_UNINIT if failed else mavlink.MAV_STATE_STANDBY
        if commander.killed:
            state = mavlink.MAV_STATE_FLIGHT_TERMINATION
        kind = (mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4)
        self._link.out.heartbeat_send(*kind, flags, CUSTOM_MODES[mode], state)

    def _send_mode(self) -> None:
        """PX4 has something to send only on a change, and otherwise twice a second."""
        modes, now = (self.commander.mode, self.commander.intended), self._plant.time
        if modes != self._mode_sent[:2] or now - self._mode_sent[2] >= 0.5:
            self._mode_sent = (*modes, now)
            self._link.out.current_mode_send(0, *(CUSTOM_MODES[mode] for mode in modes))

    def _send_imu(self) -> None:
        imu = self._plant.imu.read()
        stamp = round((BOOT_TIME + imu.time + HALF_PERIOD) * 1e6)
        values = (*flip(imu.specific_force), *flip(imu.body_rates), *[0] * 7)
        self._link.out.highres_imu_send(stamp, *values, _IMU_FIELDS)

    def _send_landed_state(self) -> None:
        state = mavlink.MAV_LANDED_STATE_ON_GROUND
        if self.commander.in_air:
            landing = self.commander.mode in ("Land", "Return")
            state = mavlink.MAV_LANDED_STATE_LANDING if landing else mavlink.MAV_LANDED_STATE_IN_AIR
        self._link.out.extended_sys_state_send(0, state)

    def _send_health(self) -> None:
        charge = battery_percent(self._schedule.active)
        health = 0 if self.commander.failed_checks() else mavlink.MAV_SYS_STATUS_PREARM_CHECK
        self._link.out.sys_status_send(0, 0, health, 0, 16_200, -1, charge, *[0] * 6)

    def _send_place(self) -> None:
        navigator, data = self.commander.navigator, self._plant.data
        assert navigator.site is not None
        offset = data.qpos[:3] - navigator.home
        degrees = np.multiply(place_at(navigator.site, offset), 1e7)
        millimetres = 1e3 * np.array([navigator.site[2] + offset[2], offset[2]])
        fields = np.concatenate([degrees, millimetres, 100 * flip(data.qvel[:3])])
        unknown_heading = 65_535
        self._link.out.global_position_int_send(
            self._nanoseconds // 1_000_000, *map(round, fields.tolist()), unknown_heading
        )

    def _send_progress(self) -> None:
        navigator, active = self.commander.navigator, self.commander.mode == "Mission"
        states = {
            mavlink.MISSION_STATE_NO_MISSION: not navigator.valid,
            mavlink.MISSION_STATE_COMPLETE: navigator.finished,
            mavlink.MISSION_STATE_ACTIVE: active,
            mavlink.MISSION_STATE_PAUSED: navigator.reached >= 0,
            mavlink.MISSION_STATE_NOT_STARTED: True,
        }
        state = next(state for state, holds in states.items() if holds)
        total = len(navigator.lists[MISSION]) or 65_535
        self._link.out.mission_current_send(navigator.index, total, state, 1 if active else 2)
        if navigator.reached >= 0:
            self._link.out.mission_item_reached_send(navigator.reached)
