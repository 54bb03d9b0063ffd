#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "table/csv/cells.h"

namespace fanfold::table::csv {

// The first cell of some sort, to be shown in a message.
struct Sample {
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

  explicit operator bool() const { return line != kNone; }

  std::int64_t line = kNone;
  std::string cell;  // its start
};

// The sorts of cell in a whole column, from which its type follows however late the odd one comes.
struct ColumnProfile {
  static constexpr std::size_t kKinds = static_cast<std::size_t>(CellKind::text) + 1;
  static constexpr std::size_t kNotCodes = std::numeric_limits<std::size_t>::max();

  void add(const Field& field, const CsvOptions& options, LineCounter& lines);
  // Takes in the profile of other rows, in any order.
  void merge(const ColumnProfile& other);

  [[nodiscard]] const Sample& first(CellKind kind) const { return first_of_kind[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] bool has(CellKind kind) const { return (kinds & (1U << static_cast<unsigned>(kind))) != 0; }

  // What every cell touches comes first, to share a cache line.
  unsigned kinds = 0;
  Spellings fits = kAnySpelling;
  bool has_nanoseconds = false;
  bool all_dates_are_dotted = true;
  bool checks_digits = true;    // which is slow, and matters only to an exact reading
  std::size_t code_length = 0;  // of the cells, while all are like codes and of one length; otherwise kNotCodes

  Sample respelled;      // written as no number would be, such as 1.10 or 12E5
  Sample rounded;        // with more digits than a double keeps
  Sample grouped;        // with what can only be thousands separators
  Sample decimal_comma;  // with what can only be one
  Sample dotted_quad;
  Sample ambiguous;
  Sample short_year;
  std::array<Sample, kKinds> first_of_kind;
  std::array<Sample, kSpellingCount> first_misfit;  // by the spelling's bit
};

}  // namespace fanfold::table::csv
