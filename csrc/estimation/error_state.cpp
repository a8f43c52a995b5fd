#include "estimation/error_state.hpp"

namespace aeroctl {
namespace {

using I = ErrorIndex;

// Standard deviations at the start. The tuning gives those of the parameters.
constexpr double kPositionPrior = 0.005;      // m
constexpr double kAttitudePrior = 0.01;       // rad
constexpr double kVelocityPrior = 0.1;        // m/s
constexpr double kBodyRatePrior = 0.2;        // rad/s
constexpr double kJointRatePrior = 0.1;       // rad/s
constexpr double kForcePrior = 0.1;           // share of the vehicle's weight
constexpr double kMomentPrior = 0.5;          // share of the arm's weight times its reach
constexpr double kDisturbancePrior = 0.02;    // share of the torque limit
constexpr double kCommonFrictionPrior = 0.3;  // share; heat and wear change all joints together
constexpr double kSpringTorquePrior = 0.05;   // share of the torque limit
constexpr double kMinCompliancePrior = 0.02;  // share, even if the file has no tolerance

// Standard deviations over kNoiseInterval.
constexpr double kParameterDrift = 1e-4;  // of each parameter, in its own unit
constexpr double kPayloadDrift = 5e-5;    // kg more for the payload, which a tool may use up

constexpr double kNearStop = 0.02;  // rad from a joint stop, within which the stop may push
constexpr double kStopNoise =
    0.3;  // share of the torque limit: the standard deviation of that push

// These bounds keep a sensor fault from teaching the model something that would harm the law.
constexpr double kMaxDisturbance = 0.25;  // share of the torque limit
constexpr double kMaxMissingMass = 0.15;  // share of the fore link's mass, beyond the whole tool
constexpr Range kFrictionScale{0, 3};
constexpr Range kServoGain{0.6, 1.5};
constexpr Range kInertiaScale{0.5, 2};
constexpr Range kMomentGain{0.3, 2};

}  // namespace

void Linearisation::update(const Model& model, const State& state, const Dynamics& dynamics,
                           const StepMeans& means) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const Mat3 rotation = state.attitude.toRotationMatrix();
  const auto by_moment = dynamics.inverse_mass.middleCols<3>(3);
  const auto by_torque = dynamics.inverse_mass.rightCols<3>();
  const auto three = [&](int index) { return sensitivity.middleCols<3>(index - I::kJointRates); };
  const auto one = [&](int index) { return sensitivity.col(index - I::kJointRates); };
  const Vec3 viscous =
      robot.viscous_friction.cwiseProduct(state.friction_scale) + model.servo().damping();
  const Vec3 tip_acceleration = dynamics.tip_jacobian * means.acceleration + dynamics.tip_bias;
  Vec9 payload_force = -dynamics.tip_jacobian.transpose() * tip_acceleration;
  payload_force.z() += kGravity;  // the autopilot adds thrust to bear the payload

  sensitivity.setZero();
  three(I::kForce) = dynamics.inverse_mass.leftCols<3>().lazyProduct(rotation.transpose());
  three(I::kMoment) = by_moment;
  one(I::kPayload) = dynamics.inverse_mass.lazyProduct(payload_force);
  one(I::kInertia) = -by_moment * robot.base_inertia.cwiseProduct(means.acceleration.segment<3>(3));
  one(I::kMomentGain) = by_moment * means.rotor_moment;
  if (!model.springs()) {
    three(I::kJointRates) = -by_torque * viscous.asDiagonal();
    three(I::kJointDisturbance) = by_torque;
    three(I::kFriction) = -by_torque * nominal_friction(model, state, means).asDiagonal();
    three(I::kServoGain) = by_torque * means.servo_torque.asDiagonal();
    auto rigid = sensitivity.leftCols<kRigidDrivingStates>();
    for (int joint = 0; joint < 3; ++joint) {
      // Friction in a sticking joint cancels whatever would move it.
      Matrix<1, kRigidDrivingStates> rate = tuning.stick_time * rigid.row(6 + joint);
      rate[joint] += 1;
      const double damping = tuning.stiction_share * means.coulomb[joint] *
                             state.friction_scale[joint] * means.slip_slope[joint];
      rigid.noalias() -= (damping * by_torque.col(joint)) * rate;
    }
  }
  sensitivity.topRows<3>() = rotation.lazyProduct(sensitivity.topRows<3>()).eval();
  acceleration = means.acceleration;
  acceleration.head<3>() = rotation * means.acceleration.head<3>() - kGravity * Vec3::UnitZ();
}

