// The two functions that models spend their time in, emitted in line: a call of SLEEF's makes the kernel spill all its
// vectors, and takes three times as long. Both are within one unit in the last place.
#include <array>
#include <bit>
#include <limits>
#include <numbers>

#include "jit/lanes.h"

namespace fanfold::jit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// log(2) in two parts, of which the first is short enough to be multiplied by any exponent exactly.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;
constexpr int kFractionBits = 52;
constexpr int kExponentBias = 1023;

Lanes multiply_add(const Lanes& a, const Lanes& b, const Lanes& c) {
  const Emitter& emitter = emitter_of(a, b);
  return {emitter, emitter.intrinsic("llvm.fmuladd", {a.in(emitter), b.in(emitter), c.in(emitter)})};
}

// An integer operation on each lane's bits.
Lanes on_bits(LLVMOpcode opcode, const Lanes& a, std::uint64_t operand) {
  const Emitter& emitter = *a.emitter;
  LLVMTypeRef doubles = LLVMTypeOf(a.code);
  LLVMTypeRef integers = LLVMVectorType(LLVMInt64TypeInContext(LLVMGetTypeContext(doubles)), emitter.lanes());
  const auto as = [&](LLVMTypeRef type, Code value) { return LLVMBuildBitCast(emitter.builder(), value, type, ""); };
  Code second = as(integers, emitter.constant(std::bit_cast<double>(operand)));
  return {emitter, as(doubles, LLVMBuildBinOp(emitter.builder(), opcode, as(integers, a.code), second, ""))};
}

// The even and the odd terms are summed side by side, which halves the time that each waits for the last.
template <std::size_t kTerms>
  requires(kTerms % 2 == 0)
Lanes polynomial(const std::array<double, kTerms>& coefficients, const Lanes& x) {
  const Lanes square = x * x;
  Lanes even = coefficients[kTerms - 2];
  Lanes odd = coefficients[kTerms - 1];
  for (std::size_t i = kTerms - 2; i > 0; i -= 2) {
    even = multiply_add(square, even, coefficients[i - 2]);
    odd = multiply_add(square, odd, coefficients[i - 1]);
  }
  return multiply_add(x, odd, even);
}

}  // namespace

// exp(k * log(2) + r) = 2^k * exp(r), with |r| below 0.35, where Taylor's series to r^13 is enough.
Lanes exp(const Lanes& x) {
  std::array<double, 12> inverse_factorials{};  // from 1 / 2!
  double factorial = 1;
  for (std::size_t i = 0; i < inverse_factorials.size(); ++i) {
    factorial *= static_cast<double>(i + 2);
    inverse_factorials[i] = 1 / factorial;
  }
  // Adding this rounds to an integer, and leaves that in the low bits as a biased exponent.
  constexpr double kRounder = 0x1.8p52 + kExponentBias;
  constexpr double kOverflows = 710;
  constexpr double kUnderflows = -746;

  const Lanes below = select(x > kOverflows, kOverflows, x);
  const Lanes clamped = select(below < kUnderflows, kUnderflows, below);
  const Lanes k = multiply_add(clamped, std::numbers::log2e, kRounder) - kRounder;
  const Lanes r = multiply_add(k, -kLog2Low, multiply_add(k, -kLog2High, clamped));
  const Lanes small = multiply_add(r * r, polynomial(inverse_factorials, r), r) + 1.0;
  // In two halves, since 2^k itself may be out of range.
  const Lanes half = multiply_add(k, 0.5, kRounder);
  const Lanes rest = (k - (half - kRounder)) + kRounder;
  return small * on_bits(LLVMShl, half, kFractionBits) * on_bits(LLVMShl, rest, kFractionBits);
}

// log(2^k * (1 + f)) = k * log(2) + 2 * atanh(s), with 1 + f within a factor of sqrt(2) of 1, and s = f / (2 + f).
Lanes log(const Lanes& x) {
  std::array<double, 10> atanh_terms{};  // 2/3, 2/5, ...
  for (std::size_t i = 0; i < atanh_terms.size(); ++i) atanh_terms[i] = 2 / static_cast<double>((2 * i) + 3);
  constexpr auto kLeast = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr std::uint64_t kFraction = (std::uint64_t{1} << kFractionBits) - 1;
  constexpr double kIntegers = 0x1p52;  // whose last bit counts 1

  const Mask is_subnormal = x < std::numeric_limits<double>::min();
  const Lanes normal = select(is_subnormal, x * kIntegers, x);
  const Lanes shifted = on_bits(LLVMAdd, normal, std::bit_cast<std::uint64_t>(1.0) - kLeast);
  const Lanes k = on_bits(LLVMOr, on_bits(LLVMLShr, shifted, kFractionBits), std::bit_cast<std::uint64_t>(kIntegers)) -
                  select(is_subnormal, kIntegers + kExponentBias + kFractionBits, kIntegers + kExponentBias);
  const Lanes f = on_bits(LLVMAdd, on_bits(LLVMAnd, shifted, kFraction), kLeast) - 1.0;

  // 2 * s = f - h + s * h for h = f^2 / 2, so the leading term is exact and the rounding of s touches only small ones.
  const Lanes s = f / (f + 2.0);
  const Lanes z = s * s;
  const Lanes h = f * f * 0.5;
  const Lanes tail = multiply_add(s, multiply_add(z, polynomial(atanh_terms, z), h), k * kLog2Low);
  const Lanes usual = multiply_add(k, kLog2High, f - (h - tail));
  const Lanes unusual = select(x == 0.0, -kInfinity, select(x < 0.0, std::numeric_limits<double>::quiet_NaN(), x));
  return select(x > 0.0 && x < kInfinity, usual, unusual);
}

}  // namespace fanfold::jit
