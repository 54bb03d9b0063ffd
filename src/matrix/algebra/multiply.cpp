#include <algorithm>

#include "base/parallel.h"
#include "matrix/algebra/algebra.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/loops.h"
#include "matrix/blocks.h"
#include "matrix/sparse/products.h"

namespace fanfold::algebra {
namespace {

constexpr Index kTile = 256;

// Below this size, or this thin, packing the operands costs BLAS more than its kernel gains.
bool suits_blas(const Product& p) {
  constexpr Index kLeastSide = 12;
  constexpr double kLeastMultiplications = 1 << 18;
  return std::min({p.rows, p.inner, p.cols}) >= kLeastSide &&
         static_cast<double>(p.rows * p.cols) * static_cast<double>(p.inner) >= kLeastMultiplications;
}

void multiply_with_blas(const Product& p) {
  const auto layout = [](const View& view) { return view.col_step == 1 ? CblasNoTrans : CblasTrans; };
  const auto stride = [](const View& view) { return blas_size(std::max(view.row_step, view.col_step)); };
  blas().dgemm(CblasRowMajor, layout(p.a), layout(p.b), blas_size(p.rows), blas_size(p.cols), blas_size(p.inner), 1,
               p.a.cells, stride(p.a), p.b.cells, stride(p.b), 0, p.out, blas_size(p.out_row_step));
}

void multiply_on_one_thread(const Product& p) {
  if (suits_blas(p)) {
    multiply_with_blas(p);
  } else if (p.a.col_step == 1 && p.b.row_step == 1 && (p.cols == 1 || p.b.col_step != 1)) {
    multiply_by_dots(p);
  } else if (p.out_row_step == 1) {
    // t(a) %*% vector, whose cells are those of t(vector) %*% a.
    multiply_by_rows({p.b.transposed(), p.a.transposed(), 1, p.inner, p.rows, p.out, p.rows});
  } else {
    multiply_by_rows(p);
  }
}

Product tile_of(const Product& p, Index row, Index rows, Index col, Index cols) {
  return {p.a.from(row, 0),
          p.b.from(0, col),
          std::min(rows, p.rows - row),
          p.inner,
          std::min(cols, p.cols - col),
          p.out + (row * p.out_row_step) + col,
          p.out_row_step};
}

// For a small result with a long inner dimension, such as t(X) %*% X: blocks of that dimension are summed by the tree.
void multiply_in_layers(const Product& p) {
  const Index size = p.rows * p.cols;
  constexpr Index kLongLayers = 16;  // BLAS needs long layers to make up for adding whole results
  const auto layer = [&](Index begin, Index end, double* partial) {
    multiply_on_one_thread({p.a.from(0, begin), p.b.from(begin, 0), p.rows, end - begin, p.cols, partial, p.cols});
  };
  reduce_row_blocks(p.inner, suits_blas(p) ? kLongLayers : p.rows + p.cols, {p.out, static_cast<std::size_t>(size)},
                    layer, [size](double* earlier, const double* later) {
                      for (Index i = 0; i < size; ++i) earlier[i] += later[i];
                    });
}

// A product of a matrix with its own transpose computes only the tiles on and above the diagonal.
void multiply_in_tiles(const Product& p, bool symmetric) {
  const Index across = (p.cols + kTile - 1) / kTile;
  parallel_for((p.rows + kTile - 1) / kTile * across, [&](Index number) {
    const Index row = number / across * kTile;
    const Index col = number % across * kTile;
    if (symmetric && col < row) return;
    const Product tile = tile_of(p, row, kTile, col, kTile);
    multiply_on_one_thread(tile);
    if (!symmetric || col == row) return;
    for (Index j = col; j < col + tile.cols; ++j) {
      for (Index i = row; i < row + tile.rows; ++i) p.out[(j * p.cols) + i] = p.out[(i * p.cols) + j];
    }
  });
}

}  // namespace

Matrix multiply(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (a.is_sparse() || b.is_sparse()) return sparse::multiply(a, b, transposed);
  Product p{{a.data(), a.cols(), 1}, {b.data(), b.cols(), 1}, a.rows(), a.cols(), b.cols(), nullptr, 0};
  if (transposed == Transposed::left) {
    p.a = p.a.transposed();
    std::swap(p.rows, p.inner);
  } else if (transposed == Transposed::right) {
    p.b = p.b.transposed();
    p.cols = b.rows();
  }
  if (p.rows == 0 || p.inner == 0 || p.cols == 0) return Matrix::filled(p.rows, p.cols, 0);
  Matrix result = Matrix::uninitialized(p.rows, p.cols);
  p.out = result.mutable_data();
  p.out_row_step = p.cols;

  constexpr Index kFewCells = 4096;
  const bool reads_down_columns = transposed == Transposed::left || p.rows == 1;
  if (std::max({a.size(), b.size(), result.size()}) <= kFewCells) {
    multiply_on_one_thread(p);
  } else if (p.inner > kTile && result.size() <= kTile * kTile &&
             (reads_down_columns || std::max(p.rows, p.cols) <= kTile)) {
    multiply_in_layers(p);
  } else if (suits_blas(p) || p.cols > kTile) {
    multiply_in_tiles(p, a.data() == b.data() && transposed != Transposed::neither);
  } else {
    for_row_blocks(p.rows, p.inner * p.cols,
                   [&](Index begin, Index end) { multiply_on_one_thread(tile_of(p, begin, end - begin, 0, p.cols)); });
  }
  return result;
}

}  // namespace fanfold::algebra
