"""OptiTrack's Motive, over unicast NatNet 3 or 4."""

import math
import socket
import struct
from collections import deque

from natnet import DataDescriptions, DataFrame, NatNetClient, NatNetError, Version

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.sensors.source import MocapFrame
from aeroctl.flight.loop import POLL_INTERVAL
from aeroctl.flight.protocols import Clock
from aeroctl.robots.description import Robot

_OLDEST_PROTOCOL = Version(3)  # Motive 2.0
_ANSWER_TIME = 0.5  # s to wait for each answer, after which the request is taken to be lost
_TRIES = 4
_KEEPALIVE_INTERVAL = 0.5  # s
_SILENCE = 1.0  # s without a frame, after which Motive may have forgotten this client
_RATE_SPAN = 0.25  # s of frames from which the rate of Motive's counter is known well enough
_MAX_LATENCY = 0.1  # s; more means that the counter's stamps are not what they should be
_BAD_PACKET = (struct.error, UnicodeError, NatNetError, TypeError)  # what the parser raises


class _Client(NatNetClient):  # type: ignore[misc]
    """The library would send a keep-alive at every look at its socket."""

    def __init__(self, address: tuple[str, int], clock: Clock) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(address)  # it sends nothing, and finds the interface that leads there
            local = probe.getsockname()[0]
        super().__init__(address[0], local, command_port=address[1], use_multicast=False)
        self._clock, self._kept_alive_at = clock, clock.now()

    def send_request(self, command: int, command_str: str = "") -> None:
        if command == self.NAT_KEEPALIVE:
            if self._clock.now() - self._kept_alive_at < _KEEPALIVE_INTERVAL:
                return
            self._kept_alive_at = self._clock.now()
        super().send_request(command, command_str)


class OptiTrack:
    """The tip is a rigid body, or a marker of a marker set, named as MARKER or SET:MARKER."""

    def __init__(self, robot: Robot, clock: Clock, address: tuple[str, int]) -> None:
        assert robot.mocap is not None
        self._clock, self._place = clock, "{}:{}".format(*address)
        self._frames: deque[DataFrame] = deque()
        self._descriptions: list[DataDescriptions] = []
        self._bad_packet: Exception | None = None
        self._first: tuple[float, int] | None = None  # a frame's time, and the counter then
        self._client = _Client(address, clock)
        self._client.on_data_frame_received_event.handlers.append(self._frames.append)
        self._client.on_data_description_received_event.handlers.append(self._descriptions.append)
        try:
            self._connect()
            self._find(self._describe(), robot.mocap.body, robot.mocap.tip)
        except BaseException:
            self.close()
            raise
        self._frames.clear()
        self._heard_at = clock.now()

    def read(self) -> MocapFrame | None:
        if not self._frames:
            self._receive()
        if self._frames:
            self._heard_at = self._clock.now()
            return self._convert(self._frames.popleft())
        if self._clock.now() - self._heard_at > _SILENCE:
            raise LinkError(
                f"Motive at {self._place} sends no frames that can be read; put it in Live mode, "
                "and set its Transmission Type to Unicast"
            )
        return None

    def close(self) -> None:
        self._client.shutdown()

    def _connect(self) -> None:
        for _ in range(_TRIES):
            try:
                self._client.connect(_ANSWER_TIME)
                break
            except (TimeoutError, *_BAD_PACKET):  # a frame may overtake the answer
                self._client.shutdown()
        else:
            raise LinkError(
                f"Motive does not answer at {self._place}; enable its NatNet streaming on that "
                "interface, and let it through the firewall"
            )
        if (version := self._client.protocol_version) < _OLDEST_PROTOCOL:
            raise LinkError(f"Motive at {self._place} speaks NatNet {version}; use 3.0 or later")

    def _receive(self) -> None:
        try:
            self._client.update_sync()
        except _BAD_PACKET as error:
            self._bad_packet = error

    def _describe(self) -> DataDescriptions:
        for _ in range(_TRIES):
            self._client.request_modeldef()
            end = self._clock.now() + _ANSWER_TIME
            while self._clock.now() < end:
                self._clock.sleep_until(self._clock.now() + POLL_INTERVAL)
                self._receive()
                if self._descriptions:
                    return self._descriptions[-1]
        why = f" that can be read ({self._bad_packet})" if self._bad_packet else ""
        raise LinkError(
            f"Motive at {self._place} sends no list of its assets{why}; stream only rigid bodies "
            "and markers"
        )

    def _find(self, assets: DataDescriptions, body: str, tip: str | None) -> None:
        bodies = {each.name: each.id_num for each in assets.rigid_bodies}
        markers = {
            name: (each.name, index)
            for each in assets.marker_sets
            if each.name != "all"  # Motive's own set, which repeats the others
            for index, marker in enumerate(each.marker_names)
            for name in (marker, f"{each.name}:{marker}")
        }
        if body not in bodies:
            raise LinkError(
                f"Motive has no rigid body {body!r}; set mocap.body to one of {[*bodies]}"
            )
        if tip and tip not in bodies and tip not in markers:
            names = [*bodies, *(name for name in markers if ":" in name)]
            raise LinkError(f"Motive has no {tip!r}; set mocap.tip to one of {names}")
        self._body, self._tip_body = bodies[body], bodies.get(tip)
        self._tip_marker = markers.get(tip) if tip and tip not in bodies else None

    def _convert(self, frame: DataFrame) -> MocapFrame:
        # A body that is not tracked keeps its last pose, and only loses this flag.
        tracked = {each.id_num: each for each in frame.rigid_bodies if each.tracking_valid}
        position = attitude = tip = None
        if body := tracked.get(self._body):
            x, y, z, w = body.rot
            position, attitude = body.pos, (w, x, y, z)
        if self._tip_body in tracked:
            tip = tracked[self._tip_body].pos
        elif self._tip_marker:
            name, index = self._tip_marker
            for each in frame.marker_sets:
                if each.model_name == name and index < len(each.marker_pos_list):
                    place = each.marker_pos_list[index]
                    tip = place if any(place) else None  # an occluded marker is at the origin
        return MocapFrame(frame.suffix.timestamp, position, attitude, tip, self._latency(frame))

    def _latency(self, frame: DataFrame) -> float:
        """The library does not give the rate of Motive's counter, so the frames' times do."""
        time, exposed = frame.suffix.timestamp, frame.suffix.stamp_camera_mid_exposure
        if self._first is None or not time >= self._first[0]:
            self._first = time, exposed
        seconds, counts = time - self._first[0], exposed - self._first[1]
        latency = math.inf
        if seconds >= _RATE_SPAN and counts > 0:
            latency = (frame.suffix.stamp_transmit - exposed) * seconds / counts
        return latency if 0 <= latency <= _MAX_LATENCY else 0.0
