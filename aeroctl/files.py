"""Reading settings and writing results, with errors that name the file."""

import os
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from aeroctl.errors import Error

PathLike = str | os.PathLike[str]
T = TypeVar("T")

# The bounds also keep out NaN and infinity, which TOML can spell.
Real = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]

MAX_SETTINGS_BYTES = 1 << 20


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A validated, immutable table of a file."""


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The file's content, which must be at most `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}; check the path") from error
    if len(content) > limit:
        raise Error(
            f"{path} is over the limit of {limit >> 20} MiB; check that it is the right file"
        )
    return content


def read_text(path: PathLike, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_toml(path: PathLike, schema: type[T]) -> T:
    try:
        return msgspec.toml.decode(read_text(path, MAX_SETTINGS_BYTES), type=schema)
    except msgspec.DecodeError as error:
        raise Error(f"{path}: {error}; correct the file") from error


def write_atomically(path: PathLike, content: bytes) -> None:
    """Leaves the old file or the whole new one, whenever the process dies."""
    target = Path(path)
    partial = target.parent / f".{target.name}.{os.getpid()}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}; choose another place") from error
