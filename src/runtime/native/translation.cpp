#include "runtime/native/translation.h"

#include <set>

#include "base/error.h"
#include "ir/parfor.h"
#include "runtime/native/live_slots.h"
#include "runtime/native/operations.h"
#include "runtime/native/paths.h"

namespace fanfold::runtime::native {
namespace {

using Does = StepWriter::Does;

// These bound the time to compile, in which nothing can interrupt.
constexpr std::uint32_t kMostInstructions = 2'000;
constexpr std::size_t kMostSteps = 50'000;
constexpr int kMostPasses = 32;
constexpr std::string_view kTooLong = "it is too long";

// One pass over a loop's instructions in their order, which both finds the kinds of the slots and writes the steps.
class Pass {
 public:
  // `joins` are from earlier passes. If this one adds to them, it must be repeated.
  Pass(const Bytecode& bytecode, Extent loop, std::span<const std::vector<Register>> live, Joins& joins)
      : bytecode_(bytecode),
        routine_(bytecode.routines[loop.routine].code),
        loop_(loop),
        paths_(loop, live, joins, steps_, result_) {}

  Translation run(const Value* frame, const Context& context) {
    std::set<std::uint32_t> targets;
    for (const Code& code : routine_.subspan(loop_.head, loop_.end - loop_.head)) {
      if (jumps(code)) targets.insert(code.target);
    }
    slots_ = paths_.enter(frame, context);
    for (std::uint32_t position = loop_.head; position < loop_.end; ++position) {
      if (targets.contains(position)) join_at(position);
      if (is_reached_) translate_or_leave(position);
    }
    paths_.finish();
    if (comes_round_) result_.obstacle.clear();
    if (!comes_round_ && result_.obstacle.empty())
      result_.obstacle = "it moves a matrix, string or list to another variable";
    if (result_.kernel.steps.size() > kMostSteps) result_.obstacle = kTooLong;
    return std::move(result_);
  }

 private:
  void join_at(std::uint32_t position) {
    if (is_reached_) steps_.jump(paths_.way_to(position, slots_));
    const SlotStates* joined = paths_.join_at(position);
    is_reached_ = joined != nullptr;
    if (is_reached_) slots_ = *joined;
  }

  void translate_or_leave(std::uint32_t position) {
    const Code& code = routine_[position];
    const SlotStates before = slots_ = paths_.live_at(position, slots_);
    try {
      translate(code, position);
    } catch (const NotNative&) {
      steps_.jump(steps_.failure());
      is_reached_ = false;
      if (code.site != nullptr && code.site->span.file)
        result_.obstacle = text("of the work at {}", position_of(code.site->span));
    }
    if (const int label = steps_.take_failure(); label >= 0) paths_.add_exit(label, position, before);
  }

  void translate(const Code& code, std::uint32_t position) {
    std::vector<Item> operands;
    for (const Register input : code.inputs) operands.push_back(get(input));
    switch (code.opcode) {
      case Opcode::try_native:
      case Opcode::release: return;  // only live slots are followed anyway
      case Opcode::copy:
      case Opcode::move: return set(code.result, operands[0]);
      case Opcode::arithmetic:
      case Opcode::apply:
      case Opcode::read_column:
      case Opcode::read_part:
        if (code.outputs.size() != 1) throw NotNative();
        if (code.op == &assign_index_operator()) return set(code.result, write(code, operands, position));
        return set(code.result, operations_.apply(*code.op, operands));
      case Opcode::update_part: return update_part(code, operands, position);
      case Opcode::region: return run_region(code, std::move(operands));
      case Opcode::jump: return jump(code, position);
      case Opcode::jump_unless: return jump_unless(operations_.narrowed(operands[0], kNumbers).value, code.target);
      case Opcode::start_loop: return start_loop(code, operands);
      case Opcode::next_turn: return next_turn(code);
      default: throw NotNative();
    }
  }

  // The interpreter makes the copy if any other slot still needs the old cells.
  Item write(const Code& code, std::span<const Item> operands, std::uint32_t position) {
    const int referent = operands[0].referent;
    const Register changed = code.outputs.empty() ? code.left : code.result;
    if (referent >= 0 && !paths_.live_at(position + 1, slots_).is_only_holder(changed, referent)) throw NotNative();
    const Item result = operations_.write(operands, code.op == &ir::add_to_part_operator());
    if (referent >= 0) paths_.input_of(referent).is_written = true;
    return result;
  }

  // Whether a parallel loop shares the matrix is known by its slot.
  void update_part(const Code& code, std::span<const Item> operands, std::uint32_t position) {
    if (!operands[0].is_in_frame() || paths_.input_of(operands[0].referent).slot != code.left) throw NotNative();
    write(code, operands, position);
  }

