#include "estimation/spring_transition.hpp"

namespace aeroctl {
namespace {

using I = ErrorIndex;
using Rows = Eigen::Matrix<double, 3, kDrivingStates, Eigen::RowMajor>;

// The derivative of each joint's quantity by its own state among the three from `index` on.
auto own_derivative(Rows& rows, int index) {
  return rows.middleCols<3>(index - I::kJointRates).diagonal();
}

Rows unit_rows(int index) {
  Rows rows = Rows::Zero();
  own_derivative(rows, index).setOnes();
  return rows;
}

}  // namespace

SpringTransition linearise_springs(const Model& model, const State& state, const Dynamics& dynamics,
                                   const StepMeans& means, double dt,
                                   Linearisation& linearisation) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const SpringModel& springs = *model.springs();
  const double h = dt / springs.substeps(), lead = 0.5 * h + tuning.rate_lag;
  const Vec3 stiffness = springs.stiffness(state),
             inverse_inertia = robot.rotor_inertia.cwiseInverse();
  const Vec3 viscous =
      robot.viscous_friction.cwiseProduct(state.friction_scale) + model.servo().damping();
  const Vec3 braking =
      tuning.stiction_share *
      means.coulomb.cwiseProduct(state.friction_scale).cwiseProduct(inverse_inertia);

  SpringTransition transition;
  Matrix<9, 3>& by_spring = transition.by_spring;
  by_spring = link_response(robot, dynamics);
  by_spring.topRows<3>() = (state.attitude.toRotationMatrix() * by_spring.topRows<3>()).eval();
  const Mat3 on_links = by_spring.bottomRows<3>();
  Sensitivity<9>& sensitivity = linearisation.sensitivity;
  const Rows rotor_torque = robot.rotor_inertia.asDiagonal() * sensitivity.bottomRows<3>();
  sensitivity.noalias() += by_spring.lazyProduct(rotor_torque);
  const Rows link_drift = sensitivity.bottomRows<3>();

  Rows drive = unit_rows(I::kJointDisturbance);
  own_derivative(drive, I::kFriction) = -nominal_friction(model, state, means);
  own_derivative(drive, I::kServoGain) = means.servo_torque;

  Rows torque = unit_rows(I::kSpringTorque), motor_rates = unit_rows(I::kMotorRates);
  Rows link_rates = unit_rows(I::kJointRates), mean = Rows::Zero(), early = Rows::Zero();
  for (int substep = 0; substep < springs.substeps(); ++substep) {
    const StepMeans::Substep& nominal = means.substeps[substep];
    Rows winding = stiffness.asDiagonal() * (motor_rates - link_rates);
    own_derivative(winding, I::kCompliance) -=
        nominal.winding.cwiseQuotient(state.compliance_scale);
    const Rows spring = torque + (h - lead + springs.damping()) * winding;
    const Rows links = link_drift + on_links.lazyProduct(spring);
    Rows motors =
        inverse_inertia.asDiagonal() * (drive - spring - viscous.asDiagonal() * motor_rates);
    // Friction in a sticking joint cancels whatever would move it.
    motors -= braking.cwiseProduct(nominal.slip_slope).asDiagonal() *
              (motor_rates + tuning.stick_time * motors);
    torque += h * (winding + lead * (stiffness.asDiagonal() * (motors - links)));
    motor_rates += h * motors;
    link_rates += h * links;
    mean += (h / dt) * spring;
    early += h * (0.5 * dt - (substep + 1) * h + lead) * spring;
  }
  Sensitivity<SpringTransition::kRows>& change = transition.change;
  change.topRows<9>() = sensitivity + by_spring.lazyProduct(mean);
  change.middleRows<3>(SpringTransition::kEarlyTorque) = early;
  change.middleRows<3>(SpringTransition::kSpringTorque) = torque - unit_rows(I::kSpringTorque);
  change.middleRows<3>(SpringTransition::kMotorRates) = motor_rates - unit_rows(I::kMotorRates);

  // The springs' mean torque over the step is about what it was half a step before the end.
  const Matrix<9, 3> by_winding =
      (springs.damping() - 0.5 * dt) * by_spring * stiffness.asDiagonal();
  sensitivity.middleCols<3>(I::kSpringTorque - I::kJointRates) = by_spring;
  sensitivity.middleCols<3>(I::kMotorRates - I::kJointRates) = by_winding;
  sensitivity.leftCols<3>() = -by_winding;
  return transition;
}

}  // namespace aeroctl
