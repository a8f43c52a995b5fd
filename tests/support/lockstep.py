"""Lets the commands talk to `aeroctl sim` over real sockets without depending on real time.

The simulator's server runs in the test's process, and is advanced whenever the client sleeps.
"""

import contextlib
from types import SimpleNamespace
from unittest import mock

from natnet import nat_net_client

from aeroctl.cli import main
from aeroctl.flight import worker
from aeroctl.flight.realtime import SystemClock
from aeroctl.flight.worker import ThreadWorker
from aeroctl.runtime import connection, flying
from aeroctl.runtime.guardian import standby
from aeroctl.sim.sitl import server as sitl_server
from aeroctl.sim.sitl.in_memory import SimulatedClock
from aeroctl.sim.sitl.mocap.in_memory import InlineReader

PATIENCE = 60  # s, only against a hang


@contextlib.contextmanager
def simulator(*options):
    """Runs `aeroctl sim` with these options, on free ports. Yields the arguments that reach it."""
    open_server, opened = sitl_server.emulator_server, []
    with contextlib.ExitStack() as stack:

        def patch(owner, name, value):
            stack.enter_context(mock.patch.object(owner, name, value))

        def keep_open(*arguments, **keywords):
            opened.append(stack.enter_context(open_server(*arguments, **keywords)))
            return contextlib.nullcontext(opened[0])

        patch(sitl_server, "emulator_server", keep_open)
        patch(sitl_server.Server, "serve", lambda *_: None)
        with mock.patch("signal.signal"), contextlib.redirect_stdout(None):
            ports = ["--listen", "--arm", *({"--mocap"} & set(options))]
            assert main(["sim", *options, *(f"{port}=127.0.0.1:0" for port in ports)]) == 0
        [server] = opened
        clock = SimulatedClock(server.world)

        def sleep(seconds):
            clock.sleep_until(clock.now() + seconds)

        patch(SystemClock, "now", lambda _: clock.now())
        patch(SystemClock, "sleep_until", lambda _, time: clock.sleep_until(time))
        patch(SystemClock, "wait_readable", lambda _, __, seconds: clock.wait_for_reply(seconds))
        patch(ThreadWorker, "time_left", lambda *_: PATIENCE)
        patch(standby, "ForkedStandby", standby.SimulatedStandby)
        # A loop that never sleeps must not get real-time priority.
        patch(flying, "real_time", lambda: contextlib.nullcontext([]))
        patch(worker, "raise_priority", lambda _: None)
        patch(connection, "ForkedReader", lambda relay, *_: InlineReader(relay, clock))
        patch(nat_net_client, "time", SimpleNamespace(time=clock.now, sleep=sleep))
        mocap = [f"--mocap=sim:{server.mocap_address}"] if server.mocap_address else []
        yield [server.connection, "--arm", server.arm_address, *mocap]
