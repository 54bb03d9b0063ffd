// The two formats that give cells by their coordinates: SystemDS's `text`, and Matrix Market.
#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "matrix/convert.h"
#include "matrix/files/formats.h"
#include "matrix/number_text.h"
#include "matrix/sparse/storage.h"

namespace fanfold::files {
namespace {

// A line that holds exactly `count` numbers, which `layout` names.
std::array<double, 3> numbers_on(const Lines& lines, std::size_t count, std::string_view layout) {
  std::array<double, 3> numbers{};
  std::string_view rest = lines.line();
  const auto reject = [&] { lines.reject("expected `{}`, but found {}", layout, in_quotes(lines.line())); };
  for (std::size_t i = 0; i < count; ++i) {
    const auto number = parse_real(take_word(rest));
    if (number) {
      numbers.at(i) = *number;
    } else {
      reject();
    }
  }
  if (!trimmed(rest).empty()) reject();
  return numbers;
}

Index whole_number(const Lines& lines, double number) {
  if (number < 0 || number != std::floor(number)) lines.reject("{} is not a position or a size", number);
  return truncate(number);
}

using sparse::Triple;

struct Shape {
  Index rows = 0;
  Index cols = 0;
};

// Empty for the line "0 0 0", with which SystemDS writes a matrix of zeros.
std::optional<Triple> entry_on(const Lines& lines, Shape shape, bool has_value) {
  const auto [i, j, value] = has_value ? numbers_on(lines, 3, "row column value") : numbers_on(lines, 2, "row column");
  if (has_value && i == 0 && j == 0 && value == 0) return std::nullopt;
  const Index row = whole_number(lines, i);
  const Index col = whole_number(lines, j);
  if (row < 1 || col < 1 || row > shape.rows || col > shape.cols) {
    lines.reject("cell [{}, {}] is outside a {}x{} matrix, whose positions count from 1", row, col, shape.rows,
                 shape.cols);
  }
  return Triple{row - 1, col - 1, has_value ? value : 1};
}

class MatrixMarketReader {
 public:
  explicit MatrixMarketReader(std::span<const TextFile> parts, bool checks_repeats = false)
      : parts_(parts), lines_(parts.front()), checks_repeats_(checks_repeats) {}

  Matrix read() {
    const std::span<const TextFile> all_parts = parts_;
    read_banner();
    if (!next()) lines_.reject("the file ends before the line that gives its size");
    const auto size = is_array_ ? numbers_on(lines_, 2, "rows columns") : numbers_on(lines_, 3, "rows columns entries");
    shape_ = {whole_number(lines_, size[0]), whole_number(lines_, size[1])};
    if (mirror_ != 0 && shape_.rows != shape_.cols)
      lines_.reject("a {}x{} matrix cannot be symmetric", shape_.rows, shape_.cols);
    if (is_array_) {
      read_array();
    } else {
      read_entries(whole_number(lines_, size[2]));
    }
    // Other programs add up a repeated cell, or keep the last, so no reading of it is safe unless it was zero before.
    // That is rare, and a slower second pass looks into it.
    return sparse::from_triples(shape_.rows, shape_.cols, triples_, [&](Index /*repeat*/) {
      if (!std::exchange(checks_repeats_, true)) MatrixMarketReader(all_parts, true).read();
    });
  }

 private:
  // Skips comments, and goes on into the next part.
  bool next() {
    while (true) {
      while (lines_.next_filled()) {
        if (!trimmed(lines_.line()).starts_with('%')) return true;
      }
      if (parts_.size() == 1) return false;
      parts_ = parts_.subspan(1);
      lines_ = Lines(parts_.front());
    }
  }

