#include "tasks/server.h"

#include <set>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/printable.h"
#include "fanfold/trace.h"
#include "net/gang/failure.h"
#include "tasks/pollers/pollers.h"
#include "tasks/queue/dispatch.h"

namespace fanfold::tasks {
namespace {

// Answers to so many messages travel together.
constexpr int kMessagesAtOnce = 64;
constexpr double kShortestSweep = 0.001;
constexpr double kLongestSweep = 0.1;
constexpr int kSweepsInATimeout = 4;

const trace::Name kJobRequest("request: job");
const trace::Name kResultRequest("request: result");
const trace::Name kRunnerAdded("runner added");
const trace::Name kRunnerRemoved("runner removed");
const trace::Name kWaitForRunners("wait for runners", FANFOLD_TRACE_WAITING);

Clock::duration sweep_period(const RunnerOptions& options, const ServerSetup& setup) {
  const double lease = options.task_timeout > 0 ? options.task_timeout : setup.least_lease;
  const double shortest = std::min({lease, setup.poll_timeout, setup.silence, setup.patience});
  return duration_of(std::clamp(shortest / kSweepsInATimeout, kShortestSweep, kLongestSweep));
}

[[noreturn]] void rethrow(net::Failure failure) {
  // Which runner met a mistake is chance, and the root's own errors need no address.
  if (failure.is_mistake()) failure.rank = 0;
  if (failure.names_rank() && failure.rank == 0 && failure.kind == net::Failure::Kind::job) {
    throw JobError(failure.message);
  }
  std::rethrow_exception(failure.as_error());
}

}  // namespace

void check_options(const RunnerOptions& options) {
  const bool is_time = options.task_timeout >= 0;
  if (!is_time) fail<InputError>("a task's timeout must be 0 or more seconds, not {}", options.task_timeout);
  if (options.task_tries < 1) fail<InputError>("a task needs at least 1 try, not {}", options.task_tries);
  check_options(options.pollers);
}

struct Server::State {
  State(net::Transport& transport, const RunnerOptions& options, ServerSetup setup)
      : transport(transport), options(options), setup(std::move(setup)), ledger(options, this->setup.least_lease) {}

  void serve(Source& source);
  // Returns whether it has read all that had arrived.
  bool read_messages(Source& source, Time deadline, std::optional<Time> arrival);
  void handle(const net::Event& event, Source& source, Time arrival);
  void greet(net::WireReader& reader, net::Rank rank);
  void handle(Request request, net::WireReader& reader, Member& member, Source& source, Time arrival);
  void remove(net::Rank rank, Source& source, const std::optional<std::string>& cause_of_loss);
  void sweep(Source& source);
  void send_answers();
  void end_serving();

