#include "runtime/machine.h"

#include <cmath>

#include "base/error.h"
#include "matrix/convert.h"
#include "runtime/bytecode.h"
#include "runtime/failure.h"
#include "runtime/region_runner.h"

namespace fanfold::runtime {
namespace {

constexpr std::size_t kDeepestCalls = 100'000;

std::size_t number_kind(const Value& number) {
  return static_cast<std::size_t>(number.kind()) - static_cast<std::size_t>(Kind::boolean);
}

}  // namespace

// Calls keep their frames on a stack of their own, so that deep recursion is an error and not a crash.
class Machine::Interpreter {
 public:
  Interpreter(const Bytecode& bytecode, Context& context, Limits limits)
      : bytecode_(bytecode),
        // Operators write only to the operands that are marked as last uses, and constants never are.
        constants_(const_cast<Value*>(bytecode.constants.data())),
        context_(context),
        limits_(limits),
        regions_(bytecode.regions.size(), context, bytecode.options.measure ? &profile_ : nullptr) {}

  ~Interpreter() {
    const std::scoped_lock lock(bytecode_.profile_mutex);
    bytecode_.profile.add(profile_);
  }

  std::span<Value> run(std::span<Value> arguments) {
    if (limits_.seconds > 0) began_ = Clock::now() - regions_.preparation_time();
    enter(bytecode_.routines[bytecode_.program.entry], nullptr);
    std::ranges::move(arguments, frame_);
    try {
      interpret();
    } catch (...) {
      std::vector<ir::Site::Call> calls;
      for (const Activation& activation : std::span(activations_).subspan(1))
        calls.push_back({activation.routine->name, *activation.call->site});
      activations_.clear();
      stack_.clear();
      rethrow_at(*site_, calls);
    }
    return results_;
  }

 private:
  struct Activation {
    const Routine* routine;
    const Code* call;  // in the caller
    std::size_t base;
  };

  void interpret() {
    const Code* first = activations_.back().routine->code.data();
    for (const Code* next = first;;) {
      const Code& code = *next++;
      site_ = code.site;
      switch (code.opcode) {
        case Opcode::copy: frame_[code.result] = at(code.left); break;
        case Opcode::move: frame_[code.result] = std::move(frame_[code.left]); break;
        case Opcode::release: release(code); break;
        case Opcode::arithmetic:
          if (!try_on_numbers(code)) apply(code);
          break;
        case Opcode::apply: apply(code); break;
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
        case Opcode::jump:
          check_limits();
          next = first + code.target;
          break;
        case Opcode::jump_unless:
          if (!is_true(at(code.left))) next = first + code.target;
          break;
        case Opcode::start_loop: start_loop(code); break;
        case Opcode::next_turn:
          if (!next_turn(code)) next = first + code.target;
          break;
      }
    }
  }

  [[nodiscard]] Value& at(Register source) const { return source >= 0 ? frame_[source] : constants_[~source]; }

  static bool is_true(const Value& condition) {
    return condition.is(Kind::boolean) ? condition.boolean() : to_boolean(condition, "the condition");
  }

  [[gnu::always_inline]] bool try_on_numbers(const Code& code) {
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

  std::span<Value* const> gather(const Code& code) {
    if (operands_.size() < code.inputs.size()) operands_.resize(code.inputs.size());
    for (std::size_t i = 0; i < code.inputs.size(); ++i) operands_[i] = &at(code.inputs[i]);
    return {operands_.data(), code.inputs.size()};
  }

  void release(const Code& code) {
    for (const Register slot : code.released) frame_[slot].reset();
  }

  void apply(const Code& code) {
    const Operator& op = *code.op;
    const Arguments arguments(op, gather(code), code.last_uses, context_);
    Value result;
    if (bytecode_.options.measure) {
      profile_.measure(&op, [&] { return std::string(op.name); }, [&] { result = op.run(arguments); });
    } else {
      result = op.run(arguments);
    }
    release(code);
    if (op.results > 1) {
      for (std::size_t i = 0; i < code.outputs.size(); ++i) frame_[code.outputs[i]] = result.list().entries[i];
    } else if (!code.outputs.empty()) {
      frame_[code.result] = std::move(result);
    }
    check_limits();
  }

  void run_region(const Code& code) {
    const std::span<Value> results = regions_.run(*code.plans, gather(code), site_);
    release(code);
    for (std::size_t i = 0; i < results.size(); ++i) frame_[code.outputs[i]] = std::move(results[i]);
    check_limits();
  }

  void enter(const Routine& routine, const Code* call) {
    const std::size_t base =
        activations_.empty() ? 0 : activations_.back().base + activations_.back().routine->frame_size;
    if (stack_.size() < base + routine.frame_size) stack_.resize(base + routine.frame_size);
    activations_.push_back({&routine, call, base});
    frame_ = stack_.data() + base;
  }

  void call(const Code& code) {
    check_limits();
    if (activations_.size() > kDeepestCalls) fail<JobError>("calls are nested more than {} deep", kDeepestCalls);
    results_.clear();
    for (const Register input : code.inputs) results_.push_back(at(input));
    release(code);
    enter(bytecode_.routines[code.target], &code);
    std::ranges::move(results_, frame_);
  }

  // Where the caller goes on, or null if there is none.
  const Code* finish(const Code& code) {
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

  void start_loop(const Code& code) {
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

  bool next_turn(const Code& code) {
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

  void check_limits() const {
    if (limits_.cancelled != nullptr && limits_.cancelled->load(std::memory_order_relaxed)) fail<JobError>("cancelled");
    if (limits_.seconds > 0 &&
        Clock::now() - began_ - regions_.preparation_time() > std::chrono::duration<double>(limits_.seconds)) {
      fail<JobError>("timed out after {} s", limits_.seconds);
    }
  }

  const Bytecode& bytecode_;
  Value* constants_;
  Context& context_;
  Limits limits_;
  Profile profile_;
  RegionRunner regions_;

  Clock::time_point began_;  // less the preparation time before it
  std::vector<Activation> activations_;
  std::vector<Value> stack_;
  Value* frame_ = nullptr;
  const ir::Site* site_ = nullptr;
  std::vector<Value*> operands_;
  std::vector<Value> results_;  // and arguments, on their way between frames
};

Machine::Machine(const Executable& executable, Context& context, Limits limits)
    : interpreter_(std::make_unique<Interpreter>(executable.bytecode(), context, limits)) {}

Machine::~Machine() = default;

std::span<Value> Machine::run(std::span<Value> arguments) { return interpreter_->run(arguments); }

}  // namespace fanfold::runtime
