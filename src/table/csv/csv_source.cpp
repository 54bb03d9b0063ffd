#include <arrow/buffer.h>
#include <arrow/type.h>

#include <atomic>
#include <map>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "table/csv/column_builder.h"
#include "table/csv/column_profile.h"
#include "table/csv/header.h"
#include "table/csv/unicode.h"
#include "table/scan/open_source.h"

namespace fanfold::table {
namespace csv {
namespace {

// Reads a file twice: the survey sees every cell of the columns wanted, so that no type is a guess from a sample.
class CsvSource : public Source {
 public:
  CsvSource(const InputFile& file, CsvOptions options)
      : options_(std::move(options)),
        bytes_(contents_as_utf8(file, warnings_)),
        document_{file.name(), std::string_view(*bytes_), file.format() == Format::tsv ? '\t' : ','},
        header_(read_header(document_, options_, warnings_)) {}

  [[nodiscard]] std::vector<std::string> column_names() const override { return header_.names; }
  [[nodiscard]] std::vector<std::string> warnings() const override { return warnings_; }

  Survey survey(std::span<const Column> columns) override {
    if (boundaries_.empty()) cut_into_pieces();
    const std::size_t pieces = boundaries_.size() - 1;
    Survey survey{.piece_rows = std::vector<std::int64_t>(pieces)};
    std::vector<std::vector<ColumnProfile>> profiles(pieces);
    std::atomic<std::int64_t> empty_records = 0;
    parallel_for_in_order(static_cast<std::int64_t>(pieces), [&](std::int64_t piece) {
      std::vector<ColumnProfile> of_piece(columns.size());
      const Counts counts = for_each_record(piece, [&](std::span<const Field> fields) {
        for (std::size_t at = 0; at < columns.size(); ++at) of_piece[at].add(fields[columns[at].index], options_);
      });
      survey.piece_rows[piece] = counts.records;
      empty_records += counts.empty_records;
      profiles[piece] = std::move(of_piece);
    });

    for (std::size_t at = 0; at < columns.size(); ++at) {
      ColumnProfile whole;
      for (const auto& of_piece : profiles) whole.merge(of_piece[at]);
      survey.types.push_back(whole.type(columns[at].reading, header_.names[columns[at].index], document_, options_));
      types_[{columns[at].index, columns[at].reading}] = survey.types.back().type;
      if (auto doubt = whole.doubt(header_.names[columns[at].index], document_)) survey.warnings.push_back(*doubt);
    }
    if (const std::optional<std::size_t> totals = final_row_of_totals(document_, header_)) {
      survey.warnings.push_back(document_.place(*totals) + " looks like a row of totals, but is read like any other");
    }
    // Spreadsheets leave such rows as filler, but other writers mean a row of nulls.
    if (empty_records > 0) {
      survey.warnings.push_back(fanfold::text("skipped {} of only empty fields in {}; a row with NA in it is kept",
                                              counted(empty_records, "row"), document_.name));
    }
    return survey;
  }

  void read(std::size_t piece, std::span<const Column> columns, Consume consume) const override {
    std::vector<std::vector<Field>> cells(columns.size());
    const auto flush = [&] {
      arrow::ArrayVector arrays;
      for (std::size_t at = 0; at < columns.size(); ++at) {
        const auto type = columns[at].as_text ? arrow::utf8() : types_.at({columns[at].index, columns[at].reading});
        arrays.push_back(build_column(cells[at], type, document_, options_));
        cells[at].clear();
      }
      consume(arrays);
    };
    for_each_record(piece, [&](std::span<const Field> fields) {
      for (std::size_t at = 0; at < columns.size(); ++at) cells[at].push_back(fields[columns[at].index]);
      if (cells.front().size() == kRowsBuiltAtOnce) flush();
    });
    flush();
  }

 private:
  static constexpr std::size_t kPieceBytes = std::size_t{2} << 20;
  static constexpr std::size_t kRowsBuiltAtOnce = kBatchRows / 4;

  void cut_into_pieces() {
    boundaries_ = {header_.body_begin};
    while (boundaries_.back() < document_.content.size()) {
      boundaries_.push_back(document_.record_boundary(boundaries_.back(), kPieceBytes));
    }
  }

  struct Counts {
    std::int64_t records;
    std::int64_t empty_records;
  };

  template <class Visit>
  Counts for_each_record(std::size_t piece, const Visit& visit) const {
    std::int64_t records = 0;
    RecordReader reader(document_, boundaries_[piece], boundaries_[piece + 1]);
    for (; reader.next(); ++records) {
      check_width(document_, reader, header_.names.size());
      visit(reader.fields());
    }
    return {records, reader.empty_records()};
  }

  CsvOptions options_;
  std::vector<std::string> warnings_;
  std::shared_ptr<arrow::Buffer> bytes_;
  Document document_;
  Header header_;
  std::vector<std::size_t> boundaries_;  // of the pieces
  std::map<std::pair<int, Reading>, std::shared_ptr<arrow::DataType>> types_;
};

}  // namespace
}  // namespace csv

std::unique_ptr<Source> open_csv(const InputFile& file, const CsvOptions& options) {
  return std::make_unique<csv::CsvSource>(file, options);
}

}  // namespace fanfold::table
