#include <arrow/type.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "table/csv/column_builder.h"
#include "table/csv/column_type.h"
#include "table/csv/encoding.h"
#include "table/csv/header.h"
#include "table/csv/layout.h"
#include "table/csv/row_tally.h"
#include "table/csv/survey_buffers.h"
#include "table/scan/open_source.h"
#include "table/status.h"

namespace fanfold::table {
namespace csv {
namespace {

// Reads a file twice: the survey sees every cell of the columns wanted, so that no type is a guess from a sample.
class CsvSource : public Source {
 public:
  // `open` is called when the bytes are first needed, which on most ranks of a job is never.
  CsvSource(std::string name, std::function<Bytes()> open, const Layout& layout, const CsvOptions& options,
            std::int64_t allowance)
      : name_(std::move(name)),
        open_(std::move(open)),
        options_(options),
        delimiter_(layout.delimiter),
        width_(layout.names.size()),
        boundaries_(layout.boundaries),
        header_(layout.header),
        header_offset_(layout.header_offset),
        allowance_(allowance) {}

  [[nodiscard]] Survey survey(std::span<const Column> columns) const override { return finish_survey(columns, {}); }

  [[nodiscard]] std::vector<std::int64_t> survey_costs() const override {
    std::vector<std::int64_t> costs;
    for (std::size_t at = 1; at < boundaries_.size(); ++at)
      costs.push_back(boundaries_[at].offset - boundaries_[at - 1].offset);
    return costs;
  }

  [[nodiscard]] std::string survey_some(std::span<const Column> columns, std::size_t first, std::size_t count,
                                        Crew& crew) const override {
    std::vector<Piece> pieces(count);
    std::vector<Piece*> wanted;
    for (Piece& piece : pieces) wanted.push_back(&(piece = {first++}));
    RowTally tally = blank_tally(columns);
    profile(wanted, columns, tally, &crew);
    WireWriter writer;
    tally.write(writer.put_array<Piece>(pieces));
    return std::string(writer.bytes());
  }

