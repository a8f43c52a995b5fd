"""The control table of the Dynamixel X series, and its bus, which speaks Protocol 2.0."""

import math

from dynamixel_sdk import COMM_SUCCESS, Protocol2PacketHandler

from aeroctl.firmware_bridge.servos.bus import Bus, Field

# These are in EEPROM, which takes a write only while the torque is off.
IDENTITY = Field("model and temperature limit", 0, "<H29xB")
RETURN_DELAY = Field("return delay", 9, "<B")
DRIVE_MODE = Field("drive mode", 10, "<B")
OPERATING_MODE = Field("operating mode", 11, "<B")
HOMING_OFFSET = Field("homing offset", 20, "<i")
PWM_LIMIT = Field("PWM limit", 36, "<H")
CURRENT_LIMIT = Field("current limit", 38, "<H")
MAX_POSITION = Field("max position limit", 48, "<i")
MIN_POSITION = Field("min position limit", 52, "<i")
# These are in RAM. A change of mode resets the gains, the profile and the goals.
TORQUE_ENABLE = Field("torque enable", 64, "<B")
HARDWARE_ERROR = Field("hardware error", 70, "<B")
D_GAIN = Field("position D gain", 80, "<H")
I_GAIN = Field("position I gain", 82, "<H")
P_GAIN = Field("position P gain", 84, "<H")
ACCELERATION_FEEDFORWARD = Field("feedforward 2nd gain", 88, "<H")
VELOCITY_FEEDFORWARD = Field("feedforward 1st gain", 90, "<H")
BUS_WATCHDOG = Field("bus watchdog", 98, "<b")
GOAL_PWM = Field("goal PWM", 100, "<h")  # in position mode, it limits the duty
GOAL_CURRENT = Field("goal current", 102, "<h")
PROFILE_ACCELERATION = Field("profile acceleration", 108, "<I")
PROFILE_VELOCITY = Field("profile velocity", 112, "<I")
GOAL_POSITION = Field("goal position", 116, "<i")
PRESENT = Field("velocity, position and temperature", 128, "<ii10xB")

CURRENT_MODE = 0  # a value of OPERATING_MODE
POSITION_MODE = 3  # another
PROFILE_AND_AUTO_TORQUE = 0x0C  # bits of DRIVE_MODE: a timed profile, and torque on at any goal
TRIPPED = -1  # what the watchdog reads once it has tripped
ALERT = 0x80  # a bit that is set in every reply of a servo with a hardware error
VELOCITY_UNIT = 0.229 * math.tau / 60  # rad/s
WATCHDOG_UNIT = 0.02  # s
FULL_PWM = 885
P_GAIN_DIVISOR = 128  # the PWM is P_GAIN over this, for each step of error

# Offsets in a status packet.
_ID = 4
_LENGTH = 5  # of the instruction, the error, the data and the checksum
_ERROR = 8
_DATA = 9
_FRAMING = 4  # the bytes in that length that are not data


class DynamixelBus(Bus):
    _sdk = Protocol2PacketHandler()

    def _send_sync_read(self, field: Field, servos: list[int]) -> None:
        self._sdk.syncReadTx(self.port, field.address, field.size, servos, len(servos), False)

    def _send_sync_write(self, field: Field, data: list[int]) -> None:
        self._sdk.syncWriteTxOnly(self.port, field.address, field.size, data, len(data))

    def _receive(self) -> tuple[int, int, bytes] | None:
        packet, result = self._sdk.rxPacket(self.port, False)
        if result != COMM_SUCCESS:
            return None
        # The SDK corrects the length when it removes stuffed bytes, but leaves the list as long.
        size = int.from_bytes(packet[_LENGTH : _LENGTH + 2], "little") - _FRAMING
        return packet[_ID], packet[_ERROR], bytes(packet[_DATA : _DATA + size])
