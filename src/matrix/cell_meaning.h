#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

// What each cell-wise operator and each reduction computes. It is written once, over a number type: the unfused path
// instantiates it with double, and the JIT with a type whose arithmetic emits vector instructions.
namespace fanfold {

// clang-format off
enum class CellOp : std::uint8_t {
  add, subtract, multiply, divide, power, modulo, int_divide, min, max,
  less, less_equal, greater, greater_equal, equal, not_equal, logical_and, logical_or, logical_xor, logical_not,
  negate, abs, sign, sqrt, round, floor, ceil, is_nan, is_infinite,
  exp, log, log_base, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  if_else, replace,
};
// clang-format on
inline constexpr int kCellOpCount = static_cast<int>(CellOp::replace) + 1;

// A mean is a sum that is divided afterwards.
enum class Reduction : std::uint8_t { sum, mean, min, max };

// The primitives that a number type provides, beside arithmetic and comparison operators. These are double's.
// clang-format off
namespace primitive {
using std::acos, std::asin, std::atan, std::ceil, std::cos, std::cosh, std::exp, std::fabs, std::floor, std::log,
    std::pow, std::sin, std::sinh, std::sqrt, std::tan, std::tanh, std::trunc;
// clang-format on

inline double select(bool condition, double yes, double no) { return condition ? yes : no; }
inline bool is_nan(double a) { return std::isnan(a); }
// IEEE 754's minimum and maximum: NaN wins, and -0 is below 0.
inline double minimum(double a, double b) { return a < b || std::isnan(a) || (a == b && std::signbit(a)) ? a : b; }
inline double maximum(double a, double b) { return a > b || std::isnan(a) || (a == b && !std::signbit(a)) ? a : b; }
}  // namespace primitive

// Operands beyond the operator's own are ignored.
template <class N>
[[gnu::always_inline]] inline N cell_meaning(CellOp op, const N& a, const N& b, const N& c) {
  using namespace primitive;
  const auto truth = [](const auto& condition) { return select(condition, 1.0, 0.0); };
  switch (op) {
    case CellOp::add: return a + b;
    case CellOp::subtract: return a - b;
    case CellOp::multiply: return a * b;
    case CellOp::divide: return a / b;
    case CellOp::power: return pow(a, b);
    case CellOp::modulo: return a - (trunc(a / b) * b);
    case CellOp::int_divide: return trunc(a / b) + 0.0;  // adding zero turns -0 into 0
    case CellOp::min: return minimum(a, b);
    case CellOp::max: return maximum(a, b);
    case CellOp::less: return truth(a < b);
    case CellOp::less_equal: return truth(a <= b);
    case CellOp::greater: return truth(a > b);
    case CellOp::greater_equal: return truth(a >= b);
    case CellOp::equal: return truth(a == b);
    case CellOp::not_equal: return truth(a != b);
    case CellOp::logical_and: return truth(a != 0.0 && b != 0.0);
    case CellOp::logical_or: return truth(a != 0.0 || b != 0.0);
    case CellOp::logical_xor: return truth(truth(a != 0.0) != truth(b != 0.0));
    case CellOp::logical_not: return truth(a == 0.0);
    case CellOp::negate: return -a;
    case CellOp::abs: return fabs(a);
    case CellOp::sign: return select(a > 0.0, 1.0, select(a < 0.0, -1.0, a));
    case CellOp::sqrt: return sqrt(a);
    case CellOp::round: {
      // Halves go up, and the result passes through a 64-bit integer.
      const N below = floor(a);
      const N nearest = below + truth(a - below >= 0.5);
      return select(is_nan(a), 0.0, select(nearest > 0x1p63, 0x1p63, select(nearest < -0x1p63, -0x1p63, nearest)));
    }
    case CellOp::floor: return floor(a);
    case CellOp::ceil: return ceil(a);
    case CellOp::is_nan: return truth(is_nan(a));
    case CellOp::is_infinite: return truth(fabs(a) == std::numeric_limits<double>::infinity());
    case CellOp::exp: return exp(a);
    case CellOp::log: return log(a);
    case CellOp::log_base: return log(a) / log(b);
    case CellOp::sin: return sin(a);
    case CellOp::cos: return cos(a);
    case CellOp::tan: return tan(a);
    case CellOp::asin: return asin(a);
    case CellOp::acos: return acos(a);
    case CellOp::atan: return atan(a);
    case CellOp::sinh: return sinh(a);
    case CellOp::cosh: return cosh(a);
    case CellOp::tanh: return tanh(a);
    case CellOp::if_else: return select(a != 0.0, b, c);
    case CellOp::replace: return select(a == b || (is_nan(a) && is_nan(b)), c, a);
  }
  __builtin_unreachable();
}

// The operator that folds one more cell into a reduction.
constexpr CellOp reduction_step(Reduction reduction) {
  if (reduction == Reduction::min) return CellOp::min;
  return reduction == Reduction::max ? CellOp::max : CellOp::add;
}

constexpr double reduction_identity(Reduction reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reduction == Reduction::min) return kInfinity;
  return reduction == Reduction::max ? -kInfinity : 0.0;
}

}  // namespace fanfold
