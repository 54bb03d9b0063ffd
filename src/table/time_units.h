#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

namespace fanfold::table {

inline constexpr std::int64_t kSecondsPerDay = 86'400;

constexpr std::int64_t ticks_per_second(arrow::TimeUnit::type unit) {
  switch (unit) {
    case arrow::TimeUnit::SECOND: return 1;
    case arrow::TimeUnit::MILLI: return 1'000;
    case arrow::TimeUnit::MICRO: return 1'000'000;
    default: return 1'000'000'000;
  }
}

}  // namespace fanfold::table
