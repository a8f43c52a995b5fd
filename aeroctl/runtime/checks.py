"""Runs the pre-flight checks on a connection. Nothing moves."""

from aeroctl.curves.curve import Curve
from aeroctl.errors import Error
from aeroctl.firmware_bridge.autopilot.checks import link_finding, px4_findings
from aeroctl.firmware_bridge.sensors.checks import mocap_findings
from aeroctl.firmware_bridge.tool.check import tool_findings
from aeroctl.flight.preflight import (
    bench_finding,
    joints_finding,
    place_finding,
    policy_finding,
    stow_finding,
    yaw_finding,
)
from aeroctl.flight.protocols import Finding
from aeroctl.policy import Policy
from aeroctl.robots.description import Robot
from aeroctl.routing.route import plan_route
from aeroctl.runtime.connection import Connection
from aeroctl.runtime.latency import latency_finding
from aeroctl.runtime.wiring import has_real_servos, wiring_finding
from aeroctl.tracker import Tracker

# Without a curve, the arm's working pose is taken from this one, on an upright wall.
_PLAIN_CURVE = [[0.0, 0.0, 2.0], [0.0, 0.3, 2.0]]
_PLAIN_SPEED = 0.1  # m/s


def check_vehicle(
    connection: Connection, robot: Robot, policy: Policy | None, max_wind: float | None = None
) -> list[Finding]:
    """The checks that need no curve. A policy of None stands for the shipped one."""
    route = plan_route(Curve(_PLAIN_CURVE), _PLAIN_SPEED, robot, max_wind)
    findings = [*_check_equipment(connection, robot, policy), yaw_finding(robot, route)]
    if not connection.px4.status.in_air:
        findings.append(stow_finding(robot, connection.arm.read().angles))
    return findings


def _check_equipment(connection: Connection, robot: Robot, policy: Policy | None) -> list[Finding]:
    telemetry = connection.px4.telemetry
    telemetry.position_noise, telemetry.attitude_noise = (
        robot.sensors.position,
        robot.sensors.attitude,
    )
    findings = [policy_finding(robot, policy)]
    if connection.real_time:  # a simulated clock waits for a slow computer
        findings.append(latency_finding(robot, policy))
    findings += [*_check_arm(connection, robot), *_check_mocap(connection, robot, flies=True)]
    findings += px4_findings(connection.px4, robot)
    return [*findings, *tool_findings(connection.px4, robot)]


def check_flight(connection: Connection, tracker: Tracker) -> list[Finding]:
    """All the checks, including whether this flight can begin from where the vehicle is."""
    findings = _check_equipment(connection, tracker.robot, tracker.policy)
    findings.append(yaw_finding(tracker.robot, tracker.route))
    return [*findings, place_finding(tracker, connection.px4.status, connection.arm.read().angles)]


def check_bench(connection: Connection, robot: Robot) -> list[Finding]:
    """A bench run needs neither a pose nor PX4's parameters."""
    findings = [*_check_arm(connection, robot), link_finding(connection.px4)]
    findings += _check_mocap(connection, robot, flies=False)
    return [*findings, bench_finding(robot, connection.px4.status, connection.arm.read().angles)]


def require_passed(findings: list[Finding]) -> None:
    """Raises `aeroctl.Error` with the first check that failed."""
    if failed := [finding for finding in findings if not finding.passed]:
        others = f" ({len(failed) - 1} more failed)" if failed[1:] else ""
        raise Error(f"the {failed[0].name} check failed{others}: {failed[0].detail}")


def _check_mocap(connection: Connection, robot: Robot, *, flies: bool) -> list[Finding]:
    if connection.px4.mocap is None:
        return []
    return mocap_findings(connection.px4, robot, connection.arm.read().angles, flies=flies)


def _check_arm(connection: Connection, robot: Robot) -> list[Finding]:
    findings = [*connection.arm.inspect(), joints_finding(robot, connection.arm)]
    simulator = connection.simulator
    if simulator and simulator.position_servos != (robot.position_loop is not None):
        found = "only one of this robot and the simulator's has position servos"
        findings.insert(0, Finding("servos", False, f"{found}; give both the same --robot"))
    return [*findings, wiring_finding(robot)] if has_real_servos(connection, robot) else findings
