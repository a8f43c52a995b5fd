"""Streams the cameras' frames as Motive does: NatNet 4.0, unicast."""

import struct
from collections.abc import Callable

import numpy as np

from aeroctl.firmware_bridge.sensors.source import MocapFrame
from aeroctl.firmware_bridge.transport import Peer, Transport
from aeroctl.robots.mocap import Mocap

_CONNECT = 0  # the ids of NatNet's messages
_SERVER_INFO = 1
_REQUEST_DESCRIPTIONS = 4
_DESCRIPTIONS = 5
_FRAME = 7
_RIGID_BODY = 1  # the type of a description
_VERSIONS = bytes([3, 0, 0, 0, 4, 0, 0, 0])  # Motive's, and NatNet's
_COUNTER_RATE = 10_000_000  # Hz
_CLIENT_TIMEOUT = 5.0  # s of silence, after which a client is forgotten


class NatNetServer:
    """The base is rigid body 1, and the tip is rigid body 2."""

    def __init__(self, port: Transport, table: Mocap, now: Callable[[], float]) -> None:
        self._port, self._now = port, now
        self._names = [table.body, table.tip] if table.tip else [table.body]
        self._clients: dict[Peer, float] = {}  # when each was last heard
        self._poses = [[0.0] * 6 + [1.0] for _ in self._names]
        self._number = 0

    def serve(self) -> None:
        while received := self._port.receive():
            data, peer = received
            kind = int.from_bytes(data[:2], "little")
            if kind == _CONNECT or peer in self._clients:
                self._clients[peer] = self._now()
            if kind == _CONNECT:
                info = struct.pack(
                    "<256s8sQH?4x", b"aeroctl sim", _VERSIONS, _COUNTER_RATE, 0, False
                )
                self._send(_SERVER_INFO, info, peer)
            elif kind == _REQUEST_DESCRIPTIONS:
                self._send(_DESCRIPTIONS, self._descriptions(), peer)

    def send_frame(self, frame: MocapFrame) -> None:
        self._number += 1
        payload = struct.pack("<4i", self._number, 0, 0, len(self._names))
        sightings = [(frame.position, frame.attitude), (frame.tip, (1, 0, 0, 0))]
        for index, (position, attitude) in enumerate(sightings[: len(self._names)]):
            tracked = position is not None  # otherwise it keeps its last pose
            if tracked:
                w, x, y, z = np.asarray(attitude).tolist()
                self._poses[index] = [*np.asarray(position).tolist(), x, y, z, w]
            payload += struct.pack("<i8fh", index + 1, *self._poses[index], 0, tracked)
        exposed, sent = (round(_COUNTER_RATE * (frame.time + s)) for s in (0, frame.latency))
        # No skeletons, labelled markers, force plates, devices or timecode come before the times.
        payload += struct.pack("<24xd3Qh4x", frame.time, exposed, (exposed + sent) // 2, sent, 0)
        for peer, heard_at in list(self._clients.items()):
            if self._now() - heard_at > _CLIENT_TIMEOUT:
                del self._clients[peer]
            else:
                self._send(_FRAME, payload, peer)

    def _descriptions(self) -> bytes:
        payload = struct.pack("<i", len(self._names))
        for index, name in enumerate(self._names):
            payload += struct.pack("<i", _RIGID_BODY) + name.encode() + b"\0"
            payload += struct.pack("<ii3fi", index + 1, -1, 0, 0, 0, 0)  # no parent, no markers
        return payload

    def _send(self, kind: int, payload: bytes, peer: Peer) -> None:
        self._port.send(struct.pack("<HH", kind, len(payload)) + payload, peer)
