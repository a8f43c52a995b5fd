"""The shipped PX4 parameters, and the check against them."""

import numpy as np
import pytest
from flying import ROBOT, amended
from msgspec.structs import replace
from rig import Rig

from aeroctl.firmware_bridge.autopilot.allocation import full_moments
from aeroctl.firmware_bridge.autopilot.parameters import parameter_findings, wanted_parameters
from aeroctl.sim.sitl.emulator import px4 as emulated
from aeroctl.sim.sitl.px4_parameters import sitl_parameters

WANTED = wanted_parameters(ROBOT)


def failures(**changes):
    findings = parameter_findings(WANTED, WANTED | changes)
    return {finding.name: finding.detail for finding in findings if not finding.passed}


def test_the_simulator_adds_only_its_airframe_to_the_shipped_parameters():
    flown = sitl_parameters(ROBOT)
    added = {name for name in flown.keys() - WANTED.keys() if not name.startswith("CA_ROTOR")}
    assert flown.items() >= WANTED.items()
    assert added == {"SYS_HAS_MAG", "MPC_THR_HOVER"}


@pytest.mark.parametrize("count", [4, 6, 8])
def test_full_moments_are_those_of_px4s_classic_mixers(count):
    """In those, a rotor's roll is the sine of its bearing and its yaw is 1 or -1."""
    bearings = (np.arange(count) + 0.5) * 2 * np.pi / count
    places = 0.3 * np.column_stack([np.cos(bearings), np.sin(bearings)])
    rotors = replace(ROBOT.rotors, positions=places.tolist(), spins=(1, -1) * (count // 2))
    # A hexarotor has two rotors on its pitch axis, so its pitch sets the larger, common scale.
    share = (4 / 6) ** 0.5 if count == 6 else 1
    roll = share * rotors.max_thrust * np.sin(bearings) @ places[:, 1]
    yaw = count * rotors.max_thrust * rotors.moment_per_thrust
    assert full_moments(rotors) == pytest.approx([roll, roll, yaw])


def test_rate_gains_at_two_fifths_of_the_files_fail():
    rig = Rig()
    for axis in ("ROLL", "PITCH", "YAW"):
        rig.commander.parameters[f"MC_{axis}RATE_P"] *= 0.4
    [failed] = [finding for finding in rig.check() if not finding.passed]
    assert failed.name == "gains"
    assert "MC_PITCHRATE_P is 0.0552, not 0.138" in failed.detail


def test_a_rate_gain_counts_with_its_factor():
    assert "MC_ROLLRATE_P times MC_ROLLRATE_K" in failures(MC_ROLLRATE_K=0.4)["gains"]
    assert failures(MC_ROLLRATE_K=0.5, MC_ROLLRATE_P=0.276, MC_ROLLRATE_I=0.4) == {}


def test_stronger_rotors_need_lower_rate_gains():
    stronger = wanted_parameters(amended(ROBOT, "rotors.max_thrust", 26.0))
    assert stronger["MC_ROLLRATE_P"] == pytest.approx(WANTED["MC_ROLLRATE_P"] / 2, rel=0.01)


@pytest.mark.parametrize(
    ("name", "value"),
    [("EKF2_EV_CTRL", 3), ("EKF2_BARO_CTRL", 0), ("EKF2_GPS_CTRL", 7), ("EKF2_EVP_NOISE", 0.1)],
)
def test_another_estimator_fails(name, value):
    assert name in failures(**{name: value})["estimator"]


def test_what_depends_on_the_motion_capture_is_left_free():
    assert failures(EKF2_EV_DELAY=30.0, EKF2_EV_CTRL=15) == {}


def test_px4s_own_output_filter_passes():
    rig = Rig()
    rig.commander.parameters["EKF2_TAU_POS"] = 0.25
    assert all(finding.passed for finding in rig.check())


def failed_on(monkeypatch, minor, **parameters):
    """What fails on PX4 1.`minor`. From 1.18 on, it has no COM_RC_OVERRIDE."""
    monkeypatch.setattr(emulated, "RELEASE", 0x010000FF | minor << 16)
    rig = Rig()
    if minor >= 18:
        del rig.commander.parameters["COM_RC_OVERRIDE"]
        rig.commander.parameters["MAN_OVERRIDE_SPD"] = 1.0
    rig.commander.parameters |= parameters
    return [finding.detail for finding in rig.check() if not finding.passed]


@pytest.mark.parametrize("minor", [16, 17, 18])
def test_each_supported_release_passes(monkeypatch, minor):
    assert failed_on(monkeypatch, minor) == []


def test_an_older_release_is_refused_by_name(monkeypatch):
    [detail] = failed_on(monkeypatch, 15)
    assert "PX4 1.15.0 is too old; update it to 1.16" in detail


@pytest.mark.parametrize("speed", [-1.0, 10.0])
def test_sticks_that_cannot_take_over_fail_on_1_18(monkeypatch, speed):
    [detail] = failed_on(monkeypatch, 18, MAN_OVERRIDE_SPD=speed)
    assert "MAN_OVERRIDE_SPD" in detail
