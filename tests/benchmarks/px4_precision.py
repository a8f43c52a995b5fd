"""The true tip's error through a real PX4 SITL, with --mocap and the realistic IMU.

    python tests/benchmarks/px4_precision.py BINARY --robot flexible --condition gusty --seeds 10

Each seed flies the next of the four shapes that no training draws. By default PX4 runs on the
simulated clock. With --real-time, `aeroctl sim --px4` and `aeroctl fly` run as a user starts them,
one flight at a time, which needs an idle computer.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import aeroctl
from aeroctl.curves.named import UNSEEN_CURVES, named_curve

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from rig import Rig

AEROCTL = [sys.executable, "-m", "aeroctl"]
FIGURES = ("mean_error_m", "coverage", "chatter_nm", "faults")


def in_lockstep(options, curve, seed):
    with Rig(
        curve=named_curve(curve), robot=aeroctl.load_robot(options.robot), px4=options.binary,
        condition=options.condition, seed=seed, mocap=not options.no_mocap,
    ) as rig:  # fmt: skip
        return vars(rig.fly().result)


def in_real_time(options, curve, seed):
    robot = ["--robot", options.robot]
    scene = ["--condition", options.condition, "--seed", str(seed), "--px4", options.binary]
    ports = ["--arm", "127.0.0.1:0", *([] if options.no_mocap else ["--mocap", "127.0.0.1:0"])]
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*AEROCTL, "sim", *robot, *scene, *ports], **pipes) as simulator,
    ):
        try:
            link = simulator.stdout.readline().split("CURVE")[1].split()
            log = ["--log", f"{folder}/flight.mcap", "--yes", "--json"]
            flown = subprocess.run([*AEROCTL, "fly", curve, *link, *robot, *log], **pipes)
        finally:
            simulator.terminate()
    if not flown.stdout:
        raise aeroctl.Error("aeroctl fly refused; see its own output")
    return json.loads(flown.stdout)


def fly(options, seed):
    curve = UNSEEN_CURVES[seed % len(UNSEEN_CURVES)]
    try:
        result = (in_real_time if options.real_time else in_lockstep)(options, curve, seed)
    except aeroctl.Error as error:
        result = {"coverage": 0, "faults": [str(error)]}
    error, coverage, chatter, faults = (result.get(name) for name in FIGURES)
    return seed, curve, 1e3 * (error or np.nan), coverage, chatter or np.nan, list(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--robot", default="reference")
    parser.add_argument("--condition", default="gusty")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--jobs", type=int, default=1, help="flights at once on the simulated clock"
    )
    parser.add_argument("--real-time", action="store_true")
    parser.add_argument("--no-mocap", action="store_true", help="fly on PX4's pose alone")
    options, rows = parser.parse_args(), []
    with multiprocessing.Pool(1 if options.real_time else options.jobs) as pool:
        for row in pool.imap(partial(fly, options), range(options.seeds)):
            rows.append(row)
            print(
                "seed {} {:<7} {:.2f} mm, coverage {:.1%}, chatter {:.3f} N m".format(*row),
                *row[5],
                flush=True,
            )
    _, _, errors, coverages, chatters, faults = zip(*rows, strict=True)
    print(
        f"{options.robot} {options.condition}: {np.mean(errors):.2f} mm mean and "
        f"{np.max(errors):.2f} in the worst flight, coverage at least {min(coverages):.1%}, "
        f"chatter at most {np.max(chatters):.3f} N m, {sum(map(bool, faults))} with a fault"
    )
