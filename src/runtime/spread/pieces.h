#pragma once

#include <span>
#include <vector>

#include "net/collectives.h"
#include "runtime/spread/area.h"

namespace fanfold::runtime::spread {

// What a rank holds of a matrix that is split by rows, while it runs some iterations of a data-partitioned loop: its
// own share, which is not copied, and the parts of other ranks' shares that those iterations may touch.
class Pieces {
 public:
  // A result must be dense, and have no owner outside the loop.
  Pieces(Matrix matrix, bool is_result) : matrix_(std::move(matrix)), is_result_(is_result) {}

  [[nodiscard]] const Matrix& matrix() const { return matrix_; }
  [[nodiscard]] bool is_result() const { return is_result_; }
  // The rows of a rank, in all columns.
  [[nodiscard]] Area share_of(net::Rank rank) const;

  // Both are collective. `wanted` has the areas of each rank.
  void fetch(net::Collectives& all, std::vector<std::vector<Area>> wanted);
  // Sends what was written to the ranks that own it, and lets go of what was fetched.
  void give_back(net::Collectives& all);

  // Between those two, any thread may call these. The result has the storage that indexing the whole matrix gives.
  [[nodiscard]] std::optional<Matrix> read(const Area& area) const;
  void write(const PartUpdate& update);

 private:
  struct Fragment {
    net::Rank owner;
    Area area;
    Value cells;
    std::vector<char> is_written;  // by cell, of a result on another rank
  };
  struct Piece {
    Area area;
    std::vector<Fragment> fragments;  // from the top down
  };

  [[nodiscard]] Matrix entries_in(const Area& area, std::span<const Fragment> fragments) const;
  void take_back(net::Rank from, std::string_view bytes);

  Matrix matrix_;
  bool is_result_;
  std::vector<std::vector<Area>> wanted_;
  Fragment own_{};
  std::vector<Piece> pieces_;
  Index fetched_bytes_ = 0;
};

}  // namespace fanfold::runtime::spread
