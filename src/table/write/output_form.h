#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

#include "table/write/output_format.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

// What kind of thing an output is, which is all that a rank needs to know to plan its writing.
class OutputForm {
 public:
  // What it follows from, as OutputFormat::choose takes them.
  struct Choice {
    std::string path;
    OutputFormat::Target target = OutputFormat::Target::stream;
    std::string format;
    std::string compression;
    bool spreadsheet_safe = false;
  };

  [[nodiscard]] const Choice& choice() const { return choice_; }
  [[nodiscard]] bool is_folder() const { return choice_.target == OutputFormat::Target::folder; }
  // Standard output, a pipe or a device.
  [[nodiscard]] bool is_stream() const { return !is_folder() && choice_.target != OutputFormat::Target::file; }
  // Whether cells are flat text, with no place for lists or metadata.
  [[nodiscard]] bool is_text() const { return is_delimited(format_.format); }
  // Throws InputError, naming the column, if the format cannot hold the schema.
  void check_can_hold(const arrow::Schema& schema) const;
  // About the most memory that one writer holds, for a file whose batches have `table_bytes` in all.
  [[nodiscard]] std::size_t writer_bytes(const TableLayout& layout, std::uint64_t table_bytes) const;

 protected:
  // Throws InputError for a format that does not fit.
  void choose(Choice choice);
  [[nodiscard]] const OutputFormat& format() const { return format_; }
  // Of each of a BackgroundSink's two buffers.
  static std::size_t background_bytes(const TableLayout& layout) { return layout.row_group_bytes / 8; }

 private:
  Choice choice_;
  OutputFormat format_;
};

}  // namespace fanfold::table
