#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "ir/program.h"
#include "runtime/executable.h"
#include "runtime/profile.h"
#include "runtime/region_plans.h"

namespace fanfold::runtime {

namespace native {
class Loop;
}
namespace spread {
struct History;
}

// A slot of the running function's frame or, if negative, the complement of a constant's number.
using Register = std::int32_t;

enum class Opcode : std::uint8_t {
  copy,
  move,
  release,     // empties `released`
  arithmetic,  // `apply` for a cell operator of one or two operands, with a short cut for numbers
  apply,
  update_part,  // ir::write_part_operator() or ir::add_to_part_operator()
  read_column,  // `apply` for X[, j], which a parallel loop may have laid out
  read_part,    // `apply` for any other index in a parallel loop, which may have partitioned the matrix
  use_file,     // `apply` for an operator that reads or writes files
  region,
  call,
  finish,       // returns `inputs`
  jump,         // to `target`
  jump_unless,  // inputs[0] is true
  try_native,   // at the head of loop number `target`, which may go on as native code
  // A loop keeps its next value, its last and its step in `outputs`, and then comes its counter.
  start_loop,  // from the first, last and step in `inputs`
  next_turn,   // or jumps to `target` if there is none
  // Between those two, runs `loop` on workers and jumps to `target`, unless it has to run as a plain loop.
  parfor,
  end_iteration,  // `jump`, unless a worker is running `loop`
};

// A parallel loop's variables as slots; ir::Roles says what each list is.
struct ParallelLoop {
  const ir::Function* function = nullptr;
  const ir::For* source = nullptr;
  const ir::Parfor* plan = nullptr;
  std::size_t number = 0;  // among the program's
  std::uint32_t body = 0;  // its position in the routine
  bool writes_files = false;
  bool sees_outside = false;  // it may use files or the clock
  Register counter = 0;
  std::vector<Register> results;  // these two in the order of the plan's
  std::vector<Register> assumed;
  std::vector<Register> captured;
  std::vector<Register> fresh;
  std::vector<Register> kept;
  std::vector<Register> by_columns;
  std::vector<Register> touched;  // all that a worker may fill
  // Only on several ranks, each of which has a program of its own.
  mutable std::shared_ptr<spread::History> history;
};

struct Code {
  Opcode opcode = Opcode::jump;
  // Repeated from below, so that the quickest instructions follow no pointer: op->cell, and the first and the last
  // of `inputs`, and the first of `outputs`.
  CellOp cell = CellOp::add;
  Register left = 0;
  Register right = 0;
  Register result = 0;
  // For `arithmetic`: the result's kind by the operands', each from boolean to real. Kind::none means no short cut.
  std::array<std::array<Kind, 3>, 3> result_kinds{};
  std::uint32_t target = 0;  // a position in the routine, or the number of a routine or a loop
  std::uint64_t last_uses = 0;
  const Operator* op = nullptr;
  RegionPlans* plans = nullptr;
  const ParallelLoop* loop = nullptr;
  const ir::Site* site = nullptr;
  std::vector<Register> inputs;
  std::vector<Register> outputs;
  std::vector<Register> released;  // the inputs that are not needed afterwards
};

// A function, whose parameters arrive in the first slots of its frame.
struct Routine {
  std::string name;
  std::vector<Code> code;
  std::size_t frame_size = 0;
};

struct Bytecode {
  ir::Program program;  // which the code points into
  CompileOptions options;
  Clock::duration optimization_time{};
  std::vector<Routine> routines;
  std::vector<Value> constants;
  std::deque<RegionPlans> regions;
  std::deque<ParallelLoop> parallel_loops;
  std::vector<std::shared_ptr<native::Loop>> loops;  // all others, unless fusion is off

  mutable std::mutex profile_mutex;
  mutable Profile profile;
};

// Fills in the routines, constants and regions from the program, which needs its last uses marked.
void lower(Bytecode& bytecode);

}  // namespace fanfold::runtime
