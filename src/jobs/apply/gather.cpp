#include "jobs/apply/gather.h"

#include <array>
#include <cstring>

#include "matrix/blocks.h"

namespace fanfold::jobs {
namespace {

// A row of a known width is a move or two instead of a call. kWidth 0 takes any width.
template <std::size_t kWidth>
void copy_rows(std::span<const shuffle::Record> records, std::size_t offset, std::size_t cols, double* out) {
  const std::size_t width = kWidth == 0 ? cols : kWidth;
  for (const shuffle::Record record : records) {
    std::memcpy(out, record + offset, width * sizeof(double));
    out += width;
  }
}

constexpr std::array kCopiers{copy_rows<0>, copy_rows<1>, copy_rows<2>, copy_rows<3>, copy_rows<4>,
                              copy_rows<5>, copy_rows<6>, copy_rows<7>, copy_rows<8>};

}  // namespace

Matrix gather_matrix(std::span<const shuffle::Record> records, std::size_t first_word, Index cols) {
  const Index rows = std::ssize(records);
  Matrix matrix = Matrix::uninitialized(rows, cols);
  double* cells = matrix.mutable_data();
  const auto copy = [&, copier = kCopiers[cols < std::ssize(kCopiers) ? cols : 0]](Index begin, Index end) {
    copier(records.subspan(begin, end - begin), first_word * sizeof(double), cols, cells + (begin * cols));
  };
  if (rows <= rows_per_block(cols)) {
    copy(0, rows);
  } else {
    for_row_blocks(rows, cols, copy);
  }
  return matrix;
}

}  // namespace fanfold::jobs
