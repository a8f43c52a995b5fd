// Rigid-body dynamics of the floating base and its arm, in the body frame.
//
// The nine accelerations are the base's specific acceleration (gravity taken out), its angular
// acceleration and the joints'. The nine forces are the force and moment on the base and the joint
// torques. They obey  acceleration = inverse_mass * (force - bias).
#pragma once

#include "model/robot.hpp"

namespace aeroctl {

// The directions of the two links, and the axis that the shoulder and the elbow share.
struct ArmAxes {
  ArmAxes(const Robot& robot, const Vec3& joints);
  // From the fore link's end to the tip.
  Vec3 tool(const Robot& robot) const {
    const Vec3& offset = robot.tool_offset;
    return offset.x() * fore - offset.y() * hinge + offset.z() * hinge.cross(fore);
  }

  Vec3 upper, fore, hinge;
};

inline Vec3 tip_of(const Robot& robot, const ArmAxes& axes) {
  return robot.mount + robot.upper.length * axes.upper + robot.fore.length * axes.fore +
         axes.tool(robot);
}

struct Dynamics {
  Dynamics() = default;
  // `payload` adds to the tool's mass at the tip; `inertia_scale` multiplies the base's inertia.
  Dynamics(const Robot& robot, const Vec3& joints, const Vec3& body_rates, const Vec3& joint_rates,
           double payload, double inertia_scale);

  // The joints' accelerations for each unit of joint torque.
  Mat3 joint_response() const { return inverse_mass.bottomRightCorner<3, 3>(); }

  Matrix<9, 9> inverse_mass;
  Vec9 bias;
  Vec3 holding_torque;  // bears the arm's weight in a level hover
  Vec3 tip;
  Matrix<3, 9> tip_jacobian;
  Vec3 tip_bias;  // the tip's acceleration when all nine accelerations are zero
};

}  // namespace aeroctl
