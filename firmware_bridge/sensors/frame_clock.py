"""Puts a source's frame times on our clock, without the jitter of their arrival."""

from math import inf

_MAX_DRIFT = 2e-4  # s/s between the two clocks; crystals differ by half of this at most
_RESTART_FRAMES = 4  # in a row that are older than the newest, but in order among themselves
_MIN_RESTART = 0.25  # s by which they must be older, since a network may hold back several


class FrameClock:
    """The offset is the lower envelope of the frames' arrival times less their own times.

    It rises no faster than a clock can drift, so frames that begin to come late are seen to be
    late. The least delay of all cannot be seen, and stays in every stamp.
    """

    def __init__(self) -> None:
        self._offset, self._newest = inf, -inf
        self._older: list[float] = []

    def stamp(self, time: float, arrival: float) -> float | None:
        """Our time for a frame's own, or None for a frame that is repeated or out of order."""
        if time <= self._newest:
            in_order = not self._older or self._older[-1] < time < self._newest
            self._older = [*self._older[-_RESTART_FRAMES:], time] if in_order else [time]
            if len(self._older) < _RESTART_FRAMES or self._newest - time < _MIN_RESTART:
                return None
            self._offset = inf  # the source's clock has started again
        else:
            self._offset += _MAX_DRIFT * (time - self._newest)
        self._offset = min(self._offset, arrival - time)
        self._newest, self._older = time, []
        return time + self._offset
