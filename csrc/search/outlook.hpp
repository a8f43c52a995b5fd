// What is still to be gained from each place, roughly: it draws a beam across empty ground.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace aeroctl::search {

// Lengths are in the side of the square that one step sees, from the map's corner.
class Outlook {
 public:
  struct Find {
    double x, y, probability;
  };

  // With `diagonals` the searcher may fly any way; without, only along the axes.
  Outlook(double width, double height, double steps, bool diagonals);

  void add(const Find& find) { whole_[block_of(find)] += find.probability; }

  // No journey passes between two blocks' centres for which barred(x0, y0, x1, y1) holds.
  void wall_off(const std::function<bool(double, double, double, double)>& barred);

  // Works the outlook out anew, without what a route has `taken`.
  void update(const std::vector<Find>& taken, double steps_left);

  // The probability that each step will find, on average, for a searcher who sets out from here.
  double rate(double x, double y) const;

 private:
  int block_of(const Find& find) const;
  void smooth(std::vector<double>& blocks, int radius) const;

  double side_;
  int columns_, rows_;
  bool diagonals_;
  std::vector<double> whole_, rates_;
  std::vector<uint16_t> walls_;  // a bit for each neighbour
};

}  // namespace aeroctl::search
