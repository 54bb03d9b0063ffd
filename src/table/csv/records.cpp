#include "table/csv/records.h"

#include <algorithm>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "table/csv/separators.h"

namespace fanfold::table::csv {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
// A field of one byte takes dozens in memory, so the limit on a row's bytes is not enough.
constexpr std::size_t kMostFields = 2'000'000;

bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
bool is_padding(char byte, char delimiter) { return (byte == ' ' || byte == '\t') && byte != delimiter; }
// True of padding and the quote, and of little else.
bool may_be_syntax(char byte) { return static_cast<unsigned char>(byte) <= '"'; }

std::size_t find_line_end(std::string_view content, std::size_t from) { return Separators(content, '\n', from).take(); }

std::string_view without_padding(std::string_view field, char delimiter) {
  while (!field.empty() && is_padding(field.front(), delimiter)) field.remove_prefix(1);
  while (!field.empty() && is_padding(field.back(), delimiter)) field.remove_suffix(1);
  return field;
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
  std::size_t line_end = find_line_end(content, std::min(begin + bytes, content.size()));
  for (std::size_t at = begin;; ++at) {
    if (at > line_end) line_end = find_line_end(content, at);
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

Field RecordReader::read_quoted(std::size_t opening) {
  const std::size_t closing = closing_quote(content_, opening);
  if (closing == kNowhere) fail<InputError>("{} opens a quote that is never closed", document_.place(opening));
  at_ = closing + 1;
  while (at_ < content_.size() && is_padding(content_[at_], delimiter_)) ++at_;
  if (at_ < content_.size() && content_[at_] != delimiter_ && !is_line_end(content_[at_])) {
    fail<InputError>(
        "{} has a quoted field with more text after its closing quote; a quote within a quoted field "
        "must be doubled",
        document_.place(opening));
  }
  return {content_.substr(opening + 1, closing - opening - 1), true};
}

void RecordReader::read_record() {
  // Copies, which can stay in registers while fields are stored.
  const std::string_view content = content_;
  const char delimiter = delimiter_;
  Separators separators(content, delimiter, at_);
  std::size_t begin = record_begin_ = at_;
  std::size_t width = 0;
  for (bool more = true; more; ++width) {
    std::size_t end = separators.take();
    if (width == fields_.size()) [[unlikely]] {
      if (width == kMostFields)
        fail<InputError>("{} has more than {}", document_.place(record_begin_), counted(kMostFields, "field"));
      fields_.emplace_back();
    }
    Field& field = fields_[width];
    field.raw = {content.data() + begin, end - begin};
    field.quoted = false;
    if (begin < end && (may_be_syntax(content[begin]) || may_be_syntax(content[end - 1]))) [[unlikely]] {
      field.raw = without_padding(field.raw, delimiter);
      if (field.raw.starts_with('"')) {
        field = read_quoted(field.raw.data() - content.data());
        if (at_ != end) {
          separators.restart(at_);
          end = separators.take();
        }
      }
    }
    more = end < content.size() && content[end] == delimiter;
    begin = end + 1;
  }
  at_ = begin - 1;
  width_ = width;
  while (width > 0 && fields_[width - 1].raw.empty()) --width;
  filled_width_ = width;
}

bool RecordReader::next() {
  do {
    while (at_ < content_.size() && is_line_end(content_[at_])) ++at_;
    if (at_ == content_.size()) return false;
    read_record();
    if (filled_width_ == 0 && width_ > 1) ++empty_records_;
  } while (filled_width_ == 0);
  return true;
}

}  // namespace fanfold::table::csv
