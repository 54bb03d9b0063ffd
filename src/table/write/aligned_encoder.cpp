#include <arrow/array/array_primitive.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cmath>

#include "base/printable.h"
#include "table/cell_text.h"
#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

using Line = std::vector<std::string>;

// fmt knows how wide characters are, and pads by what is left.
std::size_t display_width(const std::string& cell) {
  const std::size_t room = 2 * cell.size();
  return room - (text("{:<{}}", cell, room).size() - cell.size());
}

std::string shown_cell(const arrow::Array& column, const CellPrinter& print, std::int64_t row) {
  constexpr double kMostShownWhole = 1e15;
  if (column.IsNull(row)) return "";
  if (column.type_id() == arrow::Type::DOUBLE) {
    const double value = static_cast<const arrow::DoubleArray&>(column).Value(row);
    if (std::abs(value) >= 1e5 && std::abs(value) < kMostShownWhole) return text("{:.0f}", value);
    if (!std::isnan(value)) return text("{:.6g}", value);
  }
  std::string cell;
  print(row, cell);
  return printable(cell);
}

// Lays out a block of rows at a time. Columns widen from one block to the next, but never narrow.
class AlignedEncoder : public Encoder {
 public:
  AlignedEncoder(SchemaPointer schema, StreamPointer stream)
      : schema_(std::move(schema)), stream_(std::move(stream)), widths_(schema_->num_fields()) {
    Line& names = lines_.emplace_back();
    for (const auto& field : schema_->fields()) names.push_back(printable(field->name()));
  }

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> /*partition*/) override {
    std::vector<Line> lines(batch->num_rows());
    for (const auto& column : batch->columns()) {
      const CellPrinter print = cell_printer(*column);
      for (std::int64_t row = 0; row < column->length(); ++row) lines[row].push_back(shown_cell(*column, print, row));
    }
    return [this, lines = std::move(lines)] {
      constexpr std::size_t kBlockLines = 1000;
      lines_.insert(lines_.end(), lines.begin(), lines.end());
      if (lines_.size() >= kBlockLines) write_block();
    };
  }

  void finish() override { write_block(); }

 private:
  void write_block() {
    for (const Line& line : lines_) {
      for (std::size_t at = 0; at < line.size(); ++at) widths_[at] = std::max(widths_[at], display_width(line[at]));
    }
    std::string table;
    for (const Line& line : lines_) {
      for (int at = 0; at < schema_->num_fields(); ++at) {
        const arrow::Type::type id = schema_->field(at)->type()->id();
        const std::string padding(widths_[at] - display_width(line[at]), ' ');
        table += arrow::is_numeric(id) || arrow::is_decimal(id) ? padding + line[at] : line[at] + padding;
        table += "  ";
      }
      while (table.ends_with(' ')) table.pop_back();
      table += '\n';
    }
    check(stream_->Write(table), kCannotWrite);
    lines_.clear();
  }

  SchemaPointer schema_;
  StreamPointer stream_;
  std::vector<std::size_t> widths_;
  std::vector<Line> lines_;
};

}  // namespace

std::unique_ptr<Encoder> aligned_encoder(const SchemaPointer& schema, const StreamPointer& stream) {
  return std::make_unique<AlignedEncoder>(schema, stream);
}

}  // namespace fanfold::table
