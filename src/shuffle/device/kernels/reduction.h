#pragma once

#include <cstdint>

#include "shuffle/device/kernels/launcher.h"

// On a GPU, Thrust's own reduction takes room for every block that the GPU could run, however few the values are. That
// is hundreds of kilobytes, and more than Algorithms::sort_bytes() allows. This one takes a 32nd of the values' size.
namespace fanfold::shuffle::device::kernels {

// A lane reads nothing that another writes, so `value_at` may read `joined`.
template <class Value, class ValueAt, class Join>
struct JoinLane {
  FANFOLD_PORTABLE void operator()(std::uint64_t lane) const {
    Value value = value_at(lane);
    for (std::uint64_t at = lane + lanes; at < count; at += lanes) value = join(value, value_at(at));
    joined[lane] = value;
  }

  ValueAt value_at;
  Join join;
  std::uint64_t count;
  std::uint64_t lanes;
  Value* joined;
};

template <class Value>
struct Stored {
  FANFOLD_PORTABLE Value operator()(std::uint64_t at) const { return values[at]; }

  const Value* values;
};

// Joins at least one value, in no particular order. It waits for the stream.
template <class Value, class ValueAt, class Join>
[[nodiscard]] Value reduce(Launcher& launcher, std::uint64_t count, const ValueAt& value_at, const Join& join) {
  const auto lanes_for = [](std::uint64_t values) { return (values + 31) / 32; };
  std::uint64_t left = lanes_for(count);
  auto* const joined = launcher.allocate<Value>(left);
  launcher.for_each(left, JoinLane<Value, ValueAt, Join>{value_at, join, count, left, joined});
  for (; left > 1; left = lanes_for(left)) {
    const std::uint64_t lanes = lanes_for(left);
    launcher.for_each(lanes, JoinLane<Value, Stored<Value>, Join>{{joined}, join, left, lanes, joined});
  }
  return launcher.fetch(joined, 1).front();
}

}  // namespace fanfold::shuffle::device::kernels
