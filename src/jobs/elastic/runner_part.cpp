#include "jobs/elastic/runner_part.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <thread>

#include "fanfold/trace.h"
#include "net/channels.h"
#include "trace/record/system.h"

namespace fanfold::jobs {
namespace {

using Clock = net::Deadline::clock;
using namespace std::chrono_literals;
using net::channels::kBriefs;

const trace::Name kWaitForJob("wait for job", FANFOLD_TRACE_WAITING);

constexpr int kClockReadings = 8;
constexpr auto kTimeToStop = 3s;
constexpr std::chrono::milliseconds kTick{50};
// What a runner sends to itself on each channel, to wake whoever waits there.
constexpr std::string_view kInterruption = "\xff the root has gone";

const std::atomic<bool> kNever = false;

}  // namespace

std::error_code change_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::current_path(folder, error);
  return error;
}

bool RunnerPart::is_the_end(const net::Event& event) {
  if (event.kind == net::Event::Kind::lost) {
    if (event.peer != 0 && setup_.elastic != nullptr) return false;
    cause_ = event.cause;
    if (setup_.elastic == nullptr) {
      loss_ = std::make_exception_ptr(JobError(text("rank {} was lost: {}", event.peer, cause_)));
    } else if (!setup_.elastic->has_job_ended()) {
      loss_ = std::make_exception_ptr(JobError("the job's root was lost: " + cause_));
    }
  } else {
    if (event.peer != 0 || event.message.empty() || ToRunner(event.message[0]) != ToRunner::over) return false;
    cause_ = "the job has ended";
  }
  abandoned_ = true;
  return true;
}

std::optional<std::string> RunnerPart::expect(ToRunner kind) {
  while (!abandoned_ && (setup_.leaving == nullptr || !*setup_.leaving)) {
    throw_if_cancelled();
    const std::optional<net::Event> event = transport_.receive(kBriefs, Clock::now() + kTick);
    if (!event || is_the_end(*event) || event->kind == net::Event::Kind::lost) continue;
    net::WireReader in(*event);
    in.require(event->peer == 0 && in.get<ToRunner>() == kind);
    return std::string(in.get_rest());
  }
  if (loss_) std::rethrow_exception(loss_);
  return std::nullopt;
}

std::optional<Welcome> RunnerPart::wait_for_welcome() {
  const trace::Scope waiting(kWaitForJob);
  const std::optional<std::string> message = expect(ToRunner::welcome);
  if (!message) return std::nullopt;
  net::WireReader in(*message, 0);
  return Welcome::read(in);
}

// The root's clock is taken to have been read halfway through the quickest of a few round trips.
std::int64_t RunnerPart::measure_clock_offset() {
  std::pair<std::int64_t, std::int64_t> quickest{std::numeric_limits<std::int64_t>::max(), 0};
  for (int reading = 0; reading < kClockReadings; ++reading) {
    const std::int64_t asked = trace::now(CLOCK_REALTIME);
    transport_.send(0, net::channels::kClocks, net::WireWriter().put(ToRoot::time).take());
    const std::optional<std::string> answer = expect(ToRunner::time);
    if (!answer) break;
    const std::int64_t trip = trace::now(CLOCK_REALTIME) - asked;
    quickest = std::min(quickest, {trip, net::WireReader(*answer, 0).get<std::int64_t>() - asked - (trip / 2)});
  }
  return quickest.second;
}

void RunnerPart::run(const Welcome& welcome, RunnerJob job) {
  if (abandoned_) return;
  std::thread watcher([this] { watch(); });
  std::exception_ptr error;
  try {
    const JobControl of_work{&abandoned_, control_.progress, control_.print};
    const ControlScope scope(of_work);
    job({*this, setup_.leaving != nullptr ? *setup_.leaving : kNever, welcome.pollers, welcome.runners_on_host,
         &abandoned_},
        welcome.brief);
  } catch (...) {
    error = std::current_exception();
  }
  if (error && abandoned_) error = loss_;
  transport_.send(rank(), kBriefs, {});
  watcher.join();
  if (is_cancelled_) throw_cancelled();
  if (error) std::rethrow_exception(error);
}

void RunnerPart::watch() {
  net::Deadline stuck_at = net::Deadline::max();
  const std::chrono::milliseconds tick = control_.stop != nullptr ? kTick : 1h;
  while (true) {
    const std::optional<net::Event> event = transport_.receive(kBriefs, std::min(stuck_at, Clock::now() + tick));
    if (event && event->peer == rank() && event->kind == net::Event::Kind::message && event->message.empty()) return;
    if (Clock::now() >= stuck_at) {
      stuck_at = net::Deadline::max();
      setup_.when_stuck(loss_);
    }
    if (abandoned_) continue;
    if (control_.stop != nullptr && *control_.stop) {
      cause_ = "the job was cancelled";
      is_cancelled_ = true;
      abandoned_ = true;
    } else if (!event || !is_the_end(*event)) {
      continue;
    }
    for (const net::Channel channel : net::channels::kOfRunners)
      transport_.send(rank(), channel, net::WireWriter().put_raw(kInterruption).take());
    if (setup_.when_stuck) stuck_at = Clock::now() + kTimeToStop;
  }
}

void RunnerPart::send(net::Rank to, net::Channel channel, net::Buffer message) {
  if (!is_cancelled_ || to == rank()) transport_.send(to, channel, std::move(message));
}

std::optional<net::Event> RunnerPart::receive(net::Channel channel, net::Deadline deadline) {
  while (std::optional<net::Event> event = transport_.receive(channel, deadline)) {
    const bool is_root_lost = event->kind == net::Event::Kind::lost && event->peer == 0;
    if (is_root_lost && std::ranges::count(net::channels::kOfRunners, channel) > 0) continue;
    if (event->peer != rank() || net::view_of(event->message) != kInterruption) return event;
    return net::Event{net::Event::Kind::lost, 0, {}, cause_};
  }
  return std::nullopt;
}

}  // namespace fanfold::jobs
