// Bit operations, on values truncated to 32-bit integers as Java does it.
#include <algorithm>
#include <limits>

#include "matrix/convert.h"
#include "matrix/ops/cellwise.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

using Bits = std::uint32_t;

Bits bits_of(double value) {
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<Bits>(std::clamp<std::int64_t>(truncate(value), Limits::min(), Limits::max()));
}

Bits both(Bits a, Bits b) { return a & b; }
Bits either(Bits a, Bits b) { return a | b; }
Bits only_one(Bits a, Bits b) { return a ^ b; }
Bits shift_right(Bits a, Bits b) { return static_cast<std::int32_t>(a) >> (b % 32); }

// SystemDS gives 0 where only the sign bit is left.
Bits shift_left(Bits a, Bits b) {
  const Bits shifted = a << (b % 32);
  return shifted == Bits{1} << 31U ? 0 : shifted;
}

template <Bits (*kOperation)(Bits, Bits)>
Value bitwise(const Arguments& arguments) {
  const Value result = map_cells(arguments, {0, 1}, 8, [](double a, double b, double) {
    return static_cast<double>(static_cast<std::int32_t>(kOperation(bits_of(a), bits_of(b))));
  });
  const bool of_integers = arguments[0].is(Kind::integer) && arguments[1].is(Kind::integer);
  return of_integers ? Value(truncate(result.real())) : result;
}

}  // namespace

Table bitwise_operators() {
  return {
      {"bitwAnd", {{"x"}, {"y"}}, Form::any, bitwise<both>},
      {"bitwOr", {{"x"}, {"y"}}, Form::any, bitwise<either>},
      {"bitwXor", {{"x"}, {"y"}}, Form::any, bitwise<only_one>},
      {"bitwShiftL", {{"x"}, {"y"}}, Form::any, bitwise<shift_left>},
      {"bitwShiftR", {{"x"}, {"y"}}, Form::any, bitwise<shift_right>},
  };
}

}  // namespace fanfold::ops
