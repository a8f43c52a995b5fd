#include "model/model.hpp"

namespace aeroctl {
namespace {

constexpr int kRigidSubsteps = 2;
constexpr double kMaxAcceleration = 0.8 * kGravity;  // m/s^2 that the autopilot is taken to ask for

// What the autopilot asks of the rotors, from the proportional part of its cascade.
struct AutopilotDemand {
  AutopilotDemand(const Robot& robot, const State& state, const Setpoint& setpoint) {
    const Vec3 velocity_error =
        setpoint.velocity - state.velocity +
        robot.position_gain.cwiseProduct(setpoint.position - state.position);
    Vec3 up = norm_limited(robot.velocity_gain.cwiseProduct(velocity_error), kMaxAcceleration);
    up.z() += kGravity;
    thrust = (robot.mass() + state.payload) * up.norm();
    up.normalize();
    const Vec3 left = up.cross(forward_at(setpoint.yaw)).normalized();
    Mat3 axes;
    axes << left.cross(up), left, up;
    attitude = axes;
  }

  Vec3 moment(const Robot& robot, const State& state) const {
    const Vec3 rates = robot.attitude_gain.cwiseProduct(rotation_between(state.attitude, attitude));
    Vec3 result = robot.rate_gain.cwiseProduct(rates - state.body_rates);
    result.z() = std::clamp(result.z(), -robot.max_yaw_moment, robot.max_yaw_moment);
    return result;
  }

  double thrust;
  Quaternion attitude;
};

}  // namespace

Model::Model(const Robot& robot, const Tuning& tuning)
    : robot_(robot),
      tuning_(tuning),
      springs_(robot.springs ? std::optional(SpringModel(robot)) : std::nullopt),
      substeps_(springs_ ? springs_->substeps() : kRigidSubsteps),
      servo_(make_servo(robot, tuning.servo_lag_share, robot.period / substeps_)),
      rotor_lag_(robot.rotor_lag, robot.period / substeps_) {}

Vec9 Model::drift(const State& state, const Dynamics& dynamics) const {
  Vec9 force;
  force << base_wrench(state), passive_torque(state);
  return dynamics.inverse_mass.lazyProduct(force - dynamics.bias);
}

// Friction tries to stop the joint within the stick time, up to its limit.
double Model::slip(int joint, double rate, double acceleration, double braking, int substep,
                   StepMeans& means) const {
  const double soon = rate + tuning_.stick_time * acceleration;
  const double band = tuning_.stick_time * braking + tuning_.stick_width;
  const double slip = soft_sign(soon, band);
  const double sticking = 1 - square(square(slip));
  const double slope = sticking * (soon != 0 ? slip / soon : 1 / band);
  means.slip[joint] += slip / substeps_;
  means.sticking[joint] += sticking / substeps_;
  means.slip_slope[joint] += slope / substeps_;
  means.substeps[substep].slip_slope[joint] = slope;
  return slip;
}

StepMeans Model::advance(State& state, const Dynamics& dynamics, const ArmCommand& command,
                         const Setpoint& setpoint, double dt) const {
  const double h = dt / substeps_, lead = 0.5 * h + tuning_.rate_lag;
  const FirstOrderLag::Decay rotor = rotor_lag_.over(h);
  const AutopilotDemand demand(robot_, state, setpoint);
  const auto by_torque = dynamics.inverse_mass.rightCols<3>();
  const Matrix<9, 3> by_spring = springs_ ? link_response(robot_, dynamics) : by_torque.eval();

  StepMeans means;
  const auto drive_rigidly = [&](const Vec3& torque, const Vec3& coulomb, int substep) {
    Vec9 acceleration = drift(state, dynamics) + by_torque.lazyProduct(torque);
    for (int joint = 0; joint < 3; ++joint) {
      const double braking = by_torque(6 + joint, joint) * coulomb[joint];
      acceleration -=
          by_torque.col(joint) * coulomb[joint] *
          slip(joint, state.joint_rates[joint], acceleration[6 + joint], braking, substep, means);
    }
    return acceleration;
  };
  // A leapfrog step, which neither feeds nor damps the ringing. It also moves the motors on.
  const auto drive_springs = [&](const Vec3& torque, const Vec3& coulomb, int substep) {
    const Vec3 winding = means.substeps[substep].winding = springs_->winding(state);
    const Vec3 spring = state.spring_torque + (h - lead + springs_->damping()) * winding;
    const Vec3 passive = passive_torque(state);
    Vec9 acceleration = drift(state, dynamics) - by_torque.lazyProduct(passive);
    acceleration +=
        by_spring * (spring + robot_.rotor_inertia.cwiseProduct(acceleration.tail<3>()));
    Vec3 motors = (torque + passive - spring).cwiseQuotient(robot_.rotor_inertia);
    for (int joint = 0; joint < 3; ++joint) {
      const double braking = coulomb[joint] / robot_.rotor_inertia[joint];
      motors[joint] -=
          braking * slip(joint, state.motor_rates[joint], motors[joint], braking, substep, means);
    }
    state.spring_torque +=
        h *
        (winding + lead * springs_->stiffness(state).cwiseProduct(motors - acceleration.tail<3>()));
    state.motor_rates += h * motors;
    state.motor_acceleration += motors / substeps_;
    return acceleration;
  };

  state.motor_acceleration.setZero();
  for (int substep = 0; substep < substeps_; ++substep) {
    const Vec3 moment = demand.moment(robot_, state);
    const Vec3 moment_gap = state.rotor_moment - moment;
    const double thrust_gap = state.thrust - demand.thrust;
    const auto set_rotors = [&](double remaining) {
      state.rotor_moment = moment + remaining * moment_gap;
      state.thrust = demand.thrust + remaining * thrust_gap;
    };
    const JointReading motors = encoders(state);
    const Servo::Response servo =
        servo_->respond(command, state.servo_torque, motors.angles, motors.rates, substep * h, h);
    set_rotors(rotor.mean);
    const Vec3 torque = state.servo_gain.cwiseProduct(servo.mean);
    const Vec3 coulomb = friction(state, dynamics, state.friction_scale).limit(torque);
    const Vec9 acceleration = springs_ ? drive_springs(torque, coulomb, substep)
                                       : drive_rigidly(torque, coulomb, substep);
    means.coulomb += friction(state, dynamics, Vec3::Ones()).limit(torque) / substeps_;
    means.acceleration += acceleration / substeps_;
    means.servo_torque += servo.mean / substeps_;
    means.rotor_moment += state.rotor_moment / substeps_;
    set_rotors(rotor.at_end);
    state.servo_torque = servo.at_end;

    const Vec3 specific =
        acceleration.head<3>() + 0.5 * h * state.body_rates.cross(acceleration.head<3>());
    const Vec3 linear = state.attitude * specific - kGravity * Vec3::UnitZ();
    const Vec3 angular = acceleration.segment<3>(3), joints = acceleration.tail<3>();
    state.position += h * (state.velocity + lead * linear);
    state.attitude = rotated(state.attitude, h * (state.body_rates + lead * angular));
    state.joints += h * (state.joint_rates + lead * joints);
    state.velocity += h * linear;
    state.body_rates += h * angular;
    state.joint_rates += h * joints;
  }
  return means;
}

}  // namespace aeroctl
