// The pieces are the .mtd file, which may be empty, and then the matrix's file or parts.
#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "matrix/files/files.h"
#include "matrix/files/input_stream.h"
#include "matrix/files/text_file.h"
#include "matrix/number_text.h"
#include "matrix/sparse/csr.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

constexpr std::size_t kMostParts = 3;

// Even with no entries, so many rows take memory, and so many columns cannot be sparse. Beyond these it is refused.
bool is_truly_large(double rows, double cols) {
  constexpr double kImpossible = 1e12;
  return std::max(rows, cols) < kImpossible && (rows > 1e5 || cols > sparse::kMostColumns);
}

bool declares_large_shape(std::string_view first_part) {
  const files::Description description = files::describe_input("m", {});
  if (is_truly_large(description.rows.value_or(0), description.cols.value_or(0))) return true;
  if (first_part.find("%%") == std::string_view::npos) return false;
  for (const std::string& path : files::part_paths("m")) {
    const files::TextFile part = files::read_text_file(path);
    for (files::Lines lines(part); lines.next_filled();) {
      std::string_view line = lines.line();
      const auto rows = parse_real(take_word(line));
      if (rows) return is_truly_large(*rows, parse_real(take_word(line)).value_or(0));
    }
  }
  return false;
}

void check_storage(const Matrix& matrix) {
  if (!matrix.is_sparse()) return;
  const sparse::Csr& csr = matrix.csr();
  for (Index row = 0; row < matrix.rows(); ++row) {
    Index last = -1;
    for (Index at = csr.starts()[row]; at < csr.starts()[row + 1]; last = csr.columns()[at++])
      expect(csr.columns()[at] > last && csr.columns()[at] < matrix.cols(), "a row's columns rise within the matrix");
  }
}

void run(std::string_view input) {
  const std::vector<std::string_view> pieces = pieces_of(input);
  if (pieces.size() < 2) return;
  std::filesystem::remove_all("m");
  std::filesystem::remove("m.mtd");
  if (!pieces[0].empty()) write_file("m.mtd", pieces[0]);
  if (pieces.size() == 2) {
    write_file("m", pieces[1]);
  } else {
    empty_folder("m");
    for (std::size_t part = 1; part < std::min(pieces.size(), kMostParts + 1); ++part)
      write_file(text("m/part-{}", part), pieces[part]);
  }
  if (declares_large_shape(pieces[1])) return;
  const Value value = files::read_value("m", {}, Context());
  if (value.is(Kind::matrix)) check_storage(value.matrix());
}

}  // namespace

Entry matrix_file() { return {'m', run}; }

}  // namespace fanfold::fuzz
