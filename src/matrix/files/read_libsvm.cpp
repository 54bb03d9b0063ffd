// Lines "label index:value index:value ...". As in SystemDS, the label becomes the last column.
#include <algorithm>

#include "matrix/files/formats.h"
#include "matrix/number_text.h"
#include "matrix/sparse/storage.h"

namespace fanfold::files {
namespace {

// A `#` with a word straight after it is left to be refused: a spreadsheet's #N/A would take the row's rest with it.
std::string_view without_comment(std::string_view line) {
  const std::size_t mark = line.find('#');
  const bool is_comment =
      mark != std::string_view::npos && (mark + 1 == line.size() || line.find_first_of(" \t#", mark + 1) == mark + 1);
  return is_comment ? line.substr(0, mark) : line;
}

class LibsvmReader {
 public:
  explicit LibsvmReader(const Description& description) : file_(description) {}

  Matrix read(std::span<const TextFile> parts) {
    read_rows(parts);
    const Index rows = std::ssize(labels_);
    const Index cols = add_labels(rows, parts.front().path);
    return sparse::from_triples(rows, cols, triples_, [](Index /*place*/) { bug("a repeated index was let through"); });
  }

  Matrix read(TextShare& share) {
    with_first_error(share.ranks, [&] { read_rows(share.slices); });
    share.slices.clear();
    const RunningTotal rows(share.ranks, std::ssize(labels_));
    features_ = std::ranges::max(share.ranks.all_gather(features_));
    const Index cols = add_labels(rows.all, share.head.path);
    for (sparse::Triple& triple : triples_) triple.row += rows.before;
    return from_shared_triples(share.ranks, rows.all, cols, std::move(triples_));
  }

 private:
  void read_rows(std::span<const TextFile> parts) {
    for (const TextFile& part : parts) {
      for (Lines lines(part); lines.next_filled();) read_row(lines);
    }
  }

  // Gives the matrix's columns.
  Index add_labels(Index all_rows, const std::string& path) {
    if (all_rows == 0 && file_.rows != 0) fail<InputError>("`{}` holds no rows", path);
    const Index cols = std::max<Index>(1, file_.cols.value_or(features_ + 1));
    for (Index row = 0; row < std::ssize(labels_); ++row) {
      if (labels_[row] != 0) triples_.push_back({row, cols - 1, labels_[row]});
    }
    return cols;
  }

  // Blanks always separate fields, so that standard files need no `sep`. Empty at the end of the line.
  std::string_view take_field(std::string_view& rest) const {
    rest = trimmed(rest);
    while (rest.starts_with(file_.separator)) rest = trimmed(rest.substr(file_.separator.size()));
    std::string_view after = rest;
    const std::string_view word = take_word(after);
    const std::string_view field = word.substr(0, word.find(file_.separator));
    rest.remove_prefix(field.size());
    return field;
  }

  void read_row(const Lines& lines) {
    std::string_view rest = without_comment(lines.line());
    if (trimmed(rest).empty()) return;
    const std::string_view written = take_field(rest);
    const std::optional<double> label = parse_real(written);
    if (!label) lines.reject("a line starts with its label, a number, but found {}", in_quotes(written));

    const std::ptrdiff_t first = std::ssize(triples_);
    for (std::string_view pair = take_field(rest); !pair.empty(); pair = take_field(rest)) read_pair(pair, lines);
    const auto row = std::ranges::subrange(triples_.begin() + first, triples_.end());
    if (!std::ranges::is_sorted(row, {}, &sparse::Triple::col)) std::ranges::sort(row, {}, &sparse::Triple::col);
    if (const auto twice = std::ranges::adjacent_find(row, {}, &sparse::Triple::col); twice != row.end())
      lines.reject("index {} is given twice", twice->col + 1);
    labels_.push_back(*label);
  }

  void read_pair(std::string_view pair, const Lines& lines) {
    const std::size_t middle = pair.find(file_.index_separator);
    const auto index = parse_integer(pair.substr(0, middle));
    const auto value = middle == std::string_view::npos
                           ? std::nullopt
                           : parse_real(pair.substr(middle + file_.index_separator.size()));
    if (!index || !value) {
      lines.reject("expected `index{}value`, but found {}{}", file_.index_separator, in_quotes(pair),
                   pair.starts_with("qid") ? "; query ids are not supported" : "");
    }
    if (*index < 1) lines.reject("found the index {}, but indices count from 1", *index);
    if (*index >= sparse::kMostColumns) lines.reject("the index {} is too large", *index);
    if (file_.cols && *index >= *file_.cols) {
      lines.reject("the index {} does not fit in {} columns, of which the last is the label's", *index, *file_.cols);
    }
    features_ = std::max(features_, *index);
    triples_.push_back({std::ssize(labels_), *index - 1, *value});
  }

  const Description& file_;
  std::vector<sparse::Triple> triples_;
  std::vector<double> labels_;
  Index features_ = 0;
};

}  // namespace

Matrix read_libsvm(std::span<const TextFile> parts, const Description& description) {
  return LibsvmReader(description).read(parts);
}

Matrix read_libsvm(TextShare share, const Description& description) { return LibsvmReader(description).read(share); }

}  // namespace fanfold::files
