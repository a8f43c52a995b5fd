"""Seeded episodes, and statistics over their scores."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from aeroctl.geometry import Array
from aeroctl.sim.conditions import check_sensors, draw_condition
from aeroctl.sim.episode import Episode, EpisodeResult
from aeroctl.tracker import Tracker


@dataclass(frozen=True)
class AggregateScore:
    """The score of several flights: their mean errors, and their worst coverage and chatter."""

    flights: int
    completed: int  # how many had full coverage, no fault and no strike
    mean_error_m: float
    p99_error_m: float
    coverage: float
    chatter_nm: float
    mean_width: float  # of the beam, over the tracking ticks
    mean_depth: float


def seeded_episode(
    tracker: Tracker, curve_name: str, condition: str, seed: int, sensors: Sequence[str] = ()
) -> Episode:
    """Returns an episode whose wind and noise are the same for every controller.

    The curve's name is mixed into the seed, so that one seed gives each curve different wind.
    Raises `Error` if the condition or a sensor is unknown.
    """
    random = np.random.default_rng([seed, zlib.crc32(curve_name.encode())])
    disturbances = replace(draw_condition(condition, random), sensors=check_sensors(sensors))
    return Episode(tracker, disturbances, random)


def aggregate_scores(flights: Sequence[EpisodeResult]) -> AggregateScore:
    """Combines the results of one or more flights."""
    scores = [flight.score for flight in flights]
    beams = sum((Counter(flight.beams) for flight in flights), Counter())
    width, depth = (
        np.average(list(beams), axis=0, weights=list(beams.values())) if beams else (0, 0)
    )
    return AggregateScore(
        flights=len(flights),
        completed=sum(flight.completed for flight in flights),
        mean_error_m=float(np.mean([score.mean_error_m for score in scores])),
        p99_error_m=float(np.mean([score.p99_error_m for score in scores])),
        coverage=min(score.coverage for score in scores),
        chatter_nm=float(np.max([score.chatter_nm for score in scores])),
        mean_width=float(width),
        mean_depth=float(depth),
    )


def paired_change(
    first: Sequence[EpisodeResult], second: Sequence[EpisodeResult]
) -> tuple[float, float]:
    """Compares two controllers that flew the same seeded episodes in the same order.

    Returns the relative change of the mean error from `first` to `second`, and the half-width of
    its 95% confidence interval. Both are NaN unless every flight was completed, because a flight
    that stops early has only its easy start to be scored on.
    """
    if not all(flight.completed for flight in (*first, *second)):
        return np.nan, np.nan
    before, after = (
        np.array([f.score.mean_error_m for f in flights]) for flights in (first, second)
    )
    changes = (after - before) / before.mean()
    return float(changes.mean()), confidence_half_width(changes)


def confidence_half_width(values: Array) -> float:
    """Returns the half-width of the 95% Student's t interval of the mean, or NaN for one value."""
    if len(values) < 2:
        return np.nan
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
