#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/apply/call.h"
#include "jobs/apply/side_table.h"

namespace fanfold::jobs {

// The rows of a model file as bytes: why the model cannot be used, or else the arguments that it holds.
class ModelRows {
 public:
  ModelRows(const Call& call, const SideTable& table, std::size_t side);

  // Adds the columns that it needs to what a scan is asked for.
  [[nodiscard]] std::vector<table::ColumnRequest> after(std::vector<table::ColumnRequest> requests) const;
  // They are the scan's last. Throws InputError.
  void check_types(const table::Scan& scan) const;
  // Appends each row to `bytes`, and where it ends to `ends`. Throws InputError for a damaged one.
  void pack(const arrow::ArrayVector& scanned, std::string& bytes, std::vector<std::size_t>& ends) const;

  // Whether the next two would stay within the row.
  [[nodiscard]] bool is_whole(std::string_view row) const;
  // Throws GroupFault for a row that cannot be used, and otherwise moves on to its first argument.
  static void open(std::string_view& row);
  // The next argument, in the order of Call::stored(), and last the times of a Continuation. A scalar is a single cell.
  static Matrix take(std::string_view& row);

 private:
  struct Cells;

  [[nodiscard]] std::size_t column_count() const;
  [[nodiscard]] Cells cells_of(const StoredArgument& argument, const arrow::Array& column,
                               const arrow::Array* shapes) const;
  void pack_matrix(const Cells& cells, std::int64_t row, std::string& bytes) const;

  std::string path_;
  std::vector<StoredArgument> arguments_;
  bool has_shapes_;
  bool has_errors_;
};

}  // namespace fanfold::jobs
