#include "model/dynamics.hpp"

#include <Eigen/LU>

namespace aeroctl {
namespace {

// A point's velocity for each joint rate, and its acceleration from velocities alone.
struct Point {
  Vec3 position;
  Mat3 jacobian;
  Vec3 bias;
};

// The mass matrix in 3x3 blocks: t for translation, r for the base's rotation, q for the joints.
struct Blocks {
  void add_mass(double added, const Point& point) {
    const Vec3& r = point.position;
    const Mat3 weighted = added * point.jacobian;
    const Vec3 force = added * point.bias;
    mass += added;
    first_moment += added * r;
    tq += weighted;
    rr += added * (r.squaredNorm() * Mat3::Identity() - r * r.transpose());
    rq += skew(r) * weighted;
    qq += point.jacobian.transpose() * weighted;
    bias_t += force;
    bias_r += r.cross(force);
    bias_q += point.jacobian.transpose() * force;
  }

  // `axes` gives the body's angular velocity for each joint rate.
  void add_inertia(const Mat3& inertia, const Mat3& axes, const Vec3& spin, const Vec3& spin_bias) {
    const Mat3 weighted = inertia * axes;
    const Vec3 moment = inertia * spin_bias + spin.cross(inertia * spin);
    rr += inertia;
    rq += weighted;
    qq += axes.transpose() * weighted;
    bias_r += moment;
    bias_q += axes.transpose() * moment;
  }

  double mass = 0;
  Vec3 first_moment = Vec3::Zero();
  Mat3 tq = Mat3::Zero(), rr = Mat3::Zero(), rq = Mat3::Zero(), qq = Mat3::Zero();
  Vec3 bias_t = Vec3::Zero(), bias_r = Vec3::Zero(), bias_q = Vec3::Zero();
};

Mat3 rod_inertia(const Link& link, const Vec3& direction) {
  return link.inertia_across * Mat3::Identity() +
         (link.inertia_along - link.inertia_across) * direction * direction.transpose();
}

// Eliminates translation, then rotation, so that only two 3x3 inverses are needed.
Matrix<9, 9> inverse_of(const Blocks& m) {
  // How the base moves for each rotation and joint motion, if the centre of mass stays in place.
  Matrix<3, 6> shift;
  shift << skew(m.first_moment / m.mass), -m.tq / m.mass;
  const Mat3 rr = m.rr - m.mass * shift.leftCols<3>().transpose() * shift.leftCols<3>();
  const Mat3 rq = m.rq + shift.leftCols<3>().transpose() * m.tq;
  const Mat3 qq = m.qq + shift.rightCols<3>().transpose() * m.tq;
  const Mat3 rr_inverse = rr.inverse();
  const Mat3 reaction = rr_inverse * rq;
  const Mat3 joints = (qq - rq.transpose() * reaction).inverse();
  const Mat3 coupling = -reaction * joints;
  Matrix<6, 6> rotational;
  rotational << rr_inverse - coupling * reaction.transpose(), coupling, coupling.transpose(),
      joints;
  const Matrix<3, 6> translational = shift.lazyProduct(rotational);
  Matrix<9, 9> result;
  result << Mat3::Identity() / m.mass + translational.lazyProduct(shift.transpose()), translational,
      translational.transpose(), rotational;
  return result;
}

}  // namespace

ArmAxes::ArmAxes(const Robot& robot, const Vec3& joints) {
  const double c = std::cos(joints[0]), s = std::sin(joints[0]);
  const auto raised = [&](double angle) {
    return Vec3(c * std::cos(angle), s * std::cos(angle), std::sin(angle));
  };
  upper = robot.mount_rotation * raised(joints[1]);
  fore = robot.mount_rotation * raised(joints[1] + joints[2]);
  hinge = robot.mount_rotation * Vec3(s, -c, 0);
}

Dynamics::Dynamics(const Robot& robot, const Vec3& joints, const Vec3& body_rates,
                   const Vec3& joint_rates, double payload, double inertia_scale) {
  const ArmAxes arm(robot, joints);
  Blocks blocks;
  blocks.mass = robot.base_mass;
  blocks.rr = (inertia_scale * robot.base_inertia).asDiagonal();
  blocks.bias_r = body_rates.cross(blocks.rr * body_rates);
  blocks.qq = robot.rotor_inertia.asDiagonal();

  // Walk out along the arm, keeping each body's angular velocity and the joint that it hangs from.
  Point joint{robot.mount, Mat3::Zero(), body_rates.cross(body_rates.cross(robot.mount))};
  Mat3 axes = Mat3::Zero();
  Vec3 spin = body_rates, spin_bias = Vec3::Zero();
  const auto cross_joint = [&](int index, const Vec3& axis) {
    axes.col(index) = axis;
    spin_bias += spin.cross(axis) * joint_rates[index];
    spin += axis * joint_rates[index];
  };
  const auto ray = [&](const Vec3& direction) {
    const Mat3 direction_jacobian = -skew(direction) * axes;
    const Vec3 direction_bias = spin_bias.cross(direction) + spin.cross(spin.cross(direction));
    return [&joint, direction, direction_jacobian, direction_bias](double distance) {
      return Point{joint.position + distance * direction,
                   joint.jacobian + distance * direction_jacobian,
                   joint.bias + distance * direction_bias};
    };
  };
  const auto add_link = [&](const Link& link, const Vec3& direction) {
    const auto along = ray(direction);
    blocks.add_mass(link.mass, along(link.centre));
    blocks.add_inertia(rod_inertia(link, direction), axes, spin, spin_bias);
    joint = along(link.length);
  };
  cross_joint(0, robot.mount_rotation.col(2));
  blocks.add_mass(robot.yaw_mass, joint);
  blocks.add_inertia(robot.yaw_inertia * Mat3::Identity(), axes, spin, spin_bias);
  cross_joint(1, arm.hinge);
  add_link(robot.upper, arm.upper);
  cross_joint(2, arm.hinge);
  add_link(robot.fore, arm.fore);
  if (!robot.tool_offset.isZero(0)) joint = ray(arm.tool(robot))(1);
  blocks.add_mass(robot.tool_mass + payload, joint);

  inverse_mass = inverse_of(blocks);
  bias << blocks.bias_t, blocks.bias_r, blocks.bias_q;
  holding_torque = kGravity * blocks.tq.row(2).transpose();
  tip = joint.position;
  tip_jacobian << Mat3::Identity(), -skew(tip), joint.jacobian;
  tip_bias = joint.bias;
}

}  // namespace aeroctl
