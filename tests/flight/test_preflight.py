"""The mistakes that can be seen on the ground."""

import io
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from flying import ROBOT, amended
from rig import Rig, decode

import aeroctl
from aeroctl import policy
from aeroctl.cli import check as check_command
from aeroctl.cli import main
from aeroctl.curves.curve import wall_normal
from aeroctl.firmware_bridge.autopilot import px4
from aeroctl.firmware_bridge.link import mavlink
from aeroctl.flight.preflight import yaw_finding
from aeroctl.flight.protocols import Finding
from aeroctl.messages import Joints
from aeroctl.robots.servos import Servos
from aeroctl.routing.route import plan_route
from aeroctl.runtime.checks import check_bench, check_vehicle
from aeroctl.runtime.wiring import guide_wiring_test, has_real_servos, wiring_finding

WIRED = amended(ROBOT, "servos", Servos("/dev/servos", (1, 2, 3), (0, 0, 0), (1, 1, 1), (1, 1, 1)))


def failed(findings):
    return {finding.name: finding.detail for finding in findings if not finding.passed}


# The pose.


def with_estimator(rig, sigma, flags):
    """Gives each ODOMETRY this deviation, and an ESTIMATOR_STATUS unless `flags` is None."""
    sender = mavlink.MAVLink(None, 1, 1)

    def tamper(data):
        message = decode(data)
        if message.get_type() != "ODOMETRY":
            return [] if message.get_type() == "ESTIMATOR_STATUS" else [data]
        message.pose_covariance = [sigma**2] * 21
        status = sender.estimator_status_encode(0, flags or 0, *[0.1] * 8)
        sender.seq = message.get_seq()
        return [each.pack(sender) for each in ([message] if flags is None else [message, status])]

    rig.px4_link.tamper = tamper
    return rig


AIDED = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_PRED_POS_HORIZ_REL


@pytest.mark.parametrize(
    ("sigma", "flags", "words"),
    [
        (0.004, mavlink.ESTIMATOR_CONST_POS_MODE, "no position source"),
        (0.142, AIDED, "uncertain by 142 mm"),
        (np.nan, AIDED, "no covariance"),
        (0.004, None, "no ESTIMATOR_STATUS"),
    ],
)
def test_a_poor_position_source_is_refused(sigma, flags, words):
    assert words in failed(with_estimator(Rig(), sigma, flags).check())["pose"]


def test_motion_capture_passes():
    assert failed(with_estimator(Rig(), 0.004, AIDED).check()) == {}


# The zeros and the heading.


@pytest.mark.parametrize("joint", [1, 2])
@pytest.mark.parametrize("error", [-0.09, 0.04, 0.5])
def test_a_wrong_zero_fails_every_kind_of_check(joint, error):
    rig = Rig()
    read, offset = rig.arm.read, error * np.eye(3)[joint]
    rig.arm.read = lambda: replace(joints := read(), angles=joints.angles + offset)
    assert "zero_offsets" in failed(rig.check())["place"]
    assert "zero_offsets" in failed(check_bench(rig.connection, ROBOT))["bench"]
    assert "zero_offsets" in failed(check_vehicle(rig.connection, ROBOT, None))["stow"]


@pytest.mark.parametrize("hover", [None, 2.0])
@pytest.mark.parametrize("heading", [5, 20, -45, 90])
def test_the_vehicle_must_face_the_curves_wall(heading, hover):
    normal = wall_normal(heading)
    start = 2 * normal
    curve = aeroctl.Curve([[0, 0, 2], [0, 0, 2.3]], normal=normal)
    failures = failed(Rig(curve=curve, start=tuple(start), wall=1.0, hover=hover).check())
    assert list(failures) == ([] if heading == 5 else ["place"])
    assert all(f"wall is at {heading % 360};" in detail for detail in failures.values())


# The robot and the route.


@pytest.mark.parametrize(
    ("robot", "passed"),
    [
        (ROBOT, True),
        (aeroctl.load_robot("heavy"), True),
        (amended(ROBOT, "autopilot.max_yaw_moment", 0.08), False),
        (amended(ROBOT, "rotors.moment_per_thrust", 0.003), False),
        (amended(ROBOT, "tool.mass", 0.2), False),
    ],
)
def test_yaw_authority(robot, passed):
    route = plan_route(aeroctl.Curve([[0, 0, 2], [0, 0.3, 2]]), 0.3, robot)
    assert yaw_finding(robot, route).passed == passed


def test_a_robot_without_yaw_authority_does_not_take_off():
    rig = Rig(robot=amended(ROBOT, "autopilot.max_yaw_moment", 0.05), beam="nominal")
    with pytest.raises(aeroctl.Error, match="yaw authority check failed"):
        rig.fly()
    assert not rig.commander.armed


@pytest.mark.parametrize("end", [[0, 800, 202], [0, 160, 2], [0, 0, 130]])
def test_a_huge_route_is_refused(end):
    with pytest.raises(aeroctl.RouteError, match=r"m wide .* check that it is in metres"):
        plan_route(aeroctl.Curve([[0, 0, 2], end]), 0.3, ROBOT)


@pytest.mark.parametrize("end", [[0, 100, 2], [0, 0, 102]])
def test_a_seam_of_100_m_is_planned(end):
    assert plan_route(aeroctl.Curve([[0, 0, 2], end]), 1.0, ROBOT).duration > 100


