// A covariance matrix that can grow, and the few operations on it that take most of a tick.
#pragma once

#include "geometry.hpp"

namespace aeroctl {

constexpr int kMaxStates = 78;
// Matrices are worked on in tiles of 6x3, which is as large as fits in registers. Eigen's own
// products are a few times slower at these sizes.
constexpr int kTileRows = 6;
static_assert(kMaxStates % kTileRows == 0);

constexpr int whole_tiles(int rows) { return (rows + kTileRows - 1) / kTileRows * kTileRows; }

using StateVector = Matrix<kMaxStates, 1>;
template <int Columns>
using StateColumns = Matrix<kMaxStates, Columns>;

// One tile of left * right^T, from their first `depth` columns.
template <class Left, class Right>
EIGEN_ALWAYS_INLINE Matrix<kTileRows, 3> tile_of(const Left& left, int row, const Right& right,
                                                 int column, int depth) {
  Matrix<kTileRows, 1> first = Matrix<kTileRows, 1>::Zero(), second = first, third = first;
  for (int k = 0; k < depth; ++k) {
    const Matrix<kTileRows, 1> part = left.template block<kTileRows, 1>(row, k);
    first += part * right(column, k);
    second += part * right(column + 1, k);
    third += part * right(column + 2, k);
  }
  Matrix<kTileRows, 3> tile;
  tile.col(0) = first, tile.col(1) = second, tile.col(2) = third;
  return tile;
}

// Only the first size() rows and columns mean anything, and only those are copied.
class Covariance {
 public:
  Covariance() {}
  Covariance(const Covariance& other) { *this = other; }
  Covariance& operator=(const Covariance& other) {
    size_ = other.size_;
    for (int column = 0; column < size_; ++column) {
      std::copy_n(&other.values(0, column), size_, &values(0, column));
    }
    return *this;
  }

  // A whole number of tiles. States that only fill the last tile stay at zero.
  int size() const { return size_; }

  // Makes room for this many states. The new ones are known exactly.
  void grow(int states) {
    const int old = size_;
    size_ = whole_tiles(states);
    values.block(0, old, size_, size_ - old).setZero();
    values.block(old, 0, size_ - old, old).setZero();
  }

  // Adds Sign times each of the first `count` columns times its own transpose. Their entries from
  // `rows` on are taken to be zero.
  template <int Sign, class Columns>
  void add_outer_products(const Columns& columns, int count, int rows) {
    for (int column = 0; column < rows; column += 3) {
      const int diagonal = column / kTileRows * kTileRows;
      for (int row = diagonal; row < rows; row += kTileRows) {
        auto tile = values.block<kTileRows, 3>(row, column);
        tile += Sign * tile_of(columns, row, columns, column, count);
        if (row > diagonal) values.block<3, kTileRows>(column, row) = tile.transpose();
      }
    }
  }

  StateColumns<kMaxStates> values;

 private:
  int size_ = 0;
};

}  // namespace aeroctl
