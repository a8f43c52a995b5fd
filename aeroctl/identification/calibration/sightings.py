"""The tip marker's usable readings, and where the base stood at each."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array, rotate
from aeroctl.identification.recording import (
    MAX_JOINT_GAP,
    MAX_POSE_GAP,
    Recording,
    continuous,
    covered,
    interpolated,
)

_MAX_SIGHTINGS = 6000  # more are thinned out evenly, to bound the fit's time
_MAX_DELAY = 0.15  # s: the encoders must have been read for this long before a sighting
_MAX_LEAD = 0.03  # s, and for this long after it
_MAX_DISTANCE = 1e5  # m from the origin; a larger number is a placeholder for a hidden marker
_MAX_NORM_ERROR = 0.01  # of a quaternion, whose length is 1
_MIN_POSED_SHARE = 0.3  # of the sightings, that a source of the base's pose must cover

# The base's pose is from its own markers or from the autopilot. With neither, it stands still.
BaseSource = Literal["markers", "autopilot", "none"]


@dataclass(frozen=True)
class Sightings:
    """The tip as motion capture saw it. Hidden and frozen readings are left out."""

    stamps: Array  # s, rising
    tips: Array  # m, world frame
    source: BaseSource
    poses: Array  # the base's: rows of a time, a position and an attitude

    @staticmethod
    def of(recording: Recording) -> "Sightings":
        tips, read_at = _fresh(recording.tips), recording.angles[:, 0]
        for shift in np.linspace(-_MAX_DELAY, _MAX_LEAD, 7):
            tips = tips[covered(tips[:, 0] + shift, read_at, MAX_JOINT_GAP)]
        source, poses = _base_poses(recording, tips[:, 0])
        if source != "none":
            tips = tips[covered(tips[:, 0], poses[:, 0], MAX_POSE_GAP)]
        return Sightings(tips[:, 0], tips[:, 1:], source, poses).thinned(_MAX_SIGHTINGS)

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def seconds(self) -> float:
        """The time for which the tip was in sight."""
        return len(self) * float(np.median(np.diff(self.stamps))) if len(self) > 1 else 0.0

    def only(self, rows: NDArray[np.bool_] | slice) -> "Sightings":
        return replace(self, stamps=self.stamps[rows], tips=self.tips[rows])

    def thinned(self, most: int) -> "Sightings":
        return self.only(slice(None, None, len(self) // (most + 1) + 1))

    def standing_at(self, position: Array, heading: float) -> "Sightings":
        """Returns the sightings with a level base that stands still."""
        pose = [0, *position, np.cos(heading / 2), 0, 0, np.sin(heading / 2)]
        return replace(self, poses=np.array([pose]))

    def in_body(self, lag: float = 0.0) -> Array:
        """Returns the tips in the body frame, if they are `lag` s older than the base's poses."""
        poses = interpolated(self.stamps - lag, self.poses[:, 0], self.poses[:, 1:])
        inverse = poses[:, 3:] * (1, -1, -1, -1) / np.linalg.norm(poses[:, 3:], axis=1)[:, None]
        return rotate(inverse, self.tips - poses[:, :3])


def _base_poses(recording: Recording, stamps: Array) -> tuple[BaseSource, Array]:
    """Returns the best source that has a pose for enough of these times, and its poses."""
    sources: dict[BaseSource, Array] = {
        "markers": recording.marker_poses,
        "autopilot": recording.poses,
    }
    for source, logged in sources.items():
        poses = _fresh(logged)
        poses = poses[np.abs(np.linalg.norm(poses[:, 4:], axis=1) - 1) < _MAX_NORM_ERROR]
        if covered(stamps, poses[:, 0], MAX_POSE_GAP).sum() > _MIN_POSED_SHARE * len(stamps):
            return source, np.hstack([poses[:, :4], continuous(poses[:, 4:])])
    return "none", np.array([[0, 0, 0, 0, 1.0, 0, 0, 0]])


def _fresh(rows: Array) -> Array:
    """Sorts rows by their time, and drops those that are not finite or repeat the one before."""
    rows = rows[np.isfinite(rows[:, 0]) & (np.abs(rows[:, 1:]) < _MAX_DISTANCE).all(axis=1)]
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    fresh: Array = rows[np.diff(rows[:, 1:], axis=0, prepend=np.nan).any(axis=1)]
    return fresh
