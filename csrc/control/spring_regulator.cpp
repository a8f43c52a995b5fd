#include "control/spring_regulator.hpp"

#include <Eigen/Eigenvalues>

namespace aeroctl {
namespace {

// The table's frequencies are evenly spaced in their logarithm.
constexpr double kLowestFrequency = 10;  // rad/s
constexpr double kFrequencyStep = 0.04;  // of the logarithm
constexpr int kFrequencies = 140;        // which reach 2,600 rad/s
constexpr int kSquarings = 14;           // for the matrix exponential
constexpr int kMaxIterations = 1000;     // of the Riccati equation
constexpr double kGainTolerance = 1e-7;  // share

enum { kError, kErrorRate, kTorque, kWinding, kDrive, kCommand };
using Mat6 = Matrix<6, 6>;

// A mode over one period in which the command is held.
Mat6 transition(const Model& model, double frequency) {
  const double damping = model.springs()->damping(), squared = square(frequency);
  const double lag = model.robot().torque_lag * model.tuning().servo_lag_share;
  Mat6 rates = Mat6::Zero();
  rates(kError, kErrorRate) = rates(kErrorRate, kTorque) = rates(kTorque, kWinding) = 1;
  rates(kErrorRate, kWinding) = damping;
  rates.row(kWinding).segment<3>(kTorque) << -squared, -squared * damping, squared;
  rates.row(kDrive).tail<2>() << -1 / lag, 1 / lag;
  const Mat6 step = std::ldexp(model.robot().period, -kSquarings) * rates;
  Mat6 result = Mat6::Identity() + step + step * step / 2;
  for (int count = 0; count < kSquarings; ++count) result = result * result;
  return result;
}

// The cost of one tick, as a quadratic form in the mode's states and its command.
Mat6 cost(const Tuning& tuning, double frequency) {
  Matrix<6, 1> scale;
  scale << square(tuning.bandwidth), tuning.damping * tuning.bandwidth, 1,
      tuning.winding_cost / frequency, 0, 0;
  Mat6 result = scale.cwiseAbs2().asDiagonal();
  const Eigen::Vector2d change(-tuning.change_cost, tuning.change_cost);
  result.bottomRightCorner<2, 2>() += change * change.transpose();
  return result;
}

}  // namespace

SpringRegulator::SpringRegulator(const Model& model) : model_(model) {
  if (!model.springs()) return;
  Matrix<5, 5> to_go = Matrix<5, 5>::Zero();  // each frequency starts from the last one's solution
  for (int index = 0; index < kFrequencies; ++index) {
    const double frequency = kLowestFrequency * std::exp(index * kFrequencyStep);
    const Matrix<5, 6> step = transition(model, frequency).topRows<5>();
    const Mat6 tick_cost = cost(model.tuning(), frequency);
    Gains gains = Gains::Zero();
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      const Mat6 total = tick_cost + step.transpose() * to_go * step;
      const Gains last = gains;
      gains = total.row(kCommand).head<5>() / total(kCommand, kCommand);
      const Matrix<5, 5> next = total.topLeftCorner<5, 5>() - total.col(kCommand).head<5>() * gains;
      to_go = (next + next.transpose()) / 2;
      if (gains.isApprox(last, kGainTolerance)) break;
    }
    table_.push_back(gains);
  }
}

SpringRegulator::Gains SpringRegulator::gains_at(double frequency) const {
  // Written so that NaN gives the first entry.
  const double place = std::min(
      std::max(0.0, std::log(frequency / kLowestFrequency) / kFrequencyStep), kFrequencies - 1.0);
  const int below = std::min(static_cast<int>(place), kFrequencies - 2);
  return table_[below] + (place - below) * (table_[below + 1] - table_[below]);
}

Vec3 SpringRegulator::feedback(const State& state, const Mat3& on_links,
                               const Errors& errors) const {
  const SpringModel& springs = *model_.springs();
  // The motors' torques for each unit of spring torque that they hold steady.
  const Vec3& inertia = model_.robot().rotor_inertia;
  const Mat3 to_motors = Mat3::Identity() + inertia.asDiagonal() * on_links;
  const Vec3 root = springs.stiffness(state).cwiseSqrt();
  const Mat3 response = on_links + Mat3(inertia.cwiseInverse().asDiagonal());
  Eigen::SelfAdjointEigenSolver<Mat3> modes;
  modes.computeDirect(root.asDiagonal() * response * root.asDiagonal());

  Matrix<3, 5> states;
  states << errors.tip, errors.tip_velocity, errors.spring_torque, springs.winding(state),
      to_motors.inverse() * errors.motor_torque;
  states = modes.eigenvectors().transpose() * (root.cwiseInverse().asDiagonal() * states);
  Vec3 drive;
  for (int mode = 0; mode < 3; ++mode) {
    drive[mode] = -gains_at(std::sqrt(modes.eigenvalues()[mode])).dot(states.row(mode));
  }
  return to_motors * root.cwiseProduct(modes.eigenvectors() * drive);
}

}  // namespace aeroctl
