"""PX4's commander as v1.17 behaves: modes, arming, failsafes, take-off and landing."""

import math

import numpy as np
from msgspec.structs import replace

from aeroctl.firmware_bridge.autopilot.parameters import GAINS, Value, wanted_parameters
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.firmware_bridge.tool.check import tool_parameters
from aeroctl.geometry import Array, heading_of
from aeroctl.messages import Setpoint
from aeroctl.robots.description import Robot
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.emulator.estimator import Estimator
from aeroctl.sim.sitl.emulator.navigator import Navigator, Place

ACCEPTED, REJECTED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_TEMPORARILY_REJECTED
STICK_MODES = ("Manual", "Altitude", "Position", "Stabilized", "Acro")
STOCK_PARAMETERS: dict[str, Value] = {
    "MPC_XY_P": 0.95, "MPC_Z_P": 1.0, "MPC_XY_VEL_P_ACC": 1.8, "MPC_XY_VEL_I_ACC": 0.4,
    "MPC_Z_VEL_P_ACC": 4.0, "MPC_Z_VEL_I_ACC": 2.0, "MC_ROLL_P": 4.0, "MC_PITCH_P": 4.0,
    "MC_YAW_P": 2.8, "COM_OBL_RC_ACT": 0, "COM_OF_LOSS_T": 1.0, "COM_RC_OVERRIDE": 1,
    "COM_LOW_BAT_ACT": 3, "COM_DISARM_PRFLT": 10.0, "COM_DISARM_LAND": 2.0,
    "COM_SPOOLUP_TIME": 1.0, "MPC_LAND_SPEED": 0.7, "NAV_RCL_ACT": 2, "GF_ACTION": 2,
    "RTL_RETURN_ALT": 60.0, "RTL_CONE_ANG": 45, "EKF2_NOAID_TOUT": 5_000_000,
    "MPC_XY_VEL_MAX": 12.0, "MPC_Z_V_AUTO_UP": 3.0, "MPC_Z_V_AUTO_DN": 1.5,
    "EKF2_TAU_POS": 0.25, "EKF2_TAU_VEL": 0.25,
    "EKF2_EV_DELAY": 0.0, "EKF2_EV_POS_X": 0.0, "EKF2_EV_POS_Y": 0.0, "EKF2_EV_POS_Z": 0.0,
}  # fmt: skip
_FAILSAFE_MODES = {0: "Position", 1: "Altitude", 2: "Stabilized", 3: "Return", 4: "Land", 5: "Hold"}
_OFFBOARD_OVERRIDE = 2  # the bit of COM_RC_OVERRIDE
_TOUCHDOWN = 0.5  # s on the ground before a landing is detected
_KILL_TIME = 5.0  # s after which the kill switch disarms
_FENCE_INTERVAL = 0.5  # s between checks
_MAX_ERROR = 2.0  # m: stands for PX4's limits on speed and tilt


