#include "table/csv/layout.h"

#include <algorithm>

#include "base/error.h"
#include "table/csv/header.h"
#include "table/csv/records.h"

namespace fanfold::table::csv {
namespace {

constexpr std::int64_t kPieceBytes = std::int64_t{2} << 20;
constexpr std::int64_t kUsualSlack = std::int64_t{1} << 16;

// A place in a file that moves forward.
class Walk {
 public:
  Walk(const Bytes& file, std::int64_t longest_record) : file_(file), longest_record_(longest_record) {}

  [[nodiscard]] Layout::Boundary place() const { return place_; }
  [[nodiscard]] bool at_end() const { return place_.offset == file_.bytes().size; }

  // Valid until the next call.
  std::string_view peek(std::int64_t bytes) {
    window_.reset();
    window_ = file_.read(place_.offset, bytes);
    return std::string_view(*window_);
  }

  // `passed` is the start of what was last peeked at.
  void pass(std::string_view passed) {
    place_ = {place_.offset + std::ssize(passed), place_.line + count_line_ends(passed, previous_)};
    if (!passed.empty()) previous_ = passed.back();
  }

  void pass_lines(std::int64_t lines) {
    for (const std::int64_t first = place_.line; place_.line - first < lines && !at_end();) {
      const std::string_view block = peek(kUsualSlack / 16);
      pass(block.substr(0, std::min(block.find_first_of("\r\n"), block.size() - 1) + 1));
    }
    if (previous_ == '\r' && peek(1) == "\n") pass("\n");
  }

  // Whole lines, and enough of them to find the header in.
  std::string_view peek_at_first_lines() {
    for (std::int64_t bytes = kUsualSlack;; bytes *= 2) {
      const std::string_view block = peek(bytes);
      if (std::ssize(block) < bytes) return block;
      const std::int64_t wanted = bytes < kPieceBytes ? kRecordsSampled : 2;
      if (count_line_ends(block) >= wanted) return block.substr(0, block.find_last_of("\r\n") + 1);
      require_room(bytes / 2);
    }
  }

  // Passes the records that begin within kPieceBytes.
  void pass_piece(char delimiter) {
    for (std::int64_t slack = kUsualSlack;; slack *= 2) {
      const std::string_view block = peek(kPieceBytes + slack);
      const std::size_t end = Document{{}, block, delimiter}.record_boundary(0, kPieceBytes);
      if (end < block.size() || std::ssize(block) < kPieceBytes + slack) return pass(block.substr(0, end));
      require_room(slack, delimiter);
    }
  }

 private:
  void require_room(std::int64_t record_bytes, char delimiter = ',') const {
    if (record_bytes < longest_record_) return;
    const Document document{file_.bytes().name, std::string_view(*window_), delimiter, place_.line};
    std::size_t begin = 0;
    for (std::size_t next = 0; next < document.content.size(); next = document.record_boundary(begin, 0)) begin = next;
    fail<InputError>(
        "{} starts a row of over {} MiB; a quote in it may never be closed, or else it needs more --memory",
        document.place(begin), longest_record_ >> 20);
  }

  ByteReader file_;
  std::int64_t longest_record_;
  Layout::Boundary place_{0, 1};
  char previous_ = 0;
  std::shared_ptr<arrow::Buffer> window_;
};

// Spreadsheets name the delimiter in a first line such as "sep=;", and may quote it when they save the file again.
char declared_delimiter(std::string_view start) {
  std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() < 5 || !(line.starts_with("sep=") || line.starts_with("SEP="))) return 0;
  const bool is_usable = line[4] != '"' && static_cast<unsigned char>(line[4]) < 0x80;
  return is_usable && line.find_first_not_of(line[4], 4) == std::string_view::npos ? line[4] : '\0';
}

}  // namespace

Layout Layout::of(const Bytes& file, char likely_delimiter, const CsvOptions& options, std::int64_t longest_record,
                  std::vector<std::string>& warnings) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  Walk walk(file, longest_record);
  while (walk.peek(kByteOrderMark.size()) == kByteOrderMark) walk.pass(kByteOrderMark);
  const char declared = declared_delimiter(walk.peek(256));
  walk.pass_lines(std::max<std::int64_t>(options.skip_lines, declared != 0 ? 1 : 0));

  Document start{file.name, walk.peek_at_first_lines(), likely_delimiter, walk.place().line};
  const char chosen = options.delimiter != 0 ? options.delimiter : declared;
  start.delimiter = chosen != 0 ? chosen : sniff_delimiter(start, options);
  Header header = read_header(start, options, warnings);
  if (header.names.empty()) {
    if (walk.place().offset + std::ssize(start.content) < file.size) {
      fail<InputError>("{} has nothing in its first lines; --skip-lines passes over them", file.name);
    }
    return {start.delimiter, {}, {walk.place()}};
  }
  const std::int64_t header_offset = walk.place().offset + static_cast<std::int64_t>(header.begin);
  walk.pass(start.content.substr(0, header.body_begin));
  walk.pass_lines(1);

  Layout layout{start.delimiter, std::move(header.names), {walk.place()}, std::move(header.print), header_offset};
  while (!walk.at_end()) {
    walk.pass_piece(layout.delimiter);
    layout.boundaries.push_back(walk.place());
  }
  return layout;
}

void Layout::write(WireWriter& writer) const {
  writer.put(delimiter).put(names.size());
  for (const std::string& name : names) writer.put_text(name);
  header.write(writer.put_array<Boundary>(boundaries).put(header_offset));
}

Layout Layout::read(WireReader& reader, std::int64_t file_bytes) {
  Layout layout{reader.get<char>()};
  for (auto left = reader.get<std::size_t>(); left > 0; --left) layout.names.emplace_back(reader.get_text());
  layout.boundaries = reader.get_array<Boundary>();
  layout.header_offset = reader.get<std::int64_t>();
  layout.header = HeaderPrint(reader, layout.names.size());
  const std::vector<Boundary>& all = layout.boundaries;
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 48;
  const auto has_line = [](const Boundary& boundary) { return boundary.line >= 0 && boundary.line <= kMostBytes; };
  reader.require(file_bytes <= kMostBytes && std::ranges::all_of(all, has_line));
  reader.require(!all.empty() && std::ranges::is_sorted(all, {}, &Boundary::offset) && layout.header_offset >= 0 &&
                 layout.header_offset <= all.front().offset && all.back().offset <= file_bytes &&
                 (all.size() == 1 || !layout.names.empty()));
  return layout;
}

}  // namespace fanfold::table::csv