Matrix<kVehicleStates, kVehicleStates> prior_covariance(const Model& model, const State& state) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const auto three = [](double sigma) { return Vec3::Constant(sigma); };
  const double arm_mass = robot.upper.mass + robot.fore.mass + robot.tool_mass;
  VehicleVector sigma;
  sigma << three(kPositionPrior), three(kAttitudePrior), three(robot.joint_step),
      three(kVelocityPrior), three(kBodyRatePrior), three(kJointRatePrior),
      three(kForcePrior * state.thrust), three(kMomentPrior * arm_mass * kGravity * robot.reach()),
      kDisturbancePrior * robot.max_torque, three(tuning.friction_prior),
      three(tuning.servo_gain_prior), tuning.payload_prior * arm_mass, tuning.inertia_prior,
      tuning.moment_gain_prior, Matrix<kVehicleStates - kRigidStates, 1>::Zero();
  Matrix<kVehicleStates, kVehicleStates> covariance = sigma.cwiseAbs2().asDiagonal();
  covariance.block<3, 3>(I::kFriction, I::kFriction).array() += square(kCommonFrictionPrior);
  if (!model.springs()) return covariance;

  // The encoders fix the motors, so an error in a spring's deflection is one in its link's angle.
  const Vec3 deflection = model.springs()->deflection(state);
  const Vec3 stiffness = model.springs()->stiffness(state);
  for (int joint = 0; joint < 3; ++joint) {
    const auto add = [&](int index, double deviation, int linked, double slope) {
      VehicleVector error = VehicleVector::Zero();
      error[index + joint] = deviation;
      error[linked + joint] = slope * deviation;
      covariance += error * error.transpose();
    };
    add(I::kCompliance, kMinCompliancePrior + kToleranceSigma * robot.springs->tolerance,
        I::kJoints, -deflection[joint]);
    add(I::kSpringTorque, kSpringTorquePrior * robot.max_torque[joint], I::kJoints,
        -1 / stiffness[joint]);
    add(I::kMotorRates, kJointRatePrior, I::kJointRates, 0);
  }
  return covariance;
}

void add_random_walk(const Model& model, double gust_variance, double dt,
                     Eigen::Ref<VehicleVector, 0, Eigen::InnerStride<>> variance) {
  const Tuning& tuning = model.tuning();
  const double intervals = dt / kNoiseInterval;
  const double moment = square(tuning.moment_noise) + tuning.moment_adaptation * gust_variance;
  const double force = square(tuning.force_noise) + square(tuning.force_per_moment) * moment;
  variance.segment<3>(I::kForce).array() += intervals * force;
  variance.segment<3>(I::kMoment) +=
      intervals * moment * Vec3(1, 1, square(tuning.yaw_moment_share));
  variance.segment<3>(I::kJointDisturbance) +=
      intervals * (tuning.disturbance_noise * model.robot().max_torque).cwiseAbs2();
  variance.segment<kRigidStates - I::kFriction>(I::kFriction).array() +=
      intervals * square(kParameterDrift);
  if (model.springs()) {
    variance.segment<3>(I::kCompliance).array() += intervals * square(tuning.compliance_drift);
  }
  variance[I::kPayload] += intervals * square(kPayloadDrift);
}

Vec3 torque_noise(const Model& model, const State& state, const StepMeans& means) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const Vec3 to_stop = (state.joints - robot.min_angle).cwiseMin(robot.max_angle - state.joints);
  const Vec3 share =
      (to_stop.array() < kNearStop).select(kStopNoise, Vec3::Constant(tuning.torque_noise));
  Vec3 torque_variance =
      (tuning.stick_noise * means.coulomb.cwiseProduct(means.sticking)).cwiseAbs2() +
      share.cwiseProduct(robot.max_torque).cwiseAbs2();
  // The yaw joint rattles in its play. Gravity holds the other two against one side of theirs.
  torque_variance[0] += square(tuning.backlash_noise * robot.backlash);
  return torque_variance.cwiseSqrt();
}

void apply_correction(const Robot& robot, const VehicleVector& correction, State& state) {
  const auto three = [&](int index) -> Vec3 { return correction.segment<3>(index); };
  state.position += three(I::kPosition);
  state.attitude = rotated(state.attitude, three(I::kAttitude));
  state.joints += three(I::kJoints);
  state.velocity += three(I::kVelocity);
  state.body_rates += three(I::kBodyRates);
  state.joint_rates += three(I::kJointRates);
  state.spring_torque += three(I::kSpringTorque);
  state.motor_rates += three(I::kMotorRates);
  state.motor_acceleration += three(I::kMotorAcceleration);
  state.force += three(I::kForce);
  state.moment += three(I::kMoment);

  const auto correct = [&](double& value, int index, Range range) {
    value = range.clamp(value + correction[index]);
  };
  for (int joint = 0; joint < 3; ++joint) {
    const double most = kMaxDisturbance * robot.max_torque[joint];
    correct(state.joint_disturbance[joint], I::kJointDisturbance + joint, {-most, most});
    correct(state.friction_scale[joint], I::kFriction + joint, kFrictionScale);
    correct(state.servo_gain[joint], I::kServoGain + joint, kServoGain);
    correct(state.compliance_scale[joint], I::kCompliance + joint, kComplianceScale);
  }
  correct(
      state.payload, I::kPayload,
      {-kMaxMissingMass * robot.fore.mass - robot.tool_mass, robot.upper.mass + robot.fore.mass});
  correct(state.inertia_scale, I::kInertia, kInertiaScale);
  correct(state.moment_gain, I::kMomentGain, kMomentGain);
}

}  // namespace aeroctl