class Commander:
    """It flies on the estimate: its positions are the world's plus the estimator's offset."""

    def __init__(
        self, plant: Plant, robot: Robot, estimator: Estimator, site: Place | None, *, stock: bool
    ) -> None:
        self._plant, self._robot, self._estimator = plant, robot, estimator
        self.parameters = STOCK_PARAMETERS | (
            {} if stock else wanted_parameters(robot) | tool_parameters(robot)
        )
        self.intended = "Hold"
        self.armed = self.in_air = self.has_sticks = False
        self.arming_denied = False
        self._reset_shift = estimator.reset_shift
        self.events: list[str] = []  # by PX4's name for them; the reader empties it
        self.navigator = Navigator(plant.data.qpos[:3].copy(), site, self.events)
        self._setpoint: Setpoint | None = None
        self._setpoint_at = self._armed_at = self._landed_at = self._airborne_at = -math.inf
        self._held: tuple[str, Setpoint] | None = None  # where the last mode began
        self._killed_at = math.inf
        self.retune()

    @property
    def killed(self) -> bool:
        return self._killed_at < math.inf

    @property
    def _offboard_alive(self) -> bool:
        return self._plant.time - self._setpoint_at < self.parameters["COM_OF_LOSS_T"]

    @property
    def mode(self) -> str:
        """A failsafe lasts only while its cause does: offboard comes back with the setpoints."""
        mode, blind = self.intended, not self._estimator.valid
        if not self.armed:
            return mode
        if mode == "Offboard" and (blind or not self._offboard_alive):
            mode = _FAILSAFE_MODES.get(int(self.parameters["COM_OBL_RC_ACT"]), "Land")
            mode = "Return" if mode in STICK_MODES and not self.has_sticks else mode
        if blind and mode == "Position":
            return "Altitude"
        return "Land" if blind and mode not in STICK_MODES else mode

    @property
    def _position(self) -> Array:
        position: Array = self._plant.data.qpos[:3] + self._estimator.offset
        return position

    @property
    def has_had_setpoint(self) -> bool:
        return self._setpoint is not None

    def failed_checks(self) -> list[str]:
        checks = {
            "check_man_control_kill_engaged": self.killed,
            "check_modes_local_pos": self.arming_denied or not self._estimator.valid,
            "check_modes_offboard_signal": self.intended == "Offboard" and not self._offboard_alive,
            "check_modes_cannot_takeoff": self.intended in ("Land", "Return"),
            "check_modes_mission": self.intended == "Mission" and not self.navigator.valid,
        }
        return [name for name, failed in checks.items() if failed]

    def retune(self) -> None:
        self._estimator.configure(self.parameters)
        gains = self._robot.autopilot
        for name, (key, axes) in GAINS.items():
            values = [
                self.parameters[name] if axis in axes else old
                for axis, old in enumerate(getattr(gains, key))
            ]
            gains = replace(gains, **{key: tuple(values)})
        self._plant.loop.set_gains(gains)

    def set_mode(self, mode: str) -> int:
        """While disarmed, PX4 enters any mode. It may then refuse to arm."""
        located = self._estimator.valid
        available = {
            "Mission": located and self.navigator.valid,
            "Offboard": located and self._offboard_alive,
            "Position": located,
            "Hold": located,
        }
        unavailable = not available.get(mode, True)
        if self.armed and (unavailable or (mode in STICK_MODES and not self.has_sticks)):
            self.events.append("commander_modeswitch_not_avail")
            return int(REJECTED)
        self.intended = mode
        return int(ACCEPTED)

    def arm(self) -> int:
        if not self.armed and self.failed_checks():
            self.events.append("commander_arm_denied_resolve_failures")
            return int(REJECTED)
        if not self.armed:
            self.armed, self._armed_at, self._landed_at = True, self._plant.time, -math.inf
        return int(ACCEPTED)

    def start_mission(self) -> int:
        if not self.navigator.valid:
            return int(mavlink.MAV_RESULT_DENIED)
        self.intended = "Mission"
        return self.arm()

    def disarm(self, *, forced: bool = False) -> int:
        if self.in_air and self.armed and not forced:
            self.events.append("commander_disarm_denied_not_landed")
            return int(REJECTED)
        self.armed = False
        if self.intended == "Land" and self._setpoint is not None:
            self.intended = "Offboard"
        elif self.intended in ("Land", "Return") and self.navigator.finished:
            self.intended = "Mission"
        return int(ACCEPTED)

    def handle_setpoint(self, setpoint: Setpoint) -> None:
        self._follow_resets()
        self._setpoint, self._setpoint_at = setpoint, self._plant.time

    def handle_sticks(self, *, moved: bool) -> None:
        self.has_sticks = True
        override = int(self.parameters["COM_RC_OVERRIDE"]) & _OFFBOARD_OVERRIDE
        if moved and override and self.armed and self.mode == "Offboard":
            self.intended = "Position"

    def set_kill_switch(self, *, engaged: bool) -> None:
        """It only stops the motors. If it is released before it disarms, PX4 flies on."""
        if engaged != self.killed:
            self._killed_at = self._plant.time if engaged else math.inf
            self.events.append(f"commander_kill_sw_{'engaged' if engaged else 'disengaged'}")
        if self.armed and self._plant.time - self._killed_at > _KILL_TIME:
            self.disarm(forced=True)

    def event_levels(self, name: str) -> int:
        """An event's internal and external log levels, in four bits each."""
        if not name.startswith("commander_kill_sw_"):
            return 0x33  # an error
        return 0x62 if self.killed and self.in_air else 0x66  # critical, or information

    def _follow_resets(self) -> None:
        """PX4 moves the setpoints that it holds with the frame. It takes the next literally."""
        if self._estimator.reset_shift is self._reset_shift:
            return
        step = self._estimator.reset_shift - self._reset_shift
        self._reset_shift = self._estimator.reset_shift
        if old := self._setpoint:
            self._setpoint = Setpoint(old.position + step, old.velocity, old.yaw)
        if self._held:
            mode, old = self._held
            self._held = mode, Setpoint(old.position + step, old.velocity, old.yaw)

    def begin_hovering(self) -> None:
        """Starts armed, in a pilot's hover."""
        self.armed = self.in_air = self.has_sticks = True
        self.intended = "Position"

    def fly(self) -> None:
        """Steers the plant. Call it once in each control period."""
        plant, now, parameters = self._plant, self._plant.time, self.parameters
        spun_up = self.armed and now - self._armed_at > parameters["COM_SPOOLUP_TIME"]
        self._follow_resets()
        target, position = self._mission_target(spun_up) or self._target(), self._position
        climbing = target.position[2] - position[2] > 0.05 or target.velocity[2] > 0.05
        if not plant.touching_ground:
            self._airborne_at = now
            self.in_air = self.in_air or (spun_up and climbing)
        elif self.in_air and not climbing and now - self._airborne_at > _TOUCHDOWN:
            self.in_air, self._landed_at = False, now

        # PX4 cuts the thrust at touchdown, long before it reports a landing. Holding the position
        # on the ground would tip the vehicle over.
        powered = self.armed and not self.killed
        if powered and ((self.in_air and not plant.touching_ground) or (spun_up and climbing)):
            self._steer(target, (target.position - position).clip(-_MAX_ERROR, _MAX_ERROR))
            return
        idle = self._robot.rotors.min_thrust * powered
        plant.loop.set_thrusts(np.full(len(self._robot.rotors.positions), idle))
        flown = self._landed_at > self._armed_at
        waited = (
            now - self._landed_at
            if flown
            else now - self._armed_at - parameters["COM_SPOOLUP_TIME"]
        )
        limit = parameters["COM_DISARM_LAND" if flown else "COM_DISARM_PRFLT"]
        if self.armed and not self.in_air and waited > limit:
            self.disarm()

    def _steer(self, target: Setpoint, error: Array) -> None:
        """The plant's autopilot sees the truth, so the estimate's errors go into its setpoint."""
        loop, estimator, velocity = self._plant.loop, self._estimator, target.velocity
        if estimator.disturbed:
            velocity = velocity - estimator.velocity_error
            loop.set_lean_error(*estimator.acceleration_error[:2])
        if estimator.valid:
            loop.set_setpoint(self._plant.data.qpos[:3] + error, velocity, target.yaw)
        else:
            loop.set_descent(-velocity[2] - self.parameters["MPC_Z_P"] * error[2], target.yaw)

    def _mission_target(self, spun_up: bool) -> Setpoint | None:
        navigator, qpos, period = self.navigator, self._plant.data.qpos, self._robot.period
        if not (self.armed and self.mode == "Mission" and navigator.valid):
            navigator.pause()
            return None
        if self._plant.time % _FENCE_INTERVAL < period and not navigator.in_fence(self._position):
            self.intended = "Hold"
            return None
        step = navigator.steer(self._position, heading_of(qpos[3:7]), period, may_move=spun_up)
        if isinstance(step, str):
            self.intended = step
            return None
        self._held = None
        return step

    def _target(self) -> Setpoint:
        """The setpoint in the local frame. Return lands on the spot, as PX4 does near home."""
        mode, qpos, here = self.mode, self._plant.data.qpos, self._position
        if mode == "Offboard" and self._setpoint is not None:
            self._held, asked = None, self._setpoint
            # PX4 leaves alone whatever a setpoint does not give.
            position = np.where(np.isfinite(asked.position), asked.position, here)
            yaw = asked.yaw if math.isfinite(asked.yaw) else heading_of(qpos[3:7])
            return Setpoint(position, np.nan_to_num(asked.velocity), yaw)
        if self._held is None or self._held[0] != mode:
            self._held = mode, Setpoint(here, np.zeros(3), heading_of(qpos[3:7]))
        held = self._held[1]
        if mode not in ("Land", "Return"):
            return held
        sinking = np.array([0, 0, -self.parameters["MPC_LAND_SPEED"]])
        return Setpoint(np.array([*held.position[:2], here[2]]), sinking, held.yaw)
