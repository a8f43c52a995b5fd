"""Motive and QTM as their protocols describe them, on loopback. They share no code with aeroctl.

Each has the bodies "wand", "drone" and "nozzle", and a marker "dot", and sends a frame when told.
"""

import contextlib
import math
import select
import socket
import struct
import threading

from flying import ROBOT, amended
from scipy.spatial.transform import Rotation

from aeroctl.robots.mocap import Mocap

PATIENCE = 30  # s, only against a hang
ELSEWHERE = ((9.0, 9.0, 9.0), Rotation.identity())


def robot_with(body="drone", tip=None, axes=("x", "-z", "y"), units="m", **table):
    return amended(ROBOT, "mocap", Mocap(body=body, tip=tip, axes=axes, units=units, **table))


def next_frame(source):
    """A source that gets none raises, so this does not hang."""
    while (frame := source.read()) is None:
        pass
    return frame


class Server(threading.Thread):
    def __init__(self, kind):
        super().__init__(daemon=True)
        self.socket = socket.socket(type=kind)
        self.socket.bind(("127.0.0.1", 0))
        self.address, self.running = self.socket.getsockname(), True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.running = False
        self.join()
        self.socket.close()

    def readable(self, source):
        while self.running:
            if select.select([source], [], [], 0.01)[0]:
                return True
        return False


def text(name):
    return name.encode() + b"\0"


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


class Motive(Server):
    """`lose` lists the ids of requests of which the first is lost on the way."""

    IDS = (("wand", 7), ("drone", 1003), ("nozzle", 2))
    COUNTER_RATE = 3_312_787  # Hz, as on a Windows computer whose counter follows its processor

    def __init__(self, version=(4, 1), lose=(), eager=False, strange_asset=False):
        super().__init__(socket.SOCK_DGRAM)
        self.version, self.lose, self.eager, self.strange = (
            version,
            list(lose),
            eager,
            strange_asset,
        )
        self.requests, self.client = [], None

    def run(self):
        while self.readable(self.socket):
            data, client = self.socket.recvfrom(65536)
            self.requests.append(kind := struct.unpack_from("<H", data)[0])
            if kind in self.lose:
                self.lose.remove(kind)
            elif kind == 0:
                self.client = client
                if self.eager:
                    self.eager = False
                    self.frame(0.0)
                versions = bytes([3, 1, 0, 4, *self.version, 0, 0])
                rest = struct.pack("<QH?4x", self.COUNTER_RATE, 1511, False)
                self.send(1, b"Motive".ljust(256, b"\0") + versions + rest)
            elif kind == 4:
                self.send(8, text("a message for the client's log"))
                self.send(5, self.descriptions())

    def send(self, kind, payload, cut=None):
        self.socket.sendto((struct.pack("<HH", kind, len(payload)) + payload)[:cut], self.client)

    def sized(self, first, content):
        return ints(first) + (ints(len(content)) if self.version >= (4, 1) else b"") + content

    def descriptions(self):
        sets = [(name, ["rim", "dot"]) for name in ("arm", "all")]
        items = [(0, text(name) + ints(2) + b"".join(map(text, dots))) for name, dots in sets]
        for name, number in self.IDS:
            body = text(name) + ints(number, -1) + floats(0, 0, 0)
            body += floats(0, 0, 0, 1) * (self.version >= (4, 2))
            body += ints(3) + floats(*range(9)) + ints(0, 0, 0)
            items.append((1, body + text("Marker") * 3 * (self.version >= (4, 0))))
        items.append((5, text("Prime 13 #1") + floats(3, 2, 1, 0, 0, 0, 1)))
        items += [(77, bytes(12))] * self.strange
        return ints(len(items)) + b"".join(self.sized(*item) for item in items)

    def frame(
        self, time, drone=ELSEWHERE, nozzle=ELSEWHERE, dot=None, hidden=(), latency=0, cut=None
    ):
        """The bodies are not in the order of their descriptions."""
        bodies = b""
        for name, (position, rotation) in (
            ("nozzle", nozzle),
            ("wand", ELSEWHERE),
            ("drone", drone),
        ):
            bodies += ints(dict(self.IDS)[name]) + floats(*position, *rotation.as_quat(), 0.0002)
            bodies += struct.pack("<h", name not in hidden)
        arm = text("arm") + ints(2) + floats(5, 5, 5, *(dot or (0, 0, 0)))
        everything = text("all") + ints(2) + floats(*[4] * 6)
        labelled = ints(1003 << 16 | 1) + floats(1, 2, 3, 0.014) + struct.pack("<hf", 2, 0.0001)
        sections = [(2, arm + everything), (1, floats(8, 8, 8)), (3, bodies), (0, b"")]
        sections += [(0, b"")] * (self.version >= (4, 1)) + [(1, labelled), (0, b""), (0, b"")]
        exposed, sent = (round((5000 + time + s) * self.COUNTER_RATE) for s in (0, latency))
        suffix = struct.pack("<IId3Q", 0, 0, time, exposed, exposed + 10, sent)
        suffix += ints(0, 0) * (self.version >= (4, 1)) + struct.pack("<hi", 0, 0)
        content = b"".join(self.sized(*section) for section in sections)
        self.send(7, ints(round(120 * time)) + content + suffix, cut)


