"""A PX4 multicopter as the loop's `Vehicle`."""

import math
from collections.abc import Callable, Iterable

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.autopilot.clock_sync import ClockSync
from aeroctl.firmware_bridge.autopilot.commands import ACTIONS, PendingCommand
from aeroctl.firmware_bridge.autopilot.events import KILL_EVENT, Px4Event, read_event
from aeroctl.firmware_bridge.autopilot.parameters import Value, value_of
from aeroctl.firmware_bridge.autopilot.position_source import PositionSourceSwitch
from aeroctl.firmware_bridge.autopilot.telemetry import Telemetry
from aeroctl.firmware_bridge.frames import flip
from aeroctl.firmware_bridge.link import MavlinkChannel, Message, mavlink
from aeroctl.firmware_bridge.tool.output import ToolOutput
from aeroctl.firmware_bridge.transport import Peer, Transport
from aeroctl.flight.loop import POLL_INTERVAL, wait_until
from aeroctl.flight.protocols import Action, Clock, MotionCapture
from aeroctl.messages import Setpoint
from aeroctl.robots.description import Tool

POSITION_VELOCITY_YAW = 0x9C0  # a setpoint's type_mask, which ignores acceleration and yaw rate
_IGNORE_POSITION = 0x007  # further bits of that mask
_IGNORE_YAW = 0x400
SIMULATION_UID = 5283920058631409231  # the hardware id that PX4 SITL reports as system 1
_MAX_SYSTEM = 255  # the highest MAVLink system id
_HEARTBEAT_INTERVAL = 0.5  # s
_SYNC_INTERVAL = 0.1  # s between TIMESYNC requests
_FIRST_SYNC_INTERVAL = 0.02  # s, until the clock offset has settled
_MAX_MODE_AGE = 0.03  # s; a change of mode is requested only after a report newer than this
_REASONS_TIME = 0.4  # s to wait after a refusal for the events that explain it
_MAX_REASONS = 20
_MAX_KILL_AGE = 1.0  # s; an older event was sent again for a ground station, and is history
_KILL_HOLD = 0.3  # s after the kill event in which a heartbeat may still be from before it
# Rates in Hz. A heartbeat shows a change of mode up to a second late, and CURRENT_MODE at once.
_STREAMS = {
    mavlink.MAVLINK_MSG_ID_ODOMETRY: 100,
    mavlink.MAVLINK_MSG_ID_CURRENT_MODE: 50,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 5,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 5,
    mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 20,
}


