#include <arrow/type.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "table/csv/column_builder.h"
#include "table/csv/column_type.h"
#include "table/csv/encoding.h"
#include "table/csv/header.h"
#include "table/csv/layout.h"
#include "table/csv/survey_buffers.h"
#include "table/scan/open_source.h"
#include "table/status.h"

namespace fanfold::table {
namespace csv {
namespace {

// Reads a file twice: the survey sees every cell of the columns wanted, so that no type is a guess from a sample.
class CsvSource : public Source {
 public:
  CsvSource(Bytes bytes, const Layout& layout, const CsvOptions& options, std::int64_t allowance)
      : bytes_(std::move(bytes)),
        options_(options),
        delimiter_(layout.delimiter),
        width_(layout.names.size()),
        boundaries_(layout.boundaries),
        header_(layout.header),
        header_offset_(layout.header_offset),
        allowance_(allowance) {}

  [[nodiscard]] Survey survey(std::span<const Column> columns) const override {
    // A second survey looks at every column, since how the others are spelled may settle one that is ambiguous.
    const bool is_second =
        std::ranges::any_of(columns, [](const Column& column) { return column.shown_elsewhere.has_value(); });
    std::vector<int> fields(width_);
    std::iota(fields.begin(), fields.end(), 0);
    if (!is_second) fields = Projection(columns).fields();
    Survey survey;
    const std::vector<ColumnProfile> profiles = profile(fields, blank_profiles(fields, columns), survey);

    const auto place = [&](std::int64_t line) { return line_of(line, bytes_.name); };
    ColumnSetting setting{options_, place, delimiter_};
    const std::vector<std::string> names = is_second ? column_names() : std::vector<std::string>();
    for (std::size_t at = 0; at < names.size(); ++at) {
      const Spellings shown = spelling_shown(profiles[at]);
      setting.shown_in_file |= shown;
      if (shown == kDecimalComma && profiles[at].decimal_comma && setting.column_with_commas.empty())
        setting.column_with_commas = names[at];
      if (shown == kDecimalPoint && setting.column_with_points.empty()) setting.column_with_points = names[at];
    }
    for (const Column& column : columns) {
      const ColumnProfile& found = profiles[std::ranges::lower_bound(fields, column.index) - fields.begin()];
      survey.types.push_back(infer_type(found, column, setting, survey.warnings));
    }
    return survey;
  }

  void read(const Piece& piece, std::span<const Column> columns, Consume consume) const override {
    const auto content = content_of(piece.index);
    const Document document = document_of(piece.index, std::string_view(*content));
    std::vector<std::vector<Field>> cells(columns.size());
    const auto flush = [&] {
      arrow::ArrayVector arrays;
      for (std::size_t at = 0; at < columns.size(); ++at) {
        arrays.push_back(build_column(cells[at], columns[at].type, columns[at].spelling, document, options_));
        cells[at].clear();
      }
      consume(arrays);
    };
    for (RecordReader reader(document, 0, document.content.size()); reader.next();) {
      check_width(document, reader, width_);
      if (!header_.could_be_data() && header_.matches(reader.fields())) continue;
      for (std::size_t at = 0; at < columns.size(); ++at) cells[at].push_back(reader.fields()[columns[at].index]);
      if (std::ssize(cells.front()) == piece.batch_rows) flush();
    }
    flush();
  }

 private:
  static constexpr std::int64_t kCellsBuiltAtOnce = std::int64_t{1} << 18;

  [[nodiscard]] std::shared_ptr<arrow::Buffer> content_of(std::size_t piece) const {
    return ByteReader(bytes_).read(boundaries_[piece].offset,
                                   boundaries_[piece + 1].offset - boundaries_[piece].offset);
  }

  [[nodiscard]] Document document_of(std::size_t piece, std::string_view content) const {
    return {bytes_.name, content, delimiter_, boundaries_[piece].line};
  }

  // Read again, since few surveys need them.
  [[nodiscard]] std::vector<std::string> column_names() const {
    const auto content = ByteReader(bytes_).read(header_offset_, boundaries_.front().offset - header_offset_);
    const Document document{bytes_.name, std::string_view(*content), delimiter_};
    RecordReader reader(document, 0, document.content.size());
    return reader.next() ? names_in(reader.fields().first(width_)) : std::vector<std::string>();
  }

  static std::vector<ColumnProfile> blank_profiles(std::span<const int> fields, std::span<const Column> columns) {
    std::vector<ColumnProfile> profiles(fields.size(), {.checks_digits = false});
    for (const Column& column : columns) {
      if (column.reading == Reading::exact)
        profiles[std::ranges::lower_bound(fields, column.index) - fields.begin()].checks_digits = true;
    }
    return profiles;
  }

  // As many as can each hold the largest piece and its profiles.
  [[nodiscard]] int survey_workers(std::size_t fields) const {
    std::int64_t largest = 1;
    for (std::size_t at = 1; at < boundaries_.size(); ++at)
      largest = std::max(largest, boundaries_[at].offset - boundaries_[at - 1].offset);
    const std::int64_t each = largest + static_cast<std::int64_t>(fields * sizeof(ColumnProfile));
    return static_cast<int>(std::clamp<std::int64_t>(allowance_ / each, 1, thread_count()));
  }

