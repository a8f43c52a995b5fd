"""Runs a mission or a bench run under the guardian."""

import contextlib
import traceback
from collections.abc import Callable
from functools import partial

from aeroctl.flight.faults import Fault
from aeroctl.flight.loop import run_loop
from aeroctl.flight.protocols import Arm
from aeroctl.flight.safety.recovery import Handover, handover_of, recovery_of
from aeroctl.flight.script import Script
from aeroctl.flight_log.memory import MemoryLog
from aeroctl.flight_log.recorder import Recorder
from aeroctl.flight_log.records import Entry, Log
from aeroctl.runtime.connection import Connection
from aeroctl.runtime.guardian.board import Board
from aeroctl.runtime.guardian.driver import other_threads, reopen, retire
from aeroctl.runtime.guardian.gates import Relieved, gated, routed
from aeroctl.runtime.guardian.standby import START_TIME, standby_for
from aeroctl.runtime.guardian.telemetry import restore, snapshot_of
from aeroctl.runtime.injection import LoopFaults
from aeroctl.runtime.strikes import StrikeLog

_REFRESH_TICKS = 5  # between handovers, unless something in them changes suddenly

Faults = dict[str, str]


class Guardian:
    """The loop's `Supervisor`. The script must be given `log`, and not the log behind it.

    With `reopens`, the guardian makes its own instance of the servo driver when it takes over.
    """

    def __init__(self, link: Connection, records: Recorder | MemoryLog, *, reopens: bool) -> None:
        self._link, self._records, self._reopens = link, records, reopens
        self._clock, self._transport = link.px4.clock, link.px4.link.transport
        self._board = Board()
        self._standby = standby_for(link, self._board)
        self._log: Log = StrikeLog(records, link.simulator) if link.simulator else records
        self.log: Log = gated(self._log, self._board)
        self._inject: Callable[[], None] = lambda: None
        if link.simulator:
            self._inject = LoopFaults(
                link.simulator.companion_faults, self._clock, self._standby.kill_loop
            ).inject
        self._started = False
        self._handover: Handover | None = None
        self._outline: object = None
        self._ticks = 0

    def run(self, script: Script) -> Faults:
        """Returns the name and detail of each fault when the flight is over, whoever ended it.

        An exception in the loop becomes a fault. One that asks the program to exit is raised again
        when the vehicle is down.
        """
        self._script, link, board = script, self._link, self._board
        try:
            self._start()
        except BaseException:
            # Nothing has moved yet, and position servos would keep their torque on.
            board.dismissed.set()
            with contextlib.suppress(Exception):
                link.arm.disable()
            raise
        try:
            with routed(link.px4.link, gated(self._transport, board)):
                run_loop(script, gated(link.arm, board), self._clock, self)
        except Relieved:
            return self._wait_for_recovery()
        except BaseException as error:
            if board.dismissed:
                self._standby.wait()
                raise
            board.report_crash(_describe(error))
            faults = self._wait_for_recovery()
            if not isinstance(error, Exception):
                raise
            return faults
        self._standby.wait()
        return script.faults

    def _start(self) -> None:
        """Turns the torque on first, so that a forked driver knows that it is on."""
        link, script, threads = self._link, self._script, other_threads()
        link.px4.switch_tool(script.robot.tool, on=False)
        link.arm.enable()
        # A driver may start its threads only when the torque is turned on.
        threaded = not link.simulator and bool(other_threads() - threads)
        self._reopens = (self._reopens or threaded) and self._standby.separate
        anew = partial(reopen, script.robot, self._clock, link.arm)
        self._publish()
        self._board.beat(self._clock.now() + START_TIME, script.arm_command, script.payload)
        self._standby.start(self._take_over, anew if self._reopens else lambda: link.arm)
        # A fork starts on the loop's core, where it would delay the first tick's reading.
        link.px4.wait_for(lambda: bool(self._board.watching), START_TIME)
        self._started = True
        self._board.beat(self._clock.now(), script.arm_command, script.payload)

    # The loop calls these two.

    def after_tick(self) -> None:
        if self._board.taken:
            raise Relieved
        self._publish()
        self._inject()

    def dismiss(self) -> None:
        if self._script.robot.position_loop and self._script.may_go_limp:
            self._board.must_turn_off.set()
        self._board.dismissed.set()

    def _publish(self) -> None:
        script, status = self._script, self._script.status
        self._board.beat(self._clock.now(), script.arm_command, script.payload)
        outline = (script.stage, script.frame_trusted, len(script.faults), status.armed)
        if outline != self._outline or self._ticks % _REFRESH_TICKS == 0:
            self._outline, self._handover = outline, handover_of(script, self._handover)
            self._board.publish((self._handover, snapshot_of(self._link.px4)))
            if self._started and self._standby.lost():
                script.latch(Fault("guardian_lost"))
                script.stop("guardian_lost")
        self._ticks += 1

    def _wait_for_recovery(self) -> Faults:
        if self._reopens and not self._standby.lost():
            retire(self._link.arm)
        result: tuple[Faults, list[Entry]] | None = self._standby.wait()
        if result is None:  # the guardian has died too, so this process does what is left
            return self._recover(self._link.arm)
        faults, entries = result
        for entry in entries:
            self._records.add(entry)
        return faults

    # The guardian calls these two.

    def _take_over(self, arm: Arm) -> tuple[Faults, list[Entry]]:
        """Gives the faults, and the records that cannot reach the log from here."""
        records = self._records
        if not self._standby.separate:
            return self._recover(arm), []
        if isinstance(records, MemoryLog):
            records.records.clear()
            return self._recover(arm), records.records
        with records.in_fork():
            return self._recover(arm), []

    def _recover(self, arm: Arm) -> Faults:
        px4, board = self._link.px4, self._board
        handover, telemetry = board.state()
        restore(px4, telemetry)
        beat_at, command, payload = board.last_beat()
        if board.crash:
            fault = Fault("process_died", f"{board.crash}, and the guardian took over")
        else:
            gap = self._clock.now() - beat_at
            fault = Fault("loop_stalled", f"no tick for {gap:.2f} s, so the guardian took over")
        script = recovery_of(self._script, self._log, handover, fault)
        script.resume(beat_at, command, payload)
        with routed(px4.link, self._transport):
            px4.request(None)
            px4.switch_tool(script.robot.tool, on=False)
            run_loop(script, arm, self._clock)
        return script.faults


def _describe(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"the loop raised {error!r} in {place.name}, line {place.lineno}"
