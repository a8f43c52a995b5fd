"""Changing the values in a robot file."""

import re

import pytest

import aeroctl
from aeroctl.robots.editing import update_robot_file, write_robot_file


@pytest.mark.parametrize("has_its_line", [True, False])
def test_a_new_key_stays_above_a_table_that_is_commented_out(tmp_path, has_its_line):
    write_robot_file(path := tmp_path / "mine.toml", "reference")
    if not has_its_line:
        path.write_text(re.sub("# marker_delay = .*\n", "", path.read_text()))
    changes = update_robot_file(path, {"sensors": {"marker_delay": 0.03}})
    assert changes == ["sensors.marker_delay = 0.03, which was not set"]
    text = path.read_text()
    assert text.count("marker_delay =") == 1
    assert text.index("marker_delay =") < text.index("# [")
    assert ("marker_delay = 0.03  # s by which" in text) == has_its_line
    assert aeroctl.load_robot(path).sensors.marker_delay == 0.03


def test_none_removes_a_key(tmp_path):
    write_robot_file(path := tmp_path / "mine.toml", "flexible")
    update_robot_file(path, {"arm": {"stiffness": None}})
    assert aeroctl.load_robot(path).arm.stiffness is None
