#include "table/write/output_form.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "table/write/encoder.h"

namespace fanfold::table {

void OutputForm::choose(Choice choice) {
  format_ =
      OutputFormat::choose(choice.path, choice.target, choice.format, choice.compression, choice.spreadsheet_safe);
  choice_ = std::move(choice);
}

void OutputForm::check_can_hold(const arrow::Schema& schema) const {
  if (schema.num_fields() == 0) fail<InputError>("there are no columns to write");
  if (format_.format == Format::parquet) check_parquet_can_hold(schema);
}

std::size_t OutputForm::writer_bytes(const TableLayout& layout, std::uint64_t table_bytes) const {
  constexpr std::uint64_t kBufferBytes = std::uint64_t{1} << 20;
  // The other formats hold one batch at a time, which as text is a few times larger.
  constexpr std::uint64_t kBatchBytes = std::uint64_t{4} << 20;
  const std::uint64_t held = format_.format == Format::parquet
                                 ? parquet_writer_bytes(layout, table_bytes)
                                 : std::min(table_bytes, kBatchBytes) * (is_text() ? 4 : 1);
  const std::uint64_t in_background =
      is_folder() || is_stream() ? 0 : std::min<std::uint64_t>(2 * background_bytes(layout), table_bytes);
  return kBufferBytes + held + in_background + format_.codec_bytes();
}

}  // namespace fanfold::table
