#include "matrix/algebra/large_systems.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "matrix/algebra/blas.h"

namespace fanfold::algebra {
namespace {

constexpr int kTile = 192;

void for_each_tile(int size, FunctionRef<void(int first, int count)> body) {
  parallel_for((size + kTile - 1) / kTile, [&](Index number) {
    const int first = static_cast<int>(number) * kTile;
    body(first, std::min(kTile, size - first));
  });
}

}  // namespace

bool factor_in_panels(double* cells, int n, int* pivots) {
  const auto at = [=](Index row, Index col) { return cells + (col * n) + row; };
  for (int panel = 0; panel < n; panel += kTile) {
    const int width = std::min(kTile, n - panel);
    const int below = panel + width;
    if (blas().dgetrf(LAPACK_COL_MAJOR, n - panel, width, at(panel, panel), n, pivots + panel) != 0) return false;
    for (int row = panel; row < below; ++row) pivots[row] += panel;
    for_each_tile(n, [&](int first, int count) {
      if (first == panel) return;
      for (int col = first; col < first + count; ++col) {
        for (int row = panel; row < below; ++row) std::swap(*at(row, col), *at(pivots[row] - 1, col));
      }
      if (first < panel) return;
      blas().dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, width, count, 1, at(panel, panel), n,
                   at(panel, first), n);
      blas().dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n - below, count, width, -1, at(below, panel), n,
                   at(panel, first), n, 1, at(below, first), n);
    });
  }
  return true;
}

void substitute_in_bands(const double* lu, int n, double* x, int width) {
  for (const auto& sweep : {std::pair(CblasLower, CblasUnit), std::pair(CblasUpper, CblasNonUnit)}) {
    for_each_tile(width, [&](int first, int count) {
      blas().dtrsm(CblasRowMajor, CblasLeft, sweep.first, CblasNoTrans, sweep.second, n, count, 1, lu, n, x + first,
                   width);
    });
  }
}

}  // namespace fanfold::algebra
