#include "guidance/route.hpp"

namespace aeroctl {

Route::Route(std::vector<Row> rows, const Vec3& normal, double yaw, double period)
    : rows_(std::move(rows)),
      normal_(normal),
      away_(-std::cos(yaw), -std::sin(yaw), 0),
      yaw_(yaw),
      period_(period) {
  const auto on_curve = [](const Row& row) { return row.on_curve; };
  first_on_curve_ = std::find_if(rows_.begin(), rows_.end(), on_curve) - rows_.begin();
  last_on_curve_ = rows_.rend() - std::find_if(rows_.rbegin(), rows_.rend(), on_curve) - 1;
}

// A uniform cubic B-spline: its acceleration is continuous and agrees with its positions.
Motion Route::spline(Vec3 Row::* column, double time) const {
  const double place = std::floor(time / period_), u = time / period_ - place;
  const long index = static_cast<long>(place);
  const Vec3& here = at(index).*column;
  const Vec3 before = at(index - 1).*column - here, next = at(index + 1).*column - here;
  const Vec3 slope = (next - before) / 2, bend = next + before;
  const Vec3 twist = at(index + 2).*column - here - 3 * next - before;
  return {here + bend / 6 + u * (slope + u * (bend / 2 + u * twist / 6)),
          (slope + u * (bend + u * twist / 2)) / period_, (bend + u * twist) / square(period_)};
}

Vec3 Route::miss(const Vec3& point, double time) const {
  constexpr long kRowsEachWay = 3;
  const long middle = std::lround(time / period_);
  Vec3 nearest = point - at(middle).tip;
  for (long index = middle - kRowsEachWay; index < middle + kRowsEachWay; ++index) {
    const Vec3 offset = point - at(index).tip, span = at(index + 1).tip - at(index).tip;
    const double along = std::clamp(offset.dot(span) / (span.squaredNorm() + 1e-18), 0.0, 1.0);
    const Vec3 candidate = offset - along * span;
    if (candidate.squaredNorm() < nearest.squaredNorm()) nearest = candidate;
  }
  return nearest;
}

}  // namespace aeroctl
