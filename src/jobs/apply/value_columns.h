#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "jobs/apply/call.h"

namespace fanfold::jobs {

// The columns of one table that are bound to matrices, each of which becomes a double in its records.
class ValueColumns {
 public:
  // `side` is empty for the input.
  ValueColumns(const Call& call, std::optional<std::size_t> side);

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  // Adds them to what a scan is asked for.
  [[nodiscard]] std::vector<table::ColumnRequest> after(std::vector<table::ColumnRequest> requests) const;
  // They are the scan's last. Throws InputError for one that no matrix can hold.
  void check_types(const table::Scan& scan) const;
  // The result points into `cells` or `scratch`.
  const double* values_of(std::size_t column, const arrow::Array& cells, LargeVector<double>& scratch) const;

 private:
  struct Column {
    std::string parameter;
    std::string name;
    std::optional<LevelCodes> codes;
  };

  std::vector<Column> columns_;
};

}  // namespace fanfold::jobs
