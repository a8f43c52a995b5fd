#include "search/airspace.hpp"

#include <limits>
#include <queue>

namespace aeroctl::search {

constexpr size_t kStretchEdges = 12;
constexpr double kStandOff = 0.25;  // m along a pattern, from where it meets an edge

Airspace::Airspace(const std::vector<Points>& rings, Points corners)
    : corners_(std::move(corners)), in_sight_(corners_.size()) {
  for (const Points& ring : rings) {
    for (size_t first = 0; first + 1 < ring.size(); first += kStretchEdges) {
      const size_t end = std::min(first + kStretchEdges + 1, ring.size());
      Stretch stretch{{ring.begin() + first, ring.begin() + end}, ring[first], ring[first]};
      for (const Point point : stretch.points) {
        stretch.low = {std::min(stretch.low.x, point.x), std::min(stretch.low.y, point.y)};
        stretch.high = {std::max(stretch.high.x, point.x), std::max(stretch.high.y, point.y)};
      }
      stretches_.push_back(stretch);
    }
  }
  for (int i = 0; i < static_cast<int>(corners_.size()); ++i) {
    for (int j = 0; j < i; ++j) {
      if (!is_clear(corners_[i], corners_[j])) continue;
      in_sight_[i].push_back(j);
      in_sight_[j].push_back(i);
    }
  }
}

template <class Met>
bool Airspace::any_crossing(Point a, Point b, Met&& met) const {
  const Point line = b - a;
  for (const auto& [points, low, high] : stretches_) {
    if (std::max(a.x, b.x) < low.x || std::min(a.x, b.x) > high.x || std::max(a.y, b.y) < low.y ||
        std::min(a.y, b.y) > high.y) {
      continue;
    }
    for (size_t k = 1; k < points.size(); ++k) {
      // A vertex on the line counts as lying to one side, so it is crossed once or not at all.
      if ((cross(line, points[k - 1] - a) > 0) == (cross(line, points[k] - a) > 0)) continue;
      const Point edge = points[k] - points[k - 1];
      const double share = cross(points[k] - a, edge) / cross(line, edge);
      if (share >= 0 && share <= 1 && met(share)) return true;
    }
  }
  return false;
}

bool Airspace::is_clear(Point a, Point b) const {
  return !any_crossing(a, b, [](double) { return true; });
}

bool Airspace::contains(Point point) const {
  bool inside = true;
  any_crossing({}, point, [&](double) { return inside = !inside, false; });
  return inside;
}

bool Airspace::extend(Points& route, Point goal) const {
  const Point start = route.back();
  if (is_clear(start, goal)) {
    if (norm(goal - start) > 0) route.push_back(goal);
    return true;
  }
  // A* from the goal, so that each corner's `next` leads there. Sight of the goal is tested late,
  // as most corners are never reached.
  struct Way {
    double estimate, length;
    int corner, next;
    bool operator<(const Way& other) const { return estimate > other.estimate; }
  };
  constexpr int kGoal = -1, kUnreached = -2;
  std::priority_queue<Way> open;
  std::vector<int> next(corners_.size(), kUnreached);
  const auto offer = [&](int corner, double length, int towards) {
    open.push({length + norm(corners_[corner] - start), length, corner, towards});
  };
  for (int k = 0; k < static_cast<int>(corners_.size()); ++k)
    offer(k, norm(corners_[k] - goal), kGoal);
  while (!open.empty()) {
    const Way way = open.top();
    open.pop();
    const Point at = corners_[way.corner];
    if (next[way.corner] != kUnreached || (way.next == kGoal && !is_clear(at, goal))) continue;
    next[way.corner] = way.next;
    if (is_clear(start, at)) {
      for (int k = way.corner; k != kGoal; k = next[k]) route.push_back(corners_[k]);
      route.push_back(goal);
      return true;
    }
    for (const int other : in_sight_[way.corner]) {
      if (next[other] == kUnreached)
        offer(other, way.length + norm(corners_[other] - at), way.corner);
    }
  }
  return false;
}

Points Airspace::follow(const Points& pattern) const {
  Points route{{}};
  for (size_t k = 1; k < pattern.size(); ++k) {
    const Point a = pattern[k - 1], line = pattern[k] - a;
    std::vector<double> cuts{0, 1};
    any_crossing(a, pattern[k], [&](double share) { return cuts.push_back(share), false; });
    std::sort(cuts.begin(), cuts.end());
    const double inset = kStandOff / norm(line);
    for (size_t cut = 1; cut < cuts.size(); ++cut) {
      const double from = cuts[cut - 1] + (cut > 1 ? inset : 0);
      const double to = cuts[cut] - (cut + 1 < cuts.size() ? inset : 0);
      if (from >= to || !contains(a + (from + to) / 2 * line)) continue;
      if (extend(route, a + from * line)) extend(route, to == 1 ? pattern[k] : a + to * line);
    }
  }
  return route;
}

}  // namespace aeroctl::search
