// A joint's Coulomb friction. Part of it grows with the torque through the gears, which is the
// motor's torque plus that of the load that opposes it.
#pragma once

#include "model/robot.hpp"

namespace aeroctl {

class CoulombFriction {
 public:
  // `scale` multiplies the robot file's friction. `load` is the torque that the links take, N m.
  CoulombFriction(const Robot& robot, const Vec3& scale, const Vec3& load)
      : unloaded_(robot.coulomb_friction.cwiseProduct(scale)),
        share_(robot.load_friction.cwiseProduct(scale).cwiseMin(kMaxShare)),
        load_(load) {}

  // The most that it can resist with while the motors give this torque, N m.
  Vec3 limit(const Vec3& motor_torque) const {
    return unloaded_ + share_.cwiseProduct((motor_torque + load_).cwiseAbs());
  }

  // What the motors must add to `net` to overcome it, N m. `slip` is the signed share that acts.
  // The added torque passes through the gears too, so this solves added = slip * limit(net +
  // added).
  Vec3 to_overcome(const Vec3& net, const Vec3& slip) const {
    const Vec3 first = net + slip.cwiseProduct(unloaded_);
    const Vec3 growth = share_.cwiseProduct(slip).cwiseProduct((first + load_).cwiseSign());
    return slip.array() * (unloaded_.array() +
                           share_.array() * (first + load_).array().abs() / (1 - growth.array()));
  }

 private:
  static constexpr double kMaxShare = 0.6;  // at 1 no torque could lift a load

  Vec3 unloaded_, share_, load_;
};

}  // namespace aeroctl
