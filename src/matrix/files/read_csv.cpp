#include <algorithm>
#include <exception>
#include <limits>

#include "base/parallel.h"
#include "matrix/files/formats.h"
#include "matrix/number_text.h"
#include "matrix/split/split.h"

namespace fanfold::files {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kNowhere = std::string_view::npos;

// Lines that one thread parses, and the rows that they become.
struct Chunk {
  Lines lines;
  Index first_row = 0;
  Index rows = 0;
  bool uses_last_column = false;
  std::exception_ptr error;
};

// Where the first quoted text of `line` ends. Two quotes together stand for one.
std::size_t closing_quote(std::string_view line) {
  std::size_t at = line.find('"', line.find('"') + 1);
  while (at != kNowhere && line.substr(at).starts_with(R"("")")) at = line.find('"', at + 2);
  return at;
}

class CsvReader {
 public:
  explicit CsvReader(const Description& description) : csv_(description) {}

  Matrix read(std::span<const TextFile> parts) {
    for (const TextFile& part : parts) note_first_line(part);
    if (!cols_) cols_ = csv_.cols;
    if (!cols_) fail<InputError>("`{}` holds no rows", parts.front().path);
    if (*cols_ == 0) return Matrix::uninitialized(csv_.rows.value_or(0), 0);
    Matrix matrix = read_rows(parts, *cols_);
    if (matrix.rows() > 0 && !uses_last_column()) refuse_empty_last_column(parts.front().path, matrix.cols());
    return matrix;
  }

  Matrix read(TextShare& share) {
    note_first_line(share.head);
    has_first_row_ = share.holds_head;
    Matrix part = Matrix::uninitialized(0, 0);
    with_first_error(share.ranks, [&] { part = read_rows(share.slices, cols_.value_or(0)); });
    share.slices.clear();
    Matrix matrix = split::from_consecutive_rows(share.ranks, part);
    if (share.ranks.sum(uses_last_column() ? 1 : 0) == 0 && matrix.rows() > 0)
      refuse_empty_last_column(share.head.path, matrix.cols());
    return matrix;
  }

 private:
  Matrix read_rows(std::span<const TextFile> parts, Index cols) {
    for (const TextFile& part : parts) add_part(part);
    parallel_for(std::ssize(chunks_), [&](Index i) { count_rows(chunks_[i]); });
    Index rows = 0;
    for (Chunk& chunk : chunks_) chunk.first_row = std::exchange(rows, rows + chunk.rows);

    Matrix matrix = Matrix::uninitialized(rows, cols);
    double* cells = matrix.mutable_data();
    parallel_for(std::ssize(chunks_), [&](Index i) { parse(chunks_[i], cells); });
    // The first bad line is reported, whichever thread met one first.
    for (const Chunk& chunk : chunks_) {
      if (chunk.error) std::rethrow_exception(chunk.error);
    }
    return matrix;
  }

  [[nodiscard]] bool uses_last_column() const { return std::ranges::any_of(chunks_, &Chunk::uses_last_column); }

  void refuse_empty_last_column(const std::string& path, Index cols) const {
    if (csv_.cols || expects_empty_fields()) return;
    fail<InputError>(
        "`{}`: column {} is empty on every line; remove the last separator, or pass default=0 to read it as zeros",
        path, cols);
  }

  // Spreadsheets leave rows and a last column of empty fields, which must not turn into zeros unasked.
  [[nodiscard]] bool expects_empty_fields() const {
    return csv_.fill_value || std::ranges::count(csv_.missing, "") > 0;
  }

  // Calls `visit` with each field, trimmed and out of its quotes, and returns how many there are.
  template <class Visit>
  Index for_each_field(std::string_view line, Visit visit) const {
    if (csv_.separator == " " && !csv_.cols) line = trimmed(line);
    for (Index count = 1;; ++count) {
      std::size_t end = find_separator(line, 0);
      std::string_view field = trimmed(line.substr(0, end));
      if (field.starts_with('"')) {
        end = find_separator(line, closing_quote(line));
        field = trimmed(line.substr(0, end));
        if (field.size() > 1 && field.ends_with('"')) field = trimmed(field.substr(1, field.size() - 2));
      }
      visit(field, count - 1);
      if (end == kNowhere) return count;
      line.remove_prefix(end + csv_.separator.size());
    }
  }

