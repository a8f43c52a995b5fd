// Runs the history with a sensor that the product lacks: a slow and biased marker on the tip. The
// tests compile it, and it is no part of the product.
//
// Each argument is a number of ticks by which the marker's readings arrive late, or -1 for never.
// For each, it prints a line with the final error of the estimated tip, the marker's bias and the
// pose's stamp error. It reads the tuning from its input, in the order of tuning.hpp.
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "estimation/history.hpp"
#include "estimation/sensors/list.hpp"

// One translation unit compiles Eigen only once.
#include "estimation/error_state.cpp"
#include "estimation/filter.cpp"
#include "estimation/spring_transition.cpp"
#include "model/dynamics.cpp"
#include "model/model.cpp"
#include "model/servos/servo.cpp"

namespace aeroctl {
namespace {

// It measures the tip's position in the world frame, with an unknown bias.
struct SlowMarker : KeepsNewest {
  using Reading = Vec3;
  static constexpr double kMaxAge = 0.5;

  enum { kBias };
  static constexpr int kStates = 3;

  static std::array<SensorState, kStates> states(const Model&) {
    const SensorState bias{0.01, 0, {-0.1, 0.1}};
    return {bias, bias, bias};
  }

  static double stamp_error(const double*) { return 0; }

  struct Statistics {};

  static bool fuse(const Vec3& tip, double, Statistics&, Filter::Update& update) {
    constexpr double kNoise = 5e-4;  // m
    const State& state = update.state();
    const Matrix<3, 9> in_body = update.model().dynamics(state).tip_jacobian;
    Matrix<3, kVehicleStates> jacobian = Matrix<3, kVehicleStates>::Zero();
    jacobian.middleCols<3>(ErrorIndex::kPosition).setIdentity();
    jacobian.middleCols<6>(ErrorIndex::kAttitude) =
        state.attitude.toRotationMatrix() * in_body.rightCols<6>();
    const Vec3 innovation =
        tip - tip_of(update.model().robot(), state) - Vec3(update.own() + kBias);
    for (int axis = 0; axis < 3; ++axis) {
      update.fuse_scalar(jacobian.row(axis), {{kBias + axis, 1}}, innovation[axis], square(kNoise));
    }
    update.correct();
    return true;
  }
};

constexpr int kTicks = 150;       // more than the history holds, so that its rings wrap round
constexpr int kPoseDelay = 2;     // ticks
constexpr int kMarkerEvery = 10;  // ticks
constexpr int kLastMarker = 120;  // so that every reading arrives before the end

Robot small_robot() {
  Robot robot{};
  robot.period = 0.01;
  robot.base_mass = 2;
  robot.base_inertia = Vec3::Constant(0.03);
  robot.rotor_lag = 0.02;
  robot.torque_lag = 0.008;
  robot.mount = {0, 0, 0.05};
  robot.upper = robot.fore = {0.4, 0.05, 0.2, 1e-5, 1e-3};
  robot.min_angle = Vec3::Constant(-3);
  robot.max_angle = Vec3::Constant(3);
  robot.max_torque = Vec3::Constant(3);
  robot.rotor_inertia = Vec3::Constant(0.005);
  robot.viscous_friction = Vec3::Constant(0.02);
  robot.coulomb_friction = Vec3::Constant(0.05);
  robot.tool_offset = Vec3::Zero();
  robot.position_gain = Vec3::Constant(1);
  robot.velocity_gain = Vec3::Constant(2);
  robot.attitude_gain = Vec3::Constant(6);
  robot.rate_gain = Vec3::Constant(0.8);
  robot.max_yaw_moment = 0.3;
  robot.position_noise = 5e-4;
  robot.attitude_noise = 1e-3;
  robot.velocity_noise = 0.01;
  robot.body_rate_noise = 0.01;
  robot.joint_rate_noise = 0.02;
  robot.joint_step = 1e-3;
  return robot;
}

// The marker is listed before the pose, so its late readings also reorder a tick that is fused.
void estimate(const Model& model, int marker_delay) {
  const Robot& robot = model.robot();
  const Vec3 marker_bias(0.004, -0.003, 0.002);
  State state;
  state.joints = {0, 1.2, -1.6};
  state.thrust = robot.mass() * kGravity;
  state.servo_torque = model.dynamics(state).holding_torque;
  const ArmCommand command = model.command_for(state.servo_torque, state);
  const Setpoint setpoint{Vec3(0.1, 0.2, 0), Vec3::Zero(), 0};

  History<JointEncoders, SlowMarker, AutopilotPose> history(model);
  history.start(0, state);
  history.record(command, setpoint);
  std::vector<State> truth{state};
  for (int tick = 1; tick <= kTicks; ++tick) {
    state.force.y() = std::sin(0.05 * tick);  // a gust that the filter does not know of
    model.advance(state, model.dynamics(state), command, setpoint, robot.period);
    truth.push_back(state);

    history.begin_tick(tick * robot.period);
    history.add<JointEncoders>({tick * robot.period, {state.joints, state.joint_rates}});
    if (const int then = tick - kPoseDelay; then > 0) {
      const State& was = truth[then];
      const double time = then * robot.period;
      history.add<AutopilotPose>(
          {time, {time, was.position, was.attitude, was.velocity, was.body_rates}});
    }
    const int seen = tick - marker_delay;
    if (marker_delay >= 0 && seen > 0 && seen <= kLastMarker && seen % kMarkerEvery == 0) {
      history.add<SlowMarker>({seen * robot.period, tip_of(robot, truth[seen]) + marker_bias});
    }
    history.fuse();
    history.record(command, setpoint);
  }

  const auto& present = history.present();
  const Vec3 tip_error = tip_of(robot, present.filter.state()) - tip_of(robot, state);
  const Vec3 bias(present.own<SlowMarker>() + SlowMarker::kBias);
  for (const Vec3& vector : {tip_error, bias}) {
    std::printf("%.17g %.17g %.17g ", vector.x(), vector.y(), vector.z());
  }
  std::printf("%.17g\n", present.own<AutopilotPose>()[AutopilotPose::kStampError]);
}

}  // namespace
}  // namespace aeroctl

int main(int count, char** arguments) {
  aeroctl::Tuning tuning;
#define AEROCTL_READ(name) std::cin >> tuning.name;
  AEROCTL_TUNING(AEROCTL_READ)
#undef AEROCTL_READ
  const aeroctl::Model model(aeroctl::small_robot(), tuning);
  for (int index = 1; index < count; ++index) aeroctl::estimate(model, std::atoi(arguments[index]));
}
