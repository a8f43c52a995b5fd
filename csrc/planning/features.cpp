#include "planning/features.hpp"

namespace aeroctl {

void Evidence::update(const Robot& robot, const Filter& filter, const Vec3& tip_in_body,
                      bool new_pose) {
  const Surprise& surprise = filter.surprise();
  const Quaternion& attitude = filter.state().attitude;
  *this = imagined();
  joints = surprise.joints / robot.joint_step;
  if (new_pose) {
    tip = surprise.position + attitude * surprise.attitude.cross(tip_in_body);
    tip_velocity = surprise.velocity + attitude * surprise.body_rates.cross(tip_in_body);
    lasting_tip += 0.1 * (tip - lasting_tip);
  }
  gustiness = filter.gustiness();
  noise_correlation = filter.flaws().noise_correlation;
}

Token features(const State& state, const TipLaw& law, const Outlook& outlook,
               const Evidence& evidence, const Vec3& last_residual) {
  // How much each joint's torque would add to a vector at the tip, across the curve. In these terms
  // the best action is nearly the same function of the features in every posture.
  const Mat3 across = Mat3::Identity() - outlook.along * outlook.along.transpose();
  const Mat3 pull = law.response.transpose() * across * (2 / law.response.norm());
  const auto direction = [](const Vec3& rates) -> Vec3 {
    return rates.array() / (rates.array().abs() + 0.05);
  };
  Matrix<kFeatures, 1> values;
  values << pull * law.error / 3e-4, pull * law.velocity_error / 8e-3, direction(state.joint_rates),
      direction(law.wanted_rates), law.joint_acceleration / 5, last_residual / 0.05,
      pull * outlook.acceleration_change / 0.4, 3 * evidence.joints, pull * evidence.tip / 6e-4,
      pull * evidence.tip_velocity / 0.012, pull * evidence.lasting_tip / 2e-4,
      outlook.along.dot(outlook.left), outlook.along.z(), 5 * state.joints[0],
      4 * (state.joints[2] + 1.85), evidence.gustiness / 0.008 - 1.8,
      3 * evidence.noise_correlation - 1, 5 * (1 - evidence.sharpness);
  return token_of(values);
}

}  // namespace aeroctl
