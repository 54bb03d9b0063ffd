#include "runtime/parfor.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "fanfold/trace.h"
#include "matrix/random.h"

namespace fanfold::runtime {
namespace {

const trace::Name kTask("parfor task", 0, "iterations");

// Sums are taken over at most this many blocks. Changing it changes their last bits.
constexpr std::int64_t kSumBlocks = 128;
// Each level takes room on a thread's stack, so deeper loops are plain ones.
constexpr int kDeepestTeams = 32;
// Under recursion, teams that all kept their workers would multiply without end.
constexpr int kTeamsThatKeepWorkers = 2;
constexpr std::uint64_t kMostIterations = std::uint64_t{1} << 60;
constexpr auto kWorthThreads = std::chrono::microseconds(50);

constinit thread_local Worker* running_worker = nullptr;

}  // namespace

Worker::Worker(Team& team) : team_(team), interpreter_(team.owner_, context_, *this) {}

Worker* Worker::with_context(const Context& context) {
  return running_worker != nullptr && &running_worker->context_ == &context ? running_worker : nullptr;
}

void Worker::join() {
  const Context& outer = team_.owner_.context();
  context_.overwrite = outer.overwrite;
  context_.host = outer.host;
  if (!outer.print) {
    context_.print = nullptr;
  } else if (!context_.print) {
    context_.print = [this](std::string_view line) {
      record({Deed::Is::line, 0, {.value = Value(std::string(line))}});
    };
  }
  frame_ = interpreter_.enter_loop_of(team_.owner_);
  team_.variables_.capture_into(frame_);
  latest_.resize(team_.loop_->kept.size());
}

void Worker::leave() {
  const Clock::rep preparation = interpreter_.leave_loop(*team_.loop_).count();
  Clock::rep longest = team_.longest_preparation_.load(std::memory_order_relaxed);
  while (preparation > longest && !team_.longest_preparation_.compare_exchange_weak(longest, preparation)) {
  }
  latest_.clear();
}

void Worker::run(Task task) {
  const ParallelLoop& loop = *team_.loop_;
  task_ = task;
  const std::int64_t first = task.begin * team_.block_size_;
  trace::Scope running(kTask, first);
  running.close_with(std::min(team_.iterations_, task.end * team_.block_size_) - first);
  Worker* const outer = std::exchange(running_worker, this);
  try {
    for (std::int64_t block = task.begin; block < task.end; ++block) {
      const bool has_sums = team_.variables_.has_sums();
      if (has_sums) team_.variables_.start_sums(frame_, block == 0);
      const std::int64_t end = std::min(team_.iterations_, (block + 1) * team_.block_size_);
      for (std::int64_t iteration = block * team_.block_size_; iteration < end; ++iteration) run_iteration(iteration);
      for (std::size_t i = 0; has_sums && i < loop.results.size(); ++i) {
        if (loop.plan->results[i].merge == ir::Parfor::Result::Merge::sum)
          record({Deed::Is::partial_sum, loop.results[i], {.value = std::move(frame_[loop.results[i]])}});
      }
      team_.sequencer_.keep_up(task_, journal_);
    }
    for (std::size_t i = 0; i < latest_.size(); ++i) {
      if (!latest_[i].is(Kind::none)) record({Deed::Is::latest, loop.kept[i], {.value = std::move(latest_[i])}});
    }
    team_.sequencer_.keep_up(task_, journal_);
  } catch (...) {
    journal_.error = std::current_exception();
  }
  running_worker = outer;
  team_.sequencer_.finish(task, journal_);
}

void Worker::run_iteration(std::int64_t iteration) {
  const ParallelLoop& loop = *team_.loop_;
  for (const Register slot : loop.fresh) frame_[slot].reset();
  // Unsigned, because the product alone may overflow.
  const std::uint64_t offset = static_cast<std::uint64_t>(iteration) * static_cast<std::uint64_t>(team_.step_);
  frame_[loop.counter] = Value(static_cast<std::int64_t>(static_cast<std::uint64_t>(team_.first_) + offset));
  context_.random_seed = RandomStream::key_for(team_.random_key_, iteration);
  context_.random_calls = 0;

  interpreter_.run_body(loop, frame_);

  if (context_.random_calls != 0 && !team_.has_drawn_.load(std::memory_order_relaxed)) team_.has_drawn_ = true;
  for (std::size_t i = 0; i < latest_.size(); ++i) {
    if (Value& value = frame_[loop.kept[i]]; !value.is(Kind::none)) latest_[i] = std::move(value);
  }
}

void Worker::record(Deed deed) { team_.sequencer_.record(task_, journal_, std::move(deed)); }

const SharedVariables& Worker::variables() const { return team_.variables_; }

void Worker::check_wanted() const {
  for (const Worker* worker = this; worker != nullptr; worker = worker->team_.owner_.worker()) {
    if (worker->team_.sequencer_.has_failed()) worker->team_.sequencer_.check_wanted(worker->task_);
  }
}

bool Worker::must_read_in_turn() const {
  const Worker* outer = team_.owner_.worker();
  return team_.loop_->writes_files || (outer != nullptr && outer->must_read_in_turn());
}

Context& Worker::wait_for_turn() {
  team_.sequencer_.wait_for_turn(task_, journal_);
  Worker* outer = team_.owner_.worker();
  return outer != nullptr ? outer->wait_for_turn() : team_.owner_.context();
}

Team::Team(Interpreter& owner)
    : owner_(owner), nesting_(owner.nesting()), variables_(owner.context()), sequencer_(variables_) {}

bool Team::run(const ParallelLoop& loop, std::int64_t first, std::int64_t last, std::int64_t step) {
  const bool rises = step > 0;
  if (rises ? first > last : first < last) return false;
  const auto distance = [](std::int64_t low, std::int64_t high) {
    return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  };
  const std::uint64_t steps =
      rises ? distance(first, last) / distance(0, step) : distance(last, first) / distance(step, 0);
  if (steps >= kMostIterations || nesting_ >= kDeepestTeams || (loop.plan->assumes_rising && !rises)) return false;

  loop_ = &loop;
  first_ = first;
  step_ = step;
  iterations_ = static_cast<std::int64_t>(steps) + 1;
  Context& context = owner_.context();
  random_key_ = RandomStream::key_for(context.random_seed, context.random_calls + 1);
  has_drawn_.store(false, std::memory_order_relaxed);
  longest_preparation_.store(0, std::memory_order_relaxed);
  try {
    if (!variables_.open(loop, owner_.frame(), owner_.worker_of_frame(), iterations_)) return false;
    run_blocks();
    if (const std::exception_ptr error = sequencer_.reset()) std::rethrow_exception(error);
    variables_.commit();
  } catch (...) {
    sequencer_.reset();
    variables_.close();
    workers_.clear();
    throw;
  }
  variables_.close();
  // A loop that draws nothing leaves the later draws as they would be without it.
  if (has_drawn_) ++context.random_calls;
  owner_.discount(Clock::duration(longest_preparation_));
  return true;
}

// No result depends on who runs which block, so the clock may decide whether other threads are worth waking.
void Team::run_blocks() {
  block_size_ = variables_.has_sums() ? (iterations_ + kSumBlocks - 1) / kSumBlocks : 1;
  const std::int64_t blocks = (iterations_ + block_size_ - 1) / block_size_;
  std::int64_t workers = std::min<std::int64_t>(blocks, thread_count());
  if (loop_->plan->workers > 0) workers = std::min(workers, loop_->plan->workers);
  if (workers_.size() < static_cast<std::size_t>(workers)) workers_.resize(workers);
  if (workers == 1) {
    worker(0).join();
    worker(0).run({0, blocks});
    worker(0).leave();
    return;
  }
  if (was_brief_.size() <= loop_->number) was_brief_.resize(loop_->number + 1);
  const Clock::time_point until = Clock::now() + kWorthThreads;
  const std::int64_t done = was_brief_[loop_->number] != 0 ? run_alone(blocks, until) : 0;
  if (done == blocks) return;
  run_together({done, blocks}, workers);
  was_brief_[loop_->number] = Clock::now() < until ? 1 : 0;
}

std::int64_t Team::run_alone(std::int64_t blocks, Clock::time_point until) {
  Task task;
  worker(0).join();
  do {
    task = {task.end, std::min(blocks, (4 * task.end) + 1)};
    worker(0).run(task);
  } while (task.end < blocks && !sequencer_.has_failed() && Clock::now() < until);
  worker(0).leave();
  return task.end;
}

void Team::run_together(Task rest, std::int64_t workers) {
  ir::Parfor::Tasks kind = loop_->plan->tasks;
  std::int64_t size = ((loop_->plan->task_size - 1) / block_size_) + 1;
  // Work that has to wait for its turn must not get far ahead of it.
  if (kind == ir::Parfor::Tasks::automatic && loop_->writes_files) {
    kind = ir::Parfor::Tasks::naive;
  } else if (kind == ir::Parfor::Tasks::automatic && variables_.has_ordered_results()) {
    kind = ir::Parfor::Tasks::fixed;
    size = std::clamp<std::int64_t>((rest.end - rest.begin) / (64 * workers), 1, 1024);
  }
  TaskPartitioner partitioner(kind, size, rest, workers);
  std::mutex mutex;
  const auto next_task = [&] {
    const std::scoped_lock lock(mutex);
    return sequencer_.has_failed() ? std::nullopt : partitioner.next();
  };
  parallel_for(workers, [&](std::int64_t number) {
    // Before it takes a task, which others might then wait for in vain if joining failed.
    Worker& own = worker(number);
    own.join();
    while (const std::optional<Task> task = next_task()) own.run(*task);
    own.leave();
  });
  if (nesting_ >= kTeamsThatKeepWorkers) workers_.resize(1);
}

Worker& Team::worker(std::size_t number) {
  if (!workers_[number]) workers_[number] = std::make_unique<Worker>(*this);
  return *workers_[number];
}

}  // namespace fanfold::runtime
