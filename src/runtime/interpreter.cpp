#include "runtime/interpreter.h"

#include <cmath>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/room.h"
#include "matrix/convert.h"
#include "matrix/split/operators.h"
#include "runtime/native/loop_runner.h"
#include "runtime/parfor.h"
#include "runtime/step_trace.h"

namespace fanfold::runtime {
namespace {

constexpr std::size_t kDeepestCalls = 100'000;
// A long function has thousands of slots, and so may not recurse as deeply.
constexpr std::size_t kMostStackBytes = 512 * kMiB;

std::size_t number_kind(const Value& number) {
  return static_cast<std::size_t>(number.kind()) - static_cast<std::size_t>(Kind::boolean);
}

bool is_true(const Value& condition) {
  return condition.is(Kind::boolean) ? condition.boolean() : to_boolean(condition, "the condition");
}

}  // namespace

Interpreter::Interpreter(const Bytecode& bytecode, Context& context, Limits limits)
    : bytecode_(bytecode),
      // Operators write only to the operands that are marked as last uses, and constants never are.
      constants_(const_cast<Value*>(bytecode.constants.data())),
      context_(context),
      limits_(limits),
      regions_(bytecode.regions.size(), context, bytecode.options.measure ? &profile_ : nullptr),
      native_loops_(
          std::make_unique<native::LoopRunner>(bytecode, *this, bytecode.options.measure ? &profile_ : nullptr)),
      worker_(Worker::with_context(context)),
      nesting_(worker_ != nullptr ? worker_->nesting() : 0) {}

Interpreter::~Interpreter() {
  const std::scoped_lock lock(bytecode_.profile_mutex);
  bytecode_.profile.add(profile_);
}

std::span<Value> Interpreter::run(std::span<Value> arguments) {
  stop_ = job_control().stop;
  if (limits_.seconds > 0) began_ = Clock::now() - preparation_time();
  if (fanfold_trace_enabled() != 0 && bytecode_.options.runs_are_brief)
    regions_.set_traced(has_large_matrix(arguments));
  enter(bytecode_.routines[bytecode_.program.entry], nullptr);
  std::ranges::move(arguments, frame_);
  try {
    interpret(0);
  } catch (...) {
    report(unwind());
  }
  return results_;
}

Interruption Interpreter::unwind() {
  Interruption caught{std::current_exception(), site_};
  try {
    throw;
  } catch (const Interruption& of_worker) {
    caught = of_worker;
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is in `caught`
  }
  std::vector<ir::Site::Call> calls;
  for (const Activation& activation : std::span(activations_).subspan(1))
    calls.push_back({activation.routine->name, *activation.call->site});
  caught.calls.insert(caught.calls.begin(), calls.begin(), calls.end());
  activations_.clear();
  stack_.clear();
  return caught;
}

void Interpreter::interpret(std::uint32_t start) {
  const Code* first = activations_.back().routine->code.data();
  for (const Code* next = first + start;;) {
    const Code& code = *next++;
    site_ = code.site;
    switch (code.opcode) {
      case Opcode::copy: frame_[code.result] = at(code.left); break;
      case Opcode::move: frame_[code.result] = std::move(frame_[code.left]); break;
      case Opcode::release: release(code); break;
      case Opcode::arithmetic:
        if (!try_on_numbers(code)) apply(code, context_);
        break;
      case Opcode::apply: apply(code, context_); break;
      case Opcode::update_part: update_part(code); break;
      case Opcode::read_column: read_column(code); break;
      case Opcode::read_part: read_part(code); break;
      case Opcode::use_file: use_file(code); break;
      case Opcode::region: run_region(code); break;
      case Opcode::call:
        call(code);
        next = first = activations_.back().routine->code.data();
        break;
      case Opcode::finish:
        next = finish(code);
        if (next == nullptr) return;
        first = activations_.back().routine->code.data();
        break;
      case Opcode::parfor:
        if (run_in_parallel(code)) next = first + code.target;
        break;
      case Opcode::end_iteration:
        check_limits();
        if (code.loop == loop_ && activations_.size() == 1) return;
        next = first + code.target;
        break;
      case Opcode::jump:
        check_limits();
        next = first + code.target;
        break;
      case Opcode::jump_unless:
        if (!is_true(at(code.left))) next = first + code.target;
        break;
      case Opcode::try_native:
        if (!native_loops_->is_worth_trying(code.target)) break;
        next = first + native_loops_->run(code.target, next - first, regions_.is_traced());
        check_limits();
        break;
      case Opcode::start_loop: start_loop(code); break;
      case Opcode::next_turn:
        if (!next_turn(code)) next = first + code.target;
        break;
    }
  }
}

[[gnu::always_inline]] inline bool Interpreter::try_on_numbers(const Code& code) {
  const Value& a = at(code.left);
  const Value& b = at(code.right);
  if (!a.is_number() || !b.is_number()) return false;
  const double result = cell_meaning(code.cell, a.number(), b.number(), 0.0);
  Value& target = frame_[code.result];
  switch (code.result_kinds[number_kind(a)][number_kind(b)]) {
    case Kind::real: target = Value(result); return true;
    case Kind::boolean: target = Value(result != 0); return true;
    case Kind::integer:
      if (!(std::fabs(result) < 0x1p53)) return false;
      target = Value(static_cast<std::int64_t>(result));
      return true;
    default: return false;
  }
}

std::span<Value* const> Interpreter::gather(const Code& code) {
  if (operands_.size() < code.inputs.size()) operands_.resize(code.inputs.size());
  for (std::size_t i = 0; i < code.inputs.size(); ++i) operands_[i] = &at(code.inputs[i]);
  return {operands_.data(), code.inputs.size()};
}

void Interpreter::release(const Code& code) {
  for (const Register slot : code.released) frame_[slot].reset();
}

void Interpreter::apply(const Code& code, Context& context) {
  const Operator& op = *code.op;
  const std::span<Value* const> operands = gather(code);
  Value result;
  const auto run = [&] { result = split::run(op, operands, code.last_uses, context); };
  std::optional<trace::Scope> traced;
  if (regions_.is_traced() && is_worth_tracing(op, operands)) {
    traced.emplace(trace_name_of(op));
  }
  if (bytecode_.options.measure) {
    profile_.measure(&op, [&] { return std::string(op.name); }, run);
  } else {
    run();
  }
  release(code);
  if (op.results > 1) {
    for (std::size_t i = 0; i < code.outputs.size(); ++i) frame_[code.outputs[i]] = result.list().entries[i];
  } else if (!code.outputs.empty()) {
    frame_[code.result] = std::move(result);
  }
  check_limits();
}

void Interpreter::run_region(const Code& code) {
  const std::span<Value> results = regions_.run(*code.plans, gather(code), site_);
  release(code);
  for (std::size_t i = 0; i < results.size(); ++i) frame_[code.outputs[i]] = std::move(results[i]);
  check_limits();
}

void Interpreter::enter(const Routine& routine, const Code* call) {
  const std::size_t base =
      activations_.empty() ? 0 : activations_.back().base + activations_.back().routine->frame_size;
  if (const std::size_t slots = base + routine.frame_size; stack_.size() < slots) [[unlikely]] {
    if (slots * sizeof(Value) > kMostStackBytes) {
      fail<JobError>("calls are nested {} deep, and their variables take more than {}", activations_.size(),
                     size_text(kMostStackBytes));
    }
    if (slots > stack_.capacity()) require_room(2 * slots * sizeof(Value));
    stack_.resize(slots);
  }
  activations_.push_back({&routine, call, base});
  frame_ = stack_.data() + base;
}

void Interpreter::call(const Code& code) {
  check_limits();
  if (outer_calls_ + activations_.size() > kDeepestCalls)
    fail<JobError>("calls are nested more than {} deep", kDeepestCalls);
  results_.clear();
  for (const Register input : code.inputs) results_.push_back(at(input));
  release(code);
  enter(bytecode_.routines[code.target], &code);
  std::ranges::move(results_, frame_);
}

// Where the caller goes on, or null if there is none.
const Code* Interpreter::finish(const Code& code) {
  results_.clear();
  for (const Register result : code.inputs) results_.push_back(frame_[result]);
  const Activation finished = activations_.back();
  activations_.pop_back();
  for (Value& slot : std::span(frame_, finished.routine->frame_size)) slot.reset();
  if (finished.call == nullptr) return nullptr;

  frame_ = stack_.data() + activations_.back().base;
  for (std::size_t i = 0; i < finished.call->outputs.size(); ++i)
    frame_[finished.call->outputs[i]] = std::move(results_[i]);
  return finished.call + 1;
}

void Interpreter::start_loop(const Code& code) {
  const std::int64_t first = to_integer(at(code.inputs[0]), "the loop's start");
  const std::int64_t last = to_integer(at(code.inputs[1]), "the loop's end");
  const Value& given = at(code.inputs[2]);
  const std::int64_t toward_last = first <= last ? 1 : -1;
  const std::int64_t step = given.is(Kind::none) ? toward_last : to_integer(given, "the loop's step");
  if (step == 0) fail<JobError>("a loop counts in whole numbers, so a step of {} would never end it", to_text(given));
  frame_[code.outputs[0]] = Value(first);
  frame_[code.outputs[1]] = Value(last);
  frame_[code.outputs[2]] = Value(step);
}

bool Interpreter::next_turn(const Code& code) {
  Value& upcoming = frame_[code.outputs[0]];
  const std::int64_t last = frame_[code.outputs[1]].integer();
  const std::int64_t step = frame_[code.outputs[2]].integer();
  if (upcoming.is(Kind::none)) return false;
  const std::int64_t current = upcoming.integer();
  if (step > 0 ? current > last : current < last) return false;
  frame_[code.outputs[3]] = Value(current);
  std::int64_t after = 0;
  upcoming = __builtin_add_overflow(current, step, &after) ? Value() : Value(after);
  return true;
}

inline void Interpreter::check_limits() const {
  if (stop_ != nullptr && stop_->load(std::memory_order_relaxed)) throw_cancelled();
  if (worker_ != nullptr) worker_->check_wanted();
  if (limits_.cancelled != nullptr && limits_.cancelled->load(std::memory_order_relaxed)) fail<JobError>("cancelled");
  if (limits_.seconds > 0 &&
      Clock::now() - began_ - preparation_time() > std::chrono::duration<double>(limits_.seconds)) {
    fail<JobError>("timed out after {} s", limits_.seconds);
  }
}

}  // namespace fanfold::runtime
