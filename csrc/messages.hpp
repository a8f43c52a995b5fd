// What a tick reads and writes. aeroctl/messages.py gives the units and frames.
#pragma once

#include <optional>

#include "geometry.hpp"

namespace aeroctl {

struct JointReading {
  Vec3 angles, rates;
  static constexpr double time = 0;  // unused: the joints are read in the tick itself
};

struct Pose {
  double time;
  Vec3 position;
  Quaternion attitude;
  Vec3 velocity, body_rates;
};

struct MarkerPose {
  double time;
  Vec3 position;
  Quaternion attitude;
};

struct TipPosition {
  double time;
  Vec3 position;
};

struct ImuSample {
  double time;
  Vec3 specific_force, body_rates;
};

// What is sent to the arm. The robot's Servo says which part its servos obey.
struct ArmCommand {
  Vec3 torque = Vec3::Zero();
  std::optional<Vec3> angles{};  // the goals of position servos, as their encoders would read them
  // Only for the model: the goals before these, which the servos obey until their delay is over.
  std::optional<Vec3> earlier_angles{};
};

// What is sent to the autopilot.
struct Setpoint {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();
  double yaw = 0;
};

enum class Phase { kApproach, kTrack, kTransit, kRetreat, kDone, kAbort };
inline constexpr const char* kPhaseNames[] = {"approach", "track", "transit",
                                              "retreat",  "done",  "abort"};

struct Beam {
  int width = 0, depth = 0;
};

struct Command {
  ArmCommand arm;
  Setpoint base;
  bool tool = false, stowed = false;
  Phase phase = Phase::kApproach;
  unsigned faults = 0;  // a bit for each Fault in safety/fault_monitor.hpp
  Beam beam;
};

}  // namespace aeroctl
