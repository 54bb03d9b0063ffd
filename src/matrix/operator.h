#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "matrix/cell_meaning.h"
#include "matrix/context.h"
#include "matrix/value.h"

namespace fanfold {

// How an operator's result follows from its arguments. Size inference and fusion know operators by this alone.
enum class Form : std::uint8_t {
  cell,            // Operator::cell on each cell, with scalars and vectors broadcast
  reduce_all,      // Operator::reduction of one matrix to a scalar,
  reduce_rows,     // to a column,
  reduce_columns,  // or to a row
  product,         // a %*% b
  product_tn,      // t(a) %*% b, which only rewrites produce
  product_nt,      // a %*% t(b), likewise
  transpose,
  diag,
  solve,         // (a, b): ncol(a) x ncol(b)
  row_count,     // nrow
  column_count,  // ncol
  index,         // (target, first row, last row, first column, last column); see operator_of()
  join_columns,  // cbind
  join_rows,     // rbind
  sized,         // a matrix shaped by the parameters named `rows` and `cols`
  like_first,    // the kind and shape of the first argument
  expect,        // see operator_of()
  column,        // one column, of a length that depends on the arguments' values
  matrix,        // a matrix of any other shape
  scalar,
  list,
  any,
};

enum class Effect : std::uint8_t {
  none,     // equal arguments give equal results; it may still fail
  random,   // never shared or folded, and kept in order with other draws
  ordered,  // reads or changes the outside world: no work moves across it
};

// Which zero operands force a zero result, on finite values.
enum class Zeros : std::uint8_t { lost, kept_if_all, kept_if_first, kept_if_any };

// What becomes of an operator's split arguments, also inside lists, on several ranks.
enum class OnRanks : std::uint8_t {
  gathers,      // every rank gets them whole
  row_by_row,   // each row of the result needs only that row of the first argument, so each rank takes its own
  as_they_are,  // the operator gets them, and looks after them itself
};

struct Operator;

// The operands of one call: one per parameter, in order, where those left out hold their default or none. A variadic
// operator gets as many as were written.
class Arguments {
 public:
  // Bit i of `last_uses` says that the caller has no further use for operand i.
  Arguments(const Operator& op, std::span<Value* const> values, std::uint64_t last_uses, Context& context)
      : op_(op), values_(values), last_uses_(last_uses), context_(context) {}

  [[nodiscard]] const Operator& op() const { return op_; }
  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  const Value& operator[](std::size_t i) const { return *values_[i]; }
  // The operand as the operator's own: moved if this is its last use, so that changing it copies nothing.
  // Do not read operand i afterwards.
  [[nodiscard]] Value take(std::size_t i) const {
    return i < 64 && ((last_uses_ >> i) & 1U) != 0 ? std::move(*values_[i]) : Value(*values_[i]);
  }

 private:
  const Operator& op_;
  std::span<Value* const> values_;
  std::uint64_t last_uses_;
  Context& context_;
};

struct Parameter {
  std::string_view name;
  // Absent if the argument is required. A Value of kind none if it may be left out and has no default.
  std::optional<Value> fallback;
};

// The one definition of an operator, read by the checker, the unfused path, fusion and the JIT.
struct Operator {
  std::string_view name;
  std::vector<Parameter> parameters;
  Form form = Form::any;
  // The unfused implementation. It checks its arguments, and throws JobError (InputError for a bad file) with their
  // shapes but no place. Several results come back as a list.
  Value (*run)(const Arguments&) = nullptr;
  // The last parameter may repeat.
  bool variadic = false;
  int results = 1;
  Effect effect = Effect::none;
  CellOp cell = CellOp::add;
  Reduction reduction = Reduction::sum;
  // Work per cell, where an addition is 1.
  int cost = 1;
  Zeros zeros = Zeros::lost;
  // False for operators that only syntax or rewrites produce, which a script cannot call by name.
  bool callable = true;
  OnRanks on_ranks = OnRanks::gathers;
};

// Every operator. A name appears twice where the argument count decides: min(X) and min(a, b).
std::span<const Operator> all_operators();

const Operator& cell_operator(CellOp op);
// `form` is one of the three reduce forms.
const Operator& reduce_operator(Form form, Reduction reduction);
// The operator of a form that has only one: the products, transpose, diag, the counts, index and expect.
//   index(target, first row, last row, first column, last column)
//     A first of none means all, and a last of none means the same as the first. A list uses the rows.
//   expect(value, type, what)
//     The value as the declared Type (given as an integer), or an error that calls it `what`. An unset variable is an
//     error for every type, so Type::any checks only that.
const Operator& operator_of(Form form);
// assign_index(target, value, first row, last row, first column, last column): the changed target.
const Operator& assign_index_operator();
// named_list(name, value, name, value, ...)
const Operator& named_list_operator();

// What a parameter or a result may be declared as.
enum class Type : std::uint8_t { any, scalar, boolean, integer, real, string, list, matrix };

}  // namespace fanfold
