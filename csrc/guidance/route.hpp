// The planned flight, with one row for each period. aeroctl/routing/route.py plans it. A query
// takes a time in seconds from the route's start, and costs the same on any curve.
#pragma once

#include <optional>
#include <vector>

#include "geometry.hpp"

namespace aeroctl {

// How far the base backs away from its working place to be clear of the wall, m.
constexpr double kRetreatDistance = 0.6;

// Where a base that works at this place and yaw is once it has retreated.
inline Vec3 backed_off(const Vec3& base, double yaw) {
  return base - kRetreatDistance * forward_at(yaw);
}

// The level force of the strongest wind that a route leaves room for, N.
struct StatedWind {
  double mean_force;
  double gust_force;  // the standard deviation, along the wind
};

class Route {
 public:
  // In the world frame.
  struct Row {
    Vec3 tip, base;
    double yaw;  // that faces the wall
    Plane wall;  // that the rotors must keep clear of
    bool on_curve;

    // The level direction in which the base retreats.
    Vec3 away() const { return -forward_at(yaw); }
  };

  // The yaw less the first row's, unwrapped, in rad, and its rate in rad/s.
  struct Turn {
    double angle, rate;
  };

  Route(std::vector<Row> rows, double period, std::optional<StatedWind> wind);

  const std::optional<StatedWind>& stated_wind() const { return wind_; }

  // Where the base unfolds the arm, before it closes in on the first point.
  Vec3 staging_point() const { return backed_off(rows_.front().base, rows_.front().yaw); }
  double duration() const { return (rows_.size() - 1) * period_; }
  const Row& row(double time) const { return at(std::lround(time / period_)); }
  bool before_curve(double time) const { return std::lround(time / period_) < first_on_curve_; }
  bool after_curve(double time) const { return std::lround(time / period_) > last_on_curve_; }

  Motion tip(double time) const { return spline(&Row::tip, time); }
  Motion base(double time) const { return spline(&Row::base, time); }
  Turn turn(double time) const;

  // From the nearest point of the tip's path to `point` (eq. 21). Only the stretch around `time`
  // counts, so that a crossing or a closed curve cannot make progress jump.
  Vec3 path_error(const Vec3& point, double time) const;

 private:
  long in_range(long index) const {
    return std::clamp(index, 0L, static_cast<long>(rows_.size()) - 1);
  }
  const Row& at(long index) const { return rows_[in_range(index)]; }
  Motion spline(Vec3 Row::* column, double time) const;

  std::vector<Row> rows_;
  std::vector<double> turns_;  // for each row, Turn::angle
  double period_;
  std::optional<StatedWind> wind_;
  long first_on_curve_, last_on_curve_;
};

}  // namespace aeroctl