  struct Tally {
    std::vector<ColumnProfile> profiles;
    std::int64_t empty_records = 0;
    std::int64_t repeated_headers = 0;
    std::int64_t first_repeat = Sample::kNone;  // its line
    std::int64_t last_line = 0;                 // of a record
    bool ends_in_totals = false;
  };

  Piece profile_piece(std::size_t index, std::span<const int> fields, SurveyBuffers::Loan& buffer, Tally& tally) const {
    const std::int64_t offset = boundaries_[index].offset;
    const std::span<char> content = buffer.room_for(boundaries_[index + 1].offset - offset);
    checked<InputError>(ByteReader(bytes_).ReadAt(offset, std::ssize(content), content.data()), bytes_.failure());
    const Document document = document_of(index, {content.data(), content.size()});
    LineCounter lines(document);
    RecordReader reader(document, 0, document.content.size());
    Piece piece{index, 0, 0, 0};
    Field first_of_last;
    while (reader.next()) {
      check_width(document, reader, width_);
      if (header_.matches(reader.fields())) [[unlikely]] {
        if (tally.repeated_headers++ == 0) tally.first_repeat = lines.line_at(reader.fields().front().raw);
        if (!header_.could_be_data()) continue;
      }
      ++piece.rows;
      first_of_last = reader.fields().front();
      for (std::size_t at = 0; at < fields.size(); ++at) {
        const Field& field = reader.fields()[fields[at]];
        tally.profiles[at].add(field, options_, lines);
        piece.decoded_bytes += std::max<std::int64_t>(std::ssize(field.raw), 8);
      }
    }
    tally.empty_records = reader.empty_records();
    tally.ends_in_totals = is_row_of_totals(first_of_last);
    if (piece.rows > 0) tally.last_line = tally.ends_in_totals ? lines.line_at(first_of_last.raw) : document.first_line;

    const std::int64_t columns = std::max<std::int64_t>(1, std::ssize(fields));
    piece.batch_rows = std::clamp<std::int64_t>(kCellsBuiltAtOnce / columns, 1, kBatchRows / 4);
    piece.held_bytes =
        std::ssize(content) + (std::min(piece.rows, piece.batch_rows) * columns * std::int64_t{sizeof(Field)});
    return piece;
  }

  // Also finds the survey's pieces, and what to warn of in the rows as a whole.
  std::vector<ColumnProfile> profile(std::span<const int> fields, const std::vector<ColumnProfile>& blank,
                                     Survey& survey) const {
    survey.pieces.resize(boundaries_.size() - 1);
    Tally whole{blank};
    std::mutex mutex;
    const int workers = survey_workers(fields.size());
    const auto buffers = SurveyBuffers::shared();
    parallel_for_on_workers(std::ssize(survey.pieces), workers, [&](std::int64_t index, int) {
      SurveyBuffers::Loan buffer(*buffers, workers);
      Tally part{blank};
      survey.pieces[index] = profile_piece(index, fields, buffer, part);
      const std::scoped_lock lock(mutex);
      for (std::size_t at = 0; at < fields.size(); ++at) whole.profiles[at].merge(part.profiles[at]);
      whole.empty_records += part.empty_records;
      whole.repeated_headers += part.repeated_headers;
      whole.first_repeat = std::min(whole.first_repeat, part.first_repeat);
      if (part.last_line > whole.last_line) whole.ends_in_totals = part.ends_in_totals;
      whole.last_line = std::max(whole.last_line, part.last_line);
    });
    if (whole.repeated_headers > 0) {
      survey.warnings.push_back(
          fanfold::text("{} repeats the header, {}{}", line_of(whole.first_repeat, bytes_.name),
                        header_.could_be_data() ? "but is read like any other row" : "and is skipped",
                        whole.repeated_headers > 1 ? fanfold::text(" ({} lines in all)", whole.repeated_headers) : ""));
    }
    if (whole.ends_in_totals) {
      survey.warnings.push_back(line_of(whole.last_line, bytes_.name) +
                                " looks like a row of totals, but is read like any other");
    }
    // Spreadsheets leave such rows as filler, but other writers mean a row of nulls.
    if (whole.empty_records > 0) {
      survey.warnings.push_back(fanfold::text("skipped {} of only empty fields in {}; a row with NA in it is kept",
                                              counted(whole.empty_records, "row"), bytes_.name));
    }
    return std::move(whole.profiles);
  }

  Bytes bytes_;
  const CsvOptions& options_;
  char delimiter_;
  std::size_t width_;
  std::vector<Layout::Boundary> boundaries_;
  HeaderPrint header_;
  std::int64_t header_offset_;
  std::int64_t allowance_;  // for all the threads of a survey
};

}  // namespace
}  // namespace csv

OpenedSource open_csv(const InputFile& file, Spool& spool, const CsvOptions& options) {
  OpenedSource opened;
  Bytes bytes = csv::as_utf8(file.bytes, options.encoding, spool, opened.warnings);
  auto layout = csv::Layout::of(bytes, file.format == Format::tsv ? '\t' : ',', options, spool.reader_allowance(),
                                opened.warnings);
  opened.source = std::make_unique<csv::CsvSource>(std::move(bytes), layout, options, spool.reader_allowance());
  opened.column_names = std::move(layout.names);
  return opened;
}

}  // namespace fanfold::table
