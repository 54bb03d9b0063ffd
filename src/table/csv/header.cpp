#include "table/csv/header.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <utility>

#include "base/counted.h"
#include "base/error.h"

namespace fanfold::table::csv {
namespace {

// The number of fields that most of the first records have.
struct UsualWidth {
  std::size_t records = 0;
  std::size_t fields = 0;
};

UsualWidth usual_width(const Document& document, std::size_t begin) {
  constexpr int kRecordsSampled = 200;
  std::map<std::size_t, std::size_t> records_by_width;
  RecordReader reader(document, begin, document.content.size());
  try {
    for (int record = 0; record < kRecordsSampled && reader.next(); ++record)
      ++records_by_width[reader.fields().size()];
  } catch (const InputError&) {
    // The wrong delimiter makes quotes look misplaced. If one really is, reading the file will say so.
    ++records_by_width[0];
  }
  UsualWidth usual;
  for (const auto& [fields, records] : records_by_width) {
    if (records >= usual.records) usual = {records, fields};
  }
  return usual;
}

char sniff_delimiter(Document document, std::size_t begin) {
  char best = document.delimiter;
  std::pair<std::size_t, std::size_t> best_score{0, 0};
  for (const char candidate : {document.delimiter, ',', '\t', ';', '|'}) {
    document.delimiter = candidate;
    const UsualWidth usual = usual_width(document, begin);
    if (const std::pair score{usual.records, usual.fields}; usual.fields > 1 && score > best_score) {
      best = candidate;
      best_score = score;
    }
  }
  return best;
}

std::size_t after_lines(std::string_view content, std::int64_t lines) {
  std::size_t at = 0;
  for (; lines > 0 && at < content.size(); --lines) {
    at = std::min(content.find_first_of("\r\n", at), content.size());
    at += content.substr(at, 2) == "\r\n" ? 2 : 1;
  }
  return std::min(at, content.size());
}

// Spreadsheets name the delimiter in a first line such as "sep=;".
bool declares_delimiter(std::string_view content) {
  return content.starts_with("sep=") && content.size() > 5 && (content[5] == '\r' || content[5] == '\n');
}

}  // namespace

Header read_header(Document& document, const CsvOptions& options, std::vector<std::string>& warnings) {
  const bool declared = declares_delimiter(document.content);
  const std::size_t begin = after_lines(document.content, std::max<std::int64_t>(options.skip_lines, declared ? 1 : 0));
  if (options.delimiter != 0) {
    document.delimiter = options.delimiter;
  } else {
    document.delimiter = declared ? document.content[4] : sniff_delimiter(document, begin);
  }

  const std::size_t usual_fields = usual_width(document, begin).fields;
  RecordReader reader(document, begin, document.content.size());
  if (!reader.next()) return {};
  const std::size_t first_begin = reader.record_begin();
  const auto is_title = [&] {
    return usual_fields > 1 && (reader.filled_width() == 1 || (reader.fields().size() != usual_fields &&
                                                               reader.fields().front().raw.starts_with('#')));
  };
  while (is_title()) {
    if (!reader.next()) fail<InputError>("{} has no header that names more than one column", document.name);
  }
  if (reader.record_begin() != first_begin) {
    warnings.push_back(
        text("{} is taken for the header, and the titles above it are skipped", document.place(reader.record_begin())));
  }

  Header header{.body_begin = reader.record_end()};
  std::string scratch;
  for (const Field& field : reader.fields().first(reader.filled_width())) {
    header.names.emplace_back(field.raw.empty() ? text("column_{}", header.names.size() + 1)
                                                : field.unescaped(scratch));
  }
  // If this is not the header, saying so now is of more use than saying that its columns are not the ones wanted.
  for (int record = 0; record < 20 && reader.next(); ++record) check_width(document, reader, header.names.size());
  return header;
}

std::optional<std::size_t> final_row_of_totals(const Document& document, const Header& header) {
  constexpr std::array<std::string_view, 4> kLabels{"total", "totals", "grand total", "sum"};
  constexpr std::size_t kLongestLabel = 12;
  const std::string_view content = document.content;
  const std::size_t last_filled = content.find_last_not_of(std::string{' ', '\r', '\n', document.delimiter});
  const std::size_t begin = content.find_last_of("\r\n", last_filled) + 1;
  if (begin < header.body_begin) return std::nullopt;
  std::string label;
  for (const char letter : content.substr(begin, kLongestLabel + 2)) {
    if (letter == document.delimiter) break;
    if (letter != '"' && letter != ':') label += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return std::ranges::count(kLabels, label) > 0 ? std::optional(begin) : std::nullopt;
}

void check_width(const Document& document, const RecordReader& reader, std::size_t columns) {
  if (reader.fields().size() >= columns && reader.filled_width() <= columns) [[likely]] {
    return;
  }
  fail<InputError>(
      "{} has {}, but the header has {}\n  help: quote a field that holds the delimiter, or pass "
      "--delimiter, or --skip-lines for lines above the header",
      document.place(reader.record_begin()), counted(std::ssize(reader.fields()), "field"), columns);
}

}  // namespace fanfold::table::csv
