#include "jobs/apply/time_axis.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>

#include "table/cell_text.h"
#include "table/keys/encoding.h"
#include "table/status.h"
#include "table/time_units.h"

namespace fanfold::jobs {
namespace {

// "+05:30", "+0530" or "+05", as Arrow allows in place of a zone's name.
std::optional<std::chrono::seconds> parse_offset(std::string zone) {
  if (zone == "UTC" || zone == "Z" || zone == "Etc/UTC") return std::chrono::seconds(0);
  if (!zone.starts_with('+') && !zone.starts_with('-')) return std::nullopt;
  std::erase(zone, ':');
  if (zone.size() == 3) zone += "00";
  if (zone.size() != 5 || zone.find_first_not_of("0123456789", 1) != std::string::npos) return std::nullopt;
  const int digits = std::stoi(zone);
  return std::chrono::hours(digits / 100) + std::chrono::minutes(digits % 100);
}

void read_zone(TimeAxis& axis, const std::string& zone) {
  axis.fixed_offset = parse_offset(zone);
  if (zone.empty() || axis.fixed_offset) return;
  try {
    axis.zone = std::chrono::locate_zone(zone);
  } catch (const std::runtime_error&) {
    fail<InputError>("--time: column `{}` is in the time zone `{}`, which is unknown here", axis.field->name(), zone);
  }
}

void read_type(TimeAxis& axis, const std::string& evidence) {
  const arrow::DataType& type = *axis.field->type();
  if (const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(&type)) {
    axis.ticks_per_second = table::ticks_per_second(timestamp->unit());
    axis.ticks_per_day = axis.ticks_per_second * table::kSecondsPerDay;
    read_zone(axis, timestamp->timezone());
  } else if (arrow::is_date(type.id())) {
    axis.ticks_per_day = type.id() == arrow::Type::DATE32 ? 1 : 1000 * table::kSecondsPerDay;
  } else if (!arrow::is_integer(type.id())) {
    fail<InputError>("--time: column `{}` is {}, not dates, timestamps or integers{}", axis.field->name(),
                     table::is_text(type) ? "text" : "of type " + type.ToString(),
                     evidence.empty() ? "" : "\n  " + evidence);
  }
  const int bits = type.bit_width() - (arrow::is_unsigned_integer(type.id()) ? 0 : 1);
  if (bits < 63) axis.latest = (std::int64_t{1} << bits) - 1;
}

void read_step(TimeAxis& axis) {
  static const std::map<std::string_view, std::int64_t> kSeconds{{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  static const std::map<std::string_view, std::int64_t> kDays{{"d", 1}, {"w", 7}};
  static const std::map<std::string_view, std::int64_t> kMonths{{"mo", 1}, {"q", 3}, {"y", 12}};
  const std::string_view every = axis.step_text;
  const std::string& name = axis.field->name();
  std::int64_t count = 0;
  const std::string_view unit(std::from_chars(every.begin(), every.end(), count).ptr, every.end());
  if (count <= 0 || !(unit.empty() || kSeconds.contains(unit) || kDays.contains(unit) || kMonths.contains(unit))) {
    fail<InputError>("--every takes a step such as 30s, 15m, 2h, 1d, 1w, 1mo, 3mo or 1y, but was given `{}`", every);
  }
  if (unit.empty() != (axis.ticks_per_day == 0)) {
    fail<InputError>("--every {}: column `{}` holds {}", every, name,
                     unit.empty() ? "times, so the step needs a unit, as in 1d"
                                  : "integers, so the step is a plain number, as in 1");
  }
  std::int64_t each = 1;
  if (kMonths.contains(unit)) {
    axis.unit = TimeAxis::Unit::months;
    each = kMonths.at(unit);
  } else if (kDays.contains(unit)) {
    if (axis.zone != nullptr || axis.fixed_offset) axis.unit = TimeAxis::Unit::local_days;
    each = kDays.at(unit) * axis.ticks_per_day;
  } else if (!unit.empty()) {
    if (axis.ticks_per_second == 0) {
      fail<InputError>(
          "--every {}: column `{}` holds dates, so the step must be in days (d), weeks (w), months (mo) "
          "or years (y)",
          every, name);
    }
    each = kSeconds.at(unit) * axis.ticks_per_second;
  }
  if (__builtin_mul_overflow(count, each, &axis.step)) fail<InputError>("--every {}: the step is too long", every);
}

std::shared_ptr<arrow::Array> array_in(const std::shared_ptr<arrow::DataType>& type,
                                       std::span<const std::optional<std::int64_t>> times) {
  const std::int64_t rows = std::ssize(times);
  const int width = type->byte_width();
  const std::shared_ptr<arrow::Buffer> values = table::checked(arrow::AllocateBuffer(rows * width));
  const std::shared_ptr<arrow::Buffer> validity = table::checked(arrow::AllocateEmptyBitmap(rows));
  values->ZeroPadding();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t time = times[row].value_or(0);
    std::memcpy(values->mutable_data() + (row * width), &time, width);
    arrow::bit_util::SetBitTo(validity->mutable_data(), row, times[row].has_value());
  }
  return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {validity, values}));
}

std::string print(const std::shared_ptr<arrow::DataType>& type, std::int64_t time) {
  const auto array = array_in(type, std::array{std::optional(time)});
  std::string printed;
  table::cell_printer (*array)(0, printed);
  return printed;
}

}  // namespace

