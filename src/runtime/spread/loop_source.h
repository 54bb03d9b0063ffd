#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "runtime/spread/collector.h"
#include "runtime/spread/loop_server.h"
#include "runtime/spread/task_record.h"

namespace fanfold::runtime::spread {

// The tasks of a spread loop, or of one wave of it, as the task queue sees them. A runner never holds more than it has
// slots for, and gets the lowest first, so that a task which waits for its turn waits for running ones.
class LoopSource final : public tasks::Source {
 public:
  struct Setup {
    const ParallelLoop& loop;
    const Iterations& iterations;
    Sequencer& sequencer;
    SharedVariables& variables;
    Context& context;
    std::vector<Supply> supplies;  // one for all runners, or one for each rank

    // These are for an elastic job.
    std::uint64_t number = 0;
    std::string_view values;  // which each runner is sent before its first task
    TaskRecord* record = nullptr;
    Supply::Stretches kept;  // in it
  };
  struct Tally {
    std::map<net::Rank, std::int64_t> iterations;
    std::int64_t iterations_recalled = 0;
    Clock::duration busy{};
    bool has_drawn = false;
  };

  LoopSource(LoopServer& server, Setup setup);
  // In a gang: sets a first task aside for each of each rank's workers.
  void reserve(std::span<const std::int64_t> workers);
  [[nodiscard]] const Tally& tally() const { return tally_; }

  std::optional<tasks::Task> next_for(net::Rank runner) override;
  void finish(tasks::TaskId id, net::Rank runner, std::string_view result) override;
  void take_back(tasks::TaskId id) override;
  void forget(net::Rank runner) override;
  [[nodiscard]] std::size_t backlog() const override;
  [[nodiscard]] bool is_done() const override;
  [[nodiscard]] std::string describe(tasks::TaskId id) const override;

  // For the server. It is false, and reads nothing, if the task is over.
  bool add_page(Collector::Sender sender, net::WireReader& in);
  void catch_up();
  void stop_runners();

 private:
  static constexpr net::Rank kNobody = -1;

  // A task that has no result yet.
  struct Open {
    Task task;
    tasks::TaskId id = 0;
    net::Rank meant_for = kNobody;
    net::Rank holder = kNobody;
    bool has_yielded = false;
    std::map<net::Rank, net::WireWriter> pages;  // so far, if there is a record
    // Only one run at a time may set cells of the results, or one that lags would undo what another has since written.
    net::Rank writer = kNobody;
    std::map<net::Rank, net::WireWriter> withheld_parts;  // of the other runs
  };

  [[nodiscard]] bool is_partitioned() const { return setup_.supplies.size() > 1; }
  Supply& supply_of(net::Rank runner) { return setup_.supplies[is_partitioned() ? runner : 0]; }
  [[nodiscard]] bool has_more(const Supply& supply) const;
  Open& open_task(net::Rank runner);
  tasks::Task lend(Open& open, net::Rank runner);
  void release(Open& open);
  void wait_again(Open& open);
  void make_writer(Open& open, net::Rank runner);
  void accept(const Open& open, net::Rank runner, std::string_view result);
  bool recall_next();
  void tell_bounds(Bounds bounds);

  LoopServer& server_;
  Setup setup_;
  Collector collector_;
  std::map<std::int64_t, Open> open_;  // by first block, as are the next two
  std::set<std::int64_t> waiting_;     // for a runner
  std::set<std::int64_t> retried_;
  std::map<tasks::TaskId, std::int64_t> first_blocks_;
  std::map<net::Rank, std::int64_t> held_;
  std::set<net::Rank> told_;  // of the loop
  Bounds bounds_;
  Tally tally_;
};

}  // namespace fanfold::runtime::spread
