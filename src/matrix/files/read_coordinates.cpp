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
    read_head();
    if (is_array_) {
      read_array();
    } else {
      require_all_entries(read_entries(0));
    }
    // Other programs add up a repeated cell, or keep the last, so no reading of it is safe unless it was zero before.
    // That is rare, and a slower second pass looks into it.
    return sparse::from_triples(shape_.rows, shape_.cols, triples_, [&](Index /*repeat*/) {
      if (!std::exchange(checks_repeats_, true)) MatrixMarketReader(all_parts, true).read();
    });
  }

  // The reader must have been made for the share's head.
  std::optional<Matrix> read(TextShare& share) {
    read_head();
    if (is_array_) return std::nullopt;
    Index own_count = 0;
    const auto read_own = [&](Index entries_before) {
      if (share.slices.empty()) return;
      parts_ = share.slices;
      lines_ = Lines(parts_.front());
      if (share.holds_head) next();
      own_count = read_entries(entries_before);
    };
    with_first_error(share.ranks, [&] { read_own(0); });
    const RunningTotal count(share.ranks, own_count);
    if (count.all > declared_) with_first_error(share.ranks, [&] { read_own(count.before); });
    const RunningTotal slices(share.ranks, std::ssize(share.slices));
    with_first_error(share.ranks, [&] {
      if (!share.slices.empty() && slices.before + std::ssize(share.slices) == slices.all)
        require_all_entries(count.all);
    });
    share.slices.clear();
    bool has_repeats = false;
    Matrix matrix = from_shared_triples(share.ranks, shape_.rows, shape_.cols, std::move(triples_), &has_repeats);
    return has_repeats ? std::nullopt : std::optional(std::move(matrix));
  }

 private:
  void read_head() {
    read_banner();
    if (!next()) lines_.reject("the file ends before the line that gives its size");
    const auto size = is_array_ ? numbers_on(lines_, 2, "rows columns") : numbers_on(lines_, 3, "rows columns entries");
    shape_ = {whole_number(lines_, size[0]), whole_number(lines_, size[1])};
    if (mirror_ != 0 && shape_.rows != shape_.cols)
      lines_.reject("a {}x{} matrix cannot be symmetric", shape_.rows, shape_.cols);
    declared_ = whole_number(lines_, size[2]);
  }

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

  // Gives their count, with the `count` that came before.
  Index read_entries(Index count) {
    while (next()) {
      const auto entry = entry_on(lines_, shape_, has_values_);
      if (!entry) continue;
      if (++count > declared_) lines_.reject("there are more entries than the {} declared", declared_);
      put(*entry);
    }
    return count;
  }

  void require_all_entries(Index count) const {
    if (count < declared_) lines_.reject("the file ends after {} of its {} entries", count, declared_);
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
  Index declared_ = 0;  // entries
  std::vector<Triple> triples_;
  bool is_array_ = false;
  bool has_values_ = true;
  double mirror_ = 0;  // cell [j, i] is this times cell [i, j]; 0 if they are unrelated
};

Shape shape_of_triples(const std::string& path, const Description& description) {
  if (!description.rows || !description.cols) {
    fail<InputError>(
        "`{}` is being read in the format \"text\" (lines of row, column and value), which needs `rows` and "
        "`cols` or a .mtd file; for CSV, pass format=\"csv\"",
        path);
  }
  return {*description.rows, *description.cols};
}

// Gives the count of lines.
Index add_triples(std::span<const TextFile> parts, Shape shape, std::vector<Triple>& triples) {
  Index count = 0;
  for (const TextFile& part : parts) {
    for (Lines lines(part); lines.next_filled(); ++count) {
      if (const auto entry = entry_on(lines, shape, true)) triples.push_back(*entry);
    }
  }
  return count;
}

void require_non_zeros(Index lines, const std::string& last_path, const Description& description) {
  const Index expected = description.non_zeros.value_or(0);
  if (lines < expected) fail<InputError>("`{}` ends after {} entries, but `nnz` is {}", last_path, lines, expected);
}

}  // namespace

Matrix read_triples(std::span<const TextFile> parts, const Description& description) {
  const Shape shape = shape_of_triples(parts.front().path, description);
  std::vector<Triple> triples;
  const Index count = add_triples(parts, shape, triples);
  if (count == 0 && shape.rows > 0 && shape.cols > 0 && description.non_zeros != 0) {
    fail<InputError>("`{}` is empty; a matrix of zeros is written as the line `0 0 0`", parts.front().path);
  }
  require_non_zeros(count, parts.back().path, description);
  return sparse::from_triples(shape.rows, shape.cols, triples, [](Index /*repeat*/) {});
}

Matrix read_triples(TextShare share, const Description& description) {
  const Shape shape = shape_of_triples(share.head.path, description);
  std::vector<Triple> triples;
  Index count = 0;
  with_first_error(share.ranks, [&] { count = add_triples(share.slices, shape, triples); });
  share.slices.clear();
  require_non_zeros(share.ranks.sum(count), share.last_path, description);
  return from_shared_triples(share.ranks, shape.rows, shape.cols, std::move(triples));
}

Matrix read_matrix_market(std::span<const TextFile> parts) { return MatrixMarketReader(parts).read(); }

std::optional<Matrix> read_matrix_market(TextShare share) { return MatrixMarketReader({&share.head, 1}).read(share); }

}  // namespace fanfold::files
