// The parts of the robot file that the tick uses. aeroctl/robots/reference.toml explains them.
#pragma once

#include <optional>
#include <vector>

#include "geometry.hpp"

namespace aeroctl {

struct Link {
  double length, mass, centre, inertia_along, inertia_across;
};

// One spring between each servo and its link.
struct Springs {
  Vec3 stiffness;
  double tolerance, damping;
};

// The loop inside a servo that takes goal angles.
struct PositionLoop {
  Vec3 gain, damping;
  double delay;
};

struct Robot {
  double period;

  double base_mass;
  Vec3 base_inertia;

  std::vector<Vec3> rotors;
  double rotor_radius, rotor_lag;

  Vec3 mount;
  Mat3 mount_rotation = Mat3::Identity();  // from the mount's frame to the body's
  double yaw_mass, yaw_inertia, link_radius, torque_lag, max_chatter;
  Link upper, fore;
  Vec3 min_angle, max_angle, stow, max_torque, rotor_inertia, viscous_friction, coulomb_friction;

  Vec3 encoder_offsets = Vec3::Zero();
  double zero_tolerance = 0;
  std::optional<Springs> springs;  // a rigid arm has none

  Vec3 load_friction = Vec3::Zero();
  double backlash = 0;
  std::optional<PositionLoop> position_loop;  // current-controlled servos have none

  Vec3 tool_offset;  // from the fore link's end: along it, to its left and above it
  double tool_mass, tool_lead;

  Vec3 position_gain, velocity_gain, velocity_integral_gain, attitude_gain, rate_gain;
  double max_yaw_moment;

  double position_noise, attitude_noise, velocity_noise, body_rate_noise, joint_rate_noise;
  double joint_step;  // rad: the resolution of an encoder
  double marker_position_noise, marker_attitude_noise, tip_marker_noise, marker_delay;
  double accelerometer_noise, gyroscope_noise;

  double mass() const { return base_mass + yaw_mass + upper.mass + fore.mass + tool_mass; }
  // From the elbow to the tip, in the arm's plane.
  double forearm() const { return std::hypot(fore.length + tool_offset.x(), tool_offset.z()); }
  double reach() const { return std::hypot(upper.length + forearm(), tool_offset.y()); }
};

}  // namespace aeroctl
