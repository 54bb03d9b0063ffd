#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/control_scope.h"
#include "base/parallel.h"
#include "matrix/algebra/algebra.h"
#include "matrix/algebra/blas.h"
#include "matrix/algebra/dense_product.h"
#include "matrix/algebra/loops.h"
#include "matrix/blocks.h"
#include "matrix/canonical_nan.h"
#include "matrix/copy.h"
#include "matrix/scratch.h"
#include "matrix/sparse/products.h"
#include "matrix/split/own_rows.h"
#include "matrix/striped_sum.h"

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
  throw_if_cancelled();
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
  } else if (p.out_row_step == 1 && p.a.row_step == 1) {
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
// `widest` counts the columns of the wider operand, if the sum may go by its stripes.
void multiply_in_layers(const Product& p, Index widest) {
  constexpr Index kLongLayers = 16;  // BLAS needs long layers to make up for adding whole results
  const auto layer = [&](Index begin, Index end, double* partial) {
    multiply_on_one_thread({p.a.from(0, begin), p.b.from(begin, 0), p.rows, end - begin, p.cols, partial, p.cols});
  };
  Product whole = p;
  whole.inner = split::all_rows(p.inner);
  const Fold sum{p.rows * p.cols};
  reduce_matrix_rows(p.inner, widest, suits_blas(whole) ? kLongLayers : p.rows + p.cols, {&sum, 1}, p.out, layer);
}

void mirror(const Product& tile, double* to, Index to_row_step) {
  transpose_block(tile.out, tile.out_row_step, to, to_row_step, tile.rows, tile.cols);
}

// The same for a result of any size, a tile at a time.
void multiply_by_stripes(const Product& p, bool symmetric) {
  const Index height = std::max(kTile, kTile * kTile / p.cols);
  const Index width = std::max(kTile, kTile * kTile / p.rows);
  const Index across = (p.cols + width - 1) / width;
  const Index tiles = (p.rows + height - 1) / height * across;
  const auto sum_tile = [&](Index number) {
    const Index row = number / across * height;
    const Index col = number % across * width;
    if (symmetric && col < row) return;
    Product tile = tile_of(p, row, height, col, width);
    const Scratch<double> sums(tile.rows * tile.cols);
    double* const out = std::exchange(tile.out, sums.data());
    tile.out_row_step = tile.cols;
    multiply_in_layers(tile, std::max(p.rows, p.cols));
    copy_block(tile.out, tile.cols, out, p.cols, tile.rows, tile.cols);
    if (symmetric && col != row) mirror(tile, p.out + (col * p.cols) + row, p.cols);
  };
  if (split::OwnRows::current() == nullptr) return parallel_for(tiles, sum_tile);
  for (Index number = 0; number < tiles; ++number) sum_tile(number);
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
    if (symmetric && col != row) mirror(tile, p.out + (col * p.cols) + row, p.cols);
  });
}

// The band of such a product that starts at `row`. Its tiles below the diagonal are mirrored here too.
void multiply_symmetric_band(const Product& band, Index row) {
  parallel_for((band.cols + kTile - 1) / kTile, [&](Index number) {
    const Index col = number * kTile;
    const Product tile = tile_of(band, 0, kTile, col, kTile);
    if (col >= row) return multiply_on_one_thread(tile);
    const Scratch<double> cells(tile.rows * tile.cols);
    const Product above{tile.b.transposed(), tile.a.transposed(), tile.cols, tile.inner,
                        tile.rows,           cells.data(),        tile.rows};
    multiply_on_one_thread(above);
    mirror(above, tile.out, tile.out_row_step);
  });
}

}  // namespace

DenseProduct::DenseProduct(const Matrix& a, const Matrix& b, Transposed form, bool are_same)
    : form_(form),
      is_symmetric_(are_same && form != Transposed::neither),
      shape_{.rows = form == Transposed::left ? a.cols() : a.rows(),
             .inner = form == Transposed::left ? a.rows() : a.cols(),
             .cols = form == Transposed::right ? b.rows() : b.cols()} {
  constexpr Index kFewCells = 4096;
  constexpr Index kLongStripes = 8192;  // rows, from which BLAS loses little by taking a stripe at a time
  const Product& p = shape_;
  const bool is_small = p.rows * p.cols <= kTile * kTile;
  const bool is_sum_of_rows = form == Transposed::left || (form == Transposed::neither && p.rows <= kTile);
  if (is_sum_of_rows && Stripes::apply_to(p.inner, std::max(p.rows, p.cols)) &&
      (is_small || !suits_blas(p) || p.inner >= kLongStripes)) {
    plan_ = Plan::stripes;
  } else if (std::max({a.size(), b.size(), p.rows * p.cols}) <= kFewCells) {
    plan_ = Plan::at_once;
  } else if (p.inner > kTile && is_small &&
             (form == Transposed::left || p.rows == 1 || std::max(p.rows, p.cols) <= kTile)) {
    plan_ = Plan::layers;
  } else if (suits_blas(p) || p.cols > kTile) {
    plan_ = Plan::tiles;
  }
}

