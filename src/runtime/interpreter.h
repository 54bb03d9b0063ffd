#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/bytecode.h"
#include "runtime/failure.h"
#include "runtime/machine.h"
#include "runtime/region_runner.h"

namespace fanfold::runtime {

class Team;
namespace native {
class LoopRunner;
}
namespace spread {
class ElasticLoops;
}
class Worker;

// Runs bytecode on one thread: a whole program for a Machine, or iterations of a parallel loop for a Worker.
// Calls keep their frames on a stack of their own, so that deep recursion is an error and not a crash.
class Interpreter {
 public:
  Interpreter(const Bytecode& bytecode, Context& context, Limits limits);
  // For a worker in the loops that `outer` meets.
  Interpreter(const Interpreter& outer, Context& context, Worker& worker);
  ~Interpreter();

  std::span<Value> run(std::span<Value> arguments);

  // A worker's: an empty frame like the one in which `outer` waits, with its depth of calls and its time left.
  Value* enter_loop_of(const Interpreter& outer);
  // A stand-in's for one in another process, which waits at that loop within so many calls: an empty frame like its.
  Value* enter_function_of(const ParallelLoop& loop, std::size_t calls);
  // Throws Interruption. Calls may move the frame.
  void run_body(const ParallelLoop& loop, Value*& frame);
  // Gives the time that went into compiling since it entered.
  Clock::duration leave_loop(const ParallelLoop& loop);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Value* frame() const { return frame_; }
  [[nodiscard]] bool has_frame() const { return !activations_.empty(); }
  [[nodiscard]] std::size_t calls() const { return outer_calls_ + activations_.size() - 1; }
  [[nodiscard]] spread::ElasticLoops* elastic_loops() const { return elastic_loops_; }
  void set_elastic_loops(spread::ElasticLoops* loops) { elastic_loops_ = loops; }
  [[nodiscard]] Worker* worker() const { return worker_; }
  // The same, unless a function has been called since: only the worker's own frame holds what the loop shares.
  [[nodiscard]] Worker* worker_of_frame() const {
    return loop_ != nullptr && activations_.size() == 1 ? worker_ : nullptr;
  }
  // How many parallel loops it works within.
  [[nodiscard]] int nesting() const { return nesting_; }
  // Leaves time that was spent compiling out of the limit.
  void discount(Clock::duration preparation) { discounted_ += preparation; }

 private:
  struct Activation {
    const Routine* routine;
    const Code* call;  // in the caller
    std::size_t base;
  };

  // interpreter.cpp
  void interpret(std::uint32_t start);
  [[nodiscard]] Value& at(Register source) const { return source >= 0 ? frame_[source] : constants_[~source]; }
  bool try_on_numbers(const Code& code);
  std::span<Value* const> gather(const Code& code);
  void release(const Code& code);
  void apply(const Code& code, Context& context);
  void run_region(const Code& code);
  void enter(const Routine& routine, const Code* call);
  void call(const Code& code);
  const Code* finish(const Code& code);
  void start_loop(const Code& code);
  bool next_turn(const Code& code);
  void check_limits() const;
  [[nodiscard]] Clock::duration preparation_time() const { return regions_.preparation_time() + discounted_; }
  // Of the exception being handled. Empties the stack.
  Interruption unwind();

  // interpret_parfor.cpp
  bool run_in_parallel(const Code& code);
  void update_part(const Code& code);
  void read_column(const Code& code);
  void read_part(const Code& code);
  void use_file(const Code& code);

  const Bytecode& bytecode_;
  Value* constants_;
  Context& context_;
  Limits limits_;
  const std::atomic<bool>* stop_ = nullptr;  // of the job that it runs for at present
  Profile profile_;
  RegionRunner regions_;
  std::unique_ptr<native::LoopRunner> native_loops_;

  Clock::time_point began_;  // less the preparation time before it
  Clock::duration discounted_{};
  std::vector<Activation> activations_;
  std::vector<Value> stack_;
  Value* frame_ = nullptr;
  const ir::Site* site_ = nullptr;
  std::vector<Value*> operands_;
  std::vector<Value> results_;  // and arguments, on their way between frames

  std::unique_ptr<Team> team_;          // from its first parallel loop on
  Worker* worker_;                      // whose iteration it runs, or runs within
  const ParallelLoop* loop_ = nullptr;  // whose body it runs for the worker
  spread::ElasticLoops* elastic_loops_ = nullptr;
  int nesting_;
  std::size_t outer_calls_ = 0;
  Clock::duration prepared_on_entry_{};
};

}  // namespace fanfold::runtime
