"""The types of the values in a robot file."""

from typing import Literal

from aeroctl.files import NonNegative, Positive, Real

Sign = Literal[-1, 1]
Reals = tuple[Real, Real, Real]
Positives = tuple[Positive, Positive, Positive]
NonNegatives = tuple[NonNegative, NonNegative, NonNegative]
