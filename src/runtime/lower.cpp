#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "ir/evaluate.h"
#include "ir/parfor.h"
#include "ir/walk.h"
#include "runtime/bytecode.h"
#include "runtime/native/loop.h"

namespace fanfold::runtime {
namespace {

using ResultKinds = decltype(Code::result_kinds);

// Asked of the operator itself, so that the short cut cannot disagree with it.
ResultKinds result_kinds_of(const Operator& op) {
  const std::array samples{Value(true), Value(std::int64_t{2}), Value(2.0)};
  ResultKinds kinds{};
  for (std::size_t a = 0; a < samples.size(); ++a) {
    for (std::size_t b = 0; b < samples.size(); ++b) {
      std::vector<Value> operands{samples[a], samples[b]};
      operands.resize(op.parameters.size());
      kinds[a][b] = ir::try_evaluate(op, std::move(operands)).value_or(Value()).kind();
    }
  }
  return kinds;
}

// `eval` may apply anything.
bool may_apply(const ir::Body& body, const ir::Program& program, std::initializer_list<std::string_view> names) {
  bool applies = false;
  std::set<std::uint32_t> seen;
  std::vector<const ir::Body*> pending{&body};
  while (!pending.empty()) {
    const ir::Body& next = *pending.back();
    pending.pop_back();
    ir::for_each_instruction(next, [&](const ir::Instruction& instruction) {
      if (instruction.action == ir::Instruction::Action::call && seen.insert(instruction.callee).second)
        pending.push_back(&program.functions[instruction.callee].body);
      if (instruction.action == ir::Instruction::Action::apply) {
        const std::string_view name = instruction.op->name;
        applies = applies || std::ranges::count(names, name) > 0 || name == "eval" || name == "evalList";
      }
    });
  }
  return applies;
}

Opcode opcode_for(const ir::Instruction& application, bool in_parallel_loop) {
  const Operator* op = application.op;
  if (op == &ir::write_part_operator() || op == &ir::add_to_part_operator()) return Opcode::update_part;
  if (op->name == "read" || op->name == "write") return Opcode::use_file;
  if (!in_parallel_loop || (op->form != Form::index && op != &ir::read_part_operator())) return Opcode::apply;
  return ir::reads_one_column(application) ? Opcode::read_column : Opcode::read_part;
}

class Lowering {
 public:
  explicit Lowering(Bytecode& bytecode) : bytecode_(bytecode) {}

  Routine lower(const ir::Function& function) {
    function_ = &function;
    routine_ = {.name = function.name};
    slots_.clear();
    not_only_scalar_ = {function.results.begin(), function.results.end()};
    ir::for_each_instruction(function.body, [&](const ir::Instruction& instruction) {
      for (const ir::Operand& input : instruction.inputs) {
        if (!ir::is_scalar(input.facts.type)) not_only_scalar_.insert(input.variable);
      }
    });
    for (const ir::Variable parameter : function.parameters) slot(parameter);
    lower(function.body);
    Code finish{.opcode = Opcode::finish};
    for (const ir::Variable result : function.results) finish.inputs.push_back(slot(result));
    emit(std::move(finish));
    return std::move(routine_);
  }

 private:
  void lower(const ir::Body& body) {
    for (const ir::Statement& statement : body) std::visit([&](const auto& part) { lower(part); }, statement.is);
  }

