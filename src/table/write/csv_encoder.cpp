#include <arrow/array/array_base.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "table/cell_text.h"
#include "table/csv/cells.h"
#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

bool is_number(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY)
    return is_number(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (type.id() == arrow::Type::EXTENSION)
    return is_number(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id());
}

CellPrinter guarded_printer(const arrow::Array& column, CellGuard guard) {
  return
      [print = cell_printer(column), guard, numbers = is_number(*column.type())](std::int64_t row, std::string& out) {
        const std::size_t start = out.size();
        print(row, out);
        const std::string_view cell = std::string_view(out).substr(start);
        // A spreadsheet has no infinity, and would negate whatever is named `inf`.
        if (!numbers || cell == "-inf") out.replace(start, cell.size(), guard.guarded(cell));
      };
}

class CsvEncoder : public Encoder {
 public:
  CsvEncoder(const arrow::Schema& schema, StreamPointer stream, char delimiter, CellGuard guard)
      : stream_(std::move(stream)), delimiter_(delimiter), guard_(guard) {
    std::string header;
    for (const auto& field : schema.fields()) {
      const std::size_t start = header.size();
      header += guard.guarded(field->name());
      quote_if_needed(header, start);
      header += delimiter_;
    }
    header.back() = '\n';
    write(header);
  }

  Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> /*partition*/) override {
    const arrow::ArrayVector& columns = batch->columns();
    std::vector<CellPrinter> printers;
    std::vector<char> is_bare;
    for (const auto& column : columns) {
      printers.push_back(guard_.is_active() ? guarded_printer(*column, guard_) : cell_printer(*column));
      is_bare.push_back(static_cast<char>(arrow::is_primitive(column->type_id())));
    }
    std::string lines;
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::size_t first_null = std::string::npos;
      bool has_text = false;
      for (std::size_t at = 0; at < columns.size(); ++at) {
        if (columns[at]->IsValid(row)) {
          const std::size_t start = lines.size();
          printers[at](row, lines);
          has_text = has_text || lines.size() > start;
          if (is_bare[at] == 0) quote_if_needed(lines, start);
        } else {
          first_null = std::min(first_null, lines.size());
        }
        lines += delimiter_;
      }
      lines.back() = '\n';
      // Readers pass over a line with nothing in it.
      if (!has_text && first_null != std::string::npos) lines.insert(first_null, "NA");
    }
    return [this, lines = std::move(lines)] { write(lines); };
  }

  void finish() override {}

 private:
  void write(std::string_view bytes) { check(stream_->Write(bytes), kCannotWrite); }

  // Quotes the cell that `line` ends with, if it would otherwise read back as other text, or as null.
  static void quote_if_needed(std::string& line, std::size_t start) {
    const std::string_view cell = std::string_view(line).substr(start);
    // Any delimiter, or a reader that has to guess ours could be misled.
    const auto is_syntax = [](char byte) {
      return byte == ',' || byte == ';' || byte == '|' || byte == '\t' || byte == '"' || byte == '\n' || byte == '\r';
    };
    if (!csv::is_null_text({cell}, {}) && !cell.starts_with(' ') && !cell.ends_with(' ') &&
        std::ranges::none_of(cell, is_syntax)) {
      return;
    }
    std::string quoted = "\"";
    for (const char byte : cell) quoted.append(byte == '"' ? 2 : 1, byte);
    line.resize(start);
    line.append(quoted).push_back('"');
  }

  StreamPointer stream_;
  char delimiter_;
  CellGuard guard_;
};

}  // namespace

std::unique_ptr<Encoder> csv_encoder(const SchemaPointer& schema, const StreamPointer& stream, char delimiter,
                                     CellGuard guard) {
  return std::make_unique<CsvEncoder>(*schema, stream, delimiter, guard);
}

}  // namespace fanfold::table
