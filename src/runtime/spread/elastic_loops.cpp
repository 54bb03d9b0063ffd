#include "runtime/spread/elastic_loops.h"

#include "base/parallel.h"
#include "fanfold/trace.h"
#include "runtime/spread/history.h"
#include "runtime/spread/loop_source.h"
#include "runtime/spread/runner.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

const trace::Name kSpread("spread parfor", 0, "iterations");

// Nobody knows how many will come. Tasks for so many are small enough to share out, and to lose.
constexpr std::int64_t kLikelyWorkers = 64;

// What a loop's values start with. The captured ones follow, as a list.
struct Heading {
  std::uint64_t loop;  // among the program's
  Iterations iterations;
  std::uint64_t random_key;
  std::uint64_t calls;  // that are open around it
};

// A runner's stand-in for the root's frame.
struct LoopCopy {
  LoopCopy(const Bytecode& bytecode, const Host& host, Limits limits)
      : context{.host = &host}, owner(bytecode, context, limits), team(owner) {}

  Context context;
  Interpreter owner;
  Team team;
};

// A loop's values, which are read once and then shared by each copy until it changes them.
class LoopValues {
 public:
  explicit LoopValues(std::string bytes) : bytes_(std::move(bytes)) {}

  std::shared_ptr<Team> make_team(const Bytecode& bytecode, const Host& host, Limits limits) {
    if (!bytes_.empty()) read(bytecode);
    const ParallelLoop& loop = bytecode.parallel_loops[heading_.loop];
    const auto copy = std::make_shared<LoopCopy>(bytecode, host, limits);
    Value* const frame = copy->owner.enter_function_of(loop, heading_.calls);
    for (std::size_t i = 0; i < loop.captured.size(); ++i) frame[loop.captured[i]] = captured_.list().entries[i];
    if (!SharedVariables::can_open(loop, frame)) net::malformed(kRoot);
    copy->team.open_copy(loop, heading_.iterations, heading_.random_key);
    return {copy, &copy->team};
  }

 private:
  void read(const Bytecode& bytecode) {
    net::WireReader in(bytes_, kRoot);
    heading_ = in.get<Heading>();
    captured_ = get_value(in);
    in.require(heading_.loop < bytecode.parallel_loops.size() && heading_.iterations.block_size > 0 &&
               captured_.is(Kind::list) &&
               captured_.list().entries.size() == bytecode.parallel_loops[heading_.loop].captured.size());
    std::string().swap(bytes_);
  }

  std::string bytes_;
  Heading heading_{};
  Value captured_;
};

net::Buffer values_of(const Heading& heading, const ParallelLoop& loop, const Value* frame) {
  List captured;
  for (const Register slot : loop.captured) captured.entries.push_back(frame[slot]);
  net::WireWriter out;
  put_value(out.put(heading), Value(std::move(captured)));
  return out.take();
}

}  // namespace

void ElasticLoops::run_script(const Executable& program, Context& context) {
  Interpreter interpreter(program.bytecode(), context, {});
  interpreter.set_elastic_loops(this);
  interpreter.run({});
}

void ElasticLoops::run(Team& team) {
  const std::uint64_t number = ++loops_;
  const ParallelLoop& loop = *team.loop_;
  const Iterations& iterations = team.iterations_;
  History& history = history_of(loop, 1);
  if (root_works_ && history.is_better_unspread(loop, team.owner_.frame(), iterations.count)) {
    history.iterations_by_rank[kRoot] += iterations.count;
    team.open();
    return team.run_here();
  }
  trace::Scope spreading(kSpread);
  spreading.close_with(iterations.count);
  history.forms.insert("spread over the runners");
  // A runner may join when the results are half written.
  const net::Buffer values =
      values_of({loop.number, iterations, team.random_key_, team.owner_.calls()}, loop, team.owner_.frame());
  team.open();

  Supply::Stretches kept;
  const Task all{0, iterations.blocks()};
  if (record_ != nullptr)
    kept = record_->begin_loop({{net::WireWriter().put(number).bytes(), net::view_of(values)}}, all.end);
  LoopSource source(server_, {loop,
                              iterations,
                              team.sequencer_,
                              team.variables_,
                              team.owner_.context(),
                              {Supply(team.tasks_for(all, kLikelyWorkers), all, kLikelyWorkers / 8, kept)},
                              number,
                              net::view_of(values),
                              record_,
                              kept});
  server_.serve(source);
  history.add(source.tally().iterations);
  history.iterations_recalled += source.tally().iterations_recalled;
  team.has_drawn_ = source.tally().has_drawn;
  if (const std::exception_ptr error = team.sequencer_.reset()) std::rethrow_exception(error);
  team.variables_.commit();
  if (!kept.empty()) return;
  history.brevity.note(history.sizes, source.tally().busy / std::min<std::int64_t>(thread_count(), all.end),
                       price_of_spreading(std::ssize(values) * std::ssize(source.tally().iterations)));
}

void run_loop_tasks(net::Transport& transport, const Executable& program, const Host& host, Limits limits,
                    const tasks::RunnerSetup& setup) {
  Runner runner(transport, setup.slots, [&](std::string bytes) -> Runner::TeamMaker {
    return [&, values = std::make_shared<LoopValues>(std::move(bytes))] {
      return values->make_team(program.bytecode(), host, limits);
    };
  });
  runner.work(setup);
}

}  // namespace fanfold::runtime::spread
