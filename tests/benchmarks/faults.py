"""The manual's fault cases: `python tests/benchmarks/faults.py [PX4_BINARY] [FAULT...]`.

It prints each case's outcome on a real PX4 SITL, if one is given, and on the emulator. With
--mocap, every case is flown on the pose that aeroctl forwards.
"""

import multiprocessing
import os
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from fault_table import CASES, fly_case, label


def row(binary, mocap, faults):
    backends = [binary, None] if binary else [None]
    outcomes = [fly_case(faults, px4, mocap=mocap).words() for px4 in backends]
    return f"| {' | '.join([label(faults), *outcomes])} |"


if __name__ == "__main__":
    mocap, names = "--mocap" in sys.argv, [word for word in sys.argv[1:] if word != "--mocap"]
    binary = names.pop(0) if names and os.access(names[0], os.X_OK) else None
    cases = [case for case in CASES if not names or case[0].partition("@")[0] in names]
    cases = [case for case in cases if not (mocap and case == ("gps-only",))]
    with multiprocessing.Pool() as pool:
        for line in pool.imap(partial(row, binary, mocap), cases):
            print(line, flush=True)
