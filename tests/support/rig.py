"""Flies `aeroctl.fly` on a simulated clock, with hooks to watch it and to interfere."""

import contextlib
import signal
import weakref
from pathlib import Path
from unittest import mock

import numpy as np
from flying import ROBOT, SHORT

import aeroctl
from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.records import Event, Step, Tick
from aeroctl.routing.plane import Plane
from aeroctl.runtime import flying
from aeroctl.runtime.checks import check_flight
from aeroctl.runtime.simulation import connection_on_simulated_clock, mocap_on_simulated_clock
from aeroctl.sim.sitl.in_memory import EPOCH, MemoryTransport, SimulatedClock
from aeroctl.sim.sitl.injection import Injection
from aeroctl.sim.sitl.lockstep.process import px4_process
from aeroctl.sim.sitl.scene import Scene
from aeroctl.sim.sitl.world import World


class TamperedTransport(MemoryTransport):
    """`tamper` may turn a packet into any number of packets."""

    @staticmethod
    def tamper(data):
        return [data]

    def send(self, data, peer=None):
        self.other.inbox.extend(self.tamper(data))


pair = TamperedTransport.pair


def decode(frame):
    return mavlink.MAVLink(None).decode(bytearray(frame))


class Killed(BaseException):
    pass


class Rig(SimulatedClock):
    """A world, and a companion that is connected to it. The wall is at x = `wall`.

    With `px4`, a PX4 SITL binary takes the emulator's place. Use the rig in a `with` statement
    then, which kills it. `emulator` and `commander` exist only without it. The world has
    `true_robot`, if that is not the one in the companion's file.
    """

    def __init__(
        self,
        *faults,
        curve=SHORT,
        robot=ROBOT,
        beam="adaptive",
        wall=0.1,
        px4=None,
        volume=None,
        speed=0.3,
        true_robot=None,
        max_wind=None,
        **scene,
    ):
        self.link, self.px4_link = pair()
        port, world_port = pair()
        scene = Scene(
            true_robot or robot, faults=faults, wall=Plane(np.array([-1.0, 0, 0]), -wall), **scene
        )
        self.tracker = aeroctl.Tracker(
            curve, speed, robot=robot, beam=beam, volume=volume, max_wind=max_wind
        )
        with contextlib.ExitStack() as stack:
            process = stack.enter_context(px4_process(Path(px4), scene)) if px4 else None
            self.world = World(scene, self.px4_link, world_port, process=process)
            self.close = weakref.finalize(self, stack.pop_all().close)
        super().__init__(self.world)
        self.plant = self.world.plant
        if not px4:
            self.emulator, self.commander = self.world.autopilot, self.world.autopilot.commander
        self.log, self.events, self.triggers = MemoryLog(), [], []
        self.entries, self.log.add = self.log.records, self._add
        self.sent = []  # (time, message) for each setpoint and command to PX4
        self.link.tamper = self._note_sent
        self.connection = connection_on_simulated_clock(Px4(self.link, self), port, self)
        self.px4, self.arm = self.connection.px4, self.connection.arm

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def time(self):
        return self.elapsed

    @property
    def faults(self):
        return {event.name: event.detail for event in self.events if event.kind == "fault"}

    def _note_sent(self, data):
        message = decode(data)
        if message.get_type() in ("SET_POSITION_TARGET_LOCAL_NED", "COMMAND_LONG"):
            self.sent.append((self.time, message))
        return [data]

    def _add(self, entry):
        self.entries.append(entry)
        if isinstance(entry, Event):
            self.events.append(entry)
        for trigger in [t for t in self.triggers if isinstance(entry, Tick) and t[0]()]:
            self.triggers.remove(trigger)
            self.triggered_at = self.time
            trigger[1]()

    def when(self, stage, seconds, action):
        """Runs `action` at the end of the first tick this long after the stage began."""

        def due():
            began = self.began(stage) if stage in self.stages() else np.inf
            return self.time - began >= seconds

        self.triggers.append((due, action))
        return self

    def inject(self, name, seconds=np.inf):
        """Begins one of the simulator's faults now."""
        self.world.schedule.injections.append(Injection(name, self.plant.time, seconds))

    def take_over(self):
        """The pilot selects Position mode."""
        self.inject("pilot-takeover", 0.1)

    def kill(self, seconds=np.inf):
        """The pilot holds the kill switch for this long."""
        self.inject("kill-switch", seconds)

    def hang(self, seconds):
        return lambda: self.sleep_until(self.now() + seconds)

    @staticmethod
    def interrupt():
        signal.raise_signal(signal.SIGINT)

    def check(self):
        with self.connected():
            return check_flight(self.connection, self.tracker)

    def connected(self):
        """With `mocap=True`, PX4 has a position only inside this context."""
        self.px4.connect()
        return mocap_on_simulated_clock(self.px4, self.tracker.robot, self)

    def fly(self, *, checked=True):
        """Unless `checked`, it goes on past failed checks, to reach the guards behind them."""
        return self._run(aeroctl.fly, self.tracker, checked)

    def bench(self, *, checked=True, robot=ROBOT):
        return self._run(flying.run_bench, robot, checked)

    def _run(self, function, subject, checked):
        checks = (
            contextlib.nullcontext() if checked else mock.patch.object(flying, "require_passed")
        )
        with self.connected(), checks:
            self.result = function(subject, self.connection, log=self.log, confirm=lambda _: True)
        return self

    def settle(self, seconds=12):
        """Lets the vehicle go on with nobody talking to it."""
        self.sleep_until(self.now() + seconds)
        return self

    def of(self, kind):
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def stages(self):
        return [event.name for event in self.events if event.kind == "stage"]

    def began(self, name):
        return next(event.time - EPOCH for event in self.events if event.name == name)

    def setpoints(self, after=0.0):
        """Rows of time, position and velocity, in aeroctl's frame."""
        rows = [
            (time, m.x, -m.y, -m.z, m.vx, -m.vy, -m.vz)
            for time, m in self.sent
            if m.get_type() != "COMMAND_LONG" and time > after
        ]
        return np.array(rows).reshape(-1, 7)

    def commands(self, after=0.0):
        return [m.command for t, m in self.sent if m.get_type() == "COMMAND_LONG" and t > after]

    def mean_error(self):
        return np.mean([step.true_error for step in self.of(Step) if step.phase == "track"])

    @property
    def armed(self):
        return self.world.autopilot.armed

    @property
    def mode(self):
        return self.world.autopilot.mode

    @property
    def position(self):
        """The base's true position, in m in the world frame."""
        return self.plant.data.qpos[:3].copy()

    @property
    def landed(self):
        return self.plant.touching_ground and not self.armed

    @property
    def stowed(self):
        return np.allclose(self.plant.data.qpos[8:], ROBOT.arm.stow[1:], atol=0.1)

    def assert_torques_were_safe(self):
        assert (self.world.servos.largest_goal <= ROBOT.arm.max_torque).all()
        assert self.world.servos.largest_goal.min() > 0
