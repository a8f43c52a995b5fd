#include "model/workspace.hpp"

#include <limits>

namespace aeroctl {
namespace {

constexpr const char* kNearRotor = "the arm would near a rotor";

double disc_gap(const Robot& robot, const Vec3& point) {
  double nearest = std::numeric_limits<double>::infinity();
  for (const Vec3& rotor : robot.rotors) {
    nearest = std::min(nearest, (point - rotor).head<2>().squaredNorm());
  }
  const double beside = std::max(0.0, std::sqrt(nearest) - robot.rotor_radius);
  return std::sqrt(square(beside) + square(point.z()));
}

}  // namespace

Vec3 joints_for(const Robot& robot, const Vec3& tip) {
  const Vec3 offset = tip - robot.mount;
  const double upper = robot.upper.length, fore = robot.fore.length;
  const double cosine = (offset.squaredNorm() - square(upper) - square(fore)) / (2 * upper * fore);
  const double elbow = -std::acos(std::clamp(cosine, -1.0, 1.0));
  const double shoulder = std::atan2(offset.z(), offset.head<2>().norm()) -
                          std::atan2(fore * std::sin(elbow), upper + fore * std::cos(elbow));
  return {std::atan2(offset.y(), offset.x()), shoulder, elbow};
}

double rotor_gap(const Robot& robot, const Vec3& joints) {
  const ArmAxes axes(joints);
  const Vec3 tip = tip_of(robot, axes), elbow = tip - robot.fore.length * axes.fore;
  double gap = disc_gap(robot, tip);
  // A link that goes below the rotors passes their rim where it crosses their plane.
  if (tip.z() < 0 && elbow.z() > 0) {
    const Vec3 crossing = tip + (elbow - tip) * (tip.z() / (tip.z() - elbow.z()));
    gap = std::min(gap, disc_gap(robot, crossing) * std::abs(axes.fore.z()));
  }
  return gap - robot.link_radius;
}

double rotor_extent(const Robot& robot, const Vec3& direction) {
  double extent = 0;
  for (const Vec3& rotor : robot.rotors) extent = std::max(extent, rotor.dot(direction));
  return extent + robot.rotor_radius * direction.head<2>().norm();
}

const char* why_unreachable(const Robot& robot, const Vec3& tip) {
  const Vec3 joints = joints_for(robot, tip);
  if (joints[2] > robot.max_angle[2]) return "the tip would be beyond the arm's reach";
  if (out_of_range(robot, joints)) return "a joint would be past its range";
  return rotor_gap(robot, joints) < kRotorKeepOut ? kNearRotor : nullptr;
}

const char* why_unsafe(const Robot& robot, const Vec3& tip, double margin) {
  // The worst directions are known for the reach and for the tip against a rotor; the faces, edges
  // and corners of a cube stand for the rest.
  const Vec3 outwards = margin * (tip - robot.mount).normalized();
  if (const char* reason = why_unreachable(robot, tip + outwards)) return reason;
  if (const char* reason = why_unreachable(robot, tip - outwards)) return reason;
  if (disc_gap(robot, tip) - robot.link_radius < margin + kRotorKeepOut) return kNearRotor;
  for (int cell = 0; cell < 27; ++cell) {
    const Vec3 direction(cell % 3 - 1, cell / 3 % 3 - 1, cell / 9 - 1);
    if (const char* reason = why_unreachable(robot, tip + margin * direction.normalized())) {
      return reason;
    }
  }
  return nullptr;
}

}  // namespace aeroctl
