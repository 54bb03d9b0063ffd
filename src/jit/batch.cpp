#include "jit/batch.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace fanfold::jit {
namespace {

// Lane `which` (0 or 1) of each pair of lanes, taken in turn from `a` and `b`: one instruction on x86 and Arm.
// Applied to both values of `which`, it transposes each 2 x 2 block, and so is its own inverse.
Code interleave(const Emitter& emitter, Code a, Code b, int which) {
  std::vector<int> picks;
  for (int pair = 0; pair < emitter.lanes(); pair += 2)
    picks.insert(picks.end(), {pair + which, emitter.lanes() + pair + which});
  return emitter.shuffle(a, b, picks);
}

Code concatenate(const Emitter& emitter, std::span<const Code> pairs) {
  if (pairs.size() == 1) return pairs[0];
  std::vector<int> picks(2 * pairs.size());
  std::iota(picks.begin(), picks.end(), 0);
  Code low = concatenate(emitter, pairs.first(pairs.size() / 2));
  return emitter.shuffle(low, concatenate(emitter, pairs.subspan(pairs.size() / 2)), picks);
}

// Columns move two at a time. An odd last one shares a pair with the one before it.
int pair_start(int column, int width) { return std::min(column, width - 2); }

}  // namespace

void Batch::cover(Emitter& emitter, Code first, Code limit, int parts, FunctionRef<void(const Batch&)> body) {
  const Index whole = Index{parts} * emitter.lanes();
  Code rest = emitter.loop(first, emitter.plus(limit, 1 - whole), whole,
                           [&](Code position) { body(Batch(emitter, position, parts)); });
  emitter.loop(rest, limit, emitter.lanes(), [&](Code position) {
    Batch tail(emitter, position, 1);
    Code last = emitter.plus(limit, -1);
    tail.tail_positions_ = {position};
    for (int lane = 1; lane < emitter.lanes(); ++lane)
      tail.tail_positions_.push_back(emitter.smaller(emitter.plus(position, lane), last));
    tail.tail_mask_ = emitter.lanes_below(position, limit);
    body(tail);
  });
}

Code Batch::address(Code matrix, int width, int part, int lane) const {
  if (tail_mask_ != nullptr) return emitter_.at(matrix, emitter_.times(tail_positions_[lane], width));
  return emitter_.at(emitter_.at(matrix, emitter_.times(first_, width)),
                     ((Index{part} * emitter_.lanes()) + lane) * width);
}

Code Batch::load(Code array, int part) const {
  if (tail_mask_ == nullptr) return emitter_.load(address(array, 1, part, 0));
  std::vector<Code> cells(emitter_.lanes());
  for (int lane = 0; lane < emitter_.lanes(); ++lane) cells[lane] = emitter_.load_cell(address(array, 1, part, lane));
  return emitter_.from_lanes(cells);
}

void Batch::store(Code vector, Code array, int part) const {
  if (tail_mask_ == nullptr) {
    emitter_.store(vector, address(array, 1, part, 0));
    return;
  }
  for (int lane = 0; lane < emitter_.lanes(); ++lane)
    emitter_.store(emitter_.lane(vector, lane), address(array, 1, part, lane));
}

std::vector<Code> Batch::load_rows(Code matrix, int width, int part) const {
  if (width == 1) return {load(matrix, part)};
  std::vector<Code> columns(width);
  for (int column = 0; column < width; column += 2) {
    const int start = pair_start(column, width);
    std::array<std::vector<Code>, 2> pairs;  // of the even rows, and of the odd
    for (int lane = 0; lane < emitter_.lanes(); ++lane) {
      pairs[lane % 2].push_back(emitter_.load(emitter_.at(address(matrix, width, part, lane), start), 2));
    }
    Code even = concatenate(emitter_, pairs[0]);
    Code odd = concatenate(emitter_, pairs[1]);
    for (int which = column - start; which < 2; ++which)
      columns[start + which] = interleave(emitter_, even, odd, which);
  }
  return columns;
}

void Batch::store_rows(const std::vector<Code>& columns, Code matrix, int part) const {
  const int width = static_cast<int>(columns.size());
  if (width == 1) {
    store(columns[0], matrix, part);
    return;
  }
  for (int column = 0; column < width; column += 2) {
    const int start = pair_start(column, width);
    for (int lane = 0; lane < emitter_.lanes(); ++lane) {
      Code rows = interleave(emitter_, columns[start], columns[start + 1], lane % 2);
      const int pair = lane - (lane % 2);
      emitter_.store(emitter_.shuffle(rows, rows, std::array{pair, pair + 1}),
                     emitter_.at(address(matrix, width, part, lane), start));
    }
  }
}

Code Batch::where_inside(Code updated, Code old) const {
  return tail_mask_ == nullptr ? updated : LLVMBuildSelect(emitter_.builder(), tail_mask_, updated, old, "");
}

}  // namespace fanfold::jit
