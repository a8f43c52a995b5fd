// Vectors and rotations. World frame: z up. Body frame: forward, left, up. SI units throughout.
#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

namespace aeroctl {

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<double, Rows, Columns>;
using Vec3 = Matrix<3, 1>;
using Vec9 = Matrix<9, 1>;
using Mat3 = Matrix<3, 3>;
using Quaternion = Eigen::Quaterniond;

constexpr double kGravity = 9.81;
constexpr double kPi = 3.14159265358979323846;

constexpr double square(double value) { return value * value; }

inline Mat3 skew(const Vec3& v) {
  Mat3 result;
  result << 0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0;
  return result;
}

// Turns by a small rotation vector given in the body frame.
inline Quaternion turned(const Quaternion& attitude, const Vec3& angle) {
  const Vec3 half = 0.5 * angle;
  return (attitude * Quaternion(1 - half.squaredNorm() / 3, half.x(), half.y(), half.z()))
      .normalized();
}

// The body-frame rotation vector from one attitude to another, to second order.
inline Vec3 turn_between(const Quaternion& from, const Quaternion& to) {
  const Quaternion difference = from.conjugate() * to;
  return std::copysign(2.0, difference.w()) * difference.vec();
}

inline double heading_of(const Quaternion& attitude) {
  const Vec3 forward = attitude * Vec3::UnitX();
  return std::atan2(forward.y(), forward.x());
}

inline double wrapped(double angle) { return std::remainder(angle, 2 * kPi); }

inline Vec3 clamped(const Vec3& value, const Vec3& limit) {
  return value.cwiseMin(limit).cwiseMax(-limit);
}

inline Vec3 shortened(const Vec3& value, double limit) {
  return value * (limit / std::max(limit, value.norm()));
}

// The sign of `value`, blurred over about +-width.
inline double soft_sign(double value, double width) {
  return value / std::sqrt(std::sqrt(square(square(value)) + square(square(width))));
}

struct Motion {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero(), acceleration = Vec3::Zero();
};

}  // namespace aeroctl
