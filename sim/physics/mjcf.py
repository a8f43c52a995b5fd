"""The robot as a MuJoCo model, generated from its description."""

from collections.abc import Sequence

import mujoco
import numpy as np

from aeroctl.robots.description import Link, Robot
from aeroctl.routing.surface import Surface
from aeroctl.sim.physics.obstacle import geoms_of

PHYSICS_STEP = 0.002  # s at most; it is shortened until it divides the control period

# The names of geoms, as a strike's message shows them.
WALL = "the wall"
GROUND = "the ground"
FOOT = "foot"

# Collision masks. Links collide with rotors, and every part with the wall and the ground.
_LINK = 'contype="1" conaffinity="2"'
_ROTOR = 'contype="0" conaffinity="3"'
_FOOT = 'contype="0" conaffinity="2"'
_WORLD = 'contype="2" conaffinity="0"'

# MuJoCo's friction creeps by default, which would hide the stiction of a gearbox under load.
_STICKY = 'solreffriction="0.004 1" solimpfriction="0.999 0.999 0.001"'

_FOOT_RADIUS = 0.01  # m
_MIN_TOOL_LENGTH = 1e-3  # m; a shorter tool gets no collision shape
_MOTOR_MASS = 1e-9  # kg, since MuJoCo refuses a moving body that has none
_SHAFT_INERTIA = 0.25  # of the rotor's, for a shaft that backlash parts from its motor
_MAX_SPRING_PHASE = 0.7  # rad that the lightest part may ring through in one physics step


def _numbers(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)


def _drive(robot: Robot, index: int) -> str:
    arm = robot.arm
    return (
        f'armature="{arm.rotor_inertia[index]}" damping="{arm.viscous_friction[index]}" '
        f'frictionloss="{arm.coulomb_friction[index]}" {_STICKY if any(arm.load_friction) else ""}'
    )


def _joint(robot: Robot, index: int, axis: str) -> str:
    arm = robot.arm
    limits = _numbers(arm.min_angle[index], arm.max_angle[index])
    drive = "" if arm.backlash or arm.stiffness else _drive(robot, index)
    return f'<joint name="joint {index}" axis="{axis}" range="{limits}" {drive}/>'


def _transmission(robot: Robot) -> str:
    """The coordinates between each link and its motor, three at a time after the joints'.

    A spring leads from the link to the servo's shaft, where the encoder is, and backlash leads from
    there to the motor. So the last three coordinates are always the motors'.
    """
    arm, bodies, tendons = robot.arm, [], []

    def couple(name: str, outer: str, index: int, joint: str, tendon: str) -> None:
        bodies.append(
            f'<body><joint name="{name} {index}" {joint}/>{_point_mass(_MOTOR_MASS)}</body>'
        )
        tendons.append(
            f'<fixed {tendon}><joint joint="{name} {index}" coef="1"/>'
            f'<joint joint="{outer} {index}" coef="-1"/></fixed>'
        )

    for index, stiffness in enumerate(arm.stiffness or ()):
        light = f'armature="{_SHAFT_INERTIA * arm.rotor_inertia[index]}"'
        spring = f'stiffness="{stiffness}" damping="{arm.spring_damping * stiffness}"'
        couple("shaft", "joint", index, light if arm.backlash else _drive(robot, index), spring)
    slack = f'range="{_numbers(-arm.backlash / 2, arm.backlash / 2)}" solreflimit="0.005 1"'
    for index in range(3 if arm.backlash else 0):
        couple("motor", "shaft" if arm.stiffness else "joint", index, _drive(robot, index), slack)
    return f"<worldbody>{''.join(bodies)}</worldbody><tendon>{''.join(tendons)}</tendon>"


def _physics_step(robot: Robot) -> float:
    """The longest step in s that divides the control period and resolves the springs."""
    arm, longest = robot.arm, PHYSICS_STEP
    if arm.stiffness:
        shaft = min(arm.rotor_inertia) * (_SHAFT_INERTIA if arm.backlash else 1)
        lightest = min(shaft, arm.fore.inertia_across)
        longest = min(longest, _MAX_SPRING_PHASE * np.sqrt(lightest / max(arm.stiffness)))
    return float(robot.period / np.ceil(robot.period / longest - 1e-9))


