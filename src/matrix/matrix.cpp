#include "matrix/matrix.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <optional>

#include "base/error.h"
#include "base/room.h"
#include "matrix/borrowed.h"
#include "matrix/sparse/csr.h"
#include "matrix/split/split.h"

namespace fanfold {
namespace {

[[noreturn, gnu::cold]] void refuse_shape(Index rows, Index cols) {
  if (rows < 0 || cols < 0) fail<JobError>("a matrix cannot have the negative shape {}x{}", rows, cols);
  fail<JobError>("{} for a {}x{} matrix: no machine could hold it", kNotEnoughMemory, rows, cols);
}

inline void check_shape(Index rows, Index cols, Index most_cells) {
  Index cells = 0;
  if (rows < 0 || cols < 0 || __builtin_mul_overflow(rows, cols, &cells) ||
      std::max(cells, std::max(rows, cols)) > most_cells) {
    refuse_shape(rows, cols);
  }
}

[[gnu::noinline]] void check_large(Index rows, Index cols) {
  require_size(static_cast<double>(rows * cols) * sizeof(double), [&] { return text("a {}x{} matrix", rows, cols); });
}

}  // namespace

// A borrowed matrix has these too, with no entries: its `dense_cells` are known from the start.
struct Matrix::SparseCells {
  static Matrix borrow(Index rows, Index cols, const double* borrowed) {
    check_shape(rows, cols, Index{1} << 50);
    auto cells = std::make_unique<SparseCells>(sparse::Csr{nullptr, uninitialized(0, 1)});
    cells->dense_cells = borrowed;
    return Matrix(new (arena::allocate(bytes_for(0))) Header{1, rows, cols, true, false, cells.release()});
  }
  friend Matrix borrow_cells(Index rows, Index cols, const double* cells) { return borrow(rows, cols, cells); }

  sparse::Csr csr;
  std::mutex mutex;
  std::optional<Matrix> dense;
  std::atomic<const double*> dense_cells = nullptr;
};

Matrix borrow_cells(Index rows, Index cols, const double* cells);

Matrix borrowed_matrix(Index rows, Index cols, const double* cells) { return borrow_cells(rows, cols, cells); }

Matrix Matrix::uninitialized(Index rows, Index cols) {
  check_shape(rows, cols, Index{1} << 50);
  if (rows * cols * sizeof(double) > kAlwaysAllowedBytes) check_large(rows, cols);
  return Matrix(new (arena::allocate(bytes_for(rows * cols))) Header{1, rows, cols});
}

Matrix Matrix::filled(Index rows, Index cols, double value) {
  Matrix matrix = uninitialized(rows, cols);
  std::fill_n(matrix.mutable_data(), matrix.size(), value);
  return matrix;
}

Matrix Matrix::of(Index rows, Index cols, sparse::Csr csr) {
  check_shape(rows, cols, std::numeric_limits<Index>::max());
  auto cells = std::make_unique<SparseCells>(std::move(csr));
  return Matrix(new (arena::allocate(bytes_for(0))) Header{1, rows, cols, true, true, cells.release()});
}

Matrix Matrix::of(Index rows, Index cols, std::unique_ptr<split::Share> share) {
  check_shape(rows, cols, std::numeric_limits<Index>::max());
  const bool is_sparse = share->local.is_sparse();
  return Matrix(new (arena::allocate(bytes_for(0))) Header{1, rows, cols, true, is_sparse, nullptr, share.release()});
}

Matrix::SparseCells& Matrix::sparse_cells() const {
  if (is_split()) bug("a split matrix was read as if it were whole");
  return *header_->sparse;
}

const sparse::Csr& Matrix::csr() const { return sparse_cells().csr; }

Index Matrix::entries() const { return is_split() ? share().entries : csr().entries(); }

void Matrix::reshape(Index rows, Index cols) {
  if (is_indirect() || is_shared()) own_dense_cells();
  header_->rows = rows;
  header_->cols = cols;
}

std::string Matrix::shape_text() const { return text("{}x{}", rows(), cols()); }

// On this thread alone: others may be waiting for the lock, and the caller may be one of them in a parallel loop.
const double* Matrix::expanded() const {
  SparseCells& cells = sparse_cells();
  if (const double* known = cells.dense_cells.load(std::memory_order_acquire)) return known;
  const std::scoped_lock lock(cells.mutex);
  if (!cells.dense) {
    Matrix dense = uninitialized(rows(), cols());
    sparse::expand_rows(cells.csr, cols(), 0, rows(), dense.own_cells());
    cells.dense_cells.store(dense.own_cells(), std::memory_order_release);
    cells.dense = std::move(dense);
  }
  return cells.dense->own_cells();
}

double Matrix::sparse_cell(Index row, Index col) const {
  if (!is_sparse()) return expanded()[(row * cols()) + col];
  const sparse::Csr& stored = csr();
  const sparse::Column* last = stored.columns() + stored.starts()[row + 1];
  const sparse::Column* found = std::lower_bound(stored.columns() + stored.starts()[row], last, col);
  return found != last && *found == col ? stored.values.own_cells()[found - stored.columns()] : 0.0;
}

void Matrix::own_dense_cells() {
  Matrix copy = uninitialized(rows(), cols());
  if (is_sparse()) {
    sparse::expand_rows(csr(), cols(), 0, rows(), copy.own_cells());
  } else {
    std::copy_n(data(), size(), copy.own_cells());
  }
  *this = std::move(copy);
}

void Matrix::release_indirect() noexcept {
  delete header_->share;
  delete header_->sparse;
  arena::release(header_, bytes_for(0));
}

}  // namespace fanfold