class Px4:
    """Listens to the first PX4 autopilot heard, or to `system`, and to nobody else on the link."""

    def __init__(self, transport: Transport, clock: Clock, system: int | None = None) -> None:
        self.clock = clock
        self.sync = ClockSync()
        self.telemetry = Telemetry(self.sync)
        self.status = self.telemetry.status
        self.mocap: MotionCapture | None = None
        self.target: tuple[int, int] | None = None
        self.other_autopilots: set[int] = set()
        self.vehicle_type = 0
        self.listening_since = -math.inf
        self.version: Message | None = None
        self.estimator_status_heard = False
        self.link = MavlinkChannel(transport, system or 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.listeners: list[Callable[[Message], None]] = []  # each gets every message
        self._system, self._tool_output = system, ToolOutput(self.link)
        self._position_source = PositionSourceSwitch(self.link)
        self._command: PendingCommand | None = None
        self._only_in_mode: str | None = None
        self._parameters: dict[str, Value] = {}
        self._reasons: dict[str, None] = {}  # in order, since the last request
        self._killed_at = -math.inf
        self._heartbeat_at, self._synced_at = -math.inf, math.inf

    # These are for use before the flight, and they block.

    def find(self, timeout: float = 10.0) -> None:
        """Waits for the autopilot's heartbeat and requests no streams, which suits a slow radio."""
        self.listening_since = self.clock.now()
        if not self.wait_for(lambda: self.target is not None, timeout):
            which = f" with system id {self._system}" if self._system else ""
            raise LinkError(
                f"no PX4 autopilot{which} was heard in {timeout:g} s; check the connection"
            )

    def connect(self, timeout: float = 10.0) -> None:
        """Finds the autopilot, sets its streams and measures its clock. Nothing moves."""
        self._synced_at = -math.inf
        self.find(timeout)
        for message, rate in _STREAMS.items():
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, message, 1e6 / rate)
        for _ in range(5):
            if self.version is None:
                self.command(
                    mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
                )
                self.wait_for(lambda: self.version is not None, 0.3)
        if self.version is None or not self.wait_for(lambda: self.sync.settled, timeout):
            raise LinkError("PX4 is heard but does not answer; check the link towards it")

    @property
    def simulated(self) -> bool:
        """SITL adds its system id, less 1, to its hardware id."""
        return self.version is not None and 0 <= self.version.uid - SIMULATION_UID < _MAX_SYSTEM

    @property
    def release(self) -> tuple[int, ...]:
        """PX4's major, minor and patch numbers, once connected."""
        assert self.version is not None
        return tuple(self.version.flight_sw_version.to_bytes(4, "big")[:3])

    def command(self, command: int, *parameters: float) -> str | None:
        """Sends a MAV_CMD and waits for its answer. Returns why it failed, if it did."""
        assert self.target is not None
        self._command = pending = PendingCommand(self.target, command, *parameters)
        self.wait_for(lambda: pending.accepted or pending.failure is not None, math.inf)
        self._command = None
        return pending.failure

    def read_parameters(self, names: Iterable[str]) -> dict[str, Value]:
        """Parameters that PX4 does not know are left out, as it sends no answer for them."""
        assert self.target is not None
        wanted = set(names)
        self._parameters = {}
        for _ in range(10):
            for name in sorted(wanted - self._parameters.keys()):
                self.link.out.param_request_read_send(*self.target, name.encode(), -1)
            if self.wait_for(lambda: wanted <= self._parameters.keys(), 0.25):
                break
        return {name: value for name, value in self._parameters.items() if name in wanted}

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        end = self.clock.now() + seconds
        while not condition() and self.clock.now() < end:
            wait_until(self.clock.now() + POLL_INTERVAL, self, self.clock)
        return condition()

    def close(self) -> None:
        self.link.transport.close()

    # These are for use in flight, and they never block.

    def poll(self) -> None:
        for message, peer in self.link.messages():
            self._handle(message, peer)
        if self.mocap:
            self.mocap.poll()
        now, out = self.clock.now(), self.link.out
        if now - self._heartbeat_at >= _HEARTBEAT_INTERVAL:
            self._heartbeat_at = now
            kind, autopilot = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
            out.heartbeat_send(kind, autopilot, 0, 0, mavlink.MAV_STATE_ACTIVE)
        interval = _SYNC_INTERVAL if self.sync.settled else _FIRST_SYNC_INTERVAL
        if self.target and now - self._synced_at >= interval:
            self._synced_at = now
            out.timesync_send(0, self.sync.new_request(now))
        # A change of mode must not override the pilot, so it is sent only if a recent report shows
        # that the mode is unchanged.
        unchanged = (
            self.status.mode == self._only_in_mode
            and now - self.telemetry.mode_heard_at < _MAX_MODE_AGE
        )
        if self._command and (self._only_in_mode is None or unchanged):
            self._command.send_if_due(self.link, now)

    def send(self, setpoint: Setpoint) -> None:
        assert self.target is not None
        self.link.out.set_position_target_local_ned_send(
            round(self.clock.now() * 1e3) % (1 << 32),
            *self.target,
            mavlink.MAV_FRAME_LOCAL_NED,
            POSITION_VELOCITY_YAW
            | _IGNORE_POSITION * math.isnan(setpoint.position[0])
            | _IGNORE_YAW * math.isnan(setpoint.yaw),
            *flip(setpoint.position),
            *flip(setpoint.velocity),
            *(0, 0, 0),
            -setpoint.yaw,
            0,
        )

    def switch_tool(self, tool: Tool, on: bool) -> None:
        assert self.target is not None
        self._tool_output.switch(self.target, tool, on, self.clock.now())

    def use_position_source(self, on: bool) -> bool:
        assert self.target is not None
        return self._position_source.switch(self.target, on, self.clock.now())

    def request(self, action: Action | None) -> None:
        assert self.target is not None
        self._command = PendingCommand(self.target, *ACTIONS[action]) if action else None
        self._only_in_mode = self.status.mode if action in ("offboard", "land") else None
        self._reasons.clear()

    def refusal(self) -> str | None:
        pending = self._command
        if (
            not pending
            or not pending.failure
            or self.clock.now() - pending.failed_at < _REASONS_TIME
        ):
            return None
        return ": ".join(filter(None, [pending.failure, "; ".join(self._reasons)]))

    def _handle(self, message: Message, peer: Peer) -> None:
        now, kind = self.clock.now(), message.get_type()
        source = (message.get_srcSystem(), message.get_srcComponent())
        if kind == "HEARTBEAT" and message.autopilot == mavlink.MAV_AUTOPILOT_PX4:
            if self.target is None and self._system in (None, source[0]):
                self.target, self.vehicle_type = source, message.type
                self.link.peer, self.link.out.srcSystem = peer, source[0]
            elif self._system is None and source != self.target:
                self.other_autopilots.add(source[0])
        if self.target is None or peer != self.link.peer:
            return
        if event := read_event(message, self.target[0]):
            self._handle_event(event, now)
        if source != self.target:
            return
        self.telemetry.handle(message, now)
        self.status.killed |= now - self._killed_at < _KILL_HOLD
        for listener in self.listeners:
            listener(message)
        if kind == "TIMESYNC" and message.tc1:
            self.sync.handle(message.ts1, message.tc1, now)
        elif kind == "COMMAND_ACK" and self._command:
            self._handle_ack(self._command, message, now)
        elif kind == "PARAM_VALUE":
            self._parameters[message.param_id] = value_of(message)
            self._position_source.handle_parameter(message)
        elif kind == "ESTIMATOR_STATUS":
            self.estimator_status_heard = True
        elif kind == "AUTOPILOT_VERSION":
            self.version = message
        elif kind == "STATUSTEXT" and message.severity <= mavlink.MAV_SEVERITY_WARNING:
            self._add_reason(message.text.strip())

    def _handle_event(self, event: Px4Event, now: float) -> None:
        if event.name == KILL_EVENT:
            offset = self.sync.offset
            if offset is not None and now - (event.time + offset) > _MAX_KILL_AGE:
                return
            self.status.killed, self._killed_at = True, now  # the heartbeat is up to 1 s later
        self._add_reason(event.words)

    def _handle_ack(self, pending: PendingCommand, ack: Message, now: float) -> None:
        failed_before = pending.failure
        pending.handle(ack, self.link, now)
        if pending.failure and not failed_before and self.target:
            # PX4 reports its failed checks only when they change, unless asked to run them.
            self.link.out.command_long_send(
                *self.target, mavlink.MAV_CMD_RUN_PREARM_CHECKS, *[0] * 8
            )

    def _add_reason(self, words: str) -> None:
        if words not in self._reasons and len(self._reasons) < _MAX_REASONS:
            self._reasons[words] = None
            # Failed checks matter only as the reason for a refusal, except for the fence's.
            if "(check_" not in words or "(check_gf_violation" in words:
                self.status.notices.append(words)
