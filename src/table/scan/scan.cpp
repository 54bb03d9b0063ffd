#include "table/scan/scan.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include "table/scan/widening.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

arrow::ArrayVector concatenate(const std::vector<arrow::ArrayVector>& batches) {
  if (batches.size() == 1) return batches.front();
  arrow::ArrayVector columns;
  for (std::size_t column = 0; column < batches.front().size(); ++column) {
    arrow::ArrayVector parts;
    for (const arrow::ArrayVector& batch : batches) parts.push_back(batch[column]);
    columns.push_back(checked(arrow::Concatenate(parts)));
  }
  return columns;
}

arrow::ArrayVector slice(arrow::ArrayVector columns, std::int64_t first, std::int64_t most_rows) {
  if (first == 0 && columns.front()->length() <= most_rows) return columns;
  for (auto& column : columns) column = column->Slice(first, most_rows);
  return columns;
}

}  // namespace

arrow::ArrayVector Scan::conform(const File& file, const arrow::ArrayVector& found) const {
  arrow::ArrayVector columns;
  for (std::size_t at = 0; at < fields_.size(); ++at) {
    const auto& type = fields_[at]->type();
    const int position = file.positions[at];
    if (position == kAbsent) {
      columns.push_back(checked(arrow::MakeArrayOfNull(type, found.front()->length())));
    } else if (found[position]->type()->Equals(*type)) {
      columns.push_back(found[position]);
    } else {
      columns.push_back(widen(found[position], type, file.columns[position].reading,
                              text("cannot read column `{}` of {} as {}, which other files need", fields_[at]->name(),
                                   file.name, type->ToString())));
    }
  }
  return columns;
}

void Scan::read(std::int64_t piece_number, Consume consume) const {
  // Whoever consumes a batch pays something for it however short it is, so short ones are joined.
  constexpr std::int64_t kShortBatch = kBatchRows / 8;
  const Piece& piece = pieces_[piece_number];
  const File& file = files_[piece.file];
  std::vector<arrow::ArrayVector> waiting;
  std::int64_t rows_read = 0;
  std::int64_t rows_given = 0;
  const auto give_waiting = [&] {
    if (!waiting.empty()) consume(piece.first_row + rows_given, concatenate(waiting));
    waiting.clear();
    rows_given = rows_read;
  };
  const auto damaged = [&] {
    fail<InputError>("cannot read {}: it is damaged, or changed while being read", file.name);
  };

  file.source->read(piece.index, file.columns, [&](const arrow::ArrayVector& found) {
    const std::int64_t rows = found.front()->length();
    for (const auto& column : found) {
      if (column->length() != rows || rows_read + rows > piece.rows) damaged();
    }
    for (std::int64_t first = 0; first < rows; first += kBatchRows) {
      const std::int64_t batch_rows = std::min(kBatchRows, rows - first);
      if (batch_rows >= kShortBatch) give_waiting();
      waiting.push_back(conform(file, slice(found, first, batch_rows)));
      rows_read += batch_rows;
      if (rows_read - rows_given >= kShortBatch) give_waiting();
    }
  });
  if (rows_read != piece.rows) damaged();
  give_waiting();
}

}  // namespace fanfold::table
