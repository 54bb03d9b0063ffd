#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fanfold::jobs {

// The column of --time with the step of --every. Times are in the column's own ticks.
struct TimeAxis {
  enum class Unit : std::uint8_t { ticks, local_days, months };

  // Throws InputError for a column that holds no times, or a step that does not suit it.
  TimeAxis(const std::shared_ptr<arrow::Field>& column, const std::string& every, const std::string& evidence_of_text);

  // From the column as a sort key. Empty for a null.
  static std::optional<std::int64_t> time_in(std::string_view key);
  [[nodiscard]] std::shared_ptr<arrow::Array> array_of(std::span<const std::optional<std::int64_t>> times) const;
  // As a matrix holds it.
  [[nodiscard]] double as_number(std::int64_t time) const;
  // The reverse, for messages: it rounds to whole seconds, days or integers.
  [[nodiscard]] std::int64_t from_number(double number) const;
  // For messages, on the clock of the column's zone.
  [[nodiscard]] std::string describe(std::int64_t time) const;

  std::shared_ptr<arrow::Field> field;
  std::string step_text;
  Unit unit = Unit::ticks;
  std::int64_t step = 1;
  std::int64_t ticks_per_second = 0;  // 0 for dates and integers
  std::int64_t ticks_per_day = 0;     // 0 for integers
  std::int64_t latest = INT64_MAX;    // that the type holds
  const std::chrono::time_zone* zone = nullptr;
  // In place of a zone. Such times may well have been taken on a clock that changes for summer.
  std::optional<std::chrono::seconds> fixed_offset;
};

}  // namespace fanfold::jobs