  [[nodiscard]] std::size_t find_separator(std::string_view line, std::size_t from) const {
    return csv_.separator.size() == 1 ? line.find(csv_.separator[0], from) : line.find(csv_.separator, from);
  }

  [[nodiscard]] Index count_fields(std::string_view line) const {
    return for_each_field(line, [](std::string_view /*field*/, Index /*col*/) {});
  }

  void note_first_line(const TextFile& part) {
    Lines first(part);
    if (cols_ || !first.next_filled()) return;
    cols_ = count_fields(first.line());
    if (csv_.header) header_ = first.line();
  }

  // The first part has the header. A later one may repeat it.
  void add_part(const TextFile& part) {
    Lines lines(part);
    if (Lines first = lines; csv_.header && part.starts_file && first.next_filled() && first.line() == header_)
      lines = first;
    if (!csv_.rows && part.ends_file) lines.drop_final_blanks();
    while (!lines.at_end()) chunks_.push_back({lines.take_chunk(kChunkBytes)});
  }

  // A blank line is a row only where it can be one of empty fields.
  bool next_row(Lines& lines) const {
    while (lines.next()) {
      if (cols_ == 1 || !trimmed(lines.line()).empty()) return true;
      if (csv_.rows && count_fields(lines.line()) == cols_) return true;
    }
    return false;
  }

  void count_rows(Chunk& chunk) const {
    for (Lines lines = chunk.lines; next_row(lines);) ++chunk.rows;
  }

  void parse(Chunk& chunk, double* cells) const {
    const Index cols = cols_.value_or(0);
    try {
      Index row = chunk.first_row;
      bool uses_last_column = false;
      for (Lines lines = chunk.lines; next_row(lines); ++row) {
        Index last_filled = -1;
        const Index count = for_each_field(lines.line(), [&](std::string_view field, Index col) {
          if (!field.empty()) last_filled = col;
          if (col < cols) cells[(row * cols) + col] = number(field, lines, row, col);
        });
        if (count != cols) lines.reject("the number of fields is {}, but on the first line it is {}", count, cols);
        if (last_filled < 0 && !csv_.rows && !expects_empty_fields()) {
          lines.reject("every field is empty; remove the line, or pass default=0 to read it as zeros");
        }
        if (last_filled == cols - 1) uses_last_column = true;
      }
      chunk.uses_last_column = uses_last_column;
    } catch (const InputError&) {
      chunk.error = std::current_exception();
    }
  }

  [[nodiscard]] double number(std::string_view field, const Lines& lines, Index row, Index col) const {
    if (std::ranges::find(csv_.missing, field) != csv_.missing.end()) return std::numeric_limits<double>::quiet_NaN();
    if (field.empty()) {
      if (!csv_.fill) lines.reject("field {} is empty, and `fill` is FALSE", col + 1);
      return csv_.fill_value.value_or(0);
    }
    if (const auto parsed = parse_real(field)) return *parsed;
    lines.reject("field {} is {}, which is not a number{}", col + 1, in_quotes(field), advice(field, row));
  }

  [[nodiscard]] std::string advice(std::string_view field, Index row) const {
    for (const std::string_view other : {";", "\t", "|", ",", " "}) {
      const bool splits = other != csv_.separator && field.find(other) != kNowhere;
      if (splits && (cols_ == 1 || other == ";") && (other != " " || parse_real(field.substr(0, field.find(' '))))) {
        return text("; if {0} separates the fields, pass sep={0}", in_quotes(other));
      }
    }
    if (row == 0 && has_first_row_ && !csv_.header) return "; if this line is a header, pass header=TRUE";
    if (field.find_first_of("0123456789") != kNowhere) return "; write numbers like -1234.5";
    return text("; if it marks a missing value, pass naStrings={}", in_quotes(field));
  }

  const Description& csv_;
  std::optional<Index> cols_;
  std::string_view header_;
  bool has_first_row_ = true;
  std::vector<Chunk> chunks_;
};

}  // namespace

Matrix read_csv(std::span<const TextFile> parts, const Description& description) {
  return CsvReader(description).read(parts);
}

Matrix read_csv(TextShare share, const Description& description) { return CsvReader(description).read(share); }

}  // namespace fanfold::files
