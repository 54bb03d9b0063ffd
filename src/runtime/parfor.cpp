#include "runtime/parfor.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "matrix/random.h"
#include "runtime/spread/elastic_loops.h"
#include "runtime/spread/spread_loop.h"

namespace fanfold::runtime {
namespace {

// Sums are taken over at most this many blocks. Changing it changes their last bits.
constexpr std::int64_t kSumBlocks = 128;
// Each level takes room on a thread's stack, so deeper loops are plain ones.
constexpr int kDeepestTeams = 32;
// Under recursion, teams that all kept their workers would multiply without end.
constexpr int kTeamsThatKeepWorkers = 2;
constexpr std::uint64_t kMostIterations = std::uint64_t{1} << 60;
constexpr auto kWorthThreads = std::chrono::microseconds(50);

}  // namespace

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
  if (!SharedVariables::can_open(loop, owner_.frame())) return false;

  loop_ = &loop;
  iterations_ = {first, step, static_cast<std::int64_t>(steps) + 1};
  if (std::ranges::count(loop.plan->results, ir::Parfor::Result::Merge::sum, &ir::Parfor::Result::merge) > 0)
    iterations_.block_size = (iterations_.count + kSumBlocks - 1) / kSumBlocks;
  Context& context = owner_.context();
  random_key_ = RandomStream::key_for(context.random_seed, context.random_calls + 1);
  has_drawn_.store(false, std::memory_order_relaxed);
  longest_preparation_.store(0, std::memory_order_relaxed);
  try {
    if (context.ranks != nullptr) {
      spread::SpreadLoop(*this).run();
    } else if (spread::ElasticLoops* const elastic = owner_.elastic_loops()) {
      elastic->run(*this);
    } else {
      open();
      run_here();
    }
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

void Team::open() { variables_.open(*loop_, owner_.frame(), owner_.worker_of_frame(), iterations_.count); }

void Team::run_here() {
  run_blocks();
  if (const std::exception_ptr error = sequencer_.reset()) std::rethrow_exception(error);
  variables_.commit();
}

// No result depends on who runs which block, so the clock may decide whether other threads are worth waking.
void Team::run_blocks() {
  const std::int64_t blocks = iterations_.blocks();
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
  TaskPartitioner partitioner = tasks_for(rest, workers);
  std::mutex mutex;
  const auto next_task = [&] {
    const std::scoped_lock lock(mutex);
    return sequencer_.has_failed() ? std::nullopt : partitioner.next();
  };
  parallel_for(workers, [&](std::int64_t number) {
    try {
      Worker& own = worker(number);
      own.join();
      while (const std::optional<Task> task = next_task()) own.run(*task);
      own.leave();
    } catch (...) {
      sequencer_.stop_after(Sequencer::kBeforeAll);  // others may be waiting for its task
      throw;
    }
  });
  if (nesting_ >= kTeamsThatKeepWorkers) workers_.resize(1);
}

TaskPartitioner Team::tasks_for(Task range, std::int64_t workers) const {
  ir::Parfor::Tasks kind = loop_->plan->tasks;
  std::int64_t size = ((loop_->plan->task_size - 1) / iterations_.block_size) + 1;
  // Work that has to wait for its turn must not get far ahead of it.
  if (kind == ir::Parfor::Tasks::automatic && loop_->writes_files) {
    kind = ir::Parfor::Tasks::naive;
  } else if (kind == ir::Parfor::Tasks::automatic && variables_.has_ordered_results()) {
    kind = ir::Parfor::Tasks::fixed;
    size = std::clamp<std::int64_t>((range.end - range.begin) / (64 * workers), 1, 1024);
  }
  return {kind, size, range, workers};
}

void Team::open_copy(const ParallelLoop& loop, const Iterations& iterations, std::uint64_t random_key) {
  loop_ = &loop;
  iterations_ = iterations;
  random_key_ = random_key;
  open();
}

void Team::serve(spread::Runner* runner, std::int64_t workers) {
  runner_ = runner;
  if (std::ssize(workers_) < workers) workers_.resize(workers);
}

void Team::stop_serving() {
  for (const std::unique_ptr<Worker>& each : workers_) {
    if (each && each->has_joined()) each->leave();
  }
  runner_ = nullptr;
}

bool Team::run_task(std::int64_t number, Task task) {
  Worker& own = worker(number);
  if (!own.has_joined()) own.join();
  own.run(task);
  return has_drawn_;
}

Worker& Team::worker(std::int64_t number) {
  if (!workers_[number]) workers_[number] = std::make_unique<Worker>(*this, number);
  return *workers_[number];
}

}  // namespace fanfold::runtime
