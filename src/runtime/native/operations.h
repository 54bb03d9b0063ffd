#pragma once

#include <optional>
#include <span>
#include <utility>

#include "base/function_ref.h"
#include "matrix/operator.h"
#include "runtime/native/holds.h"
#include "runtime/native/step_writer.h"

namespace fanfold::runtime::native {

// An operand or a result in native code.
struct Item {
  [[nodiscard]] bool is_in_frame() const { return referent >= 0; }

  Kinds kinds;
  int referent = -1;  // for what stays in the frame: its number among the kernel's matrices
  Number value;       // for all else: its double,
  Number kind;        // and which of `kinds` it holds
  const Value* constant = nullptr;
};

// Thrown for an instruction that has to be left to the interpreter.
struct NotNative {};

// Operators as steps. Wherever an operator would fail, or do what the steps cannot, a check fails before anything has
// changed. So the interpreter can run the instruction, and only it ever reports an error.
class Operations {
 public:
  explicit Operations(StepWriter& steps) : steps_(steps) {}

  Item certain(Holds holds, Number value);
  Item of_constant(const Value& constant);

  // Any operator with one result, except assign_index.
  Item apply(const Operator& op, std::span<const Item> operands);
  // From the operands of assign_index, whose target it changes in place if that is in the frame.
  Item write(std::span<const Item> operands, bool adds);

  // Checks that it holds one of these kinds.
  Item narrowed(Item item, Kinds allowed);
  // As to_integer gives it.
  Number whole(const Item& item);

 private:
  Item cell_wise(const Operator& op, std::span<const Item> given);
  Number compute(CellOp op, std::span<const Item> operands);
  Item choose(std::span<const Item> operands, const Item& widest, Number chosen);
  Item convert(const Operator& op, std::span<const Item> operands);
  Item measure(const Operator& op, const Item& matrix);
  Item read(std::span<const Item> operands);
  // The row and the column that the four operands of an index select.
  std::pair<Number, Number> locate(const Item& matrix, std::span<const Item> bounds);

  // Checks that it is of a kind for which `result_for` gives a value, and gives that value's kinds.
  Item kinds_for(const Item& source, FunctionRef<std::optional<Value>(Holds)> result_for);
  Number by_kind(const Item& item, FunctionRef<double(Holds)> number_for);
  Number holds(const Item& item, Holds kind);

  StepWriter& steps_;
};

}  // namespace fanfold::runtime::native
