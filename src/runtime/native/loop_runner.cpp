#include "runtime/native/loop_runner.h"

#include <optional>

#include "base/error.h"
#include "fanfold/trace.h"
#include "runtime/parfor.h"

namespace fanfold::runtime::native {
namespace {

const trace::Name kNativeLoop("native loop");

// Native code returns after about so many, which take well under a millisecond, for the limits to be checked.
constexpr std::int64_t kInstructionsAtOnce = 1 << 20;

}  // namespace

std::uint32_t LoopRunner::run(std::size_t number, std::uint32_t next, bool is_traced) {
  Loop& loop = *bytecode_.loops[number];
  Patience& patience = patience_[number];
  const Loop::Version* version = version_of(loop, 1 + patience.pause());
  ++patience.vain_tries;
  if (version != nullptr && version->function != nullptr) {
    enter(version->translation);
    const std::int64_t turns = kInstructionsAtOnce / loop.length();
    jit::LoopState state{.variables = variables_.data(), .matrices = matrices_.data(), .turns_left = turns};
    const auto work = [&] { jit::run_loop(version->function, state); };
    std::optional<trace::Scope> traced;
    if (is_traced) traced.emplace(kNativeLoop, loop.line());
    if (profile_ != nullptr) {
      profile_->measure(&loop, [&] { return text("native loop at {}", position_of(loop.site().span)); }, work);
    } else {
      work();
    }
    const Translation::Exit& exit = version->translation.exits[state.exit];
    leave(exit);
    next = exit.position;
    if (state.turns_left < turns) patience.vain_tries = 0;
  }
  patience.turns_to_skip = patience.pause();
  return next;
}

const Loop::Version* LoopRunner::version_of(Loop& loop, std::int64_t turns) {
  const Loop::Version* version = loop.find(interpreter_.frame(), interpreter_.context());
  if (version != nullptr || !loop.warm_up(turns)) return version;
  const Clock::time_point began = Clock::now();
  version = &loop.compile(interpreter_.frame(), interpreter_.context());
  interpreter_.discount(Clock::now() - began);
  return version;
}

void LoopRunner::enter(const Translation& translation) {
  variables_.resize(std::max<std::size_t>(variables_.size(), translation.kernel.variables));
  matrices_.resize(std::max(matrices_.size(), translation.kernel.has_one_column.size()));
  for (const Translation::Input& input : translation.inputs) {
    Value& value = interpreter_.frame()[input.slot];
    if (input.holds <= Holds::cell) {
      variables_[input.number] = to_double(value);
    } else if (input.holds != Holds::other) {
      Matrix& matrix = value.matrix();
      const bool is_writable = input.is_written && may_write(input.slot);
      // Borrowed cells are copied here.
      const double* cells = is_writable && !matrix.is_shared() ? matrix.mutable_data() : matrix.data();
      matrices_[input.number] = {cells, matrix.rows(), matrix.cols(), is_writable ? matrix.rows() : 0};
    }
  }
}

bool LoopRunner::may_write(Register slot) const {
  using Sharing = SharedVariables::Sharing;
  const Worker* worker = interpreter_.worker_of_frame();
  const Sharing sharing = worker != nullptr ? worker->variables().sharing_of(slot) : Sharing::none;
  if (sharing == Sharing::none) return !interpreter_.frame()[slot].matrix().is_shared();
  return sharing == Sharing::in_place && !worker->reports_to_root();
}

void LoopRunner::leave(const Translation::Exit& exit) {
  Value* const frame = interpreter_.frame();
  copies_.clear();
  for (const Translation::Exit::Copy& copy : exit.copies) copies_.push_back(frame[copy.from]);
  for (const Register slot : exit.emptied) frame[slot].reset();
  for (std::size_t i = 0; i < copies_.size(); ++i) frame[exit.copies[i].slot] = std::move(copies_[i]);
  for (const auto& [slot, kinds, variable] : exit.saved) {
    const Holds holds = kinds.is_certain() ? kinds.first() : static_cast<Holds>(variables_[variable + 1]);
    frame[slot] = from_double(variables_[variable], holds);
  }
}

}  // namespace fanfold::runtime::native