  [[nodiscard]] Survey finish_survey(std::span<const Column> columns, std::span<const WireReader> told) const override {
    constexpr std::int64_t kUnknown = -1;
    const std::vector<int> fields = fields_surveyed(columns);
    Survey survey;
    for (std::size_t index = 0; index + 1 < boundaries_.size(); ++index) survey.pieces.push_back({index, kUnknown});
    RowTally whole = blank_tally(columns);
    for (WireReader reader : told) {
      for (const Piece& piece : reader.get_array<Piece>()) {
        reader.require(piece.index < survey.pieces.size() && survey.pieces[piece.index].rows == kUnknown &&
                       is_plausible(piece));
        survey.pieces[piece.index] = piece;
      }
      whole.merge(RowTally::read(reader, fields.size()));
    }
    std::vector<Piece*> left;
    for (Piece& piece : survey.pieces) {
      if (piece.rows == kUnknown) left.push_back(&piece);
    }
    profile(left, columns, whole, nullptr);
    survey.warnings = whole.warnings(name_, header_.could_be_data());

    const std::vector<ColumnProfile>& profiles = whole.profiles;
    const auto place = [&](std::int64_t line) { return line_of(line, name_); };
    ColumnSetting setting{options_, place, delimiter_};
    const std::vector<std::string> names = is_second_survey(columns) ? column_names() : std::vector<std::string>();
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

  // A row takes at least a byte of the file.
  [[nodiscard]] bool is_plausible(const Piece& piece) const {
    const std::int64_t bytes = boundaries_[piece.index + 1].offset - boundaries_[piece.index].offset + 1;
    const auto is_size = [](std::int64_t size) { return size >> 44 == 0; };
    return piece.rows >= 0 && piece.rows <= bytes && piece.batch_rows > 0 && is_size(piece.decoded_bytes) &&
           is_size(piece.held_bytes);
  }

  [[nodiscard]] std::shared_ptr<arrow::Buffer> content_of(std::size_t piece) const {
    return ByteReader(bytes()).read(boundaries_[piece].offset,
                                    boundaries_[piece + 1].offset - boundaries_[piece].offset);
  }

  [[nodiscard]] Document document_of(std::size_t piece, std::string_view content) const {
    return {name_, content, delimiter_, boundaries_[piece].line};
  }

  // Read again, since few surveys need them.
  [[nodiscard]] std::vector<std::string> column_names() const {
    const auto content = ByteReader(bytes()).read(header_offset_, boundaries_.front().offset - header_offset_);
    const Document document{name_, std::string_view(*content), delimiter_};
    RecordReader reader(document, 0, document.content.size());
    return reader.next() ? names_in(reader.fields().first(width_)) : std::vector<std::string>();
  }

  static bool is_second_survey(std::span<const Column> columns) {
    return std::ranges::any_of(columns, [](const Column& column) { return column.shown_elsewhere.has_value(); });
  }

  // A second survey looks at every column, since how the others are spelled may settle one that is ambiguous.
  [[nodiscard]] std::vector<int> fields_surveyed(std::span<const Column> columns) const {
    if (!is_second_survey(columns)) return Projection(columns).fields();
    std::vector<int> fields(width_);
    std::iota(fields.begin(), fields.end(), 0);
    return fields;
  }

  [[nodiscard]] RowTally blank_tally(std::span<const Column> columns) const {
    const std::vector<int> fields = fields_surveyed(columns);
    std::vector<ColumnProfile> profiles(fields.size(), {.checks_digits = false});
    for (const Column& column : columns) {
      if (column.reading == Reading::exact)
        profiles[std::ranges::lower_bound(fields, column.index) - fields.begin()].checks_digits = true;
    }
    return {std::move(profiles)};
  }

  // As many as can each hold the largest piece and its profiles.
  [[nodiscard]] int survey_workers(std::size_t fields) const {
    std::int64_t largest = 1;
    for (std::size_t at = 1; at < boundaries_.size(); ++at)
      largest = std::max(largest, boundaries_[at].offset - boundaries_[at - 1].offset);
    const std::int64_t each = largest + static_cast<std::int64_t>(fields * sizeof(ColumnProfile));
    return static_cast<int>(std::clamp<std::int64_t>(allowance_ / each, 1, thread_count()));
  }

  Piece profile_piece(const Bytes& file, std::size_t index, std::span<const int> fields, SurveyBuffers::Loan& buffer,
                      RowTally& tally) const {
    const std::int64_t offset = boundaries_[index].offset;
    const std::span<char> content = buffer.room_for(boundaries_[index + 1].offset - offset);
    checked<InputError>(ByteReader(file).ReadAt(offset, std::ssize(content), content.data()), file.failure());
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

  // Adds some pieces to `whole`, which must start blank or come from other pieces, and describes each in `pieces`.
  void profile(std::span<Piece* const> pieces, std::span<const Column> columns, RowTally& whole, Crew* crew) const {
    const std::vector<int> fields = fields_surveyed(columns);
    const RowTally blank = blank_tally(columns);
    std::mutex mutex;
    const int workers = survey_workers(fields.size());
    const auto buffers = SurveyBuffers::shared();
    parallel_for_on_workers(std::ssize(pieces), workers, [&](std::int64_t at, int) {
      if (crew != nullptr) crew->throw_if_stopped();
      const Bytes& file = bytes();
      SurveyBuffers::Loan buffer(*buffers, workers);
      RowTally part = blank;
      *pieces[at] = profile_piece(file, pieces[at]->index, fields, buffer, part);
      const std::scoped_lock lock(mutex);
      whole.merge(part);
    });
  }

  const Bytes& bytes() const {
    const std::scoped_lock lock(mutex_);
    if (!bytes_) bytes_ = open_();
    return *bytes_;
  }

  std::string name_;
  std::function<Bytes()> open_;
  mutable std::mutex mutex_;
  mutable std::optional<Bytes> bytes_;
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

OpenedSource open_csv(const InputFile& file, Spool& spool, const CsvOptions& options, WireWriter* notes) {
  OpenedSource opened;
  Bytes bytes = csv::as_utf8(file.bytes, options.encoding, spool, opened.warnings);
  auto layout = csv::Layout::of(bytes, file.format == Format::tsv ? '\t' : ',', options, spool.reader_allowance(),
                                opened.warnings);
  if (notes != nullptr) {
    const bool was_converted = std::tie(bytes.path, bytes.spill, bytes.spill_offset, bytes.held) !=
                               std::tie(file.bytes.path, file.bytes.spill, file.bytes.spill_offset, file.bytes.held);
    layout.write(notes->put(was_converted).put(bytes.size));
  }
  opened.source = std::make_unique<csv::CsvSource>(
      bytes.name, [bytes] { return bytes; }, layout, options, spool.reader_allowance());
  opened.column_names = std::move(layout.names);
  return opened;
}

OpenedSource reopen_csv(WireReader& notes, const std::string& name, std::function<Bytes()> open, Spool& spool,
                        const CsvOptions& options) {
  const bool was_converted = notes.get<char>() != 0;
  auto layout = csv::Layout::read(notes, notes.get<std::int64_t>());
  const auto open_as_utf8 = [was_converted, open = std::move(open), &spool, &options] {
    std::vector<std::string> given_already;
    return was_converted ? csv::as_utf8(open(), options.encoding, spool, given_already) : open();
  };
  auto source = std::make_unique<csv::CsvSource>(name, open_as_utf8, layout, options, spool.reader_allowance());
  return {std::move(source), std::move(layout.names)};
}

}  // namespace fanfold::table
