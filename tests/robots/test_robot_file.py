"""Writing robot files, reading them, and the errors for bad ones."""

import re

import pytest
from flying import ROBOT, amended

import aeroctl
from aeroctl.cli import main
from aeroctl.robots.description import ROBOT_FILES

REFERENCE = ROBOT_FILES["reference"].read_text()


@pytest.mark.parametrize("like", ROBOT_FILES)
def test_init_writes_a_commented_copy_and_replaces_nothing(tmp_path, like):
    path = tmp_path / 'my "own".toml'
    assert main(["init", str(path), "--like", like]) == 0
    assert aeroctl.load_robot(path) == amended(aeroctl.load_robot(like), "name", 'my "own"')
    assert path.read_text().count("#") > 50
    assert main(["init", str(path)]) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("coulomb_friction", "columb_friction", r"in \[arm\]; did you mean coulomb_friction\?"),
        ("mass = 2.2", "Mass = 2.2", r"did you mean mass\?"),
        ("[tool]", "[tools]", r"did you mean tool\?"),
        ("length = 0.40  #", "lenght = 0.4  #", r"\[arm.upper\]; did you mean length\?"),
        ("lead_time = 0.0", "torque_lag = 0.1", r"belongs under \[arm\]"),
        ("lead_time = 0.0", "zzz = 0", "the keys there are standoff, offset"),
        ("mass = 2.2", "mass = 2,2", "'mass = 2,2.*decimal points"),
        ("\noffset = [0.0,", "\noffset = [50,", "in metres"),
        ("# stiffness = [100.0,", "stiffness = [0,", "N m/rad, or leave it out"),
        ("# stiffness = [100.0, 100.0, 60.0]", "stiffness = 100", "three values"),
        ("# mount_tilt = [0.0,", "mount_tilt = [1,", "not degrees"),
        ("# tip_marker = 0.0003", "tip_marker = 0.3", "not mm"),
        ("[sensors]", '[mocap]\nbody = "a"\naxes = ["X", "y", "z"]\n[sensors]', "one of '-x', "),
    ],
)
def test_a_slip_in_a_robot_file_is_explained(tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(REFERENCE.replace(old, new, 1))
    with pytest.raises(aeroctl.Error, match=message):
        aeroctl.load_robot(tmp_path / "a.toml")


def test_a_robot_file_from_notepad(tmp_path):
    text = REFERENCE.replace("\n", "\r\n\r\n")
    (tmp_path / "a.toml").write_bytes(text.encode("utf-8-sig"))
    assert aeroctl.load_robot(tmp_path / "a.toml") == ROBOT


def test_a_robot_file_needs_none_of_the_tools_newer_keys(tmp_path):
    text = re.sub(r"(?m)^(offset|mass|lead_time) = \[?0\.0\b.*", "", REFERENCE)
    (tmp_path / "a.toml").write_text(text)
    assert "lead_time" not in text
    assert aeroctl.load_robot(tmp_path / "a.toml") == ROBOT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass = 2.2", "mas = 2.2", "no key 'mas'"),
        ("mass = 2.2", "mass = -2.2", r"base\.mass"),
        ("mass = 2.2", "mass = nan", r"base\.mass"),
        ("mass = 2.2", "mass = 22", "must lift"),
        ("mass = 2.2", "mass = 2,2", "line"),
        ("format_version = 2", "format_version = 3", "reads up to format 2; upgrade aeroctl"),
        ("stow = [0.0, 2.6", "stow = [0.0, 3.6", "stow"),
    ],
)
def test_a_bad_robot_file_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "robot.toml").write_text(REFERENCE.replace(old, new))
    with pytest.raises(aeroctl.Error, match=message):
        aeroctl.load_robot(tmp_path / "robot.toml")


@pytest.mark.parametrize(("text", "actuator"), [("3", 3), ('"trigger"', "trigger")])
def test_a_tool_is_on_a_numbered_output_or_on_the_trigger(tmp_path, text, actuator):
    (tmp_path / "a.toml").write_text(REFERENCE.replace("lead_time = 0.0", f"actuator = {text}"))
    assert aeroctl.load_robot(tmp_path / "a.toml").tool.actuator == actuator
