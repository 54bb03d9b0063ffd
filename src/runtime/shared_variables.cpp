#include "runtime/shared_variables.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/copy.h"
#include "matrix/sparse/storage.h"

namespace fanfold::runtime {
namespace {

using Merge = ir::Parfor::Result::Merge;

constexpr Index kMostCellsExpanded = Index{1} << 27;
// Partitioning copies the matrix.
constexpr Index kMostCellsPartitioned = Index{1} << 28;

bool can_share(const ir::Parfor::Result& result, const Value& value) {
  if (result.merge == Merge::sum) return value.is_number() || value.is(Kind::matrix);
  return (value.is(Kind::list) || value.is(Kind::matrix)) && !(result.is_read && stays_sparse(value));
}

bool holds(ir::Parfor::Assumption::Is is, const Value& value) {
  using Is = ir::Parfor::Assumption::Is;
  if (is == Is::not_empty) return value.is(Kind::matrix) && value.matrix().size() > 0;
  if (!value.is_number()) return false;
  const double number = value.number();
  return number == std::trunc(number) && std::fabs(number) < 0x1p48 && (is == Is::whole || number >= 1);
}

// Of the same type and shape, so that every block runs the same kernels. Adding -0 changes no number.
Value zero_like(const Value& value) {
  if (value.is(Kind::boolean)) return Value(false);
  if (value.is(Kind::integer)) return Value(std::int64_t{0});
  if (value.is(Kind::real)) return Value(-0.0);
  const Matrix& matrix = value.matrix();
  if (!matrix.is_sparse()) return Matrix::filled(matrix.rows(), matrix.cols(), -0.0);
  return sparse::zeros(matrix.rows(), matrix.cols());
}

// Reading a column costs a cache line or a search for each row, so a few such reads pay for transposing.
bool pays_to_partition(const Matrix& matrix, std::int64_t iterations) {
  if (matrix.size() < kBlockCells || matrix.cols() < 4 || iterations < 4) return false;
  return matrix.is_sparse() || (iterations >= matrix.cols() / 4 && matrix.size() <= kMostCellsPartitioned);
}

template <class Item>
const Item* find_slot(const std::vector<std::pair<Register, Item>>& items, Register slot) {
  const auto found = std::ranges::find(items, slot, &std::pair<Register, Item>::first);
  return found == items.end() ? nullptr : &found->second;
}

}  // namespace

bool stays_sparse(const Value& value) {
  return value.is(Kind::matrix) && value.matrix().is_sparse() && value.matrix().size() > kMostCellsExpanded;
}

bool SharedVariables::can_open(const ParallelLoop& loop, const Value* frame) {
  const ir::Parfor& plan = *loop.plan;
  for (std::size_t i = 0; i < loop.assumed.size(); ++i) {
    if (!holds(plan.assumptions[i].is, frame[loop.assumed[i]])) return false;
  }
  for (std::size_t i = 0; i < loop.results.size(); ++i) {
    if (!can_share(plan.results[i], frame[loop.results[i]])) return false;
  }
  return true;
}

void SharedVariables::open(const ParallelLoop& loop, Value* frame, Outer* outer, std::int64_t iterations) {
  loop_ = &loop;
  frame_ = frame;
  outer_ = outer;
  for (std::size_t i = 0; i < loop.results.size(); ++i) share(loop.plan->results[i], loop.results[i]);
  for (const Register slot : loop.by_columns) partition(slot, iterations);
  for (const Register slot : loop.captured) captured_.push_back(frame[slot]);
}

void SharedVariables::share(const ir::Parfor::Result& result, Register slot) {
  Value& value = frame_[slot];
  if (result.merge == Merge::sum) {
    sums_.push_back({slot, std::move(value)});
    return;
  }
  const Sharing outer = outer_sharing_of(slot);
  // From here on, all owners of the cells are this loop's.
  if (outer == Sharing::none && value.is(Kind::list)) {
    static_cast<void>(value.mutable_list());
  } else if (outer == Sharing::none && !stays_sparse(value) && !value.matrix().is_split()) {
    static_cast<void>(value.matrix().mutable_data());
  }
  const bool is_in_place = result.merge == Merge::in_place && outer != Sharing::in_order && !stays_sparse(value);
  results_.emplace_back(slot, is_in_place ? Sharing::in_place : Sharing::in_order);
  if (outer == Sharing::none && stays_sparse(value)) unshared_.push_back(slot);
}

void SharedVariables::partition(Register slot, std::int64_t iterations) {
  const Value& value = frame_[slot];
  if (const Value* laid_out = outer_ != nullptr ? outer_->variables().columns_of(slot) : nullptr) {
    columns_.emplace_back(slot, *laid_out);
  } else if (value.is(Kind::matrix) && !value.matrix().is_split() &&
             loop_->plan->partitions_data.value_or(pays_to_partition(value.matrix(), iterations))) {
    columns_.emplace_back(slot, transposed(value.matrix()));
  }
}

void SharedVariables::commit() {
  for (const Sum& sum : sums_) add_to_sum(sum.slot, {}, true);
}

void SharedVariables::close() {
  captured_.clear();
  results_.clear();
  unshared_.clear();
  columns_.clear();
  sums_.clear();
  partial_sums_.clear();
}

void SharedVariables::capture_into(Value* frame) const {
  for (std::size_t i = 0; i < captured_.size(); ++i) frame[loop_->captured[i]] = captured_[i];
}

SharedVariables::Sharing SharedVariables::sharing_of(Register slot) const {
  const Sharing* sharing = find_slot(results_, slot);
  return sharing != nullptr ? *sharing : Sharing::none;
}

SharedVariables::Sharing SharedVariables::outer_sharing_of(Register slot) const {
  return outer_ != nullptr ? outer_->variables().sharing_of(slot) : Sharing::none;
}

bool SharedVariables::has_ordered_results() const {
  return has_sums() || std::ranges::any_of(results_, [](const auto& each) { return each.second == Sharing::in_order; });
}

const Value* SharedVariables::columns_of(Register slot) const { return find_slot(columns_, slot); }

void SharedVariables::start_sums(Value* frame, bool is_first_block) const {
  for (const Sum& sum : sums_) frame[sum.slot] = is_first_block ? sum.before : zero_like(sum.before);
}

bool SharedVariables::admits(const Deed& deed, bool is_in_place) const {
  const Value& value = deed.what.value;
  if (is_in_place != (deed.is == Deed::Is::update && sharing_of(deed.slot) == Sharing::in_place)) return false;
  switch (deed.is) {
    case Deed::Is::line: return value.is(Kind::string);
    case Deed::Is::latest: return std::ranges::count(loop_->kept, deed.slot) > 0;
    case Deed::Is::partial_sum: return std::ranges::count(sums_, deed.slot, &Sum::slot) > 0;
    case Deed::Is::update: return sharing_of(deed.slot) != Sharing::none && fits(deed.what, frame_[deed.slot]);
  }
  return false;
}

void SharedVariables::carry_out(Deed& deed) {
  Value& value = deed.what.value;
  switch (deed.is) {
    case Deed::Is::line: context_.print(value.string()); break;
    case Deed::Is::latest: frame_[deed.slot] = std::move(value); break;
    case Deed::Is::partial_sum: add_to_sum(deed.slot, std::move(value), false); break;
    case Deed::Is::update:
      if (outer_sharing_of(deed.slot) == Sharing::in_order) {
        outer_->record(std::move(deed));
      } else if (outer_sharing_of(deed.slot) == Sharing::in_place) {
        outer_->update_in_place(deed.slot, frame_[deed.slot], deed.what);
      } else if (std::ranges::count(unshared_, deed.slot) > 0) {
        update_own(frame_[deed.slot], deed.what, context_);
      } else {
        update_shared(frame_[deed.slot], deed.what);
      }
      break;
  }
}

// Neighbours of equal size are added as soon as both exist, which makes a binary tree over the blocks.
void SharedVariables::add_to_sum(Register slot, Value value, bool completes) {
  if (value.is(Kind::string)) fail<JobError>("`+=` in a `parfor` cannot join strings to a number");
  int level = 0;
  for (auto earlier = partial_sums_.end(); earlier != partial_sums_.begin();) {
    if ((--earlier)->slot != slot) continue;
    if (earlier->level != level && !completes) break;
    value = value.is(Kind::none)
                ? std::move(earlier->value)
                : run_operator(cell_operator(CellOp::add), context_, std::move(earlier->value), std::move(value));
    earlier = partial_sums_.erase(earlier);
    ++level;
  }
  if (completes) {
    frame_[slot] = std::move(value);
  } else {
    partial_sums_.push_back({slot, level, std::move(value)});
  }
}

}  // namespace fanfold::runtime
