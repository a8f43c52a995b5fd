// Converts between Python's records and the kernel's structs. Fields are read by name.
#pragma once

#include "model/robot.hpp"
#include "planning/planner.hpp"
#include "python/convert.hpp"
#include "tuning.hpp"

namespace aeroctl {

inline Link link_from(const py::handle& link) {
  return {field(link, "length"), field(link, "mass"), field(link, "centre"),
          field(link, "inertia_along"), field(link, "inertia_across")};
}

inline Robot robot_from(const py::handle& source) {
  const py::object base = source.attr("base"), rotors = source.attr("rotors"),
                   arm = source.attr("arm"), autopilot = source.attr("autopilot"),
                   sensors = source.attr("sensors"), tool = source.attr("tool");
  Robot robot;
  robot.period = field(source, "period");
  robot.base_mass = field(base, "mass");
  robot.base_inertia = field<Vec3>(base, "inertia");
  for (const auto& [x, y] : field<std::vector<std::pair<double, double>>>(rotors, "positions")) {
    robot.rotors.emplace_back(x, y, 0);
  }
  robot.rotor_radius = field(rotors, "radius");
  robot.rotor_lag = field(rotors, "lag");
  robot.mount = field<Vec3>(arm, "mount");
  const auto [roll, pitch] = field<std::pair<double, double>>(arm, "mount_tilt");
  robot.mount_rotation =
      Eigen::AngleAxisd(roll, Vec3::UnitX()) * Eigen::AngleAxisd(pitch, Vec3::UnitY());
  robot.encoder_offsets = field<Vec3>(arm, "encoder_offsets");
  robot.zero_tolerance = field(arm, "zero_tolerance");
  if (const auto stiffness = field<std::optional<Vec3>>(arm, "stiffness")) {
    robot.springs = {*stiffness, field(arm, "stiffness_tolerance"), field(arm, "spring_damping")};
  }
  robot.yaw_mass = field(arm, "yaw_mass");
  robot.yaw_inertia = field(arm, "yaw_inertia");
  robot.link_radius = field(arm, "link_radius");
  robot.torque_lag = field(arm, "torque_lag");
  robot.max_chatter = field(arm, "max_chatter");
  robot.upper = link_from(arm.attr("upper"));
  robot.fore = link_from(arm.attr("fore"));
  robot.min_angle = field<Vec3>(arm, "min_angle");
  robot.max_angle = field<Vec3>(arm, "max_angle");
  robot.stow = field<Vec3>(arm, "stow");
  robot.max_torque = field<Vec3>(arm, "max_torque");
  robot.rotor_inertia = field<Vec3>(arm, "rotor_inertia");
  robot.viscous_friction = field<Vec3>(arm, "viscous_friction");
  robot.coulomb_friction = field<Vec3>(arm, "coulomb_friction");
  robot.backlash = field(arm, "backlash");
  robot.load_friction = field<Vec3>(arm, "load_friction");
  if (const py::object loop = source.attr("position_loop"); !loop.is_none()) {
    robot.position_loop = {field<Vec3>(loop, "gain"), field<Vec3>(loop, "damping"),
                           field(loop, "delay")};
  }
  robot.tool_offset = field<Vec3>(tool, "offset");
  robot.tool_mass = field(tool, "mass");
  robot.tool_lead = field(tool, "lead_time");
  robot.position_gain = field<Vec3>(autopilot, "position_gain");
  robot.velocity_gain = field<Vec3>(autopilot, "velocity_gain");
  robot.velocity_integral_gain = field<Vec3>(autopilot, "velocity_integral_gain");
  robot.attitude_gain = field<Vec3>(autopilot, "attitude_gain");
  robot.rate_gain = field<Vec3>(autopilot, "rate_gain");
  robot.max_yaw_moment = field(autopilot, "max_yaw_moment");
  robot.position_noise = field(sensors, "position");
  robot.attitude_noise = field(sensors, "attitude");
  robot.velocity_noise = field(sensors, "velocity");
  robot.body_rate_noise = field(sensors, "body_rate");
  robot.joint_rate_noise = field(sensors, "joint_rate");
  robot.joint_step = 2 * kPi / field(sensors, "joint_steps");
  robot.marker_position_noise = field(sensors, "marker_position");
  robot.marker_attitude_noise = field(sensors, "marker_attitude");
  robot.tip_marker_noise = field(sensors, "tip_marker");
  robot.marker_delay = field(sensors, "marker_delay");
  robot.accelerometer_noise = field(sensors, "accelerometer");
  robot.gyroscope_noise = field(sensors, "gyroscope");
  return robot;
}

inline ArmCommand arm_command_from(const py::handle& command) {
  return {field<Vec3>(command, "torque"), field<std::optional<Vec3>>(command, "angles")};
}

inline Tuning tuning_from(const py::handle& source) {
  Tuning tuning;
#define AEROCTL_READ(name) tuning.name = field(source, #name);
  AEROCTL_TUNING(AEROCTL_READ)
#undef AEROCTL_READ
  return tuning;
}

inline Beam checked_beam(int width, int depth) {
  if (width > kMaxWidth || width < kAdaptive.width || (width > 0 && depth < 1)) {
    throw py::value_error("no such beam");
  }
  return {width, depth};
}

inline py::tuple tuple_of(const Choice& choice) {
  return py::make_tuple(choice.action, choice.beam.width, choice.beam.depth, choice.critic_calls);
}

}  // namespace aeroctl
