"""The search planners against their bounds and rivals.

usage: python tests/benchmarks/search.py small | large | grid FOLDER | flown FOLDER

FOLDER holds .npy maps of 30 m cells. Each run draws its starts from a fixed seed.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from aeroctl.search import plan, random_map

PATTERNS = ("greedy", "lawnmower", "spiral")


def timed(function, *arguments, **named):
    began = time.perf_counter()
    return function(*arguments, **named), time.perf_counter() - began


def small():
    random = np.random.default_rng(41)
    for size, maps, with_highs in ((4, 100, 10), (5, 100, 10), (6, 100, 0), (7, 10, 0)):
        problems = [
            (random.random((size, size)), tuple(random.integers(size, size=2)), size**2)
            for _ in range(maps)
        ]
        routes, seconds = zip(*(timed(plan, *problem) for problem in problems), strict=True)
        line = f"{size}x{size}: J {np.mean([route.expected_time for route in routes]):.2f}, "
        line += f"{sum(route.optimal for route in routes)} of {maps} proved, "
        line += f"median {np.median(seconds) * 1e3:.1f} ms, worst {max(seconds) * 1e3:.1f} ms"
        for method in PATTERNS:
            times = [plan(*problem, method=method).expected_time for problem in problems]
            line += f", {method} {np.mean(times):.2f}"
        if with_highs:
            theirs, slow = zip(
                *(timed(plan, *p, method="milp") for p in problems[:with_highs]), strict=True
            )
            same = sum(
                abs(a.time_saved - b.time_saved) < 1e-7
                for a, b in zip(routes, theirs, strict=False)
            )
            ratios = np.divide(slow, seconds[:with_highs])
            line += f"; HiGHS {np.median(slow):.2f} s, the same on {same} of {with_highs}, "
            line += f"{np.median(ratios):.0f} times slower (least {ratios.min():.0f})"
        print(line, flush=True)


def large():
    for kind in ("trails", "uniform"):
        for limit in (2, 25):
            route, seconds = timed(
                plan, random_map(kind, 1000, 7), (500, 500), 10_000, seconds=limit
            )
            print(f"{kind}, seconds={limit}: {1 - route.gap:.1%} of the bound in {seconds:.1f} s")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def relaxed_bound(weights, route, rounds=150):
    """A tighter bound on time saved. A walk may be paid for a cell at every visit, less a price for
    the cell; no route beats the best such walk plus all the prices, whatever they are."""
    steps, chances = len(route.cells), weights / weights.sum()
    prices, best, pace = np.zeros_like(chances), route.bound, 1.0
    prices[tuple(route.cells[route.found > 0].T)] = 0.1 * route.time_saved / steps
    direction = np.zeros_like(chances)
    for _ in range(rounds):
        values = np.full((steps, *np.add(chances.shape, 2)), -np.inf, np.float32)
        values[(0, *route.cells[0] + 1)] = 0
        for t in range(steps):
            if t:
                old = values[t - 1]
                beside = [old[:-2, 1:-1], old[2:, 1:-1], old[1:-1, :-2], old[1:-1, 2:]]
                values[t, 1:-1, 1:-1] = np.maximum.reduce(beside)
            values[t, 1:-1, 1:-1] += np.maximum(chances * (steps - t) - prices, 0)
        cell, paid = np.unravel_index(values[-1].argmax(), values[-1].shape), np.zeros_like(chances)
        for t in reversed(range(steps)):
            inner = (cell[0] - 1, cell[1] - 1)
            paid[inner] += chances[inner] * (steps - t) > prices[inner]
            sides = [(cell[0] + a, cell[1] + b) for a, b in ((0, 1), (1, 0), (0, -1), (-1, 0))]
            cell = max(sides, key=values[t - 1].__getitem__)
        bound = float(values[-1].max()) + prices.sum()
        best, pace = min(best, bound), pace * 0.98
        direction = 0.7 * direction + np.where((paid == 0) & (prices == 0), 0, paid - 1)
        step = pace * (bound - route.time_saved) / (direction**2).sum()
        prices = np.maximum(prices + step * direction, 0)
    return best


def real_maps(folder):
    return [np.load(path).astype(float) for path in sorted(Path(folder).glob("*.npy"))]


def grid(folder):
    maps = real_maps(folder)
    for cell, steps in ((60, 251), (60, 1667), (30, 251), (30, 1667)):
        random, shares, longest = np.random.default_rng(42), [], 0
        for fine in maps:
            size = len(fine) * 30 // cell
            weights = fine.reshape(size, cell // 30, size, -1).sum(axis=(1, 3))
            for start in [
                (size // 2, size // 2),
                *random.integers(size, size=(max(36 // len(maps), 1), 2)),
            ]:
                route, seconds = timed(plan, weights, tuple(start), steps)
                others = [plan(weights, tuple(start), steps, method=name) for name in PATTERNS]
                shares.append([1 - its.gap for its in (route, *others)])
                longest = max(longest, seconds)
        shares = np.reshape(shares, (len(maps), -1, 4))
        anywhere = shares[:, 1:].reshape(-1, 4)
        print(
            f"{cell} m, {steps} steps: centre {shares[:, 0, 0].mean():.2%}, any start "
            f"{anywhere[:, 0].mean():.2%} (worst {anywhere[:, 0].min():.1%}), longest "
            f"{longest:.2f} s;",
            *(
                f"{name} {share:.1%}"
                for name, share in zip(PATTERNS, anywhere.mean(axis=0)[1:], strict=True)
            ),
            flush=True,
        )


def flown(folder):
    """Scored from the written plans, by the tests' own scorer."""
    from searching import SIXTY_METRE_VIEW, Flight, centred_map, cosine_turn, place, px4_turn

    from aeroctl.search.aircraft import Aircraft
    from aeroctl.search.plan_file import write_plan
    from aeroctl.search.site import Site
    from aeroctl.search.sorties import plan_search

    for km, turns, turn in (
        (15, "cosine", cosine_turn),
        (15, "px4", px4_turn),
        (100, "cosine", cosine_turn),
    ):
        aircraft = Aircraft((100 * km + 92) / 60, 0, 60, SIXTY_METRE_VIEW, 10, 1, turns=turns)
        ratios, items, times = [], [], []
        for weights in real_maps(folder):
            problem = centred_map(weights, 30), Site(place(0, 0)), aircraft
            search, seconds = timed(plan_search, *problem)
            best = max(search.rivals, key=lambda name: search.rivals[name].time_saved)
            saved = []
            for its in (search, plan_search(*problem, method=best)):
                with tempfile.NamedTemporaryFile() as file:
                    write_plan(file.name, its.sorties[0].mission)
                    saved.append(Flight(file.name).score(weights, 30, 100 * km, turn=turn)[0])
            ratios.append(saved[0] / saved[1])
            items.append(len(search.sorties[0].mission.items))
            times.append(seconds)
        print(
            f"{km} km, {turns} turns: {np.mean(ratios):.3f} times the best pattern "
            f"({min(ratios):.3f} to {max(ratios):.3f}), at most {max(items)} items, "
            f"{np.mean(times):.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    {"small": small, "large": large, "grid": grid, "flown": flown}[sys.argv[1]](*sys.argv[2:])
