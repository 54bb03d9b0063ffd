#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "table/csv/cells.h"
#include "table/scan/source.h"

namespace fanfold::table::csv {

// The kinds of cell in a whole column, from which its type follows however late the odd one comes.
class ColumnProfile {
 public:
  void add(const Field& field, const CsvOptions& options);
  // Takes in the profile of rows further down.
  void merge(const ColumnProfile& later);

  // Throws InputError for times of which only some have an offset.
  [[nodiscard]] ColumnType type(Reading reading, const std::string& name, const Document& document,
                                const CsvOptions& options) const;
  // A warning, if the cells could well mean something other than what they are read as.
  [[nodiscard]] std::optional<std::string> doubt(const std::string& name, const Document& document) const;

 private:
  static constexpr std::size_t kKinds = static_cast<std::size_t>(CellKind::text) + 1;

  [[nodiscard]] std::string_view first(CellKind kind) const { return first_[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] bool has(CellKind kind) const { return first(kind).data() != nullptr; }
  // Nulls aside.
  [[nodiscard]] bool has_only(std::initializer_list<CellKind> kinds) const;
  [[nodiscard]] std::string evidence_of_text(const Document& document, const CsvOptions& options) const;

  std::array<std::string_view, kKinds> first_;  // the first cell of each kind, within the document
  std::string_view respelled_;                  // the first that is written as no number would be, such as 1.10 or 12E5
  bool finer_than_microseconds_ = false;
  bool fits_grouped_thousands_ = true;
};

}  // namespace fanfold::table::csv
