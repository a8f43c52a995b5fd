#include "guidance/route.hpp"

namespace aeroctl {

Route::Route(std::vector<Row> rows, double period, std::optional<StatedWind> wind)
    : rows_(std::move(rows)), turns_(rows_.size()), period_(period), wind_(wind) {
  for (size_t index = 1; index < rows_.size(); ++index) {
    turns_[index] = turns_[index - 1] + wrapped(rows_[index].yaw - rows_[index - 1].yaw);
  }
  const auto on_curve = [](const Row& row) { return row.on_curve; };
  first_on_curve_ = std::find_if(rows_.begin(), rows_.end(), on_curve) - rows_.begin();
  last_on_curve_ = rows_.rend() - std::find_if(rows_.rbegin(), rows_.rend(), on_curve) - 1;
}

// A uniform cubic B-spline, so that the acceleration is continuous and agrees with the positions.
Motion Route::spline(Vec3 Row::* column, double time) const {
  const double place = std::floor(time / period_), u = time / period_ - place;
  const long index = static_cast<long>(place);
  const Vec3& here = at(index).*column;
  const Vec3 before = at(index - 1).*column - here, next = at(index + 1).*column - here;
  // The first, second and third differences of the rows.
  const Vec3 first = (next - before) / 2, second = next + before;
  const Vec3 third = at(index + 2).*column - here - 3 * next - before;
  return {here + second / 6 + u * (first + u * (second / 2 + u * third / 6)),
          (first + u * (second + u * third / 2)) / period_, (second + u * third) / square(period_)};
}

Route::Turn Route::turn(double time) const {
  const long index = static_cast<long>(time / period_);
  const double here = turns_[in_range(index)], step = turns_[in_range(index + 1)] - here;
  return {here + (time / period_ - index) * step, step / period_};
}

Vec3 Route::path_error(const Vec3& point, double time) const {
  constexpr long kRowsEachWay = 3;
  constexpr double kMinSpanSquared = 1e-18;  // m^2, for rows at which the tip rests
  const long middle = std::lround(time / period_);
  Vec3 nearest = point - at(middle).tip;
  for (long index = middle - kRowsEachWay; index < middle + kRowsEachWay; ++index) {
    const Vec3 offset = point - at(index).tip, span = at(index + 1).tip - at(index).tip;
    const double along =
        std::clamp(offset.dot(span) / (span.squaredNorm() + kMinSpanSquared), 0.0, 1.0);
    const Vec3 candidate = offset - along * span;
    if (candidate.squaredNorm() < nearest.squaredNorm()) nearest = candidate;
  }
  return nearest;
}

}  // namespace aeroctl