  void lower(const ir::Instruction& instruction) {
    Code code{.target = instruction.callee, .op = instruction.op, .site = &instruction.site};
    for (const ir::Operand& input : instruction.inputs) {
      if (input.last_use && code.inputs.size() < 64) code.last_uses |= std::uint64_t{1} << code.inputs.size();
      code.inputs.push_back(read(input));
      if (input.last_use && !ir::is_scalar(input.facts.type)) code.released.push_back(code.inputs.back());
    }
    for (const ir::Variable output : instruction.outputs) code.outputs.push_back(slot(output));

    switch (instruction.action) {
      case ir::Instruction::Action::copy: code.opcode = code.last_uses != 0 ? Opcode::move : Opcode::copy; break;
      case ir::Instruction::Action::call: code.opcode = Opcode::call; break;
      case ir::Instruction::Action::region:
        code.opcode = Opcode::region;
        code.plans = &bytecode_.regions.emplace_back(instruction, bytecode_.regions.size());
        break;
      case ir::Instruction::Action::apply:
        code.opcode = opcode_for(instruction, open_parallel_loops_ > 0);
        if (code.op->form == Form::cell && code.op->cell != CellOp::power && code.inputs.size() <= 2 &&
            code.outputs.size() == 1) {
          const auto [known, is_new] = result_kinds_.try_emplace(code.op);
          if (is_new) known->second = result_kinds_of(*code.op);
          code.opcode = Opcode::arithmetic;
          code.result_kinds = known->second;
        }
        break;
    }
    emit(std::move(code));
  }

  void lower(const ir::If& branch) {
    std::uint32_t skip =
        emit({.opcode = Opcode::jump_unless, .site = &branch.site, .inputs = {read(branch.condition)}});
    release(branch.abandoned.if_taken);
    lower(branch.then);
    if (!branch.otherwise.empty() || !slots_to_release(branch.abandoned.if_not).empty()) {
      land(std::exchange(skip, emit({.opcode = Opcode::jump, .site = &branch.site})));
      release(branch.abandoned.if_not);
      lower(branch.otherwise);
    }
    land(skip);
  }

  void lower(const ir::While& loop) {
    const std::uint32_t head = open_loop(loop.site);
    lower(loop.test);
    const std::uint32_t leave =
        emit({.opcode = Opcode::jump_unless, .site = &loop.site, .inputs = {read(loop.condition)}});
    release(loop.abandoned.if_taken);
    lower(loop.body);
    emit({.opcode = Opcode::jump, .target = head, .site = &loop.site});
    land(leave);
    close_loop(head, loop.site);
    release(loop.abandoned.if_not);
  }

  void lower(const ir::For& loop) {
    const std::vector<Register> state{new_slot(), new_slot(), new_slot(), slot(loop.counter)};
    emit({.opcode = Opcode::start_loop,
          .site = &loop.site,
          .inputs = {read(loop.first), read(loop.last), read(loop.step)},
          .outputs = state});
    if (loop.parallel && loop.parallel->serial_because.empty()) {
      lower_in_parallel(loop, state);
    } else {
      const std::uint32_t head = open_loop(loop.site);
      lower_turns(loop, state, {.opcode = Opcode::jump, .target = head});
      close_loop(head, loop.site);
    }
    release(loop.abandoned.if_not);
  }

  // `back` is the jump from the body's end.
  void lower_turns(const ir::For& loop, const std::vector<Register>& state, Code back) {
    const std::uint32_t leave = emit({.opcode = Opcode::next_turn, .site = &loop.site, .outputs = state});
    release(loop.abandoned.if_taken);
    lower(loop.body);
    back.site = &loop.site;
    emit(std::move(back));
    land(leave);
  }

  // Gives the position of the loop's head.
  std::uint32_t open_loop(const ir::Site& site) {
    return bytecode_.options.fuse ? emit({.opcode = Opcode::try_native, .site = &site}) : position();
  }

  void close_loop(std::uint32_t head, const ir::Site& site) {
    if (!bytecode_.options.fuse) return;
    routine_.code[head].target = bytecode_.loops.size();
    const native::Extent extent{.routine = bytecode_.routines.size(), .head = head, .end = position()};
    bytecode_.loops.push_back(std::make_shared<native::Loop>(bytecode_, extent, site));
  }

