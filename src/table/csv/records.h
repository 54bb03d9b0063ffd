#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Delimited text as records of fields. Lines end with LF, CRLF or CR. A quote opens a field only at its start; within
// one, a doubled quote stands for a quote, and delimiters and line ends are content. Spaces around a field are not.
namespace fanfold::table::csv {

// CRLF counts at its CR, so that text can be counted in parts. `previous` is the byte before `bytes`.
std::int64_t count_line_ends(std::string_view bytes, char previous = 0);

// "line 7 of `a.csv`"
std::string line_of(std::int64_t line, std::string_view file);

// A stretch of a file, from the start of a record.
struct Document {
  // Slow, so only for messages.
  [[nodiscard]] std::string place(std::size_t offset) const;
  // The start of the first record that begins `bytes` or more after `begin`, which is itself the start of one.
  [[nodiscard]] std::size_t record_boundary(std::size_t begin, std::size_t bytes) const;

  std::string_view name;
  std::string_view content;
  char delimiter = ',';
  std::int64_t first_line = 1;
};

// The lines of places in a document, which must be asked for in order.
class LineCounter {
 public:
  explicit LineCounter(const Document& document) : counted_to_(document.content.data()), line_(document.first_line) {}

  // Where a field's text starts.
  std::int64_t line_at(std::string_view field);

 private:
  const char* counted_to_;
  std::int64_t line_;
};

struct Field {
  // With doubled quotes made single, in `scratch` if there are any.
  [[nodiscard]] std::string_view unescaped(std::string& scratch) const;

  std::string_view raw;  // within the document, without the enclosing quotes
  bool quoted = false;
};

class RecordReader {
 public:
  // `begin` and `end` are record boundaries. The document must outlive the reader.
  RecordReader(const Document& document, std::size_t begin, std::size_t end);

  // Moves to the next record that has anything in it. Throws InputError for a misplaced quote.
  bool next();

  [[nodiscard]] std::span<const Field> fields() const { return {fields_.data(), width_}; }
  // The fields up to the last one that is not empty.
  [[nodiscard]] std::size_t filled_width() const { return filled_width_; }
  [[nodiscard]] std::size_t record_begin() const { return record_begin_; }
  [[nodiscard]] std::size_t record_end() const { return at_; }
  // The records passed over so far that had delimiters and nothing else.
  [[nodiscard]] std::int64_t empty_records() const { return empty_records_; }

 private:
  void read_record();
  // Leaves `at_` at the separator that follows.
  Field read_quoted(std::size_t opening);

  const Document& document_;
  std::string_view content_;  // up to `end`
  char delimiter_;
  std::size_t at_;
  std::size_t record_begin_ = 0;
  std::size_t width_ = 0;
  std::size_t filled_width_ = 0;
  std::int64_t empty_records_ = 0;
  std::vector<Field> fields_;  // as long as the widest record so far
};

}  // namespace fanfold::table::csv
