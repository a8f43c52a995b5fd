// What a tick reads and writes; aeroctl/messages.py gives the frames.
#pragma once

#include "geometry.hpp"

namespace aeroctl {

struct JointReading {
  Vec3 angles, rates;
};

struct Pose {
  double time;
  Vec3 position;
  Quaternion attitude;
  Vec3 velocity, body_rates;
};

struct Observation {
  double time;
  JointReading joints;
  Pose pose;
};

struct Setpoint {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();
  double yaw = 0;
};

enum class Phase { kApproach, kTrack, kTransit, kRetreat, kDone, kAbort };
inline constexpr const char* kPhaseNames[] = {"approach", "track", "transit",
                                              "retreat",  "done",  "abort"};

enum class Fault {
  kClock,
  kJoints,
  kPose,
  kEstimator,
  kWallClearance,
  kOutOfReach,
  kTracking,
  kUnsettled
};
inline constexpr const char* kFaultNames[] = {
    "clock_fault",    "joints_lost",  "pose_lost",     "estimator_diverged",
    "wall_clearance", "out_of_reach", "tracking_lost", "not_settled"};

struct Beam {
  int width = 0, depth = 0;
};

struct Command {
  Vec3 torque = Vec3::Zero();
  Setpoint base;
  bool tool = false, stowed = false;
  Phase phase = Phase::kApproach;
  unsigned faults = 0;  // a bit for each Fault
  Beam beam;
};

}  // namespace aeroctl