  // A region on single cells is never fused, so its instructions mean what they do alone.
  void run_region(const Code& code, std::vector<Item> values) {
    for (Item& input : values) input = operations_.narrowed(input, kNumbersAndCells);
    const ir::Region& region = code.plans->region();
    for (const ir::Instruction& instruction : region.instructions) {
      std::vector<Item> operands;
      for (const ir::Operand& input : instruction.inputs)
        operands.push_back(input.is_constant() ? operations_.of_constant(input.constant) : values[input.variable]);
      values.push_back(operations_.apply(*instruction.op, operands));
    }
    for (std::size_t i = 0; i < code.outputs.size(); ++i) set(code.outputs[i], values[region.outputs[i]]);
  }

  void jump(const Code& code, std::uint32_t position) {
    if (code.target < position) steps_.add({.does = Does::spend_turn, .label = steps_.failure()});
    const int label = paths_.way_to(code.target, slots_);
    comes_round_ |= code.target == loop_.head && label == paths_.label_of(loop_.head);
    steps_.jump(label);
    is_reached_ = false;
  }

  void jump_unless(Number condition, std::uint32_t target) {
    steps_.add({.does = Does::jump_unless, .label = paths_.way_to(target, slots_), .inputs = {condition.step}});
  }

  void start_loop(const Code& code, std::span<const Item> bounds) {
    const Number first = operations_.whole(bounds[0]);
    const Number last = operations_.whole(bounds[1]);
    const Number step = bounds[2].kinds == Kinds{Holds::nothing}
                            ? steps_.cell(CellOp::if_else, steps_.cell(CellOp::less_equal, first, last), 1.0, -1.0)
                            : operations_.whole(bounds[2]);
    steps_.require(step);
    set_integer(code.outputs[0], first);
    set_integer(code.outputs[1], last);
    set_integer(code.outputs[2], step);
  }

  void next_turn(const Code& code) {
    const auto state = [&](std::size_t i) {
      return operations_.narrowed(get(code.outputs[i]), {Holds::integer}).value;
    };
    const Number current = state(0);
    const Number ahead = steps_.cell(CellOp::subtract, state(1), current);
    const Number step = state(2);
    jump_unless(steps_.cell(CellOp::greater_equal, steps_.cell(CellOp::multiply, ahead, step), 0.0), code.target);
    const Number upcoming = steps_.cell(CellOp::add, current, step);
    steps_.require(steps_.is_below(upcoming, 0x1p53));  // the interpreter counts exactly
    set_integer(code.outputs[0], upcoming);
    set_integer(code.outputs[3], current);
  }

  Item get(Register source) {
    if (source < 0) return operations_.of_constant(bytecode_.constants[~source]);
    const SlotStates::State state = slots_[source];
    if (state.referent >= 0) return {.kinds = state.kinds, .referent = state.referent};
    const int variable = paths_.variable_of(source);
    const Number value = steps_.add({.does = Does::get, .number = variable});
    if (state.kinds.is_certain()) return operations_.certain(state.kinds.first(), value);
    return {.kinds = state.kinds, .value = value, .kind = steps_.add({.does = Does::get, .number = variable + 1})};
  }

  void set(Register slot, const Item& item) {
    if (!item.is_in_frame()) {
      if (item.kinds.has(Holds::other)) throw NotNative();
      steps_.set(paths_.variable_of(slot), item.value);
      steps_.set(paths_.variable_of(slot) + 1, item.kind);
    }
    slots_[slot] = {.kinds = item.kinds, .referent = item.referent};
  }

  void set_integer(Register slot, Number value) { set(slot, operations_.certain(Holds::integer, value)); }

  const Bytecode& bytecode_;
  std::span<const Code> routine_;
  Extent loop_;
  Translation result_;
  StepWriter steps_;
  Operations operations_{steps_};
  Paths paths_;
  SlotStates slots_;
  bool is_reached_ = true;
  bool comes_round_ = false;
};

}  // namespace

Translation translate(const Bytecode& bytecode, Extent loop, const Value* frame, const Context& context) {
  if (loop.end - loop.head > kMostInstructions) return {.obstacle = std::string(kTooLong)};
  const auto live = live_slots(bytecode.routines[loop.routine].code, loop.head, loop.end);
  Joins joins;
  for (int passes = 1;; ++passes) {
    const Joins before = joins;
    Translation translation = Pass(bytecode, loop, live, joins).run(frame, context);
    if (joins == before || translation.obstacle == kTooLong) return translation;
    if (passes == kMostPasses) {
      // With its inputs, so that the loop is tried again once they hold other kinds.
      translation.obstacle = "its variables keep changing their types";
      return translation;
    }
  }
}

}  // namespace fanfold::runtime::native
