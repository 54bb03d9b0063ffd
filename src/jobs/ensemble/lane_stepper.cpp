#include "jobs/ensemble/lane_stepper.h"

#include <algorithm>

#include "runtime/lanes/run_in_lanes.h"

namespace fanfold::jobs {
namespace {

using runtime::LaneValue;

bool suits_lanes(const Batch& batch, Tile tile) {
  constexpr std::int64_t kLeastLanes = 24;
  constexpr std::int64_t kMostValues = 128;
  return tile.end - tile.begin >= kLeastLanes && batch.shape.values() <= kMostValues;
}

LaneValue::Varying layout_of(const Batch& batch) { return {Kind::matrix, batch.shape.rows, batch.shape.cols}; }

template <class StateOf>
LaneValue in_lanes(const Batch& batch, Tile tile, StateOf state_of) {
  const Index lanes = tile.end - tile.begin;
  const Index values = batch.shape.values();
  Matrix cells = Matrix::uninitialized(values, lanes);
  double* out = cells.mutable_data();
  for (Index lane = 0; lane < lanes; ++lane) {
    const double* state = state_of(tile.begin + lane);
    for (Index cell = 0; cell < values; ++cell) out[(cell * lanes) + lane] = state[cell];
  }
  return {std::move(cells), layout_of(batch)};
}

void copy_lane(const Matrix& cells, Index lane, std::span<double> into) {
  const double* in = cells.data() + lane;
  for (std::size_t cell = 0; cell < into.size(); ++cell) into[cell] = in[cell * cells.cols()];
}

}  // namespace

std::vector<Tile> Tile::all_of(const Batch& batch) {
  constexpr std::int64_t kCells = 4096;
  const std::int64_t most = std::clamp<std::int64_t>(kCells / batch.shape.values(), 64, 1024);
  const std::int64_t count = (batch.members + most - 1) / most;
  std::vector<Tile> tiles(count);
  for (std::int64_t at = 0; at < count; ++at)
    tiles[at] = {batch.members * at / count, batch.members * (at + 1) / count};
  return tiles;
}

std::optional<LaneValue> LaneStepper::call(const ScriptModel::Function& function, const Batch& batch, Tile tile,
                                           std::uint64_t draws, std::vector<LaneValue> arguments) const {
  const std::uint64_t of_cycle = seed_of_cycle(batch.seed, batch.cycle);
  const auto seed_of = [&](Index lane) {
    return RandomStream::key_for(of_cycle, batch.first_member + tile.begin + lane);
  };
  runtime::LaneOperators operators(tile.end - tile.begin, seed_of, draws);
  return runtime::run_in_lanes(function.as_written, std::move(arguments), operators, cancelled_);
}

bool LaneStepper::step(Batch& batch, Tile tile, const Matrix& cycle) const {
  if (!suits_lanes(batch, tile)) return false;
  const LaneValue parents = in_lanes(batch, tile, [&](Index at) { return batch.parents[at]; });
  const std::optional<LaneValue> states = call(model_.step(), batch, tile, 0, {parents, {cycle}});
  if (!states || states->varying != layout_of(batch)) return false;
  for (Index at = tile.begin; at < tile.end; ++at) copy_lane(states->value.matrix(), at - tile.begin, batch.state(at));
  return true;
}

bool LaneStepper::weigh(Batch& batch, Tile tile, const Matrix& observation) const {
  if (!suits_lanes(batch, tile)) return false;
  const LaneValue states = in_lanes(batch, tile, [&](Index at) { return batch.state(at).data(); });
  const auto weights = call(model_.log_weight(), batch, tile, kDrawsOfWeight, {states, {observation}});
  if (!weights || !weights->in_lane(0).is_number()) return false;
  const std::optional<LaneValue> summaries =
      model_.summary() == nullptr ? states : call(*model_.summary(), batch, tile, kDrawsOfSummary, {states});
  if (!summaries || !summaries->varying) return false;

  std::vector<double> summary(summaries->varying->size());
  for (Index lane = 0; lane < tile.end - tile.begin; ++lane) {
    batch.add_log_weight(weights->varying ? weights->value.matrix().at(0, lane) : weights->value.number());
    copy_lane(summaries->value.matrix(), lane, summary);
    batch.add_summary(summary);
  }
  return true;
}

}  // namespace fanfold::jobs
