#include "safety/contact_detector.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <utility>

namespace aeroctl {
namespace {

constexpr double kSmoothing = 0.1;       // s: the time constant of the force and the shortfall
constexpr double kFrictionWidth = 0.05;  // rad/s over which friction changes sign
constexpr double kHoldingError = 0.1;    // share of the holding torque that a servo may be off by
constexpr double kLightForce = 0.5;      // uncertainties: a contact, if the tip is also held back
constexpr double kMinShortfall = 6e-4;   // m by which it must be held back
constexpr double kNoiseShortfall = 1.2;  // times the position's noise, if that is more
constexpr double kFirmForce = 3;         // uncertainties: a contact, wherever the tip is
constexpr double kPressTime = 0.25;      // s for which either must last

}  // namespace

// The filter's friction, servo gains and joint disturbances are left out, because they would learn
// a contact too.
Vec3 ContactDetector::external_torque(const State& last, const State& state,
                                      const Dynamics& dynamics, double dt) const {
  const Vec3 specific = (state.velocity - last.velocity) / dt + kGravity * Vec3::UnitZ();
  Vec9 acceleration;
  acceleration << state.attitude.conjugate() * specific, (state.body_rates - last.body_rates) / dt,
      (state.joint_rates - last.joint_rates) / dt;
  const Vec9 needed = dynamics.inverse_mass.llt().solve(acceleration) + dynamics.bias;
  const Vec3 slip =
      state.joint_rates.unaryExpr([](double rate) { return soft_sign(rate, kFrictionWidth); });
  const Vec3 motors = (last.servo_torque + state.servo_torque) / 2;
  const CoulombFriction coulomb(robot_, Vec3::Ones(), dynamics.holding_torque);
  const Vec3 friction = coulomb.limit(motors).cwiseProduct(slip) +
                        robot_.viscous_friction.cwiseProduct(state.joint_rates);
  return needed.tail<3>() + friction - motors;
}

void ContactDetector::update(const State& state, const Dynamics& dynamics, const Vec3& error,
                             const Vec3& away, double dt) {
  const std::optional<State> last = std::exchange(last_, state);
  if (!last) return;
  // By virtual work, these turns of the joints give the force along `away` from their torques. An
  // unknown payload has no part in it, because `away` is level.
  const Mat3 jacobian = dynamics.tip_jacobian.rightCols<3>();
  const Vec3 turns = jacobian.inverse() * (state.attitude.conjugate() * away);
  const Vec3& holding = dynamics.holding_torque;
  const Vec3 uncertainty = CoulombFriction(robot_, Vec3::Ones(), holding).limit(holding) +
                           kHoldingError * holding.cwiseAbs();
  const double force =
      turns.dot(external_torque(*last, state, dynamics, dt)) / turns.cwiseAbs().dot(uncertainty);
  if (!std::isfinite(force)) return;  // the arm is singular

  const double weight = std::min(1.0, dt / kSmoothing);
  force_ += weight * (force - force_);
  shortfall_ += weight * (error.dot(away) - shortfall_);
  const bool held_back =
      shortfall_ > std::max(kMinShortfall, kNoiseShortfall * robot_.position_noise);
  // An error in the robot file also looks like a light force, but the law overcomes that one.
  const bool pressed = force_ > (held_back ? kLightForce : kFirmForce);
  pressed_for_ = pressed ? pressed_for_ + dt : 0;
}

bool ContactDetector::touching() const { return pressed_for_ >= kPressTime; }

}  // namespace aeroctl
