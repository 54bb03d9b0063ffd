#include "jobs/common/device_batch.h"

#include <arrow/array/array_base.h>

#include <algorithm>

#include "table/array_access.h"
#include "table/keys/spark_hash.h"
#include "table/rows/nested.h"
#include "table/rows/slot.h"

namespace fanfold::jobs {
namespace {

using shuffle::device::Column;
using shuffle::device::Hash;
using Kind = Column::Kind;
using Meaning = Column::Meaning;

static_assert(shuffle::device::kWidestInHead == table::rows::Slot::kWidestInHead);

Meaning meaning_of(arrow::TimeUnit::type unit) {
  switch (unit) {
    case arrow::TimeUnit::SECOND: return Meaning::seconds;
    case arrow::TimeUnit::MILLI: return Meaning::milliseconds;
    case arrow::TimeUnit::NANO: return Meaning::nanoseconds;
    default: return Meaning::itself;
  }
}

Meaning meaning_of(const arrow::DataType& type) {
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
    return decimal->precision() <= table::spark::kLongDigits ? Meaning::short_decimal : Meaning::long_decimal;
  }
  if (const auto* time = dynamic_cast<const arrow::TimeType*>(&type)) return meaning_of(time->unit());
  if (const auto* time = dynamic_cast<const arrow::TimestampType*>(&type)) return meaning_of(time->unit());
  if (const auto* time = dynamic_cast<const arrow::DurationType*>(&type)) return meaning_of(time->unit());
  return type.id() == arrow::Type::DATE64 ? Meaning::date_in_milliseconds : Meaning::itself;
}

// Intervals of several parts pass for integers too, since they are never keys.
Kind kind_of_fixed(arrow::Type::type id) {
  if (arrow::is_floating(id)) return Kind::real;
  if (arrow::is_unsigned_integer(id)) return Kind::unsigned_integer;
  return id == arrow::Type::FIXED_SIZE_BINARY ? Kind::bytes : Kind::signed_integer;
}

bool is_nested(const std::shared_ptr<arrow::Array>& column) {
  return arrow::is_nested(table::storage_type(*column->type()).id());
}

}  // namespace

void DeviceBatch::place_by(const table::Placement& placement, Columns keys) {
  const auto place_on_host = [this, &placement, keys] {
    partitions_.resize(batch_.rows);
    placement.place(keys, {}, partitions_);
  };
  batch_.modulus = placement.partitions();
  // Only Spark's hash takes them.
  if (std::ranges::any_of(keys, is_nested)) {
    place_on_host();
    const auto* chosen = reinterpret_cast<const char*>(partitions_.data());
    batch_.hash = Hash::given;
    batch_.hashed = {{add({.kind = Kind::unsigned_integer, .width = sizeof(std::uint32_t), .values = chosen})}};
    return;
  }
  batch_.hashed = parts_of(keys, {});
  if (placement.mode() == table::HashMode::fanfold) return;
  batch_.hash = placement.mode() == table::HashMode::spark ? Hash::spark : Hash::iceberg;
  batch_.refuse_keys = place_on_host;
}

void DeviceBatch::set_payload(Columns columns) {
  for (const auto& column : columns) batch_.payload.push_back(number_of(*column->data()));
}

void DeviceBatch::set_payload_of_words(std::span<const void* const> arrays) {
  batch_.has_null_bits = false;
  for (const void* words : arrays) {
    batch_.payload.push_back(add({.kind = Kind::bytes, .width = 8, .values = static_cast<const char*>(words)}));
  }
}

std::vector<shuffle::device::KeyPart> DeviceBatch::parts_of(Columns columns, const std::vector<bool>& descending) {
  std::vector<shuffle::device::KeyPart> parts;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    parts.push_back({number_of(*columns[at]->data()), at < descending.size() && descending[at]});
  }
  return parts;
}

std::uint32_t DeviceBatch::number_of(const arrow::ArrayData& array) {
  if (const auto known = std::ranges::find(sources_, &array); known != sources_.end()) return known - sources_.begin();
  Column column = values_of(array);
  if (table::Presence(array).has_nulls()) column.validity = array.GetValues<char>(0, 0);
  column.first_bit = array.offset;
  return add(column, &array);
}

std::uint32_t DeviceBatch::add(const Column& column, const arrow::ArrayData* source) {
  batch_.columns.push_back(column);
  sources_.push_back(source);
  return sources_.size() - 1;
}

template <class SizeOf, class Put>
Column DeviceBatch::converted(Kind kind, const arrow::ArrayData& array, const SizeOf& size_of, const Put& put) {
  const table::Presence present(array);
  LargeVector<std::uint64_t>& offsets = offsets_.emplace_back(batch_.rows + 1);
  offsets[0] = 0;
  for (std::size_t row = 0; row < batch_.rows; ++row)
    offsets[row + 1] = offsets[row] + (present(row) ? size_of(row) : 0);
  LargeVector<char>& values = values_.emplace_back(offsets.back());
  for (std::size_t row = 0; row < batch_.rows; ++row) {
    if (offsets[row + 1] > offsets[row]) put(row, values.data() + offsets[row]);
  }
  return {.kind = kind, .width = 8, .values = values.data(), .offsets = reinterpret_cast<const char*>(offsets.data())};
}

Column DeviceBatch::values_of(const arrow::ArrayData& array) {
  using table::rows::Layout;
  const auto shape = table::rows::Shape::of(arrow::field("", array.type));
  const auto width = static_cast<std::uint32_t>(shape.width);
  const arrow::DataType& type = table::storage_type(*array.type);
  switch (shape.layout) {
    case Layout::nothing: return {};
    case Layout::bit: return {.kind = Kind::boolean, .values = array.GetValues<char>(1, 0)};
    case Layout::fixed: return {kind_of_fixed(type.id()), meaning_of(type), width, table::fixed_values(array, width)};
    case Layout::string:
      return {Kind::strings, Meaning::itself, width, array.GetValues<char>(2, 0), table::fixed_values(array, width)};
    case Layout::string_view: {
      const table::ViewStrings strings(array);
      return converted(
          Kind::strings, array, [&](std::size_t row) { return strings(row).size(); },
          [&](std::size_t row, char* out) { std::ranges::copy(strings(row), out); });
    }
    default:
      return converted(
          Kind::packed, array, [&](std::size_t row) { return table::rows::nested_size(shape, array, row); },
          [&](std::size_t row, char* out) { return table::rows::put_nested(out, shape, array, row); });
  }
}

}  // namespace fanfold::jobs
