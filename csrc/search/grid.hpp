// The grid model: a step a tick, up, down, left or right, with the start inspected at t = 1.
#pragma once

#include <cstdlib>
#include <vector>

#include "search/effort.hpp"

namespace aeroctl::search {

struct Cell {
  int row, column;
};

inline constexpr Cell kSides[] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};

inline Cell operator+(Cell a, Cell b) { return {a.row + b.row, a.column + b.column}; }
inline int distance(Cell a, Cell b) {
  return std::abs(a.row - b.row) + std::abs(a.column - b.column);
}

struct Grid {
  int rows, columns;
  const double* probability;
  Cell start;
  int steps;

  int size() const { return rows * columns; }
  bool contains(Cell cell) const {
    return cell.row >= 0 && cell.row < rows && cell.column >= 0 && cell.column < columns;
  }
  int index(Cell cell) const { return cell.row * columns + cell.column; }
  Cell cell(int index) const { return {index / columns, index % columns}; }
  double operator[](Cell cell) const { return probability[index(cell)]; }
};

// A route as the cells that it is credited for, the start first. It takes a shortest way between
// each two, so revisits need no place of their own.
struct Tour {
  std::vector<Cell> cells;
  double saved = 0;  // the sum of p (T + 1 - t)
};

// No route saves more than one that takes, at each step, the best cell that distance and parity
// allow.
class Bound {
 public:
  explicit Bound(const Grid& grid);

  // On what is saved after being at `from` at `time`, from the cells that are not `seen`.
  double after(Cell from, int time, const std::vector<char>& seen);

  // Those that can be reached and hold any probability, most likely first.
  const std::vector<Cell>& cells() const { return cells_; }

 private:
  const Grid& grid_;
  std::vector<Cell> cells_;
  std::vector<int> next_free_;
};

double upper_bound(const Grid& grid);

// `pull` weighs distant probability against what is at hand. At most `per_cell` routes end in one
// cell.
Tour beam_tour(const Grid& grid, int width, double pull, int per_cell, const Timer& deadline);

// `work` counts moves tried.
Tour anneal_tour(const Grid& grid, const Tour& first, double work, Random& random,
                 const Timer& deadline);

// Improves `best` until it is optimal, and returns whether it got that far.
bool prove_tour(Tour& best, const Grid& grid, double max_nodes, const Timer& deadline);

struct GridPlan {
  Tour tour;
  bool optimal = false;
};

// Without `improve` it is the beam search alone.
GridPlan plan_grid(const Grid& grid, double seconds, uint64_t seed, bool improve,
                   const Timer& deadline);

}  // namespace aeroctl::search
