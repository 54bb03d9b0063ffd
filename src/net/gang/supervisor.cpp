#include "net/gang/supervisor.h"

#include <algorithm>

#include "base/control_scope.h"
#include "base/error.h"
#include "net/channels.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using Seconds = Supervisor::Seconds;

constexpr Seconds kLongestTick{0.25};
constexpr Seconds kTimeToReport{1};

// How long ranks have to end their parts of a job that has failed. Rank 0 gives up first, so that it can say why.
Seconds time_to_stop(const Supervisor::Options& options) {
  return std::max(Seconds(3), options.patience.value_or(Seconds()) / 10);
}

// How long rank 0 may go on, to see whether it comes to the same mistake as another rank.
Seconds time_to_agree(const Supervisor::Options& options) { return std::min(Seconds(5), time_to_stop(options) / 2); }

Failure cancellation(Rank rank) { return {Failure::Kind::cancelled, rank, "the job was cancelled"}; }

std::string cause_without_rank(const Failure& failure) {
  const std::size_t colon = failure.kind == Failure::Kind::loss ? failure.message.find(": ") : std::string::npos;
  return failure.message.substr(colon == std::string::npos ? 0 : colon + 2);
}

}  // namespace

enum class Supervisor::Say : std::uint8_t {
  alive,
  ended,    // to rank 0: this rank's part has, and how
  lost,     // to rank 0: a peer is
  stop,     // from rank 0: the job has failed
  verdict,  // from rank 0: the job is over, and how
  forced,   // the same, but not all ranks have stopped
  quit,     // to this rank's own thread
};

Supervisor::Supervisor(MailboxTransport& transport, Options options)
    : transport_(transport), options_(std::move(options)), is_root_(transport.rank() == 0) {
  for (Rank rank = 0; options_.patience && rank < transport.ranks(); ++rank) {
    if (is_root_ != (rank == 0)) silence_[rank] = {};
  }
  watcher_ = std::thread([this] { watch(); });
}

Supervisor::~Supervisor() {
  say(transport_.rank(), Say::quit);
  watcher_.join();
}

void Supervisor::run(Work work) {
  std::unique_lock lock(mutex_);
  const std::uint64_t number = present_;
  Job& job = job_of(number);
  if (job.is_running) fail<InputError>("a gang runs one job at a time");
  job.is_running = true;
  job.stop = job_control().stop;
  advance(number, job);
  lock.unlock();

  std::exception_ptr error;
  try {
    work(job.transport, job.transport.interrupted());
  } catch (...) {
    error = std::current_exception();
  }
  std::optional<Failure> own;
  if (error) own = is_cancelled() ? cancellation(transport_.rank()) : Failure::of(error, transport_.rank());

  lock.lock();
  job.ended.insert(transport_.rank());
  if (is_root_) {
    note_end(job, 0, own);
  } else {
    say(0, Say::ended, number, own);
  }
  advance(number, job);
  decided_.wait(lock, [&] { return job.is_decided; });
  const std::optional<Failure> cause = std::move(job.cause);
  jobs_.erase(present_++);
  if (cause) std::rethrow_exception(cause->as_error());
}

bool Supervisor::has_lost_root() const {
  const std::scoped_lock lock(mutex_);
  return first_loss_ && first_loss_->rank == 0;
}

std::string Supervisor::damage() const {
  const std::scoped_lock lock(mutex_);
  return damage_;
}

void Supervisor::watch() {
  const Seconds tick = std::min(kLongestTick, options_.patience.value_or(Seconds(60)) / 8);
  Clock::time_point last_tick = Clock::now();
  while (true) {
    const Deadline next_tick = last_tick + std::chrono::duration_cast<Clock::duration>(tick);
    const std::optional<Event> event = transport_.receive(channels::kGang, next_tick);
    if (event && event->peer == transport_.rank() && event->kind == Event::Kind::message) return;

    std::unique_lock lock(mutex_);
    try {
      if (event) handle(*event);
    } catch (const JobError&) {
      lose(event->peer, "it sent a malformed message");
    }
    // Time is counted in ticks, so that none passes while this process is stopped along with the others.
    if (Clock::now() >= next_tick) {
      last_tick = Clock::now();
      let_pass(tick);
    }
    for (auto& [number, job] : jobs_) {
      heed_stop(number, job);
      advance(number, job);
    }

    const auto found = jobs_.find(present_);
    if (found == jobs_.end() || !options_.when_stuck) continue;
    const Job& job = found->second;
    if (job.is_running && !job.ended.contains(transport_.rank()) &&
        job.since_cause >= time_to_stop(options_) + (is_root_ ? Seconds() : kTimeToReport)) {
      const std::exception_ptr error = job.cause->as_error();
      lock.unlock();
      std::exchange(options_.when_stuck, nullptr)(error);
    }
  }
}

