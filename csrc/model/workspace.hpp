// Where the arm may be, in the body frame: its reach, its joint ranges and the rotor keep-out.
#pragma once

#include "messages.hpp"
#include "model/dynamics.hpp"

namespace aeroctl {

constexpr double kRotorKeepOut = 0.015;  // m between a link and a rotor disc

inline bool out_of_range(const Robot& robot, const Vec3& joints) {
  return (joints.array() < robot.min_angle.array() || joints.array() > robot.max_angle.array())
      .any();
}

// Whether one joint's angle and rate are finite and possible.
inline bool plausible(const Robot& robot, const JointReading& reading, int joint) {
  constexpr double kOvertravel = 0.2, kMaxRate = 20;  // rad and rad/s
  return reading.angles[joint] >= robot.min_angle[joint] - kOvertravel &&
         reading.angles[joint] <= robot.max_angle[joint] + kOvertravel &&
         std::abs(reading.rates[joint]) <= kMaxRate;
}

// The elbow-up joint angles that put the tip here, or as near as the links' lengths allow.
Vec3 joints_for(const Robot& robot, const Vec3& tip);

// From the fore link and the tool to the nearest rotor disc, m.
double rotor_gap(const Robot& robot, const Vec3& joints);

// How far the rotors stick out from the origin along a unit direction, m.
double rotor_extent(const Robot& robot, const Vec3& direction);

// Why the tip cannot be here, in words, or null if it can.
const char* why_unreachable(const Robot& robot, const Vec3& tip);

// The same for every place within `margin` of here.
const char* why_unsafe(const Robot& robot, const Vec3& tip, double margin);

}  // namespace aeroctl
