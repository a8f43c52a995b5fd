"""Each joint's balance of momentum. It avoids joint accelerations, which would be mostly noise."""

from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from aeroctl import _core
from aeroctl.geometry import Array, rotate
from aeroctl.identification.recording import Recording, derivative, integral
from aeroctl.robots.description import Robot

# The unknowns, in rows: Coulomb friction, viscous friction, rotor inertia, servo gain and the
# spring's compliance, each for the three joints; then the payload, the torque's lag and the error
# of the poses' timestamps.
UNKNOWNS_SHAPE = (6, 3)

_GRAVITY = np.array([0, 0, 9.81])  # m/s^2, as an accelerometer at rest feels it
_MIN_LAG = 0.0005  # s: the solver may try a lag of zero or less, which has no filter


class MomentumBalance:
    """The impulse that each joint's motion needed, less the impulse that its servo gave, N m s.

    With the right unknowns this is constant for as long as the joint keeps turning one way.
    `angles` are the links' own. `rates`, `body_rates` and `velocity` replace the recording's own,
    so that the same balance can be made from different sensors.
    """

    def __init__(
        self,
        robot: Robot,
        recording: Recording,
        angles: Array,
        rates: Array,
        body_rates: Array,
        velocity: Array,
    ) -> None:
        # The rotors' inertia is an unknown, so the rigid-body model must leave it out.
        arm = replace(robot.arm, rotor_inertia=(0, 0, 0), backlash=0, stiffness=None)
        self._links = replace(robot, arm=arm)
        self._recording = recording
        self._base = (recording.attitude, body_rates, velocity)
        self._rates = rates
        self._rate_integral = integral(rates)
        self._sign_integral = integral(np.sign(rates))
        self._smooth_sign_integral = recording.smoothed(self._sign_integral)
        self._angles = angles
        self._mass_matrices = [self._mass_matrix(kg) for kg in (0, 1)]
        # These are slow, and each depends on one unknown. A finite difference needs two values.
        self._commanded_impulse = lru_cache(2)(recording.impulse)
        self._link_impulses = lru_cache(2)(self._compute_link_impulses)

    def __call__(self, unknowns: Array) -> Array:
        """Returns the balance with a row for each time and a column for each joint."""
        *_, compliance, (payload, _, stamp_error) = unknowns.reshape(UNKNOWNS_SHAPE)
        unloaded, per_kg = self._link_impulses(stamp_error)
        balance = unloaded + payload * per_kg - self._spring_impulse(unknowns, self._sign_integral)
        # While a spring winds up, its link turns more slowly than the encoder says.
        winding = compliance * derivative(self.spring_torques(unknowns))
        light, heavy = (np.einsum("tij,tj->ti", each, winding) for each in self._mass_matrices)
        flexed: Array = balance - light - payload * (heavy - light)
        return flexed

    def spring_torques(self, unknowns: Array) -> Array:
        """Returns the torque that each servo passed on to its link, N m."""
        return derivative(self._spring_impulse(unknowns, self._smooth_sign_integral))

    def link_torques(self) -> tuple[Array, Array]:
        """Returns the torque that each link needed, N m, and what each kg at the tip would add."""
        unloaded, per_kg = self._link_impulses(0.0)
        return derivative(unloaded), derivative(per_kg)

    def _spring_impulse(self, unknowns: Array, sign_integral: Array) -> Array:
        """Returns the servos' impulse, less what their own friction and rotors took."""
        coulomb, viscous, inertia, gain, _, (_, lag, _) = unknowns.reshape(UNKNOWNS_SHAPE)
        lost = inertia * self._rates + viscous * self._rate_integral + coulomb * sign_integral
        impulse: Array = gain * self._commanded_impulse(max(lag, _MIN_LAG)) - lost
        return impulse

    def _mass_matrix(self, payload: float) -> Array:
        """Returns the links' (times, 3, 3) inertia about the joints, kg m^2."""
        still = np.zeros((len(self._angles), 12))
        columns = (
            np.hstack([self._angles, still, np.broadcast_to(unit, self._angles.shape)])
            for unit in np.eye(3)
        )
        return np.dstack([_core.joint_torques(self._links, each, payload) for each in columns])

    def _compute_link_impulses(self, stamp_error: float) -> tuple[Array, Array]:
        """Returns the impulse that the links needed, and what each kg at the tip would add."""
        recording, rates = self._recording, self._rates
        attitude, body_rates, velocity = (
            recording.advanced(signal, stamp_error) for signal in self._base
        )
        world_to_body = attitude * (1, -1, -1, -1) / np.linalg.norm(attitude, axis=1, keepdims=True)
        specific_force = rotate(world_to_body, derivative(velocity) + _GRAVITY)
        accelerations = [specific_force, derivative(body_rates), derivative(rates)]
        motions = np.hstack([self._angles, body_rates, rates, *accelerations])
        unloaded, loaded = (
            integral(_core.joint_torques(self._links, motions, kg)) for kg in (0, 1)
        )
        return unloaded, loaded - unloaded
