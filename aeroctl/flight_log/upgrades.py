"""How the header of a log in each released format becomes that of the next."""

from aeroctl.files.versions import Document

_TUNING_RENAMED_IN_2 = {
    "position_trust": "position_noise_scale",
    "attitude_trust": "attitude_noise_scale",
    "velocity_trust": "velocity_noise_scale",
    "body_rate_trust": "body_rate_noise_scale",
    "joint_trust": "joint_noise_scale",
    "joint_rate_trust": "joint_rate_noise_scale",
    "grip_trust": "stiction_share",
    "stick_blur": "stick_width",
    "encoder_repeats": "rest_noise_inflation",
    "correlation_doubt": "correlation_noise_inflation",
    "delay_doubt": "delay_noise_share",
}
_NEVER = 1e9  # a limit that is never reached


def _to_format_2(header: Document) -> Document:
    """Format 2 renames fields of the tuning, watches for ringing and says how a flight ended."""
    tuning = {_TUNING_RENAMED_IN_2.get(key, key): value for key, value in header["tuning"].items()}
    return header | {"tuning": tuning | {"ringing_limit": _NEVER}, "logs_ending": False}


UPGRADES = (_to_format_2,)
