#include "jobs/elastic/root_part.h"

#include <algorithm>

#include "jobs/common/job_trace.h"
#include "net/channels.h"
#include "net/gang/state.h"
#include "trace/record/system.h"

namespace fanfold::jobs {
namespace {

using net::channels::kBriefs;
using net::channels::kClocks;
using net::channels::kTasks;

}  // namespace

RootPart::RootPart(net::Transport& transport, const RankSetup& setup, const RunnerOptions& options,
                   std::optional<JobAddress> address)
    : transport_(transport), setup_(setup), options_(options), address_(std::move(address)) {}

RootPart::~RootPart() {
  if (!doorkeeper_.joinable()) return;
  transport_.send(0, kClocks, {});
  doorkeeper_.join();
}

void RootPart::start_runners(std::string_view brief) {
  if (!welcome_.job.empty()) bug("runners are started twice");
  const auto [folder, zero] = trace_folder_and_zero(setup_.trace);
  const int on_host = setup_.gang != nullptr ? setup_.gang->state().neighbours.on_host : ranks();
  welcome_ = {setup_.job, std::string(brief), options_.pollers, on_host, net::Site::here().host, folder, zero};
  if (address_) setup_.gang->state().takes_newcomers = true;
  if (address_ && !options_.job_file.empty()) file_.emplace(options_.job_file, *address_);
  for (net::Rank to = options_.root_works ? 0 : 1; to < ranks(); ++to) transport_.send(to, kBriefs, welcome_.message());
  if (ranks() > 1 || address_) doorkeeper_ = std::thread([this] { keep_door(); });
}

void RootPart::end() {
  file_.reset();
  for (net::Rank to = 0; to < ranks(); ++to) transport_.send(to, kBriefs, net::WireWriter().put(ToRunner::over).take());
}

void RootPart::keep_door() {
  while (true) {
    const auto event = transport_.receive(kClocks, net::Deadline::clock::now() + std::chrono::hours(1));
    if (!event) continue;
    if (event->kind == net::Event::Kind::message && event->peer == 0) return;
    try {
      event->kind == net::Event::Kind::lost ? note_loss(*event) : answer(*event);
    } catch (...) {
      interrupt(std::current_exception());
    }
  }
}

void RootPart::answer(const net::Event& event) {
  net::WireReader in(event);
  const auto kind = in.get<ToRoot>();
  if (kind == ToRoot::time) {
    transport_.send(event.peer, kBriefs, net::WireWriter().put(ToRunner::time).put(trace::now(CLOCK_REALTIME)).take());
    return;
  }
  in.require(kind == ToRoot::hello);
  const std::string& host = hosts_[event.peer] = in.get_text();
  Welcome own = welcome_;
  own.runners_on_host = (host == own.root_host ? own.runners_on_host : 0) +
                        static_cast<int>(std::ranges::count_if(hosts_, [&](auto& one) { return one.second == host; }));
  transport_.send(event.peer, kBriefs, own.message());
}

void RootPart::note_loss(const net::Event& event) {
  if (!address_) fail<JobError>("rank {} was lost: {}", event.peer, event.cause);
  hosts_.erase(event.peer);
}

void RootPart::interrupt(const std::exception_ptr& error) {
  std::call_once(first_interruption_, [&] {
    interruption_ = error;
    is_interrupted_ = true;
    transport_.send(0, kTasks, {});
  });
}

void RootPart::send(net::Rank to, net::Channel channel, net::Buffer message) {
  transport_.send(to, channel, std::move(message));
}

std::optional<net::Event> RootPart::receive(net::Channel channel, net::Deadline deadline) {
  if (channel == kTasks && is_interrupted_) std::rethrow_exception(interruption_);
  std::optional<net::Event> event = transport_.receive(channel, deadline);
  if (channel == kTasks && is_interrupted_) std::rethrow_exception(interruption_);
  return event;
}

}  // namespace fanfold::jobs
