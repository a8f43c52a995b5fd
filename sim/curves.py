"""Named curves to score on, and random families to train on. All lie on the reference wall."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import PchipInterpolator

from aeroctl.arrays import Array
from aeroctl.curve import Curve
from aeroctl.errors import Error

_HEIGHT = 2.0  # m
_Y = np.linspace(0, 3, 1501)
_TURN = np.linspace(0, 2 * np.pi, 1501)


def _on_wall(y: Array | list[float], z: Array | list[float]) -> Curve:
    return Curve(np.column_stack([np.zeros(len(y)), y, np.add(z, _HEIGHT)]))


def _star() -> Curve:
    angles = np.arange(6) * 4 * np.pi / 5
    return _on_wall(0.4 * np.sin(angles), 0.4 * np.cos(angles))


_REFERENCE: dict[str, Callable[[], Curve]] = {
    "straight": lambda: _on_wall([0, 3], [0, 0]),
    "arc": lambda: _on_wall(_Y, 0.4 * np.sin(np.pi * _Y / 3)),
    "wave": lambda: _on_wall(_Y, 0.15 * np.sin(2 * np.pi * (0.5 * _Y + 0.2 * _Y**2))),
    "zigzag": lambda: _on_wall(np.linspace(0, 3, 11), 0.12 * (-1.0) ** np.arange(1, 12)),
}
# Closed, vertical and self-crossing shapes, which no training family can draw.
_UNSEEN: dict[str, Callable[[], Curve]] = {
    "circle": lambda: _on_wall(0.5 * np.sin(_TURN), -0.5 * np.cos(_TURN)),
    "square": lambda: _on_wall([0, 0, 0.8, 0.8, 0], [-0.4, 0.4, 0.4, -0.4, -0.4]),
    "eight": lambda: _on_wall(0.6 * np.sin(_TURN), 0.3 * np.sin(2 * _TURN)),
    "star": _star,
}
REFERENCE_CURVES = tuple(_REFERENCE)
UNSEEN_CURVES = tuple(_UNSEEN)
NAMED_CURVES = REFERENCE_CURVES + UNSEEN_CURVES


def named_curve(name: str) -> Curve:
    if name not in NAMED_CURVES:
        raise Error(f"there is no curve {name!r}; choose from {', '.join(NAMED_CURVES)}")
    return (_REFERENCE | _UNSEEN)[name]()


def _sinusoid(x: Array, random: np.random.Generator) -> Array:
    frequency = random.uniform(0.1, 1.8)  # cycles a metre
    amplitude = random.uniform(0.1, 1) * min(0.5, 0.25 / frequency)
    return amplitude * np.sin(2 * np.pi * (frequency * x + random.random()))


def _piecewise_polynomial(x: Array, random: np.random.Generator) -> Array:
    gaps = random.uniform(0.15, 0.7, int(x[-1] / 0.15) + 2)
    knots = np.concatenate([[0], np.cumsum(gaps)])
    heights = random.uniform(-0.2, 0.2, len(knots))
    if random.random() < 0.6:
        return np.interp(x, knots, heights)
    return np.asarray(PchipInterpolator(knots, heights)(x))


def _composite(x: Array, random: np.random.Generator) -> Array:
    parts = [_sinusoid(x, random), _sinusoid(x, random), _piecewise_polynomial(x, random)]
    mixture: Array = 1.5 * random.dirichlet([1, 1, 1]) @ np.array(parts)
    return mixture


_FAMILIES = (_sinusoid, _piecewise_polynomial, _composite)


def draw_training_curve(random: np.random.Generator, width: float) -> Curve:
    """A sinusoid, piecewise polynomial or composite, `width` m across, leftwards or rightwards."""
    x = np.linspace(0, width, int(width / 0.002) + 2)
    z = _FAMILIES[random.integers(len(_FAMILIES))](x, random)
    slope = random.normal(0, 0.35)
    y, z = x * np.cos(slope) - z * np.sin(slope), x * np.sin(slope) + z * np.cos(slope)
    return _on_wall(y * random.choice([-1, 1]), z)