  void read_banner() {
    if (!lines_.next_filled()) fail<InputError>("`{}` is empty", parts_.front().path);
    std::string_view rest = lines_.line();
    const auto word = [&](std::initializer_list<std::string_view> choices) {
      const std::string_view given = take_word(rest);
      const auto* found = std::ranges::find_if(choices, [&](auto choice) { return equal_but_for_case(choice, given); });
      if (found == choices.end()) {
        lines_.reject("found {} in a line that should read like `%%MatrixMarket matrix coordinate real general`",
                      in_quotes(given));
      }
      return *found;
    };
    word({"%%MatrixMarket"});
    word({"matrix"});
    is_array_ = word({"coordinate", "array"}) == "array";
    has_values_ = word({"real", "double", "integer", "pattern"}) != "pattern";
    const std::string_view symmetry = word({"general", "symmetric", "skew-symmetric"});
    if (symmetry != "general") mirror_ = symmetry == "symmetric" ? 1 : -1;
  }

  void check_is_new(const Triple& entry) {
    std::pair cell(entry.row, entry.col);
    if (mirror_ != 0 && cell.first < cell.second) std::swap(cell.first, cell.second);
    if (filled_.contains(cell)) lines_.reject("cell [{}, {}] is given twice", entry.row + 1, entry.col + 1);
    if (entry.value != 0) filled_.insert(cell);
  }

  void put(const Triple& entry) {
    if (checks_repeats_) check_is_new(entry);
    triples_.push_back(entry);
    if (mirror_ != 0 && entry.row != entry.col)
      triples_.push_back({entry.col, entry.row, entry.value == 0 ? 0 : mirror_ * entry.value});
  }

  void read_entries(Index expected) {
    Index count = 0;
    while (next()) {
      const auto entry = entry_on(lines_, shape_, has_values_);
      if (!entry) continue;
      if (++count > expected) lines_.reject("there are more entries than the {} declared", expected);
      put(*entry);
    }
    if (count < expected) lines_.reject("the file ends after {} of its {} entries", count, expected);
  }

  // Column by column, and of a symmetric matrix only the lower triangle.
  void read_array() {
    for (Index col = 0; col < shape_.cols && shape_.rows > 0; ++col) {
      const Index below_diagonal = mirror_ < 0 ? col + 1 : col;
      for (Index row = mirror_ == 0 ? 0 : below_diagonal; row < shape_.rows; ++row) {
        if (!next()) lines_.reject("the file ends before cell [{}, {}]", row + 1, col + 1);
        if (const double value = numbers_on(lines_, 1, "value")[0]; value != 0) put({row, col, value});
      }
    }
    if (next()) lines_.reject("there are more values than a {}x{} matrix holds", shape_.rows, shape_.cols);
  }

  std::span<const TextFile> parts_;
  Lines lines_;
  bool checks_repeats_;
  std::set<std::pair<Index, Index>> filled_;
  Shape shape_;
  std::vector<Triple> triples_;
  bool is_array_ = false;
  bool has_values_ = true;
  double mirror_ = 0;  // cell [j, i] is this times cell [i, j]; 0 if they are unrelated
};

}  // namespace

Matrix read_triples(std::span<const TextFile> parts, const Description& description) {
  if (!description.rows || !description.cols) {
    fail<InputError>(
        "`{}` is being read in the format \"text\" (lines of row, column and value), which needs `rows` and "
        "`cols` or a .mtd file; for CSV, pass format=\"csv\"",
        parts.front().path);
  }
  const Shape shape{*description.rows, *description.cols};
  std::vector<Triple> triples;
  Index count = 0;
  for (const TextFile& part : parts) {
    for (Lines lines(part); lines.next_filled(); ++count) {
      if (const auto entry = entry_on(lines, shape, true)) triples.push_back(*entry);
    }
  }
  if (count == 0 && shape.rows > 0 && shape.cols > 0 && description.non_zeros != 0) {
    fail<InputError>("`{}` is empty; a matrix of zeros is written as the line `0 0 0`", parts.front().path);
  }
  if (count < description.non_zeros.value_or(0)) {
    fail<InputError>("`{}` ends after {} entries, but `nnz` is {}", parts.back().path, count,
                     description.non_zeros.value_or(0));
  }
  return sparse::from_triples(shape.rows, shape.cols, triples, [](Index /*repeat*/) {});
}

Matrix read_matrix_market(std::span<const TextFile> parts) { return MatrixMarketReader(parts).read(); }

}  // namespace fanfold::files
