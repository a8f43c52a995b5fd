"""Plans searches that find a target soonest.

`plan` works on a grid and needs no extra. `aeroctl.search.sorties` plans real flights.
"""

from aeroctl.search.generate import random_map
from aeroctl.search.grid import METHODS, Route, plan

__all__ = ["METHODS", "Route", "plan", "random_map"]
