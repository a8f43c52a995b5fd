"""The result of a calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aeroctl.geometry import Array
from aeroctl.identification.calibration.sightings import BaseSource
from aeroctl.identification.estimate import Estimate


@dataclass(frozen=True)
class Calibration:
    """What the tip marker shows. `unknowns.py` gives the layout of the first three."""

    estimate: Estimate
    determined: NDArray[np.bool_]
    values: Array  # the estimate where it is determined, and the robot file's value elsewhere
    zero_tolerance: float  # rad
    zeros_conditional: bool  # whether they were fitted given geometry that is not determined
    source: BaseSource
    seconds: float  # of sightings that were used
    rejected_share: float  # of the sightings, as outliers
    miss_before: float  # m, RMS, with the robot file as it was
    miss_after: float  # m, RMS; it includes the noise of the markers and the encoders