def test_a_route_over_the_ceiling_is_refused_from_where_the_vehicle_stands():
    rig = Rig()
    rig.tracker = aeroctl.Tracker(aeroctl.Curve([[0, 0, 20], [0, 0, 125]]), 1.0)
    assert "under the route's top" in failed(rig.check())["place"]


# The guided test.


class HandMovedArm:
    """An arm whose readings come through wiring that may be wrong, and its operator."""

    def __init__(self, signs=(1, 1, 1), zeros=(0, 0, 0), order=(0, 1, 2), effort=0.6):
        self.signs, self.zeros, self.order, self.effort = signs, zeros, list(order), effort
        self.angles = np.array(ROBOT.arm.stow)

    def obey(self, instruction):
        if instruction.startswith("Stow"):
            self.angles = np.array(ROBOT.arm.stow)
        elif "left" in instruction:
            self.angles[0] = 1.4
        elif "Open the elbow" in instruction:
            self.angles[2] += self.effort
        elif "upper link forwards" in instruction:
            self.angles[1] -= self.effort

    def inspect(self):
        return []

    def read(self):
        # A reversed joint whose zero was set in the stow reads rightly there.
        moved = self.signs * (self.angles - ROBOT.arm.stow)[self.order]
        return Joints(0.0, ROBOT.arm.stow + moved + self.zeros, np.zeros(3))


@pytest.fixture
def wired(tmp_path, monkeypatch):
    """Makes a rig whose servos are real, on a computer that has tested none."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def make(**mistakes):
        rig = Rig(robot=WIRED)
        rig.arm = HandMovedArm(**mistakes)
        rig.connection = replace(rig.connection, arm=rig.arm, simulator=None)
        rig.px4.connect()
        return rig

    return make


def test_real_servos_neither_fly_nor_swing_until_they_have_passed(wired):
    rig = wired()
    for run in (rig.fly, lambda: rig.bench(robot=WIRED)):
        with pytest.raises(aeroctl.Error, match=r"wiring check failed.* on a terminal"):
            run()
    guide_wiring_test(rig.connection, WIRED, rig.arm.obey)
    assert failed(rig.check()) == {}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"signs": (-1, 1, 1)}, "yaw joint turns the wrong way"),
        ({"signs": (1, -1, 1)}, "shoulder joint turns the wrong way"),
        ({"signs": (1, 1, -1)}, "elbow joint turns the wrong way"),
        ({"zeros": (0.09, 0, 0)}, "yaw joint is at 1.490 rad, not 1.4"),
        ({"zeros": (0, -0.09, 0)}, "shoulder is at 2.510 rad, not 2.6"),
        ({"order": (0, 2, 1)}, "shoulder joint moved in place of the elbow"),
        ({"effort": 0.05}, "elbow joint hardly moved"),
    ],
)
def test_the_guided_test_names_the_mistake_and_withdraws_an_earlier_pass(wired, mistake, words):
    good, bad = wired(), wired(**mistake)
    guide_wiring_test(good.connection, WIRED, good.arm.obey)
    with pytest.raises(aeroctl.Error, match=words):
        guide_wiring_test(bad.connection, WIRED, bad.arm.obey)
    assert not wiring_finding(WIRED).passed


@pytest.mark.parametrize(
    ("key", "value", "kept"),
    [
        ("servos.directions", (-1, 1, 1), False),
        ("servos.zero_offsets", (0.1, 0, 0), False),
        ("servos.ids", (2, 1, 3), False),
        ("tool.mass", 0.05, True),
    ],
)
def test_a_pass_holds_for_its_own_wiring(wired, key, value, kept):
    rig = wired()
    guide_wiring_test(rig.connection, WIRED, rig.arm.obey)
    assert wiring_finding(amended(WIRED, key, value)).passed == kept


def test_a_users_driver_needs_the_test_only_beside_a_real_px4(wired, monkeypatch):
    rig, robot = wired(), amended(WIRED, "servos.driver", "mine:Arm")
    assert not has_real_servos(rig.connection, robot)
    monkeypatch.setattr(px4, "SIMULATION_UID", 1)
    assert has_real_servos(rig.connection, robot)


@pytest.mark.parametrize(
    ("terminal", "options", "passed"),
    [(True, [], True), (True, ["--json"], False), (False, [], False)],
)
def test_check_guides_a_person_and_never_waits_for_a_script(
    wired, monkeypatch, capsys, terminal, options, passed
):
    rig = wired()

    class Operator(io.StringIO):
        def isatty(self):
            return terminal

        def readline(self):
            rig.arm.obey(capsys.readouterr().err)
            return "\n"

    monkeypatch.setattr("sys.stdin", Operator())
    monkeypatch.setattr(check_command, "guardian_finding", lambda *_: Finding("guardian", True, ""))
    monkeypatch.setattr(check_command, "load_robot", lambda _: WIRED)
    monkeypatch.setattr(check_command, "connect", lambda *_: nullcontext(rig.connection))
    assert (main(["check", "the link", *options]) == 0) == passed
    assert ("wiring check failed" in capsys.readouterr().err) != passed


# The computer.


def test_an_arm_board_with_cores_switched_off_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "_CPU_FOLDER", tmp_path)
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr(policy, "_load_runtime", policy._load_runtime.__wrapped__)
    (tmp_path / "present").write_text("0-7\n")
    (tmp_path / "online").write_text("0-7\n")
    policy.load_policy(policy.SHIPPED_POLICY)
    (tmp_path / "online").write_text("0-3\n")
    with pytest.raises(aeroctl.PolicyError, match="only cores 0-3 of 0-7 are on"):
        policy.load_policy(policy.SHIPPED_POLICY)
