#include "model/workspace.hpp"

#include <limits>

namespace aeroctl {
namespace {

constexpr const char* kNearRotor = "the arm would near a rotor";

// From a point to the nearest rotor disc, m.
double disc_gap(const Robot& robot, const Vec3& point) {
  double nearest = std::numeric_limits<double>::infinity();
  for (const Vec3& rotor : robot.rotors) {
    nearest = std::min(nearest, (point - rotor).head<2>().squaredNorm());
  }
  const double beside = std::max(0.0, std::sqrt(nearest) - robot.rotor_radius);
  return std::sqrt(square(beside) + square(point.z()));
}

// The same for a straight part of the arm whose start is known to be clear.
double part_gap(const Robot& robot, const Vec3& start, const Vec3& end) {
  const double gap = disc_gap(robot, end);
  if (start.z() * end.z() >= 0) return gap;
  // A part that goes through the rotors' plane passes their rim where it crosses it.
  const Vec3 crossing = end + (start - end) * (end.z() / (end.z() - start.z()));
  return std::min(gap, disc_gap(robot, crossing) * std::abs((end - start).normalized().z()));
}

}  // namespace

Vec3 joints_for(const Robot& robot, const Vec3& tip) {
  const Vec3 offset = robot.mount_rotation.transpose() * (tip - robot.mount);
  const Vec3& tool = robot.tool_offset;
  const double upper = robot.upper.length, fore = robot.forearm(), aside = square(tool.y());
  const double cosine =
      (offset.squaredNorm() - aside - square(upper) - square(fore)) / (2 * upper * fore);
  const double bend = -std::acos(std::clamp(cosine, -1.0, 1.0));
  const double out = std::sqrt(std::max(offset.head<2>().squaredNorm() - aside, 0.0));
  return {std::atan2(offset.y(), offset.x()) - std::atan2(tool.y(), out),
          std::atan2(offset.z(), out) -
              std::atan2(fore * std::sin(bend), upper + fore * std::cos(bend)),
          bend - std::atan2(tool.z(), robot.fore.length + tool.x())};
}

double rotor_gap(const Robot& robot, const Vec3& joints) {
  const ArmAxes axes(robot, joints);
  const Vec3 tip = tip_of(robot, axes), wrist = tip - axes.tool(robot);
  double gap = part_gap(robot, wrist - robot.fore.length * axes.fore, wrist);
  if (!robot.tool_offset.isZero(0)) gap = std::min(gap, part_gap(robot, wrist, tip));
  return gap - robot.link_radius;
}

double rotor_extent(const Robot& robot, const Vec3& direction) {
  double extent = 0;
  for (const Vec3& rotor : robot.rotors) extent = std::max(extent, rotor.dot(direction));
  return extent + robot.rotor_radius * direction.head<2>().norm();
}

const char* why_unreachable(const Robot& robot, const Vec3& tip) {
  const Vec3 joints = joints_for(robot, tip);
  if (joints[2] > robot.max_angle[2] || (tip - robot.mount).norm() > robot.reach()) {
    return "the tip would be beyond the arm's reach";
  }
  if (out_of_range(robot, joints)) return "a joint would be past its range";
  return rotor_gap(robot, joints) < kRotorKeepOut ? kNearRotor : nullptr;
}

const char* why_unsafe(const Robot& robot, const Vec3& tip, double margin) {
  // The worst direction is known for the reach, and for the tip against a rotor. The other limits
  // are tried in the directions of a cube's faces, edges and corners.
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
