#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "matrix/operator.h"
#include "matrix/split/own_rows.h"
#include "matrix/split/split.h"

// How operators run on several ranks. All of it is collective.
namespace fanfold::split {

Value run_on_ranks(const Operator& op, std::span<Value* const> operands, std::uint64_t last_uses, Context& context);

// The one way to run an operator on what may be split: as its Form or its OnRanks says. A large result comes back
// split.
inline Value run(const Operator& op, std::span<Value* const> operands, std::uint64_t last_uses, Context& context) {
  if (context.ranks != nullptr) [[unlikely]] {
    return run_on_ranks(op, operands, last_uses, context);
  }
  return op.run(Arguments(op, operands, last_uses, context));
}

// The ranks over which the operator's result is split if it has this shape, or null.
inline Ranks* ranks_for(const Arguments& arguments, Index rows, Index cols) {
  Ranks* ranks = arguments.context().ranks;
  return ranks != nullptr && ranks->splits(rows, cols) ? ranks : nullptr;
}

// Runs the operator again as if alone, within OwnRows, on operands that stand for a rank's part of `rows` rows.
Value run_on_own_rows(const Arguments& arguments, Index rows, std::vector<Value> operands);

// `make` gives the rows that it is asked for: all of them, or within OwnRows this rank's.
template <class Make>
Matrix made_by_rows(Ranks* ranks, Index rows, Make make) {
  if (ranks == nullptr) return make(RowRange{0, rows});
  Matrix local = [&] {
    const OwnRows own(*ranks, rows);
    return make(ranks->own_rows(rows));
  }();
  return from_local_rows(*ranks, rows, std::move(local));
}

}  // namespace fanfold::split
