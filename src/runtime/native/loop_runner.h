#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "runtime/native/loop.h"

namespace fanfold::runtime {
class Interpreter;
}

namespace fanfold::runtime::native {

// Takes one interpreter into native loops and out again.
class LoopRunner {
 public:
  // `profile` may be null.
  LoopRunner(const Bytecode& bytecode, Interpreter& interpreter, Profile* profile)
      : bytecode_(bytecode), interpreter_(interpreter), profile_(profile), patience_(bytecode.loops.size()) {}

  // At the head of the loop with that number: whether to call run() on this turn.
  bool is_worth_trying(std::size_t number) { return patience_[number].turns_to_skip-- <= 0; }
  // Runs as much of the loop as it can, which may be nothing. Gives the position at which the interpreter goes on,
  // which in that case is `next`.
  std::uint32_t run(std::size_t number, std::uint32_t next, bool is_traced);

 private:
  // A loop that is cold, or that keeps leaving at once, is tried less and less often.
  struct Patience {
    [[nodiscard]] std::int64_t pause() const { return std::min<std::int64_t>(vain_tries / 4, 64); }

    std::int64_t vain_tries = 0;  // in a row
    std::int64_t turns_to_skip = 0;
  };

  const Loop::Version* version_of(Loop& loop, std::int64_t turns);
  void enter(const Translation& translation);
  [[nodiscard]] bool may_write(Register slot) const;
  void leave(const Translation::Exit& exit);

  const Bytecode& bytecode_;
  Interpreter& interpreter_;
  Profile* profile_;
  std::vector<Patience> patience_;  // by loop
  std::vector<double> variables_;
  std::vector<jit::LoopMatrix> matrices_;
  std::vector<Value> copies_;
};

}  // namespace fanfold::runtime::native