  void lower_in_parallel(const ir::For& loop, const std::vector<Register>& state) {
    ParallelLoop& parallel = bytecode_.parallel_loops.emplace_back();
    parallel.function = function_;
    parallel.source = &loop;
    parallel.plan = &*loop.parallel;
    parallel.number = bytecode_.parallel_loops.size() - 1;
    parallel.writes_files = may_apply(loop.body, bytecode_.program, {"write"});
    parallel.sees_outside = may_apply(loop.body, bytecode_.program, {"write", "read", "time"});
    parallel.counter = slot(loop.counter);
    const std::uint32_t fork = emit({.opcode = Opcode::parfor, .loop = &parallel, .site = &loop.site, .inputs = state});
    parallel.body = position() + 1;  // after next_turn
    ++open_parallel_loops_;
    lower_turns(loop, state, {.opcode = Opcode::end_iteration, .target = position(), .loop = &parallel});
    --open_parallel_loops_;
    land(fork);

    for (const ir::Parfor::Result& result : loop.parallel->results) parallel.results.push_back(slot(result.variable));
    for (const auto& assumption : loop.parallel->assumptions) parallel.assumed.push_back(slot(assumption.variable));
    const ir::Roles roles = ir::roles_in(loop);
    parallel.captured = slots_of(roles.captured);
    parallel.fresh = slots_of(roles.fresh);
    parallel.kept = slots_of(roles.kept);
    parallel.by_columns = slots_of(roles.by_columns);
    parallel.touched = slots_of(ir::assigned_by(loop.body));
    for (const auto* more : {&parallel.captured, &parallel.results})
      parallel.touched.insert(parallel.touched.end(), more->begin(), more->end());
    parallel.touched.push_back(parallel.counter);
  }

  std::vector<Register> slots_of(const std::vector<ir::Variable>& variables) {
    std::vector<Register> slots;
    for (const ir::Variable variable : variables) slots.push_back(slot(variable));
    return slots;
  }

  std::vector<Register> slots_to_release(const std::vector<ir::Variable>& variables) {
    std::vector<Register> slots;
    for (const ir::Variable variable : variables) {
      if (not_only_scalar_.contains(variable)) slots.push_back(slot(variable));
    }
    return slots;
  }

  void release(const std::vector<ir::Variable>& variables) {
    std::vector<Register> slots = slots_to_release(variables);
    if (!slots.empty()) emit({.opcode = Opcode::release, .released = std::move(slots)});
  }

  [[nodiscard]] std::uint32_t position() const { return static_cast<std::uint32_t>(routine_.code.size()); }

  std::uint32_t emit(Code code) {
    if (code.op != nullptr) code.cell = code.op->cell;
    if (!code.inputs.empty()) std::tie(code.left, code.right) = std::tie(code.inputs.front(), code.inputs.back());
    if (!code.outputs.empty()) code.result = code.outputs.front();
    routine_.code.push_back(std::move(code));
    return position() - 1;
  }

  // Points an earlier jump at what comes next.
  void land(std::uint32_t jump) { routine_.code[jump].target = position(); }

  Register new_slot() { return static_cast<Register>(routine_.frame_size++); }

  Register slot(ir::Variable variable) {
    const auto [entry, is_new] = slots_.try_emplace(variable);
    if (is_new) entry->second = new_slot();
    return entry->second;
  }

  Register read(const ir::Operand& operand) {
    if (!operand.is_constant()) return slot(operand.variable);
    bytecode_.constants.push_back(operand.constant);
    return ~static_cast<Register>(bytecode_.constants.size() - 1);
  }

  Bytecode& bytecode_;
  std::map<const Operator*, ResultKinds> result_kinds_;
  const ir::Function* function_ = nullptr;
  Routine routine_;
  std::map<ir::Variable, Register> slots_;
  std::set<ir::Variable> not_only_scalar_;
  int open_parallel_loops_ = 0;
};

}  // namespace

void lower(Bytecode& bytecode) {
  Lowering lowering(bytecode);
  for (const ir::Function& function : bytecode.program.functions) bytecode.routines.push_back(lowering.lower(function));
}

}  // namespace fanfold::runtime
