#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/source.h"
#include "matrix/operator.h"
#include "matrix/value.h"

// A program as functions of structured statements, in which each instruction applies one operator. It knows nothing of
// any script's syntax: a front end has resolved names, filled in defaults and spelled out conversions.
namespace fanfold::ir {

// A function's variables are numbered from 0. Any may be assigned many times, and hold values of different kinds.
using Variable = std::uint32_t;
inline constexpr Variable kNoVariable = std::numeric_limits<Variable>::max();

// What is known about an operand before the program runs. Filled in by infer_facts.
struct Facts {
  Type type = Type::any;
  // Whether the size is the same for every group and iteration, and so worth compiling into a kernel.
  bool steady_rows = false;
  bool steady_cols = false;
};

struct Operand {
  static Operand of(Variable variable) { return {.variable = variable}; }
  static Operand of(Value constant) { return {.constant = std::move(constant)}; }
  [[nodiscard]] bool is_constant() const { return variable == kNoVariable; }

  Variable variable = kNoVariable;
  Value constant;  // a scalar, or none for an argument that was left out
  Facts facts;
  bool last_use = false;  // nothing reads this value afterwards; set by mark_last_uses
};

// Where an instruction was written, and the calls that inlining has since removed from around it.
struct Site {
  struct Call;
  SourceSpan span;
  std::shared_ptr<const Call> inlined_from;  // the innermost
};

struct Site::Call {
  std::string callee;
  Site site;
};

struct Region;

struct Instruction {
  enum class Action : std::uint8_t {
    copy,    // the one input to the one output
    apply,   // `op`, with operands as Arguments describes them
    call,    // function number `callee`, with an input per parameter
    region,  // `region`, which form_regions makes
  };

  Action action = Action::copy;
  const Operator* op = nullptr;
  std::uint32_t callee = 0;
  std::shared_ptr<const Region> region;
  std::vector<Operand> inputs;
  std::vector<Variable> outputs;  // the leading results; the rest are dropped
  Site site;
  bool accumulates = false;  // one of the steps of `x += e` that read, add to or replace x
};

// Matrix algebra with no effects, which is planned as a whole once the shapes of its inputs are known.
// It has variables of its own, each assigned once: the inputs, and then one for each instruction, in order.
struct Region {
  std::vector<Facts> inputs;
  std::vector<Instruction> instructions;
  std::vector<Variable> outputs;
  std::vector<std::string> names;  // the display name of each variable
};

struct Statement;
using Body = std::vector<Statement>;

// Where control goes one of two ways, the variables that only the other way would have read. A value that lingered in
// one would look shared, and make each update in place a copy. Set by mark_last_uses.
struct Abandoned {
  std::vector<Variable> if_taken;  // into `then`, or into a loop's body
  std::vector<Variable> if_not;
};

struct If {
  Operand condition;
  Body then;
  Body otherwise;
  Site site;
  Abandoned abandoned;
};

struct While {
  Body test;  // computes `condition`, before each iteration
  Operand condition;
  Body body;
  Site site;
  Abandoned abandoned;
};

// How the iterations of a loop run side by side.
struct Parfor {
  enum class Tasks : std::uint8_t { automatic, fixed, naive, even, factoring, factoring_at_least, factoring_at_most };

  // A variable from before the loop that iterations change, but never replace.
  struct Result {
    enum class Merge : std::uint8_t {
      in_place,  // no two iterations touch the same cell
      in_order,  // parts are written or added to in the order of the iterations, and never read
      sum,       // each block of iterations adds to a zero of its own
    };
    Variable variable;
    Merge merge;
    bool is_read = false;
  };

  // What the proof for an in_place result took for granted. If it is false on entry, the loop runs as a plain one.
  struct Assumption {
    enum class Is : std::uint8_t { whole, at_least_one, not_empty };
    Variable variable;
    Is is;
  };

  // Asked for by the script. Only `check` can change what it does.
  bool check = true;
  std::int64_t workers = 0;  // at most; 0 is no limit
  Tasks tasks = Tasks::automatic;
  std::int64_t task_size = 1;
  std::optional<bool> partitions_data;

  // Set by plan_parfors.
  std::string serial_because;  // if not empty, this is a plain loop
  std::vector<Result> results;
  std::vector<Assumption> assumptions;
  bool assumes_rising = false;

  // Set by mark_last_uses: the variables that an iteration may read before it sets them, and those read afterwards.
  std::vector<Variable> live_in;
  std::vector<Variable> live_out;
};

// Counts from `first` to `last` inclusive, truncated to integers and read once. A `step` of none means 1 or -1,
// whichever leads to `last`; any other that leads away from it means no iterations.
struct For {
  Variable counter = kNoVariable;
  Operand first;
  Operand last;
  Operand step;
  Body body;
  std::optional<Parfor> parallel;
  Site site;
  Abandoned abandoned;
};

struct Statement {
  std::variant<Instruction, If, While, For> is;
};

struct Function {
  // An empty name makes a temporary.
  Variable add_variable(std::string variable_name = {}) {
    variables.push_back(std::move(variable_name));
    return static_cast<Variable>(variables.size() - 1);
  }

  // Temporaries are shown as _12.
  [[nodiscard]] std::string display_name(Variable variable) const {
    return variables[variable].empty() ? "_" + std::to_string(variable) : variables[variable];
  }

  std::string name;  // as call chains show it
  std::vector<std::string> variables;
  std::vector<Variable> parameters;
  std::vector<Variable> results;
  Body body;
};

struct Program {
  std::vector<Function> functions;
  std::uint32_t entry = 0;
  // Each of the entry function's parameters is a matrix, with this many columns and any number of rows.
  std::vector<Index> entry_columns;
};

}  // namespace fanfold::ir
