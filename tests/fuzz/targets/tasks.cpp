// Both sides of the task queue, and the runners' exchange of states.
#include <set>

#include "jobs/elastic/welcome.h"
#include "net/gang/failure.h"
#include "runtime/spread/protocol.h"
#include "targets/entries.h"
#include "targets/peers.h"
#include "tasks/queue/protocol.h"
#include "tasks/runner.h"
#include "tasks/server.h"
#include "tasks/states/peer_fetcher.h"
#include "tasks/states/peer_server.h"

namespace fanfold::fuzz {
namespace {

using tasks::Answer;
using tasks::Request;
using tasks::TaskId;

class FewTasks final : public tasks::Source {
 public:
  std::optional<tasks::Task> next_for(net::Rank /*runner*/) override {
    if (waiting_.empty()) return std::nullopt;
    return tasks::Task{waiting_.extract(waiting_.begin()).value(), "task"};
  }
  void finish(TaskId task, net::Rank /*runner*/, std::string_view /*result*/) override {
    expect(unfinished_.erase(task) == 1, "a task is finished once");
    waiting_.erase(task);
  }
  void take_back(TaskId task) override {
    expect(unfinished_.contains(task) && waiting_.insert(task).second, "a task that is taken back was out");
  }
  [[nodiscard]] std::size_t backlog() const override { return waiting_.size(); }
  [[nodiscard]] bool is_done() const override { return unfinished_.empty(); }
  [[nodiscard]] std::string describe(TaskId /*task*/) const override { return "a task"; }

 private:
  std::set<TaskId> waiting_{1, 2, 3, 4};
  std::set<TaskId> unfinished_ = waiting_;
};

void run_server(std::string_view input) {
  ScriptedPeers peers(0, input);
  // As for a parfor, whose own messages travel among the queue's.
  runtime::spread::Tap tap(peers, 0, false,
                           {.hear = [](net::Rank, net::WireReader& in) { in.get_text(); }, .lose_root = [] {}});
  FewTasks source;
  tasks::Server server(tap, {.task_tries = 2});
  run_with_relayed_errors(input, [&] { ScriptedPeers::until_the_end([&] { server.serve(source); }); });
}

Seeds seeds_of_server() {
  const std::string hello(
      WireWriter().put(Request::hello).put(std::array<std::uint16_t, 2>{2, 1}).put(Request::polls).put(2).bytes());
  WireWriter results;
  results.put(Request::piece).put_text("re").put(Request::result).put(TaskId{1}).put_text("sult");
  results.put(Request::give_back).put(TaskId{2}).put(Request::heartbeat).put(Request::leaving).put(Request::left);
  WireWriter failure;
  net::Failure{net::Failure::Kind::internal, 1, "why"}.write(failure.put(Request::failure).put(TaskId{1}));
  const std::string pieces = joined({sent_by(0, "\xfe"), sent_by(0, WireWriter().put('\xff').put_text("own").bytes())});
  return {joined({sent_by(0, hello), sent_by(1, hello), pieces, sent_by(0, results.bytes())}),
          joined({sent_by(0, hello), "\xf0gone", sent_by(1, hello),
                  sent_by(1, bytes_of(Request::may_start) + bytes_of(TaskId{1}))}),
          joined({sent_by(0, hello), sent_by(0, failure.bytes())})};
}

class Echo final : public tasks::Worker {
 public:
  void run(const tasks::Task& task, int /*slot*/, tasks::Reply reply) override { reply.finish(task.description); }
};

// The input starts with the root's welcome.
void run_runner(std::string_view input) {
  net::WireReader in(input, 0);
  const jobs::Welcome welcome = jobs::Welcome::read(in);
  ScriptedPeers peers(1, in.get_rest());
  Echo worker;
  ScriptedPeers::until_the_end([&] { tasks::run_tasks(peers, worker, {.pollers = welcome.pollers}); });
}

Seeds seeds_of_runner() {
  WireWriter answers;
  answers.put(Answer::task)
      .put(0.001)
      .put(std::uint64_t{5})
      .put(TaskId{1})
      .put(tasks::Caution::announced)
      .put_text("task");
  answers.put(Answer::start).put(TaskId{1}).put(Answer::revoke).put(TaskId{1}).put(Answer::dismissal);
  const net::Buffer welcome = jobs::Welcome{"run", "brief"}.message();
  return {std::string(view_of(welcome).substr(1)) + sent_by(0, answers.bytes())};
}

// As a store's service thread does.
void run_states(std::string_view input) {
  using Kind = tasks::PeerLabel::Kind;
  ScriptedPeers peers(0, "");
  tasks::PeerLine line(peers);
  tasks::BufferPool pool(2);
  tasks::PeerServer server(line, std::chrono::seconds(60));
  tasks::PeerFetcher fetcher(line, pool, {}, {[](auto&&... /*state*/) {}, [](auto&&... /*excuses*/) {}});
  fetcher.start({{1, 0}, {1, 2}});
  fetcher.start({{1, 1}, {2}});
  const auto held = std::make_shared<net::Buffer>(WireWriter().put_raw("a state").take());
  for (net::Event& event : events_for(0, input)) {
    if (event.kind == net::Event::Kind::lost) {
      server.forget(event.peer);
      fetcher.shun(event.peer, "was lost");
      continue;
    }
    const tasks::PeerLabel label = tasks::take_label(event);
    if (label.kind == Kind::ask) server.answer(event.peer, label, label.id.batch == 0 ? held : nullptr);
    if (label.kind == Kind::insist) server.defer(event.peer, label);
    if (label.kind == Kind::received) server.on_received(event.peer, label);
    if (label.kind == Kind::cancel) server.on_cancel(event.peer, label);
    if (label.kind >= Kind::piece) fetcher.on_answer(std::move(event), label);
  }
  server.settle({1, 0}, held);
}

Seeds seeds_of_states() {
  using Label = tasks::PeerLabel;
  return {joined({sent_by(0, bytes_of(Label{Label::Kind::ask, 1, {2, 0}})),
                  sent_by(0, bytes_of(Label{Label::Kind::busy, 1, {1, 0}})),
                  sent_by(1, "bytes" + bytes_of(Label{Label::Kind::piece, 3, {1, 0}, 5}))})};
}

}  // namespace

Entry task_server() { return {'t', run_server, seeds_of_server}; }
Entry task_runner() { return {'r', run_runner, seeds_of_runner}; }
Entry state_peers() { return {'s', run_states, seeds_of_states}; }

}  // namespace fanfold::fuzz
