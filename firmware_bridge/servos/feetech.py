"""Three Feetech STS3215 servos, which have only position control and no watchdog."""

import scservo_sdk as sdk

from aeroctl.errors import LinkError
from aeroctl.firmware_bridge.servos.bus import Bus, Field, Reply
from aeroctl.firmware_bridge.servos.bus_arm import STEP, ServoState
from aeroctl.firmware_bridge.servos.position_arm import PositionArm, PositionTable
from aeroctl.flight.protocols import Clock
from aeroctl.robots.description import Robot
from aeroctl.robots.servos import Servos

IDENTITY = Field("model, temperature limit and phase", 3, "<H8xB4xB")
MIN_POSITION = Field("min angle limit", 9, "<H")
MAX_POSITION = Field("max angle limit", 11, "<H")
PHASE = Field("phase", 18, "<B")
P_GAIN = Field("P coefficient", 21, "<B")
D_GAIN = Field("D coefficient", 22, "<B")
I_GAIN = Field("I coefficient", 23, "<B")
STARTING_DUTY = Field("minimum starting force", 24, "<B")
CW_DEAD_ZONE = Field("clockwise dead zone", 26, "<B")
CCW_DEAD_ZONE = Field("anticlockwise dead zone", 27, "<B")
RESOLUTION = Field("angular resolution", 30, "<B")
MODE = Field("operating mode", 33, "<B")
TORQUE_ENABLE = Field("torque enable", 40, "<B")
ACCELERATION = Field("acceleration", 41, "<B")
GOAL_POSITION = Field("goal position", 42, "<H")  # writing it turns the torque on
GOAL_TIME = Field("goal time", 44, "<H")
GOAL_SPEED = Field("goal speed", 46, "<H")
TORQUE_LIMIT = Field("torque limit", 48, "<H")  # of the duty, in spite of its name
LOCK = Field("lock", 55, "<B")  # while it is 1, a setting lasts only until the power goes off
PRESENT = Field(
    "goal speed, torque limit, position, speed, temperature, status", 46, "<HH6xHH3xBxB"
)
MAX_ACCELERATION = Field("maximum acceleration", 85, "<B")  # it applies if ACCELERATION is 0

STS3215 = 777  # its model number
POSITION_MODE = 0
FULL_DUTY = 1000
DUTY_GAIN = 0.166  # for each rad and unit of P, as Rhoban's BAM project measured it
FINE_SPEED = 0x04  # a bit of PHASE: speeds are in steps/s, and otherwise in COARSE_SPEED_UNIT
MULTI_TURN = 0x10  # another: the position counts on past a turn
COARSE_SPEED_UNIT = 50  # steps/s
TOP_SPEED = 3400  # steps/s, over the speed with no load. Zero means "stop" on some firmware.
_SIGN_BIT = 15  # of a position or a speed, which is sign and magnitude
_ERRORS = {
    sdk.ERRBIT_VOLTAGE: "a wrong supply voltage",
    sdk.ERRBIT_ANGLE: "an encoder error",
    sdk.ERRBIT_OVERHEAT: "overheating",
    sdk.ERRBIT_OVERELE: "too much current",
    sdk.ERRBIT_OVERLOAD: "an overload",
}


class FeetechBus(Bus):
    def __init__(self, servos: Servos, clock: Clock) -> None:
        super().__init__(servos, clock)
        self._sdk = sdk.sms_sts(self.port)

    def _send_sync_read(self, field: Field, servos: list[int]) -> None:
        self._sdk.syncReadTx(field.address, field.size, servos, len(servos))

    def _send_sync_write(self, field: Field, data: list[int]) -> None:
        self._sdk.syncWriteTxOnly(field.address, field.size, data, len(data))

    def _receive(self) -> tuple[int, int, bytes] | None:
        packet, result = self._sdk.rxPacket()
        if result != sdk.COMM_SUCCESS:
            return None
        return packet[sdk.PKT_ID], packet[sdk.PKT_ERROR], bytes(packet[sdk.PKT_PARAMETER0 : -1])


def _signed(value: int) -> int:
    negative, magnitude = divmod(value, 1 << _SIGN_BIT)
    return -magnitude if negative else magnitude


class FeetechArm(PositionArm):
    """It saves nothing in the servos, so they have their own settings again after a power cycle."""

    _bus_type = FeetechBus
    _state_field = PRESENT
    _table = PositionTable(TORQUE_ENABLE, GOAL_POSITION, TORQUE_LIMIT, FULL_DUTY, DUTY_GAIN)

    def __init__(self, robot: Robot, clock: Clock) -> None:
        super().__init__(robot, clock)
        self._speed_units = [1, 1, 1]  # steps/s

    def _identify(self, joint: int) -> str:
        model, heat_limit, phase = self.bus.ask(self._ids[joint], IDENTITY).values
        if model != STS3215:
            raise LinkError(f"model {model} is not known to this driver; use an STS3215")
        self._heat_limits[joint] = heat_limit
        self._speed_units[joint] = 1 if phase & FINE_SPEED else COARSE_SPEED_UNIT
        return "STS3215"

    def _require_sound(self, joint: int) -> None:
        if error := self._ask_state(joint).error:
            raise LinkError(f"it {error}; find the cause, then power it off and on")

    def _settings(self, joint: int) -> dict[Field, int]:
        low, high = self._position_limits(joint)
        return {
            LOCK: 1,
            MODE: POSITION_MODE,
            PHASE: self.bus.get(self._ids[joint], PHASE) & ~MULTI_TURN,
            RESOLUTION: 1,
            MIN_POSITION: low,
            MAX_POSITION: high,
            P_GAIN: self._p_gains[joint],
            I_GAIN: 0,
            D_GAIN: self._servos.d_gains[joint],
            CW_DEAD_ZONE: self._loop.dead_zone,
            CCW_DEAD_ZONE: self._loop.dead_zone,
            STARTING_DUTY: 0,
            ACCELERATION: 0,
            MAX_ACCELERATION: 0,
        }

    def _running_settings(self, joint: int) -> dict[Field, int]:
        speed = TOP_SPEED // self._speed_units[joint]
        return {GOAL_TIME: 0, GOAL_SPEED: speed, **super()._running_settings(joint)}

    def _state(self, joint: int, reply: Reply) -> ServoState:
        goal_speed, duty_limit, steps, speed, temperature, status = reply.values
        error, wanted = None, self._running_settings(joint)
        if bits := status | reply.error:
            named = [words for bit, words in _ERRORS.items() if bits & bit]
            error = f"reports {' and '.join(named) or f'the error {bits:#04x}'}"
        elif self._enabled and (goal_speed, duty_limit) != (
            wanted[GOAL_SPEED],
            wanted[TORQUE_LIMIT],
        ):
            error = "has lost its settings, as after a dip in its power"
        rate = _signed(speed) * self._speed_units[joint] * STEP
        return ServoState(_signed(steps), rate, temperature, error)
