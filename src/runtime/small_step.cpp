#include "runtime/small_step.h"

#include <array>

#include "matrix/blocks.h"
#include "matrix/stripes.h"

namespace fanfold::runtime {
namespace {

// With more, it pays to overwrite an operand rather than to keep room for the result.
constexpr Index kFewCells = 256;

// Null unless it is a dense matrix or a number, which is put in `number`.
[[gnu::always_inline]] inline const double* cells_of(const Value& value, double& number) {
  if (value.is(Kind::matrix)) return value.matrix().is_sparse() ? nullptr : value.matrix().data();
  if (!value.is_number()) return nullptr;
  number = value.number();
  return &number;
}

[[gnu::always_inline]] inline double* room_in(Value& slot, Index rows, Index cols) {
  if (!slot.is(Kind::matrix) || slot.matrix().is_split() || slot.matrix().rows() != rows ||
      slot.matrix().cols() != cols) {
    slot = Matrix::uninitialized(rows, cols);
  }
  return slot.matrix().mutable_data();
}

}  // namespace

bool is_worth_keeping(const fusion::Shape& shape) {
  return shape.is_matrix() && shape.rows.is_fixed() && shape.cols.is_fixed() &&
         Index{shape.rows.count()} * shape.cols.count() <= kFewCells;
}

std::optional<SmallPass> SmallPass::of(const fusion::Step& step, fusion::KernelFunction function) {
  const auto* pass = std::get_if<fusion::KernelStep>(&step.does);
  if (pass == nullptr || pass->expects_sparse || pass->kernel.layout != fusion::Kernel::Layout::narrow ||
      std::max(pass->feeds.size(), step.outputs.size()) > kMostValues) {
    return std::nullopt;
  }
  SmallPass small;
  small.function_ = function;
  small.literals_ = pass->literals;
  for (const fusion::Feed& feed : pass->feeds) small.operands_.push_back(step.inputs[feed.input]);
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    small.outputs_.push_back({step.outputs[i], pass->shapes[i]});
    small.gives_numbers_ |= !pass->shapes[i].is_matrix();
  }
  small.rows_ = pass->rows;
  small.cols_ = pass->cols;
  small.is_flat_ = pass->flat;
  return small;
}

bool SmallPass::try_to_run(Value* const* slots, const Index* symbols) const {
  const Index rows = rows_.value(symbols);
  const Index cols = cols_.value(symbols);
  const Index positions = is_flat_ ? rows * cols : rows;
  const Index width = is_flat_ ? 1 : cols;
  if (!fits_one_block(positions, width) || Stripes::apply_to(rows, cols)) return false;

  std::array<double, kMostValues> given;
  std::array<const double*, kMostValues> operands;
  for (std::size_t i = 0; const fusion::Slot slot : operands_) {
    operands[i] = cells_of(*slots[slot], given[i]);
    if (operands[i++] == nullptr) return false;
  }
  std::array<double, kMostValues> numbers;
  std::array<double*, kMostValues> outputs;
  for (std::size_t i = 0; const auto& [slot, shape] : outputs_) {
    outputs[i] =
        shape.is_matrix() ? room_in(*slots[slot], shape.rows.value(symbols), shape.cols.value(symbols)) : &numbers[i];
    ++i;
  }
  function_(operands.data(), outputs.data(), literals_.data(), 0, positions, width, nullptr);
  for (std::size_t i = 0; gives_numbers_ && i < outputs_.size(); ++i) {
    if (!outputs_[i].shape.is_matrix()) *slots[outputs_[i].slot] = Value(*outputs[i]);
  }
  return true;
}

std::optional<SmallCells> SmallCells::of(const fusion::Step& step) {
  const auto* unfused = std::get_if<fusion::OperatorStep>(&step.does);
  if (unfused == nullptr || unfused->op->form != Form::cell || step.inputs.size() > 2) return std::nullopt;
  SmallCells small;
  small.loop_ = cell_loop(unfused->op->cell);
  small.left_ = step.inputs.front();
  small.right_ = step.inputs.back();
  small.output_ = step.outputs.front();
  return small;
}

bool SmallCells::try_to_run(Value* const* slots) const {
  const Value& left = *slots[left_];
  const Value& right = *slots[right_];
  const auto is_many = [](const Value& value) { return value.is(Kind::matrix) && value.matrix().size() != 1; };
  const bool left_is_many = is_many(left);
  const bool right_is_many = is_many(right);
  const Value& larger = right_is_many || !left.is(Kind::matrix) ? right : left;
  if (!larger.is(Kind::matrix) || larger.matrix().is_sparse()) return false;
  const Index rows = larger.matrix().rows();
  const Index cols = larger.matrix().cols();
  if (rows * cols == 0 || rows * cols > kFewCells) return false;
  if (left_is_many && (left.matrix().rows() != rows || left.matrix().cols() != cols)) return false;

  std::array<double, 2> numbers{};
  const Runs runs{{{cells_of(left, numbers[0]), left_is_many ? 1 : 0},
                   {cells_of(right, numbers[1]), right_is_many ? 1 : 0},
                   {numbers.data(), 0}}};
  if (runs[0].cells == nullptr || runs[1].cells == nullptr) return false;
  loop_(runs, room_in(*slots[output_], rows, cols), rows * cols);
  return true;
}

}  // namespace fanfold::runtime