class Qtm(Server):
    """It sends each packet in pieces, as TCP may. Unless `live`, it has no measurement open."""

    def __init__(self, live=True, mute=False):
        super().__init__(socket.SOCK_STREAM)
        self.socket.listen()
        self.live, self.mute = live, mute
        self.bodies, self.components = ["wand", "drone", "nozzle"], []
        self.lock = threading.Lock()

    def run(self):
        while self.readable(self.socket):
            self.client = self.socket.accept()[0]
            self.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.client, contextlib.suppress(OSError, struct.error):
                self.send(1, text("QTM RT Interface connected"))
                while self.readable(self.client):
                    size, _ = struct.unpack("<II", self.client.recv(8, socket.MSG_WAITALL))
                    words = (
                        self.client.recv(size - 8, socket.MSG_WAITALL)[:-1].decode().lower().split()
                    )
                    if not self.mute:
                        self.answer(*words)

    def answer(self, command, *words):
        if command == "version":
            self.send(1, text(f"Version set to {words[0]}"))
        elif not self.live:
            self.send(0, text("Parameters not available"))
        elif command == "getparameters":
            self.send(
                2,
                text(f"<QTM_Parameters_Ver_1.19>{self.settings(*words)}</QTM_Parameters_Ver_1.19>"),
            )
        elif command == "streamframes":
            self.components = words[1:]
            self.frame(0.0)

    def settings(self, component):
        if component == "3d":
            labels = "".join(f"<Label><Name>{name}</Name></Label>" for name in ("rim", "dot"))
            bones = '<Bones><Bone From="rim" To="dot"/></Bones>'
            return (
                f"<The_3D><AxisUpwards>+Z</AxisUpwards><Labels>2</Labels>{labels}{bones}</The_3D>"
            )
        point = "<Point><X>1</X><Y>2</Y><Z>3</Z><Name>corner</Name></Point>"
        bodies = "".join(f"<Body><Name>{name}</Name>{point}</Body>" for name in self.bodies)
        return f"<The_6D><Bodies>{len(self.bodies)}</Bodies>{bodies}</The_6D>"

    def send(self, kind, payload):
        packet = struct.pack("<II", 8 + len(payload), kind) + payload
        with self.lock:
            for start in range(0, len(packet), 37):
                self.client.sendall(packet[start : start + 37])

    def event(self, number):
        self.send(6, bytes([number]))

    def frame(self, time, drone=ELSEWHERE, nozzle=ELSEWHERE, dot=None, hidden=()):
        """Places are in mm, and a matrix goes column by column."""
        bodies = struct.pack("<ihh", len(self.bodies), 0, 0)
        for name in self.bodies:
            position, rotation = {"drone": drone, "nozzle": nozzle}.get(name, ELSEWHERE)
            columns = [
                value
                for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
                for value in rotation.apply(axis)
            ]
            bodies += b"\xff" * 48 if name in hidden else floats(*position, *columns)
        markers = struct.pack("<Ihh", 2, 0, 0) + floats(5, 5, 5, *(dot or [math.nan] * 3))
        parts = [{"6d": (5, bodies), "3d": (1, markers)}[name] for name in self.components]
        content = b"".join(struct.pack("<II", 8 + len(data), kind) + data for kind, data in parts)
        self.send(
            3, struct.pack("<qII", round(time * 1e6), round(time * 100), len(parts)) + content
        )
