#include "search/grid.hpp"
#include "search/outlook.hpp"
#include "search/route_beam.hpp"

namespace aeroctl::search {
namespace {

class GridTerrain {
 public:
  using Step = int;  // a cell's index

  GridTerrain(const Grid& grid, double pull)
      : grid_(grid),
        pull_(pull),
        outlook_(grid.columns, grid.rows, grid.steps, false),
        visits_(grid.size()) {
    for (int row = 0; row < grid.rows; ++row) {
      for (int column = 0; column < grid.columns; ++column) outlook_.add(find_at({row, column}));
    }
  }

  void enter(Step step) { ++visits_[step]; }
  void leave(Step step) { --visits_[step]; }

  template <class Offer>
  void expand(Step last, int depth, Offer&& offer) {
    const Cell from = grid_.cell(last);
    const double left = grid_.steps - 1 - depth, future = pull_ * left * (left - 1) / 2;
    for (const Cell side : kSides) {
      const Cell cell = from + side;
      if (!grid_.contains(cell)) continue;
      const int index = grid_.index(cell);
      const double found = visits_[index] ? 0 : grid_[cell];
      offer(index, found * left, future * outlook_.rate(cell.column + 0.5, cell.row + 0.5), index,
            found > 0 ? scramble(index) : 0);
    }
  }

  void review(const std::vector<Step>& route, int depth) {
    std::vector<Outlook::Find> taken;
    for (const Cell cell : tour_of(route).cells) taken.push_back(find_at(cell));
    outlook_.update(taken, grid_.steps - depth);
  }

  Tour tour_of(const std::vector<Step>& route) const {
    Tour tour;
    std::vector<bool> seen(grid_.size());
    int time = 1;
    for (const Step step : route) {
      const Cell cell = grid_.cell(step);
      if (!tour.cells.empty() && (seen[step] || grid_[cell] == 0)) continue;
      seen[step] = true;
      time += tour.cells.empty() ? 0 : distance(tour.cells.back(), cell);
      tour.cells.push_back(cell);
      tour.saved += grid_[cell] * (grid_.steps + 1 - time);
    }
    return tour;
  }

 private:
  Outlook::Find find_at(Cell cell) const {
    return {cell.column + 0.5, cell.row + 0.5, grid_[cell]};
  }

  const Grid& grid_;
  double pull_;
  Outlook outlook_;
  std::vector<int> visits_;
};

}  // namespace

Tour beam_tour(const Grid& grid, int width, double pull, int per_cell, const Timer& deadline) {
  GridTerrain terrain(grid, pull);
  RouteBeam beam(terrain, width, std::max(per_cell, width / grid.size()));
  return terrain.tour_of(beam.run(grid.index(grid.start), grid.steps - 1, deadline));
}

}  // namespace aeroctl::search