Product DenseProduct::product_of(const Matrix& a, const Matrix& b, double* out) const {
  Product p{{a.data(), a.cols(), 1}, {b.data(), b.cols(), 1}, a.rows(), a.cols(), shape_.cols, out, shape_.cols};
  if (form_ == Transposed::left) {
    p.a = p.a.transposed();
    std::swap(p.rows, p.inner);
  } else if (form_ == Transposed::right) {
    p.b = p.b.transposed();
  }
  return p;
}

// Rows of the result that are computed together.
Index DenseProduct::band_rows() const {
  constexpr Index kBlocksPerBand = 8;
  if (plan_ == Plan::bands) return kBlocksPerBand * rows_per_block(shape_.inner * shape_.cols);
  return plan_ == Plan::tiles ? kTile : shape_.rows;
}

void DenseProduct::multiply(const Product& p) const {
  switch (plan_) {
    case Plan::at_once: return multiply_on_one_thread(p);
    case Plan::stripes: return multiply_by_stripes(p, is_symmetric_);
    case Plan::layers: return multiply_in_layers(p, 0);
    case Plan::tiles: return multiply_in_tiles(p, is_symmetric_);
    case Plan::bands: break;
  }
  const Index rows = band_rows();
  if (p.rows <= rows) return multiply_on_one_thread(p);
  parallel_for((p.rows + rows - 1) / rows,
               [&](Index band) { multiply_on_one_thread(tile_of(p, band * rows, rows, 0, p.cols)); });
}

Matrix DenseProduct::of(const Matrix& a, const Matrix& b) const {
  Matrix result = Matrix::uninitialized(shape_.rows, shape_.cols);
  multiply(product_of(a, b, result.mutable_data()));
  return result;
}

// A row's last bits may depend on its place in its band, so a band that reaches into another rank's rows is padded.
Matrix DenseProduct::rows_of(const Matrix& a, const Matrix& b, RowRange rows) const {
  Matrix result = Matrix::uninitialized(rows.count(), shape_.cols);
  const Product p = product_of(a, b, result.mutable_data());
  const Index height = band_rows();
  const Index first = rows.begin / height;
  parallel_for(((rows.end + height - 1) / height) - first, [&](Index number) {
    const RowRange band{(first + number) * height, std::min(shape_.rows, (first + number + 1) * height)};
    const auto multiply_band = [&](const Product& of_band) {
      is_symmetric_&& plan_ == Plan::tiles ? multiply_symmetric_band(of_band, band.begin) : multiply(of_band);
    };
    const RowRange own = band.within(rows);
    const Product part = tile_of(p, own.begin - rows.begin, own.count(), 0, p.cols);
    if (own.count() == band.count()) return multiply_band(part);
    Matrix padded = Matrix::filled(band.count(), p.inner, 0);
    const Scratch<double> out(band.count() * p.cols);
    const Index skipped = own.begin - band.begin;
    std::copy_n(part.a.cells, own.count() * p.inner, padded.mutable_data() + (skipped * p.inner));
    multiply_band(product_of(padded, b, out.data()));
    std::copy_n(out.data() + (skipped * p.cols), own.count() * p.cols, part.out);
  });
  return result;
}

bool would_mirror(const Matrix& a, const Matrix& b, Transposed form) {
  return form != Transposed::neither && !a.is_sparse() && !b.is_sparse() && a.rows() == b.rows() &&
         a.cols() == b.cols() && (form == Transposed::left ? a.cols() : a.rows()) > kTile;
}

bool have_same_cells(const Matrix& a, const Matrix& b) {
  const auto bits = [](double cell) { return std::bit_cast<std::uint64_t>(canonical(cell)); };
  return a.data() == b.data() || std::ranges::equal(a.cells(), b.cells(), {}, bits, bits);
}

Matrix multiply(const Matrix& a, const Matrix& b, Transposed transposed) {
  if (a.is_sparse() || b.is_sparse()) return sparse::multiply(a, b, transposed);
  if (a.size() == 0 || b.size() == 0) {
    return Matrix::filled(transposed == Transposed::left ? a.cols() : a.rows(),
                          transposed == Transposed::right ? b.rows() : b.cols(), 0);
  }
  return DenseProduct(a, b, transposed, would_mirror(a, b, transposed) && have_same_cells(a, b)).of(a, b);
}

}  // namespace fanfold::algebra
