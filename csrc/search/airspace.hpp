// Where a sortie may fly, and the shortest ways there.
#pragma once

#include "search/raster.hpp"

namespace aeroctl::search {

// A polygon with holes, which holds the origin.
class Airspace {
 public:
  // Each ring is closed. `corners` lie just inside the polygon, one by each corner that juts into
  // it.
  Airspace(const std::vector<Points>& rings, Points corners);

  // Whether the line meets no edge.
  bool is_clear(Point a, Point b) const;

  // Adds the shortest way from the route's end to `goal`. Returns false if there is none.
  bool extend(Points& route, Point goal) const;

  // From the origin along a pattern, going round wherever the pattern leaves the polygon.
  Points follow(const Points& pattern) const;

 private:
  // Some edges in a row, and the box round them.
  struct Stretch {
    Points points;
    Point low, high;
  };

  // Calls met(share of the way from a to b) at each edge, until that returns true.
  template <class Met>
  bool any_crossing(Point a, Point b, Met&& met) const;
  bool contains(Point point) const;

  std::vector<Stretch> stretches_;
  Points corners_;
  std::vector<std::vector<int>> in_sight_;
};

}  // namespace aeroctl::search
