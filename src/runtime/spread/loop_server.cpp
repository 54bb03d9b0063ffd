#include "runtime/spread/loop_server.h"

#include "base/error.h"
#include "net/channels.h"
#include "runtime/spread/loop_source.h"

namespace fanfold::runtime::spread {
namespace {

constexpr double kForEver = 1e9;  // seconds

}  // namespace

LoopServer::LoopServer(net::Transport& transport)
    : LoopServer(transport, {.task_timeout = kForEver}, {.silence = kForEver, .patience = kForEver}, true) {}

LoopServer::LoopServer(net::Transport& transport, const RunnerOptions& options)
    : LoopServer(transport, options, {}, false) {}

LoopServer::LoopServer(net::Transport& transport, const RunnerOptions& options, const tasks::ServerSetup& setup,
                       bool is_gang)
    : is_gang_(is_gang),
      tap_(transport, net::channels::kTaskReplies, is_gang,
           {.hear = [this](net::Rank runner, net::WireReader& in) { hear(runner, in); },
            .lose_root = [this] { has_lost_ranks_ = true; }}),
      queue_(std::in_place, tap_, options, setup) {}

void LoopServer::serve(LoopSource& source) {
  source_ = &source;
  try {
    source.catch_up();
    queue_->serve(source);
  } catch (...) {
    source_ = nullptr;
    source.stop_runners();
    throw;
  }
  source_ = nullptr;
  if (!is_gang_) source.stop_runners();
}

void LoopServer::close(std::int64_t runners) {
  queue_.reset();
  while (goodbyes_ < runners && !has_lost_ranks_)
    tap_.receive(net::channels::kTasks, net::Deadline::clock::now() + std::chrono::hours(1));
  if (has_lost_ranks_) fail<JobError>("a rank was lost");
}

std::int64_t LoopServer::slots_of(net::Rank runner) const {
  const auto found = slots_.find(runner);
  return found == slots_.end() ? 0 : found->second;
}

void LoopServer::tell(net::Rank runner, const net::WireWriter& heading, std::string_view body) {
  tap_.tell(runner, heading.bytes(), body);
}

void LoopServer::acknowledge(net::Rank runner, tasks::TaskId task, std::int64_t bytes, std::string_view answer) {
  tell(runner, net::WireWriter().put(ToRunner::taken).put(task).put(bytes), answer);
}

void LoopServer::hear(net::Rank runner, net::WireReader& in) {
  const auto kind = in.get<ToRoot>();
  if (kind == ToRoot::hello) {
    slots_[runner] = in.get<std::int64_t>();
  } else if (kind == ToRoot::page) {
    const auto task = in.get<tasks::TaskId>();
    if (source_ != nullptr && source_->add_page({runner, task}, in)) return;
    in.get<Page>();
    acknowledge(runner, task, std::ssize(in.get_text()), {});
  } else {
    in.require(kind == ToRoot::goodbye);
    ++goodbyes_;
    if (source_ != nullptr && !source_->is_done()) fail<JobError>("rank {} could not run its tasks", runner);
  }
}

}  // namespace fanfold::runtime::spread
