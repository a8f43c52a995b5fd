"""Each page's shell commands run in order, shortened, with the simulator for a vehicle."""

import contextlib
import os
import re
import shlex
import subprocess
from importlib.metadata import metadata
from pathlib import Path

import pytest
from lockstep import simulator

from aeroctl.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```sh" in page.read_text()
]
SHORTER = {
    "bench": ["--ticks", "200", "--beam", "greedy"],
    "evaluate": ["--seeds", "1", "--conditions", "gusty"],
    "study": ["--quick"],
    "train": ["--rounds", "11"],
}


def commands(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in re.split(r"\n|&&", block):
            if words := shlex.split(line.rstrip("& "), comments=True):
                yield words


class Session:
    def __init__(self, stack, capsys):
        self.stack, self.capsys, self.link = stack, capsys, None

    def run(self, command, *words):
        if command == "sim":
            return self.start_simulator(words)
        if "--cluster" in words:  # test_studies.py starts a cluster
            return self.parse(command, *words)
        words = [*words, *SHORTER.get(command, [])]
        if "--tune" in words:
            words += ["--tune", "1"]
        connection = next((word for word in words if word.startswith(("/dev/", "udp:"))), None)
        if connection:
            mocap = ["--mocap"] if "--mocap" in words else []
            if mocap:  # the simulator's stream stands in for the source that is named
                at = words.index("--mocap")
                del words[at : at + 2]
            if not self.link or bool(mocap) != self.link[-1].startswith("--mocap"):
                self.start_simulator(["--wall", "9", *mocap])
            at = words.index(connection)
            words[at : at + 1] = self.link[:1] if command == "search" else self.link
            if command == "fly":
                self.expect(1, [command, *words])
                assert "or give --yes" in self.errors
                words.append("--yes")
        elif command == "fly" and "--dry-run" not in words:
            words.append("--fast")
        if "--fault" in words:
            self.expect(1, [command, *words])
            assert "land\n" in self.errors
            assert "the flight failed: pose_lost" in self.errors
        else:
            self.expect(0, [command, *words])

    def expect(self, status, words):
        self.capsys.readouterr()
        found = main(words)
        self.errors = self.capsys.readouterr().err
        assert found == status, f"{words}: {self.errors}"

    def parse(self, *words):
        """A mistake ahead of --help is met first."""
        with pytest.raises(SystemExit, match="0"):
            main([*words, "--help"])

    def start_simulator(self, words):
        if "--px4" in words:  # test_real_time.py flies a real one, if there is one
            return self.parse("sim", *words)
        self.link = self.stack.enter_context(simulator(*words))
        return self.link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_run(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})  # spares a study its workers
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    if "aeroctl init mine.toml" not in page.read_text():
        main(["init", "mine.toml"])
    with contextlib.ExitStack() as stack:
        session = Session(stack, capfd)
        for program, *words in commands(page):
            if program == "aeroctl":
                session.run(*words)
            elif program == "make":
                recipe = subprocess.check_output(["make", "--dry-run", *words], cwd=ROOT, text=True)
                for line in re.findall(r"^.venv/bin/aeroctl (.*)", recipe, re.MULTILINE):
                    session.run(*shlex.split(line))
            elif program == "pip":  # `make packages` installs
                extras = re.findall(r"\w+", words[-1])
                assert set(extras) <= set(metadata("aeroctl").get_all("Provides-Extra"))
            else:
                assert [program, *words] in (
                    [".", ".venv/bin/activate"],
                    ["python3", "-m", "venv", ".venv"],
                )
