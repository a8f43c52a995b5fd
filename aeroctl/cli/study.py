"""Reproduce a paper's study: raw results, a table and figures.

example: aeroctl study search
or:      aeroctl study search --train --tune 30 --out studies/mine
"""

import argparse
from pathlib import Path

from aeroctl.cli import options
from aeroctl.errors import Error
from aeroctl.files import read_toml

EXTRA = "train"
_TUNING_SHARE = 0.1  # of the training's episodes, for each trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    studies = parser.add_subparsers(metavar="STUDY", dest="study", required=True)
    search = studies.add_parser("search", help="PPO against the optimum on small grids")
    source = search.add_mutually_exclusive_group()
    source.add_argument("--policy", type=Path, help="a search policy (default: the shipped one)")
    source.add_argument(
        "--train",
        nargs="?",
        const="",
        metavar="SETTINGS",
        help="train one first, with this TOML file's settings",
    )
    search.add_argument(
        "--tune", type=options.whole_number, default=0, metavar="TRIALS",
        help="with --train: choose its settings with Optuna; the same command resumes",
    )  # fmt: skip
    search.add_argument(
        "--quick", action="store_true", help="a few maps and episodes, to try it out"
    )
    search.add_argument(
        "--seed", type=options.whole_number, default=0, help="of the maps (default 0)"
    )
    search.add_argument("--out", type=Path, metavar="FOLDER", help="(default studies/search)")
    options.add_json_argument(search)


def run(arguments: argparse.Namespace) -> int:
    from aeroctl.learning.search.study import run_study, table_of

    folder = arguments.out or Path("studies", arguments.study)
    if arguments.tune and arguments.train is None:
        raise Error("--tune chooses the settings of a training; add --train")
    policy = arguments.policy if arguments.train is None else _trained(arguments, folder)
    summary = run_study(folder, policy, 9 if arguments.quick else 100, arguments.seed)
    if arguments.json:
        options.print_json(summary)
    else:
        print(f"{table_of(summary)}wrote {folder}")
    return 0


def _trained(arguments: argparse.Namespace, folder: Path) -> Path:
    import msgspec
    from tqdm import tqdm

    from aeroctl.learning.search.ppo import PpoSettings, train_policy
    from aeroctl.learning.search.tuning import tune

    settings = read_toml(arguments.train, PpoSettings) if arguments.train else PpoSettings()
    if arguments.quick:
        settings = msgspec.structs.replace(settings, episodes=1200)
    policy = folder / "policy.onnx"
    if policy.exists():
        raise Error(f"{policy} exists; study it with --policy, or train into another folder")
    if arguments.tune:
        episodes = max(round(settings.episodes * _TUNING_SHARE), 1)
        with tqdm(total=arguments.tune, unit="trial") as bar:
            for done, settings in tune(settings, arguments.tune, episodes, folder / "trials.log"):  # noqa: B007, B020
                bar.update(done - bar.n)
    with tqdm(total=settings.episodes, unit="episode", mininterval=1) as bar:
        for played, reward in train_policy(settings, policy):
            bar.set_postfix(reward=reward, refresh=False)
            bar.update(min(played, settings.episodes) - bar.n)
    return policy
