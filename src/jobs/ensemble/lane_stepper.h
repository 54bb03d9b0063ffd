#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/ensemble/script_model.h"
#include "jobs/ensemble/stepper.h"
#include "runtime/lanes/operators.h"

namespace fanfold::jobs {

// A turn's functions share its stream of random draws, each from a place of its own.
inline constexpr std::uint64_t kDrawsOfWeight = std::uint64_t{1} << 62U;
inline constexpr std::uint64_t kDrawsOfSummary = std::uint64_t{1} << 63U;

// Some consecutive members of a batch.
struct Tile {
  // They follow from the batch alone, since lanes may round otherwise than a Machine does.
  static std::vector<Tile> all_of(const Batch& batch);

  std::int64_t begin;
  std::int64_t end;
};

// Takes a tile's members through a model in DML together, which for small states is many times faster than one by one.
// Each method returns false, having done nothing, if the tile or the model does not allow that.
class LaneStepper {
 public:
  LaneStepper(const ScriptModel& model, const std::atomic<bool>* cancelled) : model_(model), cancelled_(cancelled) {}

  bool step(Batch& batch, Tile tile, const Matrix& cycle) const;
  bool weigh(Batch& batch, Tile tile, const Matrix& observation) const;

 private:
  [[nodiscard]] std::optional<runtime::LaneValue> call(const ScriptModel::Function& function, const Batch& batch,
                                                       Tile tile, std::uint64_t draws,
                                                       std::vector<runtime::LaneValue> arguments) const;

  const ScriptModel& model_;
  const std::atomic<bool>* cancelled_;
};

}  // namespace fanfold::jobs
