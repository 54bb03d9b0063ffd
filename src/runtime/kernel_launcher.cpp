#include "runtime/kernel_launcher.h"

#include <algorithm>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/split/own_rows.h"
#include "matrix/striped_sum.h"
#include "runtime/split_pass.h"
#include "runtime/tiled_pass.h"

namespace fanfold::runtime {

using fusion::Kernel;

struct KernelLauncher::Pass {
  // Any thread may call it.
  void run(double* const* outputs, Index begin, Index end) const {
    if (step.kernel.layout == Kernel::Layout::narrow) {
      function(operands, outputs, step.literals.data(), begin, end, width, nullptr);
      return;
    }
    Matrix scratch = Matrix::uninitialized(step.kernel.scratch_rows(), width);
    function(operands, outputs, step.literals.data(), begin, end, width, scratch.mutable_data());
  }

  const fusion::KernelStep& step;
  fusion::KernelFunction function;
  const double* const* operands;
  const Index* symbols;
  Index rows;
  Index width;
  Index row_positions;  // how many of `rows` a row of the matrices is
};

void KernelLauncher::launch(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots,
                            const Index* symbols, Index rows) {
  const auto& pass_step = std::get<fusion::KernelStep>(step.does);
  if (pass_step.expects_sparse) {
    run_tiled_pass(step, function, slots, symbols, rows);
    return;
  }
  const std::size_t input_count = pass_step.feeds.size();
  const std::size_t output_count = step.outputs.size();
  if (numbers_.size() < input_count + output_count) {
    numbers_.resize(input_count + output_count);
    operands_.resize(numbers_.size());
    outputs_.resize(numbers_.size());
  }

  for (std::size_t i = 0; i < input_count; ++i) {
    const fusion::Feed& feed = pass_step.feeds[i];
    const Value& input = *slots[step.inputs[feed.input]];
    if (input.is(Kind::matrix)) {
      if (input.matrix().is_sparse() && feed.does == fusion::Feed::Does::rows) [[unlikely]] {
        run_tiled_pass(step, function, slots, symbols, rows);
        return;
      }
      operands_[i] = input.matrix().data();
    } else {
      numbers_[i] = input.number();
      operands_[i] = &numbers_[i];
    }
  }
  const Index all_rows = pass_step.rows.value(symbols);
  for (std::size_t i = 0; i < output_count; ++i) {
    const fusion::Shape& shape = pass_step.shapes[i];
    outputs_[i] = &numbers_[input_count + i];
    if (!shape.is_matrix()) continue;
    const bool is_own = rows != all_rows && has_row_for_each(pass_step.sinks[i]);
    Matrix output = Matrix::uninitialized(is_own ? rows : shape.rows.value(symbols), shape.cols.value(symbols));
    outputs_[i] = output.mutable_data();
    *slots[step.outputs[i]] = std::move(output);
  }

  const Index cols = pass_step.cols.value(symbols);
  const Pass pass{pass_step,
                  function,
                  operands_.data(),
                  symbols,
                  pass_step.flat ? rows * cols : rows,
                  pass_step.flat ? 1 : cols,
                  pass_step.flat ? cols : 1};
  if (fits_one_block(pass.rows, pass.width) && !Stripes::apply_to(all_rows, cols)) {
    pass.run(outputs_.data(), 0, pass.rows);
  } else {
    run_in_blocks(pass);
  }

  for (std::size_t i = 0; i < output_count; ++i) {
    if (!pass_step.shapes[i].is_matrix()) *slots[step.outputs[i]] = Value(*outputs_[i]);
  }
}

void KernelLauncher::run_in_blocks(const Pass& pass) {
  // The outputs that sum up rows lie side by side in each block's partial result.
  struct Reduced {
    std::size_t output;
    Index offset;
  };
  const std::vector<Kernel::Output>& outputs = pass.step.kernel.outputs;
  std::vector<Reduced> reduced;
  std::vector<Fold> folds;
  Index total_size = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].does == Kernel::Output::Does::store) continue;
    const fusion::Shape& shape = pass.step.shapes[i];
    reduced.push_back({i, total_size});
    folds.push_back(
        {shape.rows.value(pass.symbols) * shape.cols.value(pass.symbols), reduction_step(outputs[i].reduction)});
    total_size += folds.back().size;
  }
  if (reduced.empty()) {
    for_row_blocks(pass.rows, pass.width, [&](Index begin, Index end) { pass.run(outputs_.data(), begin, end); });
    return;
  }

  std::vector<double> totals(total_size);
  const auto reduce_positions = [&](Index first, Index count, double* result) {
    reduce_row_blocks(
        count, pass.width, {result, totals.size()},
        [&](Index begin, Index end, double* partial) {
          std::vector<double*> targets = outputs_;
          for (const Reduced& part : reduced) targets[part.output] = partial + part.offset;
          pass.run(targets.data(), first + begin, first + end);
        },
        [&](double* earlier, const double* later) { combine_partials(folds, earlier, later); });
  };
  const Index all_rows = pass.step.rows.value(pass.symbols);
  const Index cols = pass.width * pass.row_positions;
  if (Stripes::apply_to(all_rows, cols)) {
    const StripedSum sum{pass.rows / pass.row_positions, folds, static_cast<double>(all_rows * cols)};
    sum.run(totals.data(), [&](RowRange stripe, bool /*is_first*/, double* partial) {
      reduce_positions(stripe.begin * pass.row_positions, stripe.count() * pass.row_positions, partial);
    });
  } else {
    if (split::OwnRows::current() != nullptr) bug("a pass over split rows has no stripes");
    reduce_positions(0, pass.rows, totals.data());
  }
  for (std::size_t i = 0; i < reduced.size(); ++i)
    std::copy_n(&totals[reduced[i].offset], folds[i].size, outputs_[reduced[i].output]);
}

}  // namespace fanfold::runtime