void Supervisor::handle(const Event& event) {
  if (event.peer >= transport_.ranks()) return;
  if (event.kind == Event::Kind::lost) {
    lose(event.peer, event.cause);
    return;
  }
  if (const auto watched = silence_.find(event.peer); watched != silence_.end()) watched->second = {};
  WireReader reader(event);
  const auto what = reader.get<Say>();
  const auto number = reader.get<std::uint64_t>();
  const std::optional<Failure> failure = reader.left() > 0 ? std::optional(Failure::read(reader)) : std::nullopt;
  reader.require(what < Say::quit && (!failure || failure->rank < transport_.ranks()));
  if (what == Say::alive) return;
  reader.require(is_root_ ? what <= Say::lost : what >= Say::stop && event.peer == 0);
  reader.require(failure || what == Say::ended || what == Say::verdict);
  if (what == Say::lost) {
    lose(failure->rank, cause_without_rank(*failure));
    return;
  }
  if (number < present_) return;
  Job& job = job_of(number);
  if (what == Say::ended) {
    note_end(job, event.peer, failure);
  } else if (!job.is_decided) {
    job.cause = failure;
    job.is_decided = what != Say::stop;
    if (what == Say::forced) damage_ = failure->message;
  }
}

void Supervisor::let_pass(Seconds time) {
  for (auto& [rank, silence] : silence_) {
    if (lost_.contains(rank)) continue;
    say(rank, Say::alive);
    silence += time;
    if (silence > *options_.patience) {
      lose(rank, text("it has shown no sign of life for {} s (--rank-timeout)", options_.patience->count()));
    }
  }
  for (auto& [number, job] : jobs_) {
    if (job.cause) job.since_cause += time;
  }
}

// This rank may only be waiting for others, and would then never look at the flag itself.
void Supervisor::heed_stop(std::uint64_t number, Job& job) {
  if (job.stop == nullptr || !*job.stop || job.is_decided) return;
  job.stop = nullptr;
  const Failure failure = cancellation(transport_.rank());
  if (is_root_) {
    if (!job.cause || job.cause->is_mistake()) job.cause = failure;
  } else if (job.ended.contains(transport_.rank())) {
    say(0, Say::ended, number, failure);
  } else if (!job.transport.interrupted()) {
    job.transport.interrupt(failure.rank, failure.message);
  }
}

void Supervisor::lose(Rank rank, const std::string& cause) {
  if (!lost_.insert(rank).second) return;
  const Failure loss = Failure::of_loss(rank, cause);
  if (!is_root_) say(0, Say::lost, 0, loss);
  if (!is_root_ && rank != 0) return;
  if (!first_loss_) first_loss_ = loss;
  for (auto& [number, job] : jobs_) {
    if (job.is_decided) continue;
    if (!job.cause) job.cause = loss;
    job.is_decided = !is_root_;
    damage_ = loss.message;
  }
}

Supervisor::Job& Supervisor::job_of(std::uint64_t number) {
  const auto [found, is_new] = jobs_.try_emplace(number, transport_, number);
  if (is_new && first_loss_) {
    found->second.cause = first_loss_;
    found->second.is_decided = !is_root_;
    damage_ = first_loss_->message;
  }
  return found->second;
}

void Supervisor::note_end(Job& job, Rank rank, const std::optional<Failure>& failure) {
  job.ended.insert(rank);
  if (!failure || job.is_decided) return;
  const bool root_agrees = job.cause && rank == 0 && failure->is_mistake() && failure->message == job.cause->message;
  if (!job.cause || root_agrees) job.cause = failure;
}

void Supervisor::advance(std::uint64_t number, Job& job) {
  const bool may_yet_agree = is_root_ && job.cause && job.cause->is_mistake() && !job.ended.contains(0) &&
                             job.since_cause < time_to_agree(options_);
  if (job.cause && !may_yet_agree && !job.transport.interrupted()) {
    job.since_cause = {};
    job.transport.interrupt(job.cause->rank, cause_without_rank(*job.cause));
    if (is_root_) say_to_others(Say::stop, number, job.cause);
  }
  if (is_root_ && !job.is_decided) {
    const auto is_absent = [&](Rank rank) { return rank != 0 && !job.ended.contains(rank); };
    const auto absent = std::ranges::count_if(lost_, is_absent);
    const bool all_ended = std::ssize(job.ended) + absent == transport_.ranks();
    job.is_decided = all_ended || job.since_cause >= time_to_stop(options_);
    if (job.is_decided && !all_ended) damage_ = job.cause->message;
    if (job.is_decided) say_to_others(job.cause && !damage_.empty() ? Say::forced : Say::verdict, number, job.cause);
  }
  if (job.is_decided) decided_.notify_all();
}

void Supervisor::say(Rank to, Say what, std::uint64_t job, const std::optional<Failure>& failure) {
  WireWriter message;
  message.put(what).put(job);
  if (failure) failure->write(message);
  transport_.send(to, channels::kGang, message.take());
}

void Supervisor::say_to_others(Say what, std::uint64_t job, const std::optional<Failure>& failure) {
  for (Rank rank = 1; rank < transport_.ranks(); ++rank) say(rank, what, job, failure);
}

}  // namespace fanfold::net
