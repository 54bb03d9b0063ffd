#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "matrix/context.h"
#include "matrix/value.h"

// What native code tells apart in a slot.
namespace fanfold::runtime::native {

enum class Holds : std::uint8_t {
  // Each of these is a double in native code. The operands of a cell operator are as wide as the last of them.
  nothing,
  boolean,
  integer,  // one that a double holds exactly
  real,
  cell,  // a dense 1x1 matrix
  // These stay in the frame, and are only referred to. The first three are whole and dense matrices.
  column,
  row,
  table,
  other,
};

Holds holds_of(const Value& value, const Context& context);
// Both need one of the kinds that are doubles.
double to_double(const Value& value);
Value from_double(double number, Holds holds);
// A value of that kind, to ask an operator what it makes of it. Not for `other`.
Value sample_of(Holds holds);

// The kinds that a slot may hold at some point of a loop.
class Kinds {
 public:
  constexpr Kinds() = default;
  constexpr Kinds(std::initializer_list<Holds> kinds) {
    for (const Holds holds : kinds) bits_ |= 1U << static_cast<unsigned>(holds);
  }
  bool operator==(const Kinds&) const = default;
  constexpr Kinds operator|(Kinds other) const { return of_bits(bits_ | other.bits_); }
  constexpr Kinds operator&(Kinds other) const { return of_bits(bits_ & other.bits_); }

  [[nodiscard]] bool is_empty() const { return bits_ == 0; }
  [[nodiscard]] bool is_certain() const { return std::has_single_bit(bits_); }
  [[nodiscard]] bool has(Holds holds) const { return !(*this & Kinds{holds}).is_empty(); }
  [[nodiscard]] Holds first() const { return static_cast<Holds>(std::countr_zero(bits_)); }
  [[nodiscard]] std::vector<Holds> each() const {
    std::vector<Holds> all;
    for (unsigned rest = bits_; rest != 0; rest &= rest - 1) all.push_back(of_bits(rest).first());
    return all;
  }

 private:
  static constexpr Kinds of_bits(unsigned bits) {
    Kinds kinds;
    kinds.bits_ = bits;
    return kinds;
  }

  unsigned bits_ = 0;
};

inline constexpr Kinds kNumbers{Holds::boolean, Holds::integer, Holds::real};
inline constexpr Kinds kNumbersAndCells = kNumbers | Kinds{Holds::cell};
inline constexpr Kinds kMatrices{Holds::cell, Holds::column, Holds::row, Holds::table};

}  // namespace fanfold::runtime::native
