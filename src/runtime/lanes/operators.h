#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "matrix/operator.h"

// Many runs of one function on small values, in step with each other. Each run is a lane, and an operator is applied to
// all lanes at once, so that the cost of interpreting it is shared.
namespace fanfold::runtime {

// What a variable holds in every lane.
struct LaneValue {
  // Of a number or a matrix that differs between lanes.
  struct Varying {
    bool operator==(const Varying&) const = default;
    [[nodiscard]] Index size() const { return rows * cols; }

    Kind kind = Kind::matrix;
    Index rows = 1;
    Index cols = 1;
  };

  [[nodiscard]] Value in_lane(Index lane) const;

  Value value;  // if it varies, a matrix with a row for each cell and a column for each lane
  std::optional<Varying> varying;
};

class LaneOperators {
 public:
  // A larger value gains nothing from lanes, and would not stay in the cache.
  static constexpr Index kMostCells = 1024;

  // A lane's random draws are those of a Context with its seed and `random_calls`.
  LaneOperators(Index lanes, FunctionRef<std::uint64_t(Index lane)> seed_of, std::uint64_t random_calls)
      : lanes_(lanes), seed_of_(seed_of), random_calls_(random_calls) {}

  // Empty if it has an effect, or if its results do not suit lanes. Throws what the operator does in some lane.
  std::optional<LaneValue> apply(const Operator& op, std::span<const LaneValue> operands);

 private:
  using Operands = std::span<const LaneValue>;
  using Varying = LaneValue::Varying;

  Value run(const Operator& op, std::vector<Value> operands);
  Value run_in_lane(const Operator& op, Operands operands, Index lane);

  // Each is empty if it does not apply.
  std::optional<Matrix> all_at_once(const Operator& op, Operands operands, Varying result);
  std::optional<Matrix> cell_wise(const Operator& op, Operands operands, Varying result);
  std::optional<Matrix> rearranged(const Operator& op, Operands operands, std::size_t data_operands);
  std::optional<Matrix> random(Operands operands, Varying result);
  std::optional<Matrix> lane_by_lane(const Operator& op, Operands operands, Varying result);

  Index lanes_;
  FunctionRef<std::uint64_t(Index)> seed_of_;
  std::uint64_t random_calls_;
  Context context_;
};

}  // namespace fanfold::runtime
