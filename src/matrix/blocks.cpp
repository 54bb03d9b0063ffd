#include "matrix/blocks.h"

#include <bit>

#include "base/parallel.h"

namespace fanfold {
namespace {

// Fewer blocks than this are done before another thread would have woken.
constexpr Index kBlocksPerTask = 8;

struct TreeReduction {
  Index block_rows;
  Index partial_size;
  FunctionRef<void(Index, Index, double*)> work;
  FunctionRef<void(double*, const double*)> combine;

  // The left subtree always has a power of two of blocks, so a range of whole subtrees can be reduced anywhere.
  void reduce(Index begin, Index end, double* result) const {
    if (end - begin <= block_rows) {
      work(begin, end, result);
      return;
    }
    const Index blocks = (end - begin + block_rows - 1) / block_rows;
    const Index middle = begin + (static_cast<Index>(std::bit_floor<std::uint64_t>(blocks - 1)) * block_rows);
    Matrix storage = Matrix::uninitialized(1, partial_size);
    double* later = storage.mutable_data();
    const auto half = [&](Index side) { side == 0 ? reduce(begin, middle, result) : reduce(middle, end, later); };
    if (end - middle >= block_rows * kBlocksPerTask / 2 && blocks > kBlocksPerTask) {
      parallel_for(2, half);
    } else {
      half(0);
      half(1);
    }
    combine(result, later);
  }
};

}  // namespace

void for_row_blocks(Index rows, Index row_cells, FunctionRef<void(Index, Index)> work) {
  if (fits_one_block(rows, row_cells)) {
    work(0, rows);
    return;
  }
  const Index task_rows = rows_per_block(row_cells) * kBlocksPerTask;
  parallel_for((rows + task_rows - 1) / task_rows,
               [&](Index task) { work(task * task_rows, std::min(rows, (task + 1) * task_rows)); });
}

void reduce_row_blocks(Index rows, Index row_cells, std::span<double> result,
                       FunctionRef<void(Index, Index, double*)> work,
                       FunctionRef<void(double*, const double*)> combine) {
  TreeReduction{rows_per_block(row_cells), static_cast<Index>(result.size()), work, combine}.reduce(0, rows,
                                                                                                    result.data());
}

}  // namespace fanfold
