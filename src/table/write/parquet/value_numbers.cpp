#include "table/write/parquet/value_numbers.h"

#include <bit>

namespace fanfold::table {
namespace {

// A collision is a mispredicted branch, so the table is kept sparse.
constexpr std::size_t kSlotsPerValue = 4;

}  // namespace

ValueNumbers::ValueNumbers(std::size_t expected_count) { make_room(expected_count + 1); }

std::int32_t ValueNumbers::add(std::size_t free_slot, std::string_view value) {
  const auto number = static_cast<std::int32_t>(values_.size());
  slots_[free_slot] = number;
  ends_.push_back(ends_of(value));
  values_.push_back(value);
  total_bytes_ += std::ssize(value);
  if (values_.size() * kSlotsPerValue > slots_.size()) make_room(values_.size());
  return number;
}

void ValueNumbers::make_room(std::size_t count) {
  slots_.assign(std::bit_ceil(count * kSlotsPerValue), -1);
  mask_ = slots_.size() - 1;
  ends_.reserve(slots_.size() / kSlotsPerValue);
  values_.reserve(slots_.size() / kSlotsPerValue);
  for (std::size_t number = 0; number < values_.size(); ++number) {
    std::size_t at = hash(ends_[number], values_[number]) & mask_;
    while (slots_[at] >= 0) at = (at + 1) & mask_;
    slots_[at] = static_cast<std::int32_t>(number);
  }
}

}  // namespace fanfold::table
