#include "jobs/apply/tally.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "jobs/common/saved_work.h"

namespace fanfold::jobs {
namespace {

template <class T>
void put(std::string& bytes, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string_view take(std::string_view& bytes, std::size_t size) {
  require_of_saved_work(size <= bytes.size());
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <class T>
T take(std::string_view& bytes) {
  T value;
  std::memcpy(&value, take(bytes, sizeof value).begin(), sizeof value);
  return value;
}

}  // namespace

void OutputExtent::merge(const OutputExtent& other) {
  kinds |= other.kinds;
  least_rows = std::min(least_rows, other.least_rows);
  most_rows = std::max(most_rows, other.most_rows);
  most_cols = std::max(most_cols, other.most_cols);
}

Tally::Tally(std::size_t outputs, std::string_view bytes) : extents(outputs) {
  counts = take<Counts>(bytes);
  for (OutputExtent& extent : extents) extent = take<OutputExtent>(bytes);
  const auto key_bytes = take<std::uint64_t>(bytes);
  first_failed_key = take(bytes, key_bytes);
  first_error = bytes;
}

bool Tally::is_plausible() const {
  const auto is_extent = [](const OutputExtent& extent) {
    return extent.least_rows >= 0 && is_count(extent.most_rows) && is_count(extent.most_cols);
  };
  const std::array numbers{counts.groups,        counts.failures, counts.groups_with_nan,
                           counts.largest_group, rows.long_rows,  rows.failures};
  return is_count(counts.input.rows) && is_count(counts.input.bytes) && std::ranges::all_of(numbers, is_count) &&
         std::ranges::all_of(extents, is_extent);
}

std::string Tally::as_bytes() const {
  std::string bytes;
  put(bytes, counts);
  for (const OutputExtent& extent : extents) put(bytes, extent);
  put(bytes, std::uint64_t{first_failed_key.size()});
  return bytes + first_failed_key + first_error;
}

void Tally::add_success(std::int64_t rows, const KeptValues& values) {
  bool has_nan = false;
  for (std::size_t at = 0; at < extents.size(); ++at) {
    const Value& value = values.values[values.kept[at]];
    extents[at].kinds |= OutputExtent::bit(value.kind());
    if (value.is(Kind::matrix)) {
      extents[at].merge({0, value.matrix().rows(), value.matrix().rows(), value.matrix().cols()});
      for (const double cell : value.matrix().cells()) has_nan |= std::isnan(cell) && !is_null_cell(cell);
    } else if (value.is(Kind::real)) {
      has_nan |= std::isnan(value.real());
    }
  }
  ++counts.groups;
  counts.groups_with_nan += has_nan ? 1 : 0;
  counts.largest_group = std::max(counts.largest_group, rows);
}

void Tally::add_failure(std::int64_t rows, std::string_view key, std::string_view error) {
  ++counts.groups;
  ++counts.failures;
  counts.largest_group = std::max(counts.largest_group, rows);
  consider_failure(key, error);
}

void Tally::consider_failure(std::string_view key, std::string_view error) {
  if (!first_failed_key.empty() && first_failed_key < key) return;
  first_failed_key = key;
  first_error = error;
}

void Tally::merge(const Tally& other) {
  counts.input += other.counts.input;
  rows.long_rows += other.rows.long_rows;
  rows.failures += other.rows.failures;
  counts.groups += other.counts.groups;
  counts.failures += other.counts.failures;
  counts.groups_with_nan += other.counts.groups_with_nan;
  counts.largest_group = std::max(counts.largest_group, other.counts.largest_group);
  for (std::size_t at = 0; at < extents.size(); ++at) extents[at].merge(other.extents[at]);
  if (other.counts.failures > 0) consider_failure(other.first_failed_key, other.first_error);
}

}  // namespace fanfold::jobs
