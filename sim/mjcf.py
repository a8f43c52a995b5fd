"""The robot as a MuJoCo model, generated from its description."""

import mujoco
import numpy as np

from aeroctl.arrays import Array
from aeroctl.robot import Link, Robot

PHYSICS_STEP = 0.002  # s, at most

# Collision masks: links meet rotors; every part meets the wall and the ground.
_LINK = 'contype="1" conaffinity="2"'
_ROTOR = 'contype="0" conaffinity="3"'
_FOOT = 'contype="0" conaffinity="2"'
_WORLD = 'contype="2" conaffinity="0"'
GROUND, FOOT = "the ground", "foot"


def _numbers(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)


def _joint(robot: Robot, index: int, axis: str) -> str:
    arm = robot.arm
    return (
        f'<joint axis="{axis}" range="{_numbers(arm.min_angle[index], arm.max_angle[index])}" '
        f'armature="{arm.rotor_inertia[index]}" damping="{arm.viscous_friction[index]}" '
        f'frictionloss="{arm.coulomb_friction[index]}"/>'
    )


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
    wall: tuple[Array, float] | None = None,
    ground: float | None = None,
) -> mujoco.MjModel:
    """The plant, with `payload` kg at the tip. `wall` is the plane normal . x = offset."""
    arm, base = robot.arm, robot.base
    rotors = "".join(
        f'<geom name="rotor {n + 1}" type="cylinder" pos="{x} {y} 0" '
        f'size="{robot.rotors.radius} 0.001" {_ROTOR}/>'
        f'<geom name="{FOOT} {n + 1}" type="sphere" size="0.01" '
        f'pos="{x} {y} {0.01 - base.foot_depth}" {_FOOT}/>'
        for n, (x, y) in enumerate(robot.rotors.positions)
    )
    plane = ""
    if wall is not None:
        normal, offset = wall
        plane = (
            f'<geom name="the wall" type="plane" size="0 0 1" pos="{_numbers(*normal * offset)}" '
            f'zaxis="{_numbers(*normal)}" {_WORLD}/>'
        )
    if ground is not None:
        # Soft, as landing gear is: an accelerometer would clip on a rigid touchdown.
        plane += (
            f'<geom name="{GROUND}" type="plane" size="0 0 1" pos="0 0 {float(ground)}" '
            f'solref="0.04 1" priority="1" {_WORLD}/>'
        )
    load = ""
    if payload > 0:
        load = (
            f'<body pos="{arm.fore.length} 0 0">'
            f'<inertial pos="0 0 0" mass="{payload}" diaginertia="1e-12 1e-12 1e-12"/></body>'
        )
    yaw_inertia = _numbers(*[arm.yaw_inertia] * 3)
    step = robot.period / np.ceil(robot.period / PHYSICS_STEP - 1e-9)
    return mujoco.MjModel.from_xml_string(f"""
<mujoco>
  <compiler angle="radian" inertiafromgeom="false" fusestatic="true"/>
  <option timestep="{float(step)}" gravity="0 0 -9.81">
    <flag island="disable"/>
  </option>
  <size memory="256K"/>
  <worldbody>
    {plane}
    <body>
      <freejoint/>
      <inertial pos="0 0 0" mass="{base.mass}" diaginertia="{_numbers(*base.inertia)}"/>
      {rotors}
      <body pos="0 0 {arm.mount_height}">
        {_joint(robot, 0, "0 0 1")}
        <inertial pos="0 0 0" mass="{arm.yaw_mass}" diaginertia="{yaw_inertia}"/>
        <body>
          {_joint(robot, 1, "0 -1 0")}
          {_link("the upper link", arm.upper, arm.link_radius)}
          <body pos="{arm.upper.length} 0 0">
            {_joint(robot, 2, "0 -1 0")}
            {_link("the fore link", arm.fore, arm.link_radius)}
            <site name="tip" pos="{arm.fore.length} 0 0"/>
            {load}
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>""")
