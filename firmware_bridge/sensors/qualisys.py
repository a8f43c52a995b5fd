"""Qualisys Track Manager, over its real-time protocol on TCP."""

import asyncio
import contextlib
from typing import Any

import numpy as np
import qtm_rt

from aeroctl.errors import LinkError
from aeroctl.files.xml_tree import parse_xml
from aeroctl.firmware_bridge.sensors.axes import quaternion_of
from aeroctl.firmware_bridge.sensors.source import MocapFrame
from aeroctl.flight.protocols import Clock
from aeroctl.robots.description import Robot

_PROTOCOL = "1.19"  # older than the library's own, so that an older QTM answers too
_ANSWER_TIME = 2.0  # s
_SILENCE = 1.0  # s without a frame, after which the connection may be dead without a sign
_MAX_ELEMENTS = 100_000  # in the settings
# A frame has no names, so after these events its bodies may be in another order.
_RENUMBERING = (
    qtm_rt.QRTEvent.EventCameraSettingsChanged,
    qtm_rt.QRTEvent.EventConnected,
    qtm_rt.QRTEvent.EventRTfromFileStarted,
)
_START_IT = "start a preview or a measurement in QTM"


class Qualisys:
    """The tip is a 6DOF body or a labelled marker."""

    def __init__(self, robot: Robot, clock: Clock, address: tuple[str, int]) -> None:
        assert robot.mocap is not None
        self._table, self._address = robot.mocap, address
        self._place = "{}:{}".format(*address)
        self._loop = asyncio.new_event_loop()
        self._arrivals: asyncio.Queue[Any] = asyncio.Queue()  # packets and events, in order
        self._connection: Any = None
        try:
            self._run(self._connect(), _ANSWER_TIME, "does not answer; check its address and port")
            self._run(self._read_names(), _ANSWER_TIME, f"gives no settings; {_START_IT}")
            self._run(self._stream(), _ANSWER_TIME, f"sends no frames; {_START_IT}")
        except BaseException:
            self.close()
            raise

    def read(self) -> MocapFrame | None:
        arrival = self._run(self._arrivals.get(), _SILENCE, f"sends no frames; {_START_IT}")
        if isinstance(arrival, qtm_rt.QRTPacket):
            return self._convert(arrival)
        if not isinstance(arrival, qtm_rt.QRTEvent):
            raise LinkError(f"QTM at {self._place} closed the connection; start it again")
        if arrival in _RENUMBERING:
            self._run(self._read_names(), _ANSWER_TIME, f"gives no settings; {_START_IT}")
        return None

    def close(self) -> None:
        if self._connection and self._connection.has_transport():
            self._connection.disconnect()
        with contextlib.closing(self._loop):
            self._loop.run_until_complete(asyncio.sleep(0))  # in which the socket closes

    def _run(self, work: Any, seconds: float, failure: str) -> Any:
        try:
            return self._loop.run_until_complete(asyncio.wait_for(work, seconds))
        except (asyncio.TimeoutError, qtm_rt.QRTCommandException):
            raise LinkError(f"QTM at {self._place} {failure}") from None

    async def _connect(self) -> None:
        put = self._arrivals.put_nowait
        self._connection = await qtm_rt.connect(
            *self._address, _PROTOCOL, on_event=put, on_disconnect=put, loop=self._loop
        )
        if self._connection is None:
            raise LinkError(
                f"QTM at {self._place} refuses the connection or protocol {_PROTOCOL}; check its "
                "address, and use its little-endian port"
            )

    async def _stream(self) -> None:
        components = ["6d", "3d"] if self._tip_is_marker else ["6d"]
        await self._connection.stream_frames("allframes", components, self._arrivals.put_nowait)

    async def _read_names(self) -> None:
        body, tip = self._table.body, self._table.tip
        self._bodies = await self._names("6d", "*/Body/Name")
        if body not in self._bodies:
            raise LinkError(
                f"QTM has no 6DOF body {body!r}; set mocap.body to one of {self._bodies}"
            )
        self._tip_is_marker = tip is not None and tip not in self._bodies
        self._labels = await self._names("3d", "*/Label/Name") if self._tip_is_marker else []
        if self._tip_is_marker and tip not in self._labels:
            names = [*self._bodies, *self._labels]
            raise LinkError(f"QTM has no {tip!r}; set mocap.tip to one of {names}")

    async def _names(self, component: str, path: str) -> list[str]:
        settings = parse_xml(await self._connection.get_parameters([component]), _MAX_ELEMENTS)
        return [(name.text or "").strip() for name in settings.findall(path)]

    def _convert(self, packet: Any) -> MocapFrame:
        """What is not tracked is NaN."""
        bodies = self._named(self._bodies, packet.get_6d())
        markers = self._named(self._labels, packet.get_3d_markers())
        position, rotation = bodies[self._table.body]
        attitude = quaternion_of(np.reshape(rotation.matrix, (3, 3), order="F"))
        tip = (
            bodies[self._table.tip][0]
            if self._table.tip in bodies
            else markers.get(self._table.tip)
        )
        return MocapFrame(packet.timestamp / 1e6, position, attitude, tip)

    def _named(self, names: list[str], component: Any) -> dict[str | None, Any]:
        items = component[1] if component and names else []
        if len(items) != len(names):
            raise LinkError("QTM's frames do not have the bodies and markers of its settings")
        return dict(zip(names, items, strict=True))
