#include "table/csv/records.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "table/keys/hash.h"

namespace fanfold::table::csv {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
bool is_padding(char byte, char delimiter) { return (byte == ' ' || byte == '\t') && byte != delimiter; }

// The first delimiter or line end from `at` on, or the end. Looks at eight bytes at a time.
[[gnu::always_inline]] inline std::size_t find_separator(std::string_view content, std::size_t at, char delimiter) {
  constexpr std::uint64_t kOnes = 0x0101010101010101U;
  for (; at + 8 <= content.size(); at += 8) {
    const std::uint64_t word = load_word(content.data() + at);
    const auto first_match = [word](unsigned char byte) {
      const std::uint64_t difference = word ^ (kOnes * byte);
      return (difference - kOnes) & ~difference & (kOnes << 7U);
    };
    const std::uint64_t matches = first_match(delimiter) | first_match('\n') | first_match('\r');
    if (matches != 0) return at + (std::countr_zero(matches) / 8);
  }
  while (at < content.size() && content[at] != delimiter && !is_line_end(content[at])) ++at;
  return at;
}

std::size_t closing_quote(std::string_view content, std::size_t opening) {
  std::size_t at = content.find('"', opening + 1);
  while (at != kNowhere && at + 1 < content.size() && content[at + 1] == '"') at = content.find('"', at + 2);
  return at;
}

}  // namespace

std::int64_t count_line_ends(std::string_view bytes, char previous) {
  if (bytes.empty()) return 0;
  const auto ends_line = [](char before, char byte) { return (byte == '\r') | ((byte == '\n') & (before != '\r')); };
  std::int64_t count = ends_line(previous, bytes.front());
  for (std::size_t at = 1; at < bytes.size(); ++at) count += ends_line(bytes[at - 1], bytes[at]);
  return count;
}

std::string line_of(std::int64_t line, std::string_view file) { return text("line {} of {}", line, file); }

std::string Document::place(std::size_t offset) const {
  return line_of(first_line + count_line_ends(content.substr(0, offset)), name);
}

std::int64_t LineCounter::line_at(std::string_view field) {
  const char* place = field.data();
  if (place > counted_to_) line_ += count_line_ends({std::exchange(counted_to_, place), place});
  return line_;
}

std::size_t Document::record_boundary(std::size_t begin, std::size_t bytes) const {
  const auto opens_field = [&](std::size_t quote) {
    while (quote > begin && is_padding(content[quote - 1], delimiter)) --quote;
    return quote == begin || content[quote - 1] == delimiter || is_line_end(content[quote - 1]);
  };
  // Only the quotes need visiting to know whether a line end is within a field.
  std::size_t line_end = find_separator(content, std::min(begin + bytes, content.size()), '\n');
  for (std::size_t at = begin;; ++at) {
    if (at > line_end) line_end = find_separator(content, at, '\n');
    at = content.substr(0, line_end).find('"', at);
    if (at == kNowhere) return std::min(line_end + (content.substr(line_end, 2) == "\r\n" ? 2 : 1), content.size());
    if (opens_field(at)) at = closing_quote(content, at);
    if (at == kNowhere) return content.size();
  }
}

std::string_view Field::unescaped(std::string& scratch) const {
  if (!quoted || raw.find('"') == kNowhere) return raw;
  scratch.clear();
  for (std::size_t at = 0; at < raw.size(); at += raw[at] == '"' ? 2 : 1) scratch += raw[at];
  return scratch;
}

RecordReader::RecordReader(const Document& document, std::size_t begin, std::size_t end)
    : document_(document), content_(document.content.substr(0, end)), delimiter_(document.delimiter), at_(begin) {}

inline void RecordReader::skip_padding() {
  while (at_ < content_.size() && is_padding(content_[at_], delimiter_)) ++at_;
}

inline Field RecordReader::read_plain() {
  const std::size_t begin = at_;
  std::size_t end = at_ = find_separator(content_, begin, delimiter_);
  while (end > begin && is_padding(content_[end - 1], delimiter_)) --end;
  return {{content_.data() + begin, end - begin}, false};
}

Field RecordReader::read_quoted() {
  const std::size_t opening = at_;
  const std::size_t closing = closing_quote(content_, opening);
  if (closing == kNowhere) fail<InputError>("{} opens a quote that is never closed", document_.place(opening));
  at_ = closing + 1;
  skip_padding();
  if (at_ < content_.size() && content_[at_] != delimiter_ && !is_line_end(content_[at_])) {
    fail<InputError>(
        "{} has a quoted field with more text after its closing quote; a quote within a quoted field "
        "must be doubled",
        document_.place(opening));
  }
  return {content_.substr(opening + 1, closing - opening - 1), true};
}

void RecordReader::read_record() {
  record_begin_ = at_;
  filled_width_ = 0;
  fields_.clear();
  bool more = true;
  while (more) {
    skip_padding();
    Field& field = fields_.emplace_back();
    field = at_ < content_.size() && content_[at_] == '"' ? read_quoted() : read_plain();
    if (!field.raw.empty()) filled_width_ = fields_.size();
    more = at_ < content_.size() && content_[at_] == delimiter_;
    if (more) ++at_;
  }
}

bool RecordReader::next() {
  do {
    while (at_ < content_.size() && is_line_end(content_[at_])) ++at_;
    if (at_ == content_.size()) return false;
    read_record();
    if (filled_width_ == 0 && fields_.size() > 1) ++empty_records_;
  } while (filled_width_ == 0);
  return true;
}

}  // namespace fanfold::table::csv
