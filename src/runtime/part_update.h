#pragma once

#include <array>
#include <span>

#include "matrix/operator.h"

namespace fanfold::runtime {

// A change to part of a matrix or list that is known to fit it. Positions count from 0.
struct PartUpdate {
  Index row = 0;
  Index rows = 0;
  Index col = 0;
  Index cols = 0;
  Value value;  // for a matrix, a number or a matrix of the part's shape
  bool adds = false;
};

// From the operands of assign_index, whose errors it throws. It reads no cell or entry of the target.
PartUpdate checked_update(std::span<Value* const> operands, bool adds, Context& context);

// The part that the operands of index select from a matrix, with no value. Throws that operator's errors.
PartUpdate checked_part(std::span<Value* const> operands, Context& context);

// Whether an update that came from elsewhere fits its target.
bool fits(const PartUpdate& update, const Value& target);

// Changes a dense matrix or a list for all of its owners. Threads may change different parts at once.
void update_shared(const Value& target, const PartUpdate& update);

// Changes `target` alone, as an assignment does.
void update_own(Value& target, const PartUpdate& update, Context& context);

// The same from the operands of assign_index, for a loop that all ranks run serially. False unless a matrix is the
// target, and it or the value is split.
bool try_update_on_ranks(std::span<Value* const> operands, bool adds, Context& context);

// Runs an operator on operands that it may consume.
template <class... Values>
Value run_operator(const Operator& op, Context& context, Values... operands) {
  const std::array<Value*, sizeof...(Values)> pointers{&operands...};
  return op.run(Arguments(op, pointers, (std::uint64_t{1} << pointers.size()) - 1, context));
}

}  // namespace fanfold::runtime
