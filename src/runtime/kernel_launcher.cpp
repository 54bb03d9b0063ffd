#include "runtime/kernel_launcher.h"

#include <algorithm>

#include "matrix/blocks.h"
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
};

void KernelLauncher::launch(const fusion::Step& step, fusion::KernelFunction function, Value* const* slots,
                            const Index* symbols) {
  const auto& pass_step = std::get<fusion::KernelStep>(step.does);
  if (pass_step.expects_sparse) {
    run_tiled_pass(step, function, slots, symbols);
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
        run_tiled_pass(step, function, slots, symbols);
        return;
      }
      operands_[i] = input.matrix().data();
    } else {
      numbers_[i] = input.number();
      operands_[i] = &numbers_[i];
    }
  }
  for (std::size_t i = 0; i < output_count; ++i) {
    const fusion::Shape& shape = pass_step.shapes[i];
    outputs_[i] = &numbers_[input_count + i];
    if (!shape.is_matrix()) continue;
    Matrix output = Matrix::uninitialized(shape.rows.value(symbols), shape.cols.value(symbols));
    outputs_[i] = output.mutable_data();
    *slots[step.outputs[i]] = std::move(output);
  }

  const Index rows = pass_step.rows.value(symbols);
  const Index cols = pass_step.cols.value(symbols);
  const Pass pass{
      pass_step, function, operands_.data(), symbols, pass_step.flat ? rows * cols : rows, pass_step.flat ? 1 : cols};
  if (fits_one_block(pass.rows, pass.width)) {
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
    Index size;
    CellOp step;
  };
  const std::vector<Kernel::Output>& outputs = pass.step.kernel.outputs;
  std::vector<Reduced> reduced;
  Index total_size = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].does == Kernel::Output::Does::store) continue;
    const fusion::Shape& shape = pass.step.shapes[i];
    reduced.push_back({i, total_size, shape.rows.value(pass.symbols) * shape.cols.value(pass.symbols),
                       reduction_step(outputs[i].reduction)});
    total_size += reduced.back().size;
  }
  if (reduced.empty()) {
    for_row_blocks(pass.rows, pass.width, [&](Index begin, Index end) { pass.run(outputs_.data(), begin, end); });
    return;
  }

  std::vector<double> totals(total_size);
  reduce_row_blocks(
      pass.rows, pass.width, totals,
      [&](Index begin, Index end, double* partial) {
        std::vector<double*> targets = outputs_;
        for (const Reduced& part : reduced) targets[part.output] = partial + part.offset;
        pass.run(targets.data(), begin, end);
      },
      [&](double* earlier, const double* later) {
        for (const Reduced& part : reduced) {
          for (Index i = part.offset; i < part.offset + part.size; ++i)
            earlier[i] = cell_meaning(part.step, earlier[i], later[i], 0.0);
        }
      });
  for (const Reduced& part : reduced) std::copy_n(&totals[part.offset], part.size, outputs_[part.output]);
}

}  // namespace fanfold::runtime