  net::Transport& transport;
  RunnerOptions options;
  ServerSetup setup;
  Ledger ledger;
  std::set<net::Rank> gone;
  Time now = Clock::now();  // as of the last wait; between two calls of serve, when the first ended
  Time next_sweep;
  Time last_had_runner;
  bool has_noted = false;
};

void Server::State::serve(Source& source) {
  // What came since the last call may have waited all that time, which runners must not take for latency.
  for (const Time earliest = now; !read_messages(source, {}, earliest);) continue;
  last_had_runner = now;
  while (!source.is_done()) {
    throw_if_cancelled();
    if (now >= next_sweep) sweep(source);
    answer_polls(ledger, source, now);
    if (source.is_done()) break;
    for (auto& [rank, member] : ledger.members()) time_out_polls(member, setup.poll_timeout, now);
    send_answers();
    read_messages(source, next_sweep, std::nullopt);
  }
}

bool Server::State::read_messages(Source& source, Time deadline, std::optional<Time> arrival) {
  std::optional<net::Event> event = transport.receive(net::channels::kTasks, {});
  if (!event && deadline > now) {
    const trace::Scope waiting(kWaitForRunners);
    event = transport.receive(net::channels::kTasks, deadline);
  }
  now = Clock::now();
  for (int count = 1; event; ++count, event = transport.receive(net::channels::kTasks, {})) {
    handle(*event, source, arrival.value_or(now));
    if (count == kMessagesAtOnce) return false;
    if (source.is_done()) break;
  }
  return true;
}

void Server::State::handle(const net::Event& event, Source& source, Time arrival) {
  if (gone.contains(event.peer)) return;
  if (event.kind == net::Event::Kind::lost) {
    if (event.peer == 0) throw JobError(event.cause);
    remove(event.peer, source, event.cause);
    return;
  }
  net::WireReader reader(event);
  if (!ledger.members().contains(event.peer)) greet(reader, event.peer);
  Member& member = ledger.members().at(event.peer);
  member.last_heard = now;
  member.is_silent = false;
  // An error must not cost the runner the polls and results that travel behind it.
  std::exception_ptr first_error;
  while (reader.left() > 0) {
    const auto request = reader.get<Request>();
    if (request == Request::left) {
      member.outbox.add(Answer::dismissal);
      member.outbox.send();
      remove(event.peer, source, std::nullopt);
      break;
    }
    try {
      handle(request, reader, member, source, arrival);
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
      ledger.close_all();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void Server::State::greet(net::WireReader& reader, net::Rank rank) {
  reader.require(reader.get<Request>() == Request::hello);
  const auto slots = reader.get<std::uint16_t>();
  const auto ahead = reader.get<std::uint16_t>();
  reader.require(slots > 0);
  Member& member = ledger.members().try_emplace(rank, transport, rank).first->second;
  member.slots = slots;
  member.ahead = ahead;
  kRunnerAdded.point(rank);
}

void Server::State::handle(Request request, net::WireReader& reader, Member& member, Source& source, Time arrival) {
  switch (request) {
    case Request::polls: {
      const auto count = reader.get<std::uint32_t>();
      reader.require(member.polls.size() + count <= PollerOptions::kMostPollers);
      member.polls.insert(member.polls.end(), count, arrival);
      for (std::uint32_t poll = 0; poll < count; ++poll) kJobRequest.point(member.rank);
      return;
    }
    case Request::may_start: ledger.start(reader.get<TaskId>(), member); return;
    case Request::piece: member.pieces += reader.get_text(); return;
    case Request::result: {
      const auto task = reader.get<TaskId>();
      const std::string_view last = reader.get_text();
      std::string whole = std::exchange(member.pieces, {});
      kResultRequest.point(member.rank);
      ledger.finish(task, member, whole.empty() ? last : std::string_view(whole += last), source, now);
      return;
    }
    case Request::failure: {
      const auto task = reader.get<TaskId>();
      const net::Failure failure = net::Failure::read(reader);
      ledger.give_back(task, member, source);
      // A copy of a finished task may well fail: what it needs can be gone.
      if (ledger.is_open(task)) rethrow(failure);
      return;
    }
    case Request::give_back: ledger.give_back(reader.get<TaskId>(), member, source); return;
    case Request::heartbeat: return;
    case Request::leaving:
      member.is_leaving = true;
      member.polls.clear();
      return;
    default: malformed(member.rank);
  }
}

void Server::State::remove(net::Rank rank, Source& source, const std::optional<std::string>& cause_of_loss) {
  gone.insert(rank);
  const auto found = ledger.members().find(rank);
  if (found == ledger.members().end()) return;
  kRunnerRemoved.point(rank);
  ledger.remove(found->second, source, cause_of_loss);
}

void Server::State::sweep(Source& source) {
  next_sweep = now + sweep_period(options, setup);
  bool has_runner = false;
  for (auto& [rank, member] : ledger.members()) {
    member.is_silent = !member.held.empty() && seconds_between(member.last_heard, now) > setup.silence;
    ledger.expire(member, source, now);
    has_runner = has_runner || !member.is_silent;
  }
  if (has_runner) {
    last_had_runner = now;
    has_noted = false;
    return;
  }
  const auto first_ranks_gone = std::distance(gone.upper_bound(0), gone.lower_bound(transport.ranks()));
  const bool may_come = options.root_works || !options.job_file.empty() || first_ranks_gone < transport.ranks() - 1;
  if (!may_come && !gone.empty() && ledger.members().empty()) {
    fail<JobError>("no runner is left, and without --job-file none can join");
  }
  if (has_noted || seconds_between(last_had_runner, now) < setup.patience) return;
  has_noted = true;
  const std::string hint =
      options.job_file.empty() ? "" : text("; add one with `fanfold join {}`", shell_word(options.job_file));
  const std::string note = "tasks are waiting, but there is no runner" + hint;
  if (setup.note) {
    setup.note(note);
  } else {
    print_for_user("note: " + note);
  }
}

void Server::State::send_answers() {
  for (auto& [rank, member] : ledger.members()) member.outbox.send();
}

void Server::State::end_serving() {
  ledger.close_all();
  send_answers();
  now = Clock::now();
}

Server::Server(net::Transport& transport, const RunnerOptions& options, ServerSetup setup)
    : state_(std::make_unique<State>(transport, options, std::move(setup))) {
  check_options(options);
}

Server::~Server() {
  try {
    // Runners that have not been heard yet must go too.
    std::set<net::Rank> ranks;
    for (net::Rank rank = 0; rank < state_->transport.ranks(); ++rank) ranks.insert(rank);
    while (const auto event = state_->transport.receive(net::channels::kTasks, {})) ranks.insert(event->peer);
    for (const auto& [rank, member] : state_->ledger.members()) {
      ranks.insert(rank);
      kRunnerRemoved.point(rank);
    }
    for (const net::Rank rank : ranks) {
      if (state_->gone.contains(rank)) continue;
      state_->transport.send(rank, net::channels::kTaskReplies, net::WireWriter().put(Answer::dismissal).take());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the runners then learn that the root is gone
  }
}

void Server::serve(Source& source) {
  try {
    state_->serve(source);
  } catch (...) {
    state_->end_serving();
    throw;
  }
  state_->end_serving();
}

}  // namespace fanfold::tasks