def _point_mass(mass: float) -> str:
    return f'<inertial pos="0 0 0" mass="{mass}" diaginertia="1e-12 1e-12 1e-12"/>'


def _link(name: str, link: Link, radius: float) -> str:
    inertia = _numbers(link.inertia_along, link.inertia_across, link.inertia_across)
    return (
        f'<inertial pos="{link.centre} 0 0" mass="{link.mass}" diaginertia="{inertia}"/>'
        f'<geom name="{name}" type="capsule" size="{radius}" fromto="0 0 0 {link.length} 0 0" '
        f"{_LINK}/>"
    )


def build_model(
    robot: Robot,
    payload: float = 0.0,
    wall: Surface | None = None,
    ground: float | None = None,
    wall_offset: Sequence[float] = (0, 0, 0),
) -> mujoco.MjModel:
    """Returns the robot's MuJoCo model, with `payload` kg at the tip.

    The model has a wall only if `wall` is given, and a ground only if `ground` gives its z in m.
    The wall is moved by `wall_offset` m in the world frame.
    """
    arm, base = robot.arm, robot.base
    rotors = "".join(
        f'<geom name="rotor {n + 1}" type="cylinder" pos="{x} {y} 0" '
        f'size="{robot.rotors.radius} 0.001" {_ROTOR}/>'
        f'<geom name="{FOOT} {n + 1}" type="sphere" size="{_FOOT_RADIUS}" '
        f'pos="{x} {y} {_FOOT_RADIUS - base.foot_depth}" {_FOOT}/>'
        for n, (x, y) in enumerate(robot.rotors.positions)
    )
    scenery = "".join(
        f'<geom name="{f"part {n + 1} of " if n else ""}{WALL}" {shape} {_WORLD}/>'
        for n, shape in enumerate(geoms_of(wall) if wall else [])
    )
    scenery = f'<frame pos="{_numbers(*wall_offset)}">{scenery}</frame>'
    if ground is not None:
        # The contact is soft, like landing gear. A rigid touchdown would clip an accelerometer.
        scenery += (
            f'<geom name="{GROUND}" type="plane" size="0 0 1" pos="0 0 {float(ground)}" '
            f'solref="0.04 1" priority="1" {_WORLD}/>'
        )
    tip = _numbers(*np.add(robot.tool.offset, (arm.fore.length, 0, 0)))
    load = robot.tool.mass + payload
    tool = f'<body pos="{tip}">{_point_mass(load)}</body>' if load > 0 else ""
    if np.linalg.norm(robot.tool.offset) > _MIN_TOOL_LENGTH:
        tool += (
            f'<geom name="the tool" type="capsule" size="{arm.link_radius}" '
            f'fromto="{arm.fore.length} 0 0 {tip}" {_LINK}/>'
        )
    yaw_inertia = _numbers(*[arm.yaw_inertia] * 3)
    return mujoco.MjModel.from_xml_string(f"""
<mujoco>
  <compiler angle="radian" inertiafromgeom="false" fusestatic="true"/>
  <option timestep="{_physics_step(robot)}" gravity="0 0 -9.81">
    <flag island="disable"/>
  </option>
  <size memory="256K"/>
  <worldbody>
    {scenery}
    <body>
      <freejoint/>
      <inertial pos="0 0 0" mass="{base.mass}" diaginertia="{_numbers(*base.inertia)}"/>
      {rotors}
      <body pos="{_numbers(*arm.mount)}" euler="{_numbers(*arm.mount_tilt, 0)}">
        {_joint(robot, 0, "0 0 1")}
        <inertial pos="0 0 0" mass="{arm.yaw_mass}" diaginertia="{yaw_inertia}"/>
        <body>
          {_joint(robot, 1, "0 -1 0")}
          {_link("the upper link", arm.upper, arm.link_radius)}
          <body pos="{arm.upper.length} 0 0">
            {_joint(robot, 2, "0 -1 0")}
            {_link("the fore link", arm.fore, arm.link_radius)}
            <site name="tip" pos="{tip}"/>
            {tool}
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  {_transmission(robot)}
</mujoco>""")
