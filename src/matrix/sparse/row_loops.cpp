#include "matrix/sparse/row_loops.h"

#include <algorithm>

#include "matrix/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/sparse/row_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fanfold::sparse::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
// Dense rows are short and unaligned, so wider vectors would mostly straddle cache lines.
using Tag = hn::CappedTag<double, 4>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr Index kLanes = hn::MaxLanes(kTag);
constexpr Index kLongestStrip = 6;

// Adjacent cells of a dense row, held in registers: kVectors whole vectors, and then `rest` cells if kHasRest.
template <Index kVectors, bool kHasRest>
struct Strip {
  static constexpr Index kCount = kVectors + (kHasRest ? 1 : 0);

  template <class Visit>
  HWY_INLINE void each(Visit visit) const {
#pragma GCC unroll 8
    for (Index i = 0; i < kCount; ++i) visit(i);
  }
  HWY_INLINE Vector load(const double* row, Index i) const {
    const double* cells = row + first + (i * kLanes);
    return i < kVectors ? hn::LoadU(kTag, cells) : hn::LoadN(kTag, cells, rest);
  }
  HWY_INLINE void store(Vector vector, double* row, Index i) const {
    double* cells = row + first + (i * kLanes);
    if (i < kVectors) {
      hn::StoreU(vector, kTag, cells);
    } else if constexpr (kHasRest) {
      // A masked store is slow on some CPUs, and later loads have to wait for it.
      double lanes[kLanes];  // NOLINT(modernize-avoid-c-arrays)
      hn::StoreU(vector, kTag, lanes);
      for (std::size_t lane = 0; lane < kLanes - 1; ++lane) {
        if (lane < rest) cells[lane] = lanes[lane];
      }
    }
  }

  Index first;
  std::size_t rest;
};

template <Index kVectors = kLongestStrip, class Visit>
HWY_INLINE void for_each_strip(Index first, Index width, Visit visit) {
  if constexpr (kVectors == kLongestStrip) {
    for (; width - first >= kVectors * kLanes; first += kVectors * kLanes) visit(Strip<kVectors, false>{first, 0});
  } else if ((width - first) / kLanes == kVectors) {
    const auto rest = static_cast<std::size_t>((width - first) % kLanes);
    if (rest > 0) {
      visit(Strip<kVectors, true>{first, rest});
    } else if constexpr (kVectors > 0) {
      visit(Strip<kVectors, false>{first, 0});
    }
    return;
  }
  if constexpr (kVectors > 0) for_each_strip<kVectors - 1>(first, width, visit);
}

void multiply_by_vector(const RowRun& rows, const double* right, double* out) {
  const Column* column = rows.columns + rows.starts[rows.begin];
  const double* value = rows.values;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Column* last = rows.columns + rows.starts[row + 1];
    double even = 0;
    double odd = 0;
    for (; last - column >= 2; column += 2, value += 2) {
      even += value[0] * right[column[0]];
      odd += value[1] * right[column[1]];
    }
    if (column != last) even += *value++ * right[*column++];
    *out++ = even + odd;
  }
}

void add_transposed_by_vector(const RowRun& rows, const double* right, double* out) {
  const double* value = rows.values;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const double factor = *right++;
    for (Index entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry)
      out[rows.columns[entry]] += *value++ * factor;
  }
}

}  // namespace

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
void times(const RowRun& given, const double* right, Index width, double* out) {
  const RowRun rows = given;  // a copy that the stores cannot alias
  if (width == 1) {
    multiply_by_vector(rows, right, out);
    return;
  }
  for_each_strip(0, width, [=](auto strip) HWY_ATTR {
    const double* value = rows.values;
    for (Index row = rows.begin; row < rows.end; ++row) {
      Vector sums[decltype(strip)::kCount];
      strip.each([&](Index i) HWY_ATTR { sums[i] = hn::Zero(kTag); });
      for (Index entry = rows.starts[row], last = rows.starts[row + 1]; entry < last; ++entry) {
        const Vector factor = hn::Set(kTag, *value++);
        const double* source = right + (rows.columns[entry] * width);
        strip.each([&](Index i) HWY_ATTR { sums[i] = hn::MulAdd(factor, strip.load(source, i), sums[i]); });
      }
      strip.each([&](Index i) HWY_ATTR { strip.store(sums[i], out + ((row - rows.begin) * width), i); });
    }
  });
}

void transposed_times(const RowRun& given, const double* right, Index width, double* out) {
  const RowRun rows = given;
  if (width == 1) {
    add_transposed_by_vector(rows, right, out);
    return;
  }
  for_each_strip(0, width, [=](auto strip) HWY_ATTR {
    const double* value = rows.values;
    for (Index row = rows.begin; row < rows.end; ++row) {
      Vector source[decltype(strip)::kCount];
      strip.each([&](Index i) HWY_ATTR { source[i] = strip.load(right + ((row - rows.begin) * width), i); });
      for (Index entry = rows.starts[row], last = rows.starts[row + 1]; entry < last; ++entry) {
        const Vector factor = hn::Set(kTag, *value++);
        double* target = out + (rows.columns[entry] * width);
        strip.each([&](Index i)
                       HWY_ATTR { strip.store(hn::MulAdd(factor, source[i], strip.load(target, i)), target, i); });
      }
    }
  });
}

void dots(const RowRun& given, const double* left, const double* right, Index width, double* out) {
  const RowRun rows = given;
  std::fill_n(out, rows.entries(), 0.0);
  for_each_strip(0, width, [=](auto strip) HWY_ATTR {
    double* dot = out;
    for (Index row = rows.begin; row < rows.end; ++row) {
      Vector own[decltype(strip)::kCount];
      strip.each([&](Index i) HWY_ATTR { own[i] = strip.load(left + ((row - rows.begin) * width), i); });
      for (Index entry = rows.starts[row], last = rows.starts[row + 1]; entry < last; ++entry) {
        const double* other = right + (rows.columns[entry] * width);
        Vector sum = hn::Zero(kTag);
        strip.each([&](Index i) HWY_ATTR { sum = hn::MulAdd(own[i], strip.load(other, i), sum); });
        *dot++ += hn::ReduceSum(kTag, sum);
      }
    }
  });
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace fanfold::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fanfold::sparse {

HWY_EXPORT(times);
HWY_EXPORT(transposed_times);
HWY_EXPORT(dots);

void multiply_rows(const RowRun& rows, const double* right, Index width, double* out) {
  HWY_DYNAMIC_DISPATCH(times)(rows, right, width, out);
}

void add_transposed_product(const RowRun& rows, const double* right, Index width, double* out) {
  HWY_DYNAMIC_DISPATCH(transposed_times)(rows, right, width, out);
}

void sample_product(const RowRun& rows, const double* left, const double* right, Index width, double* out) {
  HWY_DYNAMIC_DISPATCH(dots)(rows, left, right, width, out);
}

}  // namespace fanfold::sparse
#endif
