#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/program.h"

// What can be said of a value without running the program, and how operators carry it forward.
namespace fanfold::ir {

// Names a quantity by a hash of how it was computed. Equal tokens mean that it has not changed; a quantity that may
// differ between groups or iterations has no token.
class Token {
 public:
  Token() = default;
  static Token of_number(double number);

  [[nodiscard]] bool is_steady() const { return hash_ != 0; }
  // The token of something computed from both.
  [[nodiscard]] Token with(Token other) const;
  bool operator==(const Token&) const = default;

 private:
  explicit Token(std::uint64_t bits);
  std::uint64_t hash_ = 0;
};

struct Estimate {
  static Estimate of_constant(const Value& value);
  [[nodiscard]] Facts facts() const;
  bool operator==(const Estimate&) const = default;

  std::optional<Type> type;  // empty while no path is known to give it a value
  bool maybe_unset = false;
  Token rows;
  Token cols;
  Token content;
};

// A value that is one of the two, as after a branch: a choice between steady sizes is still few enough to compile.
Estimate either(const Estimate& a, const Estimate& b);
// A value that was first one and then the other, as around a loop: whatever changed is no longer steady.
Estimate widened(const Estimate& a, const Estimate& b);

// The result of an instruction that applies an operator. `inputs` stand for its operands.
Estimate estimate_result(const Instruction& instruction, std::span<const Estimate> inputs);

}  // namespace fanfold::ir
