"""Write a training run's policy as one ONNX file, if it agrees with PyTorch.

example: aeroctl export runs/mine mine.onnx
"""

import argparse
from pathlib import Path

from aeroctl.cli import options
from aeroctl.errors import Error

EXTRA = "train"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN", type=Path, help="a run's folder or checkpoint")
    parser.add_argument("policy", metavar="POLICY", type=Path, help="the .onnx file to write")
    options.add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.policy.suffix != ".onnx":  # also keeps a slip from overwriting the checkpoint
        raise Error(f"{arguments.policy} is no name for a policy; end it in .onnx")

    from aeroctl.export import write_policy
    from aeroctl.learning.agent import load_agent

    agent = load_agent(arguments.source)
    if agent.rounds_done <= agent.settings.warm_up_rounds:
        raise Error(
            f"{arguments.source} has not got past its warm-up; resume it with aeroctl train"
        )
    content = agent.policy_file()
    difference = write_policy(arguments.policy, content, agent.values)
    if arguments.json:
        options.print_json(
            {"size_bytes": len(content), "rounds": agent.rounds_done, "difference": difference}
        )
    else:
        print(
            f"wrote {arguments.policy}: {len(content) / 1e3:.0f} kB, round {agent.rounds_done} of "
            f"{agent.settings.rounds}; ONNX Runtime and PyTorch agree to {difference:.1e}"
        )
    return 0
