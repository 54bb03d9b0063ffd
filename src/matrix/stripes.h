#pragma once

#include <algorithm>

#include "base/function_ref.h"
#include "matrix/matrix.h"

// The rows of a large matrix are cut into stripes by their count alone. Ranks own whole stripes, and no partial sum is
// taken across the edge of one in a single step, so a rank can do its part of any sum exactly as one machine would.
namespace fanfold {

struct RowRange {
  [[nodiscard]] Index count() const { return end - begin; }
  [[nodiscard]] RowRange within(RowRange other) const {
    const Index first = std::clamp(begin, other.begin, other.end);
    return {first, std::clamp(end, first, other.end)};
  }

  Index begin = 0;
  Index end = 0;
};

// Which rows of a matrix with this shape a reader is to give.
using ChooseRows = FunctionRef<RowRange(Index rows, Index cols)>;

// The cells from which a matrix is split over ranks: FANFOLD_SPLIT_CELLS. Throws InputError if that is not a count.
Index least_split_cells();

// What counts against that: a narrow matrix is taken for a wider one, so that a long column is split with its table.
inline double counted_cells(Index rows, Index cols) {
  constexpr Index kLeastWidth = 8;
  return static_cast<double>(rows) * static_cast<double>(cols == 0 ? 0 : std::max(cols, kLeastWidth));
}

class Stripes {
 public:
  explicit Stripes(Index rows);
  // Whether sums over the rows of such a matrix go by stripes. They do for every matrix that could be split.
  static bool apply_to(Index rows, Index cols) {
    return counted_cells(rows, cols) >= least_cells && Stripes(rows).count() > 1;
  }

  [[nodiscard]] Index count() const { return count_; }
  // The first row of a stripe. `count()` gives the end.
  [[nodiscard]] Index start(Index stripe) const {
    const Index units = rows_ / unit_;
    return stripe == count_ ? rows_ : ((units / count_ * stripe) + (units % count_ * stripe / count_)) * unit_;
  }
  // The first stripe of a rank. `ranks` gives the end.
  [[nodiscard]] Index first_of(int rank, int ranks) const { return count_ * rank / ranks; }
  [[nodiscard]] RowRange rows_of(int rank, int ranks) const {
    return {start(first_of(rank, ranks)), start(first_of(rank + 1, ranks))};
  }

 private:
  static const double least_cells;

  Index rows_;
  Index unit_;  // of which every start is a multiple
  Index count_;
};

}  // namespace fanfold
