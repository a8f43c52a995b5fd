"""Writes robot files and changes their values, keeping the comments."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from aeroctl.errors import Error
from aeroctl.files import MAX_SETTINGS_BYTES, read_text, write_atomically
from aeroctl.robots.description import ROBOT_FILES, ROBOT_FORMAT

_OPENING = """\
# A robot for aeroctl. It starts as the {like} robot: replace each figure with your own.
"""


def write_robot_file(path: Path, like: str) -> None:
    """Writes a new robot file with the values of the shipped robot `like`.

    The comments come from the reference robot's file, which explains every key. The robot is named
    after the file. Raises `Error` if the file exists or cannot be written.
    """
    if path.exists():
        raise Error(f"{path} exists; choose another name")
    template = ROBOT_FILES["reference"].read_text()
    text = _OPENING.format(like=like) + template.partition("\n")[2]
    values = tomlkit.parse(ROBOT_FILES[like].read_text()).unwrap()
    # The template has its optional keys commented out. Those that this robot sets are restored.
    if "position_loop" in values:
        text = text.replace("\n# [position_loop]", "\n[position_loop]")
    for key in (*values["arm"], *values["tool"], *values.get("position_loop", ())):
        text = text.replace(f"\n# {key} = ", f"\n{key} = ")
    _write(path, text, values | {"name": path.stem})


def update_robot_file(path: Path, values: dict[str, Any]) -> list[str]:
    """Sets these values in a robot file, and returns a description of each change.

    `values` is nested like the file's tables, and None removes a key. Raises `Error`, and leaves
    the file as it was, if the result would not be a valid robot.
    """
    return _write(path.resolve(), read_text(path, MAX_SETTINGS_BYTES), values)


def _write(path: Path, text: str, values: dict[str, Any]) -> list[str]:
    changes = list(_merge(tomlkit.parse(text), values))
    document = tomlkit.parse(_with_lines_for(values, text))
    list(_merge(document, values))
    content = tomlkit.dumps(document).encode(errors="replace")
    try:
        ROBOT_FORMAT.read(msgspec.toml.decode(content), path)
    except msgspec.DecodeError as error:
        raise Error(
            f"{path} would no longer describe a robot ({error}); edit it by hand"
        ) from error
    write_atomically(path, content)
    return changes


def _with_lines_for(values: dict[str, Any], text: str) -> str:
    """Gives each new key a line: its own if that is commented out, or else its table's first.

    tomlkit would put it last, below any table that is commented out there and may be restored.
    """
    document = tomlkit.parse(text).unwrap()
    for name, table in values.items():
        for key, value in table.items() if isinstance(table, dict) else ():
            if value is not None and key not in document.get(name, {}):
                header = rf"^\[{name}\].*\n"
                commented = rf"({header}(?:(?!#? ?\[).*\n)*?)# {key} = [^#\n]*?( *#.*)?$"
                text, found = re.subn(commented, rf"\1{key} = 0\2", text, count=1, flags=re.M)
                if not found:
                    text = re.sub(header, rf"\g<0>{key} = 0\n", text, count=1, flags=re.M)
    return text


def _merge(table: Any, values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Sets the values in a tomlkit table, and yields a description of each change."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _merge(table[key], value, f"{prefix}{key}.")
        elif table.get(key) != value:
            was = f"from {table[key]}" if key in table else "which was not set"
            if value is None:
                yield f"{prefix}{key} is removed, {was}"
                del table[key]
            else:
                yield f"{prefix}{key} = {value}, {was}"
                table[key] = value
