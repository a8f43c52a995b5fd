"""The `aeroctl` command. Each subcommand's module has `add_arguments` and `run`."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from aeroctl.errors import Error

# The summaries stand here, so that listing the commands need not import them and their libraries.
_COMMANDS = {
    "fly": "fly a curve, in the simulator or on a vehicle",
    "search": "plan the flights that find a target soonest, and upload one to PX4",
    "init": "write a robot file to start from",
    "identify": "fit friction, springs and the arm's geometry to a log",
    "sim": "run the simulator as a server",
    "check": "check a vehicle and this computer, without moving anything",
    "replay": "check that the tracker gives a log's commands again",
    "report": "write a flight log as an HTML page",
    "evaluate": "score controllers over curves, conditions and seeds",
    "train": "train a policy in the simulator",
    "export": "write a training run's policy as an ONNX file",
    "bench": "time the control tick on this computer",
    "study": "reproduce a paper's study",
}
_EXTRAS = {
    **dict.fromkeys(("gymnasium", "mujoco", "scipy", "tqdm"), "sim"),
    **dict.fromkeys(("onnx", "safetensors", "tensorboard", "torch"), "train"),
    **dict.fromkeys(("optuna", "stable_baselines3"), "train"),
    "ray": "cluster",
    **dict.fromkeys(("affine", "matplotlib", "pyproj", "rasterio", "shapely"), "search"),
}


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="aeroctl",
        description="Keeps a drone arm's tip on a curve along a wall, and plans search flights.",
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in words[:1]:
            module = import_module(f"aeroctl.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run, extra=getattr(module, "EXTRA", None))
            if getattr(module, "INTERMIXED", False):
                return command.parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    # A place copied from a map has a comma after its latitude.
    words = [
        re.sub(r"^(-?[\d.]+),$", r"\1", word) for word in (sys.argv[1:] if argv is None else argv)
    ]
    arguments = _parse(words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"aeroctl: {message}", file=sys.stderr)
            return int(arguments.run(arguments))
    except Error as error:
        print(f"aeroctl: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        extra = _EXTRAS[package] if package == "ray" else arguments.extra or _EXTRAS[package]
        print(
            f"aeroctl: this needs {package}; install the {extra} extra: pip install '.[{extra}]'",
            file=sys.stderr,
        )
    except BrokenPipeError:  # the program that read the output has closed it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 1