TimeAxis::TimeAxis(const std::shared_ptr<arrow::Field>& column, const std::string& every,
                   const std::string& evidence_of_text)
    : field(arrow::field(column->name(), column->type())), step_text(every) {
  // A column with no values has no type of its own, and takes whichever suits the step.
  if (column->type()->id() == arrow::Type::NA) {
    const bool is_plain = every.find_first_not_of("0123456789") == std::string::npos;
    field = field->WithType(is_plain ? arrow::int64() : arrow::timestamp(arrow::TimeUnit::MILLI));
  }
  read_type(*this, evidence_of_text);
  if (every.empty() && ticks_per_second != 0) {
    fail<InputError>("--time: column `{}` holds timestamps, so their spacing must be given, as in --every 1h",
                     field->name());
  }
  if (every.empty()) step_text = ticks_per_day == 0 ? "1" : "1d";
  read_step(*this);
}

std::optional<std::int64_t> TimeAxis::time_in(std::string_view key) {
  const char* in = key.begin();
  if (*in++ != table::encoding::kPresent) return std::nullopt;
  return table::encoding::signed_of_word(table::encoding::get_word(in));
}

std::shared_ptr<arrow::Array> TimeAxis::array_of(std::span<const std::optional<std::int64_t>> times) const {
  return array_in(field->type(), times);
}

double TimeAxis::as_number(std::int64_t time) const {
  const std::int64_t per_unit = ticks_per_second != 0 ? ticks_per_second : std::max<std::int64_t>(ticks_per_day, 1);
  const std::int64_t whole = time / per_unit;
  return static_cast<double>(whole) + (static_cast<double>(time % per_unit) / static_cast<double>(per_unit));
}

std::int64_t TimeAxis::from_number(double number) const {
  const std::int64_t per_unit = ticks_per_second != 0 ? ticks_per_second : std::max<std::int64_t>(ticks_per_day, 1);
  const bool fits = std::abs(number * static_cast<double>(per_unit)) < 0x1.fp62;
  return fits ? std::llround(number) * per_unit : latest;
}

std::string TimeAxis::describe(std::int64_t time) const {
  if (zone == nullptr) return print(field->type(), time);
  const std::chrono::sys_seconds instant{std::chrono::seconds(time / ticks_per_second)};
  std::int64_t local = 0;
  if (__builtin_add_overflow(time, zone->get_info(instant).offset.count() * ticks_per_second, &local)) {
    return print(field->type(), time);
  }
  const auto unit_of_type = static_cast<const arrow::TimestampType&>(*field->type()).unit();
  return text("{} in {}", print(arrow::timestamp(unit_of_type), local), zone->name());
}

}  // namespace fanfold::jobs
