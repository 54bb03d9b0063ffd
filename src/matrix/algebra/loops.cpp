#include "matrix/algebra/loops.h"

#include <algorithm>
#include <cmath>

#include "matrix/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/algebra/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fanfold::algebra::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Vector = hn::Vec<hn::ScalableTag<double>>;
constexpr hn::ScalableTag<double> kTag;
constexpr Index kLanes = hn::MaxLanes(kTag);

HWY_INLINE double dot(const double* x, const double* y, Index count) {
  Vector s0 = hn::Zero(kTag);
  const auto step = [&](Index i, Vector sum)
                        HWY_ATTR { return hn::MulAdd(hn::LoadU(kTag, x + i), hn::LoadU(kTag, y + i), sum); };
  Index i = 0;
  if (count >= 4 * kLanes) {
    Vector s1 = s0;
    Vector s2 = s0;
    Vector s3 = s0;
    for (; i + (4 * kLanes) <= count; i += 4 * kLanes) {
      s0 = step(i, s0);
      s1 = step(i + kLanes, s1);
      s2 = step(i + (2 * kLanes), s2);
      s3 = step(i + (3 * kLanes), s3);
    }
    s0 = hn::Add(hn::Add(s0, s1), hn::Add(s2, s3));
  }
  for (; i + kLanes <= count; i += kLanes) s0 = step(i, s0);
  double sum = hn::ReduceSum(kTag, s0);
  for (; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

// y += factor * x
HWY_INLINE void add_scaled(double factor, const double* x, double* y, Index count) {
  const Vector factors = hn::Set(kTag, factor);
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::MulAdd(factors, hn::LoadU(kTag, x + i), hn::LoadU(kTag, y + i)), kTag, y + i);
  }
  for (; i < count; ++i) y[i] += factor * x[i];
}

// Up to a vector's width of four rows of the result, or of one row. Either way four sums are under way at once.
template <bool kWhole>
HWY_INLINE void multiply_strip(const Product& p, Index row, Index row_count, Index col) {
  const auto width = static_cast<std::size_t>(std::min(kLanes, p.cols - col));
  const View a = p.a.from(row, 0);
  const auto step = [&](Index i, Index k, Vector sum) HWY_ATTR {
    const double* b = p.b.from(k, col).cells;
    return hn::MulAdd(hn::Set(kTag, *a.from(i, k).cells), kWhole ? hn::LoadU(kTag, b) : hn::LoadN(kTag, b, width), sum);
  };
  const auto store = [&](Index i, Vector sum) HWY_ATTR {
    double* out = p.out + ((row + i) * p.out_row_step) + col;
    kWhole ? hn::StoreU(sum, kTag, out) : hn::StoreN(sum, kTag, out, width);
  };
  Vector s0 = hn::Zero(kTag);
  Vector s1 = s0;
  Vector s2 = s0;
  Vector s3 = s0;
  if (row_count == 4) {
    for (Index k = 0; k < p.inner; ++k) {
      s0 = step(0, k, s0);
      s1 = step(1, k, s1);
      s2 = step(2, k, s2);
      s3 = step(3, k, s3);
    }
    store(0, s0);
    store(1, s1);
    store(2, s2);
    store(3, s3);
    return;
  }
  Index k = 0;
  // Only a lone row splits its sum. Otherwise every cell adds in the same order, and t(X) %*% X is exactly symmetric.
  for (; p.rows == 1 && k + 4 <= p.inner; k += 4) {
    s0 = step(0, k, s0);
    s1 = step(0, k + 1, s1);
    s2 = step(0, k + 2, s2);
    s3 = step(0, k + 3, s3);
  }
  for (; k < p.inner; ++k) s0 = step(0, k, s0);
  store(0, hn::Add(hn::Add(s0, s1), hn::Add(s2, s3)));
}

// Squares overflow and underflow long before the norm does.
double norm(const double* x, Index count) {
  const double squares = dot(x, x, count);
  if (std::isnan(squares) || (squares > 1e-280 && squares < 1e280)) return std::sqrt(squares);
  double largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::fabs(x[i]));
  if (largest == 0) return 0;
  double scaled = 0;
  for (Index i = 0; i < count; ++i) scaled += (x[i] / largest) * (x[i] / largest);
  return largest * std::sqrt(scaled);
}

}  // namespace

void by_rows(const Product& product) {
  const Product p = product;  // a copy that the stores cannot alias
  for (Index row = 0; row < p.rows;) {
    const Index row_count = p.rows - row >= 4 ? 4 : 1;
    Index col = 0;
    for (; col + kLanes <= p.cols; col += kLanes) multiply_strip<true>(p, row, row_count, col);
    if (col < p.cols) multiply_strip<false>(p, row, row_count, col);
    row += row_count;
  }
}

void by_dots(const Product& product) {
  const Product p = product;
  for (Index row = 0; row < p.rows; ++row) {
    for (Index col = 0; col < p.cols; ++col) {
      p.out[(row * p.out_row_step) + col] = dot(p.a.from(row, 0).cells, p.b.from(0, col).cells, p.inner);
    }
  }
}

void reflect_columns(double* cells, Index height, Index width, Index steps) {
  for (Index j = 0; j < std::min(steps, height); ++j) {
    double* x = cells + (j * height) + j;
    const Index count = height - j;
    const double length = norm(x, count);
    if (length < std::numeric_limits<double>::min()) continue;
    // The reflection is I - weight * v * t(v), with v scaled so that it starts with 1.
    const double diagonal = -std::copysign(length, x[0]);
    const double weight = (diagonal - x[0]) / diagonal;
    const double scale = 1 / (x[0] - diagonal);
    for (Index i = 1; i < count; ++i) x[i] *= scale;
    x[0] = 1;
    for (Index col = j + 1; col < width; ++col) {
      double* y = cells + (col * height) + j;
      add_scaled(-weight * dot(x, y, count), x, y, count);
    }
    x[0] = diagonal;
  }
}

}  // namespace fanfold::algebra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fanfold::algebra {

HWY_EXPORT(by_rows);
HWY_EXPORT(by_dots);
HWY_EXPORT(reflect_columns);

void multiply_by_rows(const Product& product) { HWY_DYNAMIC_DISPATCH(by_rows)(product); }

void multiply_by_dots(const Product& product) { HWY_DYNAMIC_DISPATCH(by_dots)(product); }

void triangularize(double* cells, Index height, Index width, Index steps) {
  HWY_DYNAMIC_DISPATCH(reflect_columns)(cells, height, width, steps);
}

}  // namespace fanfold::algebra
#endif
