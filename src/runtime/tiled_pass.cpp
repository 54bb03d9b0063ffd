#include "runtime/tiled_pass.h"

#include <algorithm>
#include <deque>

#include "matrix/scratch.h"
#include "matrix/sparse/row_parts.h"
#include "runtime/split_pass.h"
#include "runtime/tile_results.h"

namespace fanfold::runtime {
namespace {

using fusion::Feed;
using fusion::Sink;

// The cells of a tile's widest operand, and the entries of a tile.
constexpr Index kTileSize = 2048;

class TiledPass {
 public:
  TiledPass(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots, const Index* symbols,
            Index rows)
      : step_(std::get<fusion::KernelStep>(step.does)),
        function_(function),
        rows_(rows),
        cols_(step_.cols.value(symbols)),
        widest_(widest_rows(step, slots, symbols)) {
    for (const fusion::Slot slot : step.inputs) {
      inputs_.push_back(slots[slot]);
      numbers_.push_back(slots[slot]->is_number() ? slots[slot]->number() : 0);
    }
    if (step_.driver >= 0) driver_ = &as_sparse(step_.driver);
    for (const Feed& feed : step_.feeds) {
      if (feed.does == Feed::Does::sparse_times) multiplied_ = &as_sparse(feed.input);
    }
    for (const Sink& sink : step_.sinks) {
      if (sink.does == Sink::Does::sparse_transposed_times) multiplied_ = &as_sparse(sink.other);
    }
    for (std::size_t i = 0; i < step_.sinks.size(); ++i) {
      results_.emplace_back(step_, i, inputs_, driver_, symbols, rows);
      folds_.push_back(results_.back().partial_fold());
      offsets_.push_back(offsets_.back() + results_.back().partial_size());
    }
  }

  void run(const fusion::Step& step, Value* const* slots) {
    const Scratch<double> totals(std::max<Index>(1, offsets_.back()));
    const auto start = [&](double* partial) {
      for (std::size_t i = 0; i < results_.size(); ++i) results_[i].start(partial + offsets_[i]);
    };
    parts().reduce(widest_, folds_, totals.data(), start,
                   [&](Index begin, Index end, double* partial) { run_part(begin, end, partial); });
    for (std::size_t i = 0; i < results_.size(); ++i)
      *slots[step.outputs[i]] = results_[i].finish(totals.data() + offsets_[i]);
  }

 private:
  const Matrix& as_sparse(int input) {
    const Matrix& given = inputs_[input]->matrix();
    if (!given.is_sparse()) {
      inputs_[input] = &compressed_.emplace_back(Matrix::of(given.rows(), given.cols(), sparse::compress(given)));
    }
    return inputs_[input]->matrix();
  }

  [[nodiscard]] const sparse::Csr* entries() const { return driver_ != nullptr ? &driver_->csr() : nullptr; }

  [[nodiscard]] sparse::RowParts parts() const {
    sparse::RowParts parts{.rows = rows_, .row_work = driver_ != nullptr ? 1 : cols_};
    if (const Matrix* matrix = driver_ != nullptr ? driver_ : multiplied_) parts.starts = matrix->csr().starts();
    for (const Feed& feed : step_.feeds) {
      if (feed.right >= 0) parts.entry_work += inputs_[feed.right]->matrix().cols();
    }
    for (const TileResult& result : results_) parts.entry_work += result.product_width();
    return parts;
  }

  void run_part(Index begin, Index end, double* partial) const {
    const sparse::RowParts tiles{.rows = rows_,
                                 .row_work = driver_ != nullptr ? 1 : cols_,
                                 .starts = driver_ != nullptr ? entries()->starts() : nullptr};
    // Each tile starts and hands over its own totals, which must not be most of its work.
    Index tile_size = kTileSize;
    for (const TileResult& result : results_) tile_size = std::max(tile_size, 8 * result.buffer_extra());
    std::vector<const double*> operands(step_.feeds.size());
    std::vector<double*> outputs(results_.size());
    while (begin < end) {
      const Tile tile{begin, tiles.run_end(begin, end, tile_size), entries()};
      run_tile(tile, operands, outputs, partial);
      begin = tile.end;
    }
  }

  void run_tile(const Tile& tile, std::span<const double*> operands, std::span<double*> outputs,
                double* partial) const {
    const Index count = driver_ != nullptr ? tile.entries() : tile.rows();
    const Index kernel_scratch = step_.kernel.scratch_rows() * cols_;
    Index needed = kernel_scratch + 1;
    for (const Feed& feed : step_.feeds) needed += count * buffer_width(feed, inputs_, entries());
    for (const TileResult& result : results_) needed += (count * result.buffer_width()) + result.buffer_extra();
    const Scratch<double> buffers(needed);

    double* next = buffers.data() + kernel_scratch;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Feed& feed = step_.feeds[i];
      operands[i] =
          inputs_[feed.input]->is(Kind::matrix) ? feed_tile(feed, inputs_, tile, next) : &numbers_[feed.input];
      next += count * buffer_width(feed, inputs_, entries());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = results_[i].target(tile, next);
      next += (count * results_[i].buffer_width()) + results_[i].buffer_extra();
    }
    const Index positions = step_.flat && driver_ == nullptr ? count * cols_ : count;
    if (positions > 0) {
      function_(operands.data(), outputs.data(), step_.literals.data(), 0, positions, step_.flat ? 1 : cols_,
                buffers.data());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) results_[i].take(tile, outputs[i], partial + offsets_[i]);
  }

  const fusion::KernelStep& step_;
  fusion::KernelFunction function_;
  Index rows_;
  Index cols_;
  Index widest_;
  std::vector<const Value*> inputs_;
  std::vector<double> numbers_;  // by input
  std::deque<Value> compressed_;
  const Matrix* driver_ = nullptr;
  const Matrix* multiplied_ = nullptr;  // in a pass over rows, a sparse matrix whose entries make up much of the work
  std::vector<TileResult> results_;
  std::vector<Fold> folds_;
  std::vector<Index> offsets_{0};  // of each result in a partial result, and then the size of that
};

}  // namespace

void run_tiled_pass(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots,
                    const Index* symbols, Index rows) {
  TiledPass(step, function, slots, symbols, rows).run(step, slots);
}

}  // namespace fanfold::runtime
