#include "table/csv/header.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <tuple>

#include "base/counted.h"
#include "base/error.h"
#include "table/csv/cells.h"

namespace fanfold::table::csv {
namespace {

// What a record looks like.
struct Outline {
  std::size_t begin;
  std::size_t fields;
  std::size_t filled_width;
  std::size_t words = 0;   // cells of text
  std::size_t values = 0;  // numbers, dates and booleans
  bool is_comment = false;
  bool follows_gap = false;  // an empty line or row
};

std::vector<Outline> outline(const Document& document, const CsvOptions& options) {
  constexpr std::size_t kFieldsSampled = 50;
  std::vector<Outline> records;
  RecordReader reader(document, 0, document.content.size());
  try {
    for (std::size_t end = 0; records.size() < kRecordsSampled && reader.next(); end = reader.record_end()) {
      Outline record{reader.record_begin(), reader.fields().size(), reader.filled_width()};
      for (const Field& field : reader.fields()) {
        if (field.raw.empty()) continue;
        const CellKind kind = classify(field, options).kind;
        ++(kind >= CellKind::boolean && kind != CellKind::text ? record.values : record.words);
        if (record.words + record.values == kFieldsSampled) break;
      }
      record.is_comment = reader.fields().front().raw.starts_with('#');
      record.follows_gap = count_line_ends(document.content.substr(end, record.begin - end)) > 1;
      records.push_back(record);
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // The wrong delimiter makes quotes look misplaced. If one really is, reading the file will say so.
  }
  return records;
}

// How the first records make a table.
struct Shape {
  std::size_t header = 0;  // its place among them
  std::size_t columns = 0;
};

std::size_t usual_fields(std::span<const Outline> records) {
  std::map<std::size_t, std::size_t> records_by_width;
  for (const Outline& record : records) ++records_by_width[record.fields];
  // Titles may outnumber the rows of a small table, but they do not come last.
  if (records.size() > 2 && records.back().fields > 1 && records.back().fields == records[records.size() - 2].fields)
    records_by_width.erase(1);
  return std::ranges::max_element(records_by_width, {},
                                  [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

bool fits(const Outline& record, std::size_t columns) {
  return record.fields >= columns && record.filled_width <= columns;
}

// Lines of several cells, such as "Exported by,Ann", are titles only if a line that spans the table comes after them,
// and is plainly a header. Otherwise the first could be a header that lacks a name.
std::size_t below_wide_titles(std::span<const Outline> records, std::size_t first, std::size_t span) {
  constexpr std::size_t kMostTitles = 50;
  if (records[first].filled_width == span) return first;
  for (std::size_t at = first + 1; at + 1 < records.size() && at <= kMostTitles; ++at) {
    const Outline& record = records[at];
    if (record.filled_width != span) continue;
    const auto body = records.subspan(at + 1);
    const bool heads_values = std::ranges::count(body, 0, &Outline::values) <= std::ssize(body) / 2;
    const bool stands_out = record.values == 0 && heads_values;
    // A header with more names than the rows below it fill is still the header.
    const bool is_header_already = fits(record, records[first].filled_width) && records[first].fields == record.fields;
    const bool is_set_apart = record.follows_gap && record.words > 0 && record.values <= body.front().values &&
                              (at > first + 1 || records[first].filled_width + 1 < span) && !body.front().follows_gap;
    return !is_header_already && (stands_out || is_set_apart) ? at : first;
  }
  return first;
}

Shape shape_of(std::span<const Outline> records) {
  const std::size_t fields = usual_fields(records);
  std::vector<std::size_t> widths;
  for (const Outline& record : records) {
    if (record.fields == fields) widths.push_back(record.filled_width);
  }
  std::ranges::sort(widths);
  const std::size_t span = widths.back();
  const auto is_title = [&](const Outline& record) {
    const bool is_lone_cell = record.words + record.values == 1 && record.filled_width < span;
    return is_lone_cell || (record.is_comment && record.fields != fields);
  };
  const auto first = static_cast<std::size_t>(std::ranges::find_if_not(records, is_title) - records.begin());
  const std::size_t header = below_wide_titles(records, first, span);
  // Its last names may be blank, if most rows have something there.
  const std::size_t mostly_filled = std::min(records[header].fields, widths[widths.size() / 2]);
  return {header, std::max(records[header].filled_width, mostly_filled)};
}

// `records` were split at commas, which makes such a column look like a table with a title.
bool is_column_of_decimal_commas(std::span<const Outline> records) {
  const auto numbers =
      std::ranges::count_if(records, [](const Outline& record) { return record.fields == 2 && record.values == 2; });
  return records.front().fields == 1 && numbers > 0 &&
         numbers + std::ranges::count(records, 1, &Outline::fields) == std::ssize(records);
}

std::string name_in(const Field& field) {
  constexpr std::array<std::string_view, 4> kSpaces{" ", "\t", "\u00a0", "\ufeff"};
  std::string scratch;
  std::string_view name = field.unescaped(scratch);
  for (std::size_t before = 0; before != name.size();) {
    before = name.size();
    for (const std::string_view space : kSpaces) {
      if (name.starts_with(space)) name.remove_prefix(space.size());
      if (name.ends_with(space)) name.remove_suffix(space.size());
    }
  }
  return std::string(name);
}

}  // namespace

HeaderPrint::HeaderPrint(std::span<const Field> fields, bool looks_like_data)
    : width_(fields.size()), hash_(hash_of(fields)), could_be_data_(looks_like_data || fields.size() == 1) {
  for (std::size_t at = 0; at < fields.size(); ++at) {
    if (!fields[at].raw.empty()) last_named_ = at;
  }
  last_name_ = fields[last_named_].raw;
}

HeaderPrint::HeaderPrint(WireReader& reader, std::size_t columns)
    : width_(reader.get<std::size_t>()),
      last_named_(reader.get<std::size_t>()),
      last_name_(reader.get_text()),
      hash_(reader.get<std::size_t>()),
      could_be_data_(reader.get<char>() != 0) {
  reader.require(width_ <= columns && last_named_ < std::max<std::size_t>(width_, 1));
}

void HeaderPrint::write(WireWriter& writer) const {
  writer.put(width_).put(last_named_).put_text(last_name_).put(hash_).put(could_be_data_);
}

std::size_t HeaderPrint::hash_of(std::span<const Field> fields) {
  std::string names;
  for (const Field& field : fields) {
    std::string name = name_in(field);
    // After a byte-order mark, quotes are not seen as such.
    std::erase(name, '"');
    names.append(name).push_back('\n');
  }
  return std::hash<std::string>{}(names);
}

char sniff_delimiter(Document start, const CsvOptions& options) {
  char best = start.delimiter;
  std::tuple<std::int64_t, double> best_score{-1, 0};
  // Commas are common within names and numbers, so in a tie they are the least likely to be the delimiter.
  for (const char candidate : {start.delimiter == ',' ? ';' : start.delimiter, '\t', ';', '|', ','}) {
    start.delimiter = candidate;
    const std::vector<Outline> records = outline(start, options);
    if (records.empty()) continue;
    const auto [header, columns] = shape_of(records);
    if (candidate == ',' && std::get<0>(best_score) < 0 && is_column_of_decimal_commas(records)) return ';';
    if (records[header].fields == 1) continue;
    const auto table = std::span(records).subspan(header);
    const std::int64_t fitting =
        std::ranges::count_if(table, [&](const Outline& record) { return fits(record, columns); });
    // One line among many is no sign of a delimiter.
    if (candidate != ',' && fitting == 1 && records.size() > 1 && usual_fields(records) == 1) continue;
    const Outline& last = table.back();
    const std::tuple score{fitting, static_cast<double>(last.values) / static_cast<double>(last.words + last.values)};
    if (score > best_score) std::tie(best, best_score) = std::tie(candidate, score);
  }
  return best;
}

Header read_header(const Document& start, const CsvOptions& options, std::vector<std::string>& warnings) {
  const std::vector<Outline> records = outline(start, options);
  const Shape shape = records.empty() ? Shape{} : shape_of(records);
  RecordReader reader(start, records.empty() ? 0 : records[shape.header].begin, start.content.size());
  if (!reader.next()) return {};
  const std::string place = start.place(reader.record_begin());
  if (shape.header > 0) warnings.push_back(place + " is taken for the header, and the titles above it are skipped");
  if (records[shape.header].words == 0)
    warnings.push_back(place + " is taken for the header, though it looks like data");

  Header header{.names = names_in(reader.fields().first(shape.columns)),
                .begin = reader.record_begin(),
                .body_begin = reader.record_end(),
                .print = {reader.fields().first(shape.columns), records[shape.header].words == 0}};
  // If this is not the header, saying so now is of more use than saying that its columns are not the ones wanted.
  constexpr std::size_t kRecordsChecked = 20;
  for (std::size_t at = shape.header + 1; at < std::min(records.size(), kRecordsChecked) && reader.next(); ++at) {
    check_width(start, reader, header.names.size());
  }
  return header;
}

std::vector<std::string> names_in(std::span<const Field> header) {
  std::vector<std::string> names;
  for (const Field& field : header) {
    names.push_back(name_in(field));
    if (names.back().empty()) names.back() = text("column_{}", names.size());
  }
  return names;
}

bool is_row_of_totals(const Field& first_field) {
  constexpr std::array<std::string_view, 4> kLabels{"total", "totals", "grand total", "sum"};
  constexpr std::size_t kLongestLabel = 12;
  std::string label;
  for (const unsigned char letter : first_field.raw.substr(0, kLongestLabel + 1)) {
    if (letter != ':') label += static_cast<char>(std::tolower(letter));
  }
  return std::ranges::count(kLabels, label) > 0;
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
