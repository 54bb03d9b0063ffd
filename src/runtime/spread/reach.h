#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "ir/parfor/slices.h"
#include "runtime/spread/area.h"

namespace fanfold::runtime::spread {

// Works out which cells iterations may touch, with the operators that they will use themselves.
class Reach {
 public:
  // `value_of` gives the captured variables.
  Reach(const ir::Slices& slices, FunctionRef<const Value&(ir::Variable)> value_of);

  // The part of `matrix` that holds the slice, in the iteration with this counter.
  Area of(const ir::Slice& slice, const Matrix& matrix, std::int64_t counter);

 private:
  struct Result {
    Value value;  // none if it cannot be told
    bool fails = false;
    std::optional<std::int64_t> counter;  // for which it was worked out
  };

  const Result& result_of(ir::Formula::Number number, std::int64_t counter);
  Result apply(const ir::Formula& formula, std::int64_t counter);
  std::pair<Index, Index> span_of(const std::vector<ir::Formula::Number>& bounds, Index size, std::int64_t counter);

  const std::vector<ir::Formula>& formulas_;
  std::vector<Result> results_;
  Context context_;
};

}  // namespace fanfold::runtime::spread
