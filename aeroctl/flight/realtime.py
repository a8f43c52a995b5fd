"""The machine's own clock, and what the operating system can do to keep a loop on time."""

import ctypes
import gc
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

PRIORITY = 49  # just under the interrupt threads of a PREEMPT_RT kernel, which feed the ports
_MCL_CURRENT, _MCL_ONFAULT = 1, 4


class SystemClock:
    def now(self) -> float:
        return time.monotonic()

    def sleep_until(self, time_: float, /) -> None:
        time.sleep(max(0.0, time_ - time.monotonic()))


def raise_priority(priority: int) -> None:
    """For the calling thread; raises OSError where that is not permitted."""
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))


@contextmanager
def real_time() -> Iterator[list[str]]:
    """Runs the calling thread as near to real time as is permitted; yields what was not."""
    libc = ctypes.CDLL(None, use_errno=True)

    def prioritise() -> None:
        policy, parameters = os.sched_getscheduler(0), os.sched_getparam(0)
        raise_priority(PRIORITY)
        undo.callback(os.sched_setscheduler, 0, policy, parameters)

    def pin() -> None:
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        undo.callback(os.sched_setaffinity, 0, cores)

    def lock_memory() -> None:
        # Only what is in use: the libraries map far more than they touch.
        if libc.mlockall(_MCL_CURRENT | _MCL_ONFAULT):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        undo.callback(libc.munlockall)

    with ExitStack() as undo:
        gc.collect()
        if gc.isenabled():
            gc.disable()
            undo.callback(gc.enable)
        missing = []
        measures = {
            "real-time priority": prioritise,
            "a pinned core": pin,
            "locked memory": lock_memory,
        }
        for name, measure in measures.items():
            try:
                measure()
            except (OSError, AttributeError) as error:  # only Linux has these calls
                missing.append(f"{name} ({getattr(error, 'strerror', 'not on this system')})")
        yield missing
