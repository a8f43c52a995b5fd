"""The `aeroctl` command. Each subcommand's module has `add_arguments` and `run`."""

import argparse
import ast
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from aeroctl.errors import Error

_COMMANDS = (
    "fly", "search", "init", "identify", "sim", "check", "replay", "report", "evaluate", "train",
    "export", "bench", "study",
)  # fmt: skip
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
    for name in _COMMANDS:
        # Read, because importing every command would take several times as long as the rest.
        source = Path(__file__).with_name(f"{name}.py").read_bytes()
        text = ast.get_docstring(ast.parse(source)) or ""
        command = commands.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name in words[:1]:
            module = import_module(f"aeroctl.cli.{name}")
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
    except BrokenPipeError:  # whoever read the output has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 1
