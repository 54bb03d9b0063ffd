// The cells of a matrix in each format. None of these makes a dense copy of a sparse one.
#include <algorithm>

#include "base/parallel.h"
#include "matrix/blocks.h"
#include "matrix/canonical_nan.h"
#include "matrix/files/formats.h"
#include "matrix/files/npy_header.h"
#include "matrix/number_text.h"
#include "matrix/sparse/csr.h"

namespace fanfold::files {
namespace {

// Calls `visit` with the column and value of each cell in the row that is not zero, from left to right.
template <class Visit>
void for_each_non_zero(const Matrix& matrix, Index row, Visit visit) {
  const sparse::Csr* csr = matrix.is_sparse() ? &matrix.csr() : nullptr;
  const Index begin = csr != nullptr ? csr->starts()[row] : row * matrix.cols();
  const Index end = csr != nullptr ? csr->starts()[row + 1] : begin + matrix.cols();
  const double* values = csr != nullptr ? csr->values.data() : matrix.data();
  for (Index at = begin; at < end; ++at) {
    if (values[at] != 0) visit(csr != nullptr ? csr->columns()[at] : at - begin, values[at]);
  }
}

// Formats blocks of rows on all threads, and writes them in order. A row costs about as much as `row_cells` cells.
void write_rows(AtomicFile& file, Index rows, Index row_cells,
                FunctionRef<void(Index row, std::string& out)> append_row) {
  constexpr Index kBlocksAtOnce = 32;
  const Index block_rows = std::max<Index>(1, kBlockCells / std::max<Index>(1, row_cells));
  for (Index first = 0; first < rows; first += kBlocksAtOnce * block_rows) {
    std::vector<std::string> blocks(std::min(kBlocksAtOnce, (rows - first + block_rows - 1) / block_rows));
    parallel_for(std::ssize(blocks), [&](Index block) {
      const Index begin = first + (block * block_rows);
      std::string lines;
      for (Index row = begin; row < std::min(rows, begin + block_rows); ++row) append_row(row, lines);
      blocks[block] = std::move(lines);
    });
    for (const std::string& block : blocks) file.write(block);
  }
}

Index stored_per_row(const Matrix& matrix) {
  return matrix.is_sparse() ? matrix.csr().entries() / std::max<Index>(1, matrix.rows()) : matrix.cols();
}

std::string csv_header(Index cols, const Description& csv) {
  std::string names;
  for (Index col = 0; col < cols; ++col) names += text("{}C{}", col > 0 ? csv.separator : "", col + 1);
  return names + '\n';
}

void write_csv(AtomicFile& file, const Matrix& matrix, const Description& csv) {
  const std::string zero = (csv.omit_zeros ? "" : "0") + csv.separator;
  write_rows(file, matrix.rows(), matrix.cols(), [&](Index row, std::string& out) {
    Index next = 0;
    for_each_non_zero(matrix, row, [&](Index col, double value) {
      for (; next < col; ++next) out += zero;
      append_real(out, value);
      out += csv.separator;
      ++next;
    });
    for (; next < matrix.cols(); ++next) out += zero;
    if (next > 0) out.resize(out.size() - csv.separator.size());
    out += '\n';
  });
}

void write_triples(AtomicFile& file, const Matrix& matrix, Index first_row) {
  write_rows(file, matrix.rows(), stored_per_row(matrix), [&](Index row, std::string& out) {
    for_each_non_zero(matrix, row, [&](Index col, double value) {
      out += text("{} {} ", first_row + row + 1, col + 1);
      append_real(out, value);
      out += '\n';
    });
  });
}

void write_libsvm(AtomicFile& file, const Matrix& matrix, const Description& libsvm) {
  const Index label = matrix.cols() - 1;
  write_rows(file, matrix.rows(), stored_per_row(matrix), [&](Index row, std::string& out) {
    append_real(out, matrix.at(row, label));
    for_each_non_zero(matrix, row, [&](Index col, double value) {
      if (col == label) return;
      out += text("{}{}{}", libsvm.separator, col + 1, libsvm.index_separator);
      append_real(out, value);
    });
    out += '\n';
  });
}

void write_npy(AtomicFile& file, const Matrix& matrix) {
  const auto bytes_of = [](std::span<double> cells) {
    make_canonical(cells);
    return std::string_view(reinterpret_cast<const char*>(cells.data()), cells.size_bytes());
  };
  if (matrix.is_sparse()) {
    return write_rows(file, matrix.rows(), matrix.cols(), [&](Index row, std::string& out) {
      std::vector<double> cells(matrix.cols());
      sparse::expand_rows(matrix.csr(), matrix.cols(), row, row + 1, cells.data());
      out += bytes_of(cells);
    });
  }
  constexpr Index kCellsAtOnce = 4 * kBlockCells;
  std::vector<double> cells;
  for (Index first = 0; first < matrix.size(); first += kCellsAtOnce) {
    cells.assign(matrix.data() + first, matrix.data() + std::min(matrix.size(), first + kCellsAtOnce));
    file.write(bytes_of(cells));
  }
}

std::string preamble(Index rows, Index cols, const Description& description) {
  const Index non_zeros = description.non_zeros.value_or(0);
  switch (description.format.value_or(Format::text)) {
    case Format::text: return non_zeros == 0 ? "0 0 0\n" : "";  // SystemDS refuses an empty file
    case Format::mm: return text("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", rows, cols, non_zeros);
    case Format::csv: return description.header ? csv_header(cols, description) : "";
    case Format::npy: return npy_preamble(rows, cols);
    default: return {};
  }
}

}  // namespace

void write_matrix(AtomicFile& file, const RowBatches& matrix, const Description& description) {
  file.write(preamble(matrix.rows(), matrix.cols(), description));
  matrix.for_each([&](const Matrix& batch, Index first_row) {
    switch (description.format.value_or(Format::text)) {
      case Format::text:
      case Format::mm: return write_triples(file, batch, first_row);
      case Format::csv: return write_csv(file, batch, description);
      case Format::libsvm: return write_libsvm(file, batch, description);
      case Format::npy: return write_npy(file, batch);
      case Format::parquet: bug("Parquet is the host's to write");
    }
  });
}

}  // namespace fanfold::files
