"""The Dynamixel X models, by the number that each holds at address 0."""

from aeroctl.errors import LinkError

_USUAL_UNIT = 2.69e-3  # A
_HIGH_VOLTAGE_UNIT = 1.34e-3  # A
_NO_CURRENT_CONTROL = "has no current control"
_SUPPLY_CURRENT = "controls its supply current, which does not set its torque"

# Each model's name, and its unit of current or the reason why it cannot set its torque.
_MODELS: dict[int, tuple[str, float | str]] = {
    1000: ("XH430-W350", _USUAL_UNIT),
    1001: ("XD430-T350", _USUAL_UNIT),
    1010: ("XH430-W210", _USUAL_UNIT),
    1011: ("XD430-T210", _USUAL_UNIT),
    1020: ("XM430-W350", _USUAL_UNIT),
    1030: ("XM430-W210", _USUAL_UNIT),
    1040: ("XH430-V350", _HIGH_VOLTAGE_UNIT),
    1050: ("XH430-V210", _HIGH_VOLTAGE_UNIT),
    1060: ("XL430-W250", _NO_CURRENT_CONTROL),
    1070: ("XC430-W150", _NO_CURRENT_CONTROL),
    1080: ("XC430-W240", _NO_CURRENT_CONTROL),
    1090: ("2XL430-W250", _NO_CURRENT_CONTROL),
    1100: ("XH540-W270", _USUAL_UNIT),
    1101: ("XD540-T270", _USUAL_UNIT),
    1110: ("XH540-W150", _USUAL_UNIT),
    1111: ("XD540-T150", _USUAL_UNIT),
    1120: ("XM540-W270", _USUAL_UNIT),
    1130: ("XM540-W150", _USUAL_UNIT),
    1140: ("XH540-V270", _USUAL_UNIT),
    1150: ("XH540-V150", _USUAL_UNIT),
    1160: ("2XC430-W250", _NO_CURRENT_CONTROL),
    1170: ("XW540-T260", _USUAL_UNIT),
    1180: ("XW540-T140", _USUAL_UNIT),
    1190: ("XL330-M077", _SUPPLY_CURRENT),
    1200: ("XL330-M288", _SUPPLY_CURRENT),
    1210: ("XC330-T181", _SUPPLY_CURRENT),
    1220: ("XC330-T288", _SUPPLY_CURRENT),
    1230: ("XC330-M181", _SUPPLY_CURRENT),
    1240: ("XC330-M288", _SUPPLY_CURRENT),
    1270: ("XW430-T333", _USUAL_UNIT),
    1280: ("XW430-T200", _USUAL_UNIT),
}


def model_name(number: int) -> str:
    """Raises `LinkError` if the model is not of the X series."""
    if number not in _MODELS:
        raise LinkError(f"model {number} is not known to this driver; use a servo of the X series")
    return _MODELS[number][0]


def current_unit(number: int) -> float:
    """The model's unit of current, in A. Raises `LinkError` if it cannot set its torque."""
    name, unit = model_name(number), _MODELS[number][1]
    if isinstance(unit, str):
        raise LinkError(
            f"{name} {unit}; give the robot file a [position_loop] table, or use a servo of the "
            "XM, XH, XD or XW series"
        )
    return unit
