#include <algorithm>
#include <utility>

#include "fanfold/trace.h"
#include "matrix/random.h"
#include "runtime/parfor.h"
#include "runtime/spread/partitioning.h"
#include "runtime/spread/runner.h"

namespace fanfold::runtime {
namespace {

const trace::Name kTask("parfor task", 0, "iterations");

constinit thread_local Worker* running_worker = nullptr;

}  // namespace

Worker::Worker(Team& team, std::int64_t number)
    : team_(team), number_(number), interpreter_(team.owner_, context_, *this) {}

Worker* Worker::with_context(const Context& context) {
  return running_worker != nullptr && &running_worker->context_ == &context ? running_worker : nullptr;
}

void Worker::join() {
  const Context& outer = team_.owner_.context();
  context_.overwrite = outer.overwrite;
  context_.host = outer.host;
  remote_ = team_.runner_ != nullptr ? &team_.runner_->journal(number_) : nullptr;
  outermost_ = team_.owner_.worker() != nullptr ? team_.owner_.worker()->outermost_ : this;
  if (!outer.print && remote_ == nullptr) {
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
  if (remote_ != nullptr) remote_->start();
  const auto [first, after_last] = team_.iterations_.within(task);
  trace::Scope running(kTask, first);
  running.close_with(after_last - first);
  Worker* const outer = std::exchange(running_worker, this);
  try {
    for (std::int64_t block = task.begin; block < task.end; ++block) {
      const bool has_sums = team_.variables_.has_sums();
      if (has_sums) team_.variables_.start_sums(frame_, block == 0);
      const auto [begin, end] = team_.iterations_.within({block, block + 1});
      for (std::int64_t iteration = begin; iteration < end; ++iteration) run_iteration(iteration);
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
  if (remote_ == nullptr) return team_.sequencer_.finish(task, journal_);
  // A runner may yet be given an earlier task.
  if (journal_.error) leave();
  remote_->finish(std::exchange(journal_.error, nullptr));
}

void Worker::run_iteration(std::int64_t iteration) {
  const ParallelLoop& loop = *team_.loop_;
  for (const Register slot : loop.fresh) frame_[slot].reset();
  frame_[loop.counter] = Value(team_.iterations_.counter(iteration));
  context_.random_seed = RandomStream::key_for(team_.random_key_, iteration);
  context_.random_calls = 0;

  interpreter_.run_body(loop, frame_);

  if (context_.random_calls != 0 && !team_.has_drawn_.load(std::memory_order_relaxed)) team_.has_drawn_ = true;
  for (std::size_t i = 0; i < latest_.size(); ++i) {
    if (Value& value = frame_[loop.kept[i]]; !value.is(Kind::none)) latest_[i] = std::move(value);
  }
}

void Worker::record(Deed deed) {
  if (remote_ != nullptr) return remote_->record(deed);
  team_.sequencer_.record(task_, journal_, std::move(deed));
}

void Worker::update_in_place(Register slot, const Value& target, const PartUpdate& update) {
  if (target.is(Kind::matrix) && target.matrix().is_split())
    return outermost_->team_.partitioning_->write(target.matrix(), update);
  if (outermost_->remote_ == nullptr) return update_shared(target, update);
  if (remote_ != nullptr) return remote_->update_in_place(slot, team_.owner_.frame()[slot], update);
  // The root needs to hear only of the outermost loop's results.
  Worker* const outer = team_.owner_.worker_of_frame();
  if (outer == nullptr || outer->variables().sharing_of(slot) == SharedVariables::Sharing::none)
    return update_shared(target, update);
  outer->update_in_place(slot, target, update);
}

Matrix Worker::read_piece(const Matrix& matrix, const PartUpdate& part) const {
  return outermost_->team_.partitioning_->read(matrix, spread::Area::of(part));
}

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
  if (remote_ == nullptr) team_.sequencer_.wait_for_turn(task_, journal_);  // or else the root does
  Worker* outer = team_.owner_.worker();
  return outer != nullptr ? outer->wait_for_turn() : team_.owner_.context();
}

std::optional<Value> Worker::use_file_at_root(const Operator& op, std::span<Value* const> operands) {
  if (outermost_->remote_ == nullptr) return std::nullopt;
  return outermost_->remote_->use_file(op, operands);
}

}  // namespace fanfold::runtime
