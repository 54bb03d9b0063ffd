#include "table/scan/scan.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>

#include "fanfold/trace.h"
#include "table/scan/batch_size.h"
#include "table/scan/widening.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

const trace::Name kScan("scan", 0, "rows");

// Whoever consumes a batch pays something for it however short it is, so short ones are joined.
class BatchJoiner {
 public:
  BatchJoiner(std::int64_t first_row, Scan::Consume consume) : first_row_(first_row), consume_(consume) {}

  void add(arrow::ArrayVector columns) {
    constexpr std::int64_t kShortRows = kBatchRows / 8;
    constexpr std::int64_t kShortBytes = kBatchBytes / 2;
    constexpr std::int64_t kBytesOfAnyArray = 512;
    const std::int64_t rows = columns.front()->length();
    const std::int64_t bytes =
        rows >= kShortRows ? kShortBytes : decoded_size(columns, 0, rows) + (std::ssize(columns) * kBytesOfAnyArray);
    if (bytes >= kShortBytes) flush();
    waiting_.push_back(std::move(columns));
    rows_ += rows;
    bytes_ += bytes;
    if (rows_ >= kShortRows || bytes_ >= kShortBytes) flush();
  }

  void flush() {
    if (waiting_.empty()) return;
    arrow::ArrayVector columns = waiting_.front();
    for (std::size_t column = 0; waiting_.size() > 1 && column < columns.size(); ++column) {
      arrow::ArrayVector parts;
      for (const arrow::ArrayVector& batch : waiting_) parts.push_back(batch[column]);
      columns[column] = checked(arrow::Concatenate(parts));
    }
    waiting_.clear();
    consume_(first_row_, columns);
    first_row_ += rows_;
    rows_ = bytes_ = 0;
  }

 private:
  std::int64_t first_row_;
  Scan::Consume consume_;
  std::vector<arrow::ArrayVector> waiting_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

std::int64_t Scan::added_bytes(const File& file) const {
  std::int64_t bytes = 0;
  for (std::size_t at = 0; at < fields_.size(); ++at) {
    if (file.holding->positions[at] == Holding::kAbsent) bytes += least_size(*fields_[at]->type());
  }
  for (const Constant& constant : file.constants) {
    const auto* text = dynamic_cast<const arrow::BaseBinaryScalar*>(constant.value.get());
    if (text != nullptr) bytes += std::ssize(text->view());
  }
  return bytes;
}

arrow::ArrayVector Scan::conform(const File& file, const arrow::ArrayVector& found, std::int64_t rows) const {
  arrow::ArrayVector columns(fields_.size());
  for (const auto& [column, value] : file.constants)
    columns[column] = checked(arrow::MakeArrayFromScalar(*value, rows));
  for (std::size_t at = 0; at < fields_.size(); ++at) {
    const arrow::Field& field = *fields_[at];
    const int position = file.holding->positions[at];
    if (position == Holding::kAbsent) {
      if (!columns[at]) columns[at] = checked(arrow::MakeArrayOfNull(field.type(), rows));
    } else if (found[position]->type()->Equals(*field.type())) {
      columns[at] = found[position];
    } else {
      columns[at] = widen(found[position], field.type(), file.holding->columns[position].reading,
                          text("cannot read column `{}` of {} as {}, which other files need", field.name(),
                               file.input->name, field.type()->ToString()));
    }
    if (!field.nullable() && columns[at]->null_count() > 0) {
      fail<InputError>("column `{}` of {} holds a null, though the file says that it cannot", field.name(),
                       file.input->name);
    }
  }
  return columns;
}

std::vector<std::int64_t> Scan::pieces_of(int rank, int ranks) const {
  std::vector<std::int64_t> costs;
  for (const Piece& piece : pieces_) costs.push_back(piece.in_file.decoded_bytes + piece.in_file.rows);
  const std::size_t first = first_of_share(costs, rank, ranks);
  const std::size_t end = first_of_share(costs, rank + 1, ranks);
  std::vector<std::int64_t> own;
  for (std::size_t at = 0; at < pieces_.size(); ++at) {
    const std::optional<int> holder = files_[pieces_[at].file].input->holder;
    if (holder ? holder == rank : first <= at && at < end) own.push_back(static_cast<std::int64_t>(at));
  }
  return own;
}

void Scan::read(std::int64_t piece_number, Consume consume) const {
  const Piece& piece = pieces_[piece_number];
  trace::Scope scanning(kScan, piece_number);
  scanning.close_with(piece.in_file.rows);
  const File& file = files_[piece.file];
  const std::int64_t added = added_bytes(file);
  BatchJoiner joiner(piece.first_row, consume);
  std::int64_t rows_left = piece.in_file.rows;
  const auto damaged = [&] {
    fail<InputError>("cannot read {}: it is damaged, or changed while being read", file.input->name);
  };

  const auto cut_into_batches = [&](const arrow::ArrayVector& found) {
    const std::int64_t length = found.front()->length();
    rows_left -= length;
    if (rows_left < 0 || std::ranges::any_of(found, [&](const auto& column) { return column->length() != length; }))
      damaged();
    for (std::int64_t first = 0, rows = 0; first < length; first += rows) {
      rows = rows_of_batch(found, first, added);
      joiner.add(conform(file, slice(found, first, rows), rows));
    }
  };
  if (file.holding->columns.empty()) {
    cut_into_batches({std::make_shared<arrow::NullArray>(rows_left)});
  } else {
    file.input->source->read(piece.in_file, file.holding->columns, cut_into_batches);
  }
  if (rows_left != 0) damaged();
  joiner.flush();
}

}  // namespace fanfold::table
