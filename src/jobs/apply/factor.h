#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/large_vector.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

// A column given as `cat(column)`. A level is known by its text, so that 7 is one level in any type of column.
struct Factor {
  static constexpr std::size_t kMostLevels = 1000;

  // Takes the sorted levels of a whole column, which costs a pass over it. Throws InputError, starting with `asker`.
  void learn_levels(const table::Dataset& dataset, const std::string& column, const std::optional<std::string>& ref,
                    std::size_t memory, std::string_view asker);
  // Adds a column's other values, so that messages can name them.
  void note_unseen_levels(const table::Dataset& dataset, const std::string& column, std::size_t memory,
                          std::string_view asker);

  // "batch=B"
  [[nodiscard]] std::optional<std::string> reference_level() const {
    return known > 0 ? std::optional(levels[reference]) : std::nullopt;
  }
  [[nodiscard]] std::string term(std::size_t level) const;
  [[nodiscard]] std::size_t indicators() const { return known == 0 ? 0 : known - 1; }

  std::string name;
  std::vector<std::string> levels;  // the `known` ones, and then some that are not
  std::size_t known = 0;
  std::size_t reference = 0;
  bool is_from_model = false;
};

// Turns a factor's cells into the positions of their levels, which is what records carry.
class LevelCodes {
 public:
  explicit LevelCodes(const Factor& factor);

  // A null is NaN, and a value that is not listed has the position after the last.
  const double* of(const arrow::Array& column, LargeVector<double>& codes) const;

 private:
  std::unordered_map<std::string, double> codes_;
};

}  // namespace fanfold::jobs
