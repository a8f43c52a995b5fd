"""A real PX4 SITL that follows the world's clock exactly, however busy the computer is.

PX4's own lockstep covers only the path from its IMU to its motors. Its MAVLink threads and its
commander run beside that, so after each input the world waits until all of PX4 sleeps.
"""

import time

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.firmware_bridge.transport import Transport
from aeroctl.sim.physics.imu import IMU_PERIOD
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.bad_link import message_id, repack, unpack
from aeroctl.sim.sitl.hil import GPS_ORIGIN, HilPx4
from aeroctl.sim.sitl.injection import Schedule
from aeroctl.sim.sitl.lockstep.equipment import Equipment
from aeroctl.sim.sitl.lockstep.process import Px4Process

_BOOT_TIMEOUT = 120.0  # s of real time
_BOOT_PAUSE = 0.004  # s of real time in each step, in which PX4's start-up script gets on
_WARM_UP = 8.0  # s on PX4's clock from its boot until the world starts, for its estimator


class LockstepPx4:
    """Carries the datagrams between PX4's onboard link and `companion`."""

    def __init__(
        self,
        plant: Plant,
        hil: HilPx4,
        process: Px4Process,
        companion: Transport,
        schedule: Schedule,
    ) -> None:
        self._plant, self.hil, self._process = plant, hil, process
        self._companion, self._schedule = companion, schedule
        self.equipment = Equipment(process.equipment, process.system, schedule)
        self._boot()

    @property
    def armed(self) -> bool:
        return self.hil.armed

    @property
    def mode(self) -> str:
        return self.equipment.mode

    def before_step(self) -> None:
        if "pilot-takeover" in self._schedule.begun:
            self.equipment.select("Position")
            self._process.idle.wait()
        self._catch_up()

    def serve(self, lead: float = 0.0) -> None:
        self._catch_up()
        sent = False
        while received := self._companion.receive():
            self._process.onboard.send(received[0], None)
            sent = True
        if sent:
            self._process.idle.wait()
            self._pass_on(lead)

    def _boot(self) -> None:
        """Runs PX4 on a vehicle at rest, so that it is ready at time zero as the emulator is."""
        deadline = time.monotonic() + _BOOT_TIMEOUT
        while not self.mode:
            if time.monotonic() > deadline:
                raise LinkError(f"PX4 did not boot in {_BOOT_TIMEOUT:g} s; see its own output")
            time.sleep(_BOOT_PAUSE)
            self._step()
        if "gps-only" in self._schedule.active:
            self.equipment.set_origin(*GPS_ORIGIN)
        for _ in range(round(_WARM_UP / IMU_PERIOD)):
            self._step()
        while self._process.onboard.receive():
            pass
        self.hil.boot_time = self.hil.time

    def _catch_up(self) -> None:
        if self.hil.due:
            self._step()
            self._pass_on(0.0)

    def _step(self) -> None:
        if self.hil.slow_step:
            self.equipment.transmit()
            self._process.idle.wait()
        self.hil.step()
        self._process.idle.wait()
        self.equipment.listen()

    def _pass_on(self, lead: float) -> None:
        while received := self._process.onboard.receive():
            frame = received[0]
            if message_id(frame) == mavlink.MAVLINK_MSG_ID_TIMESYNC and (sync := unpack(frame)).tc1:
                # PX4's clock stands still between its IMU's samples, which a vehicle's does not.
                sync.tc1 = round((self.hil.boot_time + self._plant.time + lead) * 1e9)
                frame = repack(sync, sync.get_seq())
            self._companion.send(frame, None)
