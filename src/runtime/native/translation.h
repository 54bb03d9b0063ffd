#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "jit/loop_kernel.h"
#include "runtime/bytecode.h"
#include "runtime/native/holds.h"

namespace fanfold::runtime::native {

// The positions of a loop in its routine. It starts with Opcode::try_native, and `end` follows its jump back.
struct Extent {
  std::size_t routine = 0;
  std::uint32_t head = 0;
  std::uint32_t end = 0;
};

// A loop as a kernel, for the kinds that its slots held at its head, and how values get in and out.
struct Translation {
  // What it needs in a slot. A double goes to the kernel's variable `number`, and all else is its matrix `number`.
  struct Input {
    Register slot = 0;
    Holds holds = Holds::nothing;
    int number = 0;
    bool is_written = false;
  };

  // How to make the frame what the interpreter would have made it by `position`.
  struct Exit {
    // Unless the kind is certain, it is in the variable after the value's.
    struct Saved {
      Register slot;
      Kinds kinds;
      int variable;
    };
    struct Copy {
      Register slot;
      Register from;  // as it was on entry
    };

    std::uint32_t position = 0;
    std::vector<Saved> saved;
    std::vector<Copy> copies;
    std::vector<Register> emptied;
  };

  std::vector<Input> inputs;
  std::vector<Exit> exits;
  jit::LoopKernel kernel;
  std::string obstacle;  // if not empty, why the kernel could never complete a turn
};

// Whatever native code cannot do becomes an exit, so a loop may have any instruction in a branch.
Translation translate(const Bytecode& bytecode, Extent loop, const Value* frame, const Context& context);

}  // namespace fanfold::runtime::native
