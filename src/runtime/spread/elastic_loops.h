#pragma once

#include "runtime/machine.h"
#include "runtime/spread/loop_server.h"
#include "runtime/spread/task_record.h"
#include "tasks/runner.h"

namespace fanfold::runtime {
class Team;
}

// The outermost loops of a script that one process runs, while runners that come and go take their tasks.
namespace fanfold::runtime::spread {

// The root's side.
class ElasticLoops {
 public:
  ElasticLoops(net::Transport& transport, const RunnerOptions& options, TaskRecord* record)
      : server_(transport, options), root_works_(options.root_works), record_(record) {}

  // Throws what a Machine would. The programs of `eval` keep their loops to themselves.
  void run_script(const Executable& program, Context& context);
  // For a team whose loop can run in parallel.
  void run(Team& team);

 private:
  LoopServer server_;
  bool root_works_;
  TaskRecord* record_;
  std::uint64_t loops_ = 0;
};

// A runner's side, which needs the same program. It runs until the runner is dismissed or has left.
void run_loop_tasks(net::Transport& transport, const Executable& program, const Host& host, Limits limits,
                    const tasks::RunnerSetup& setup);

}  // namespace fanfold::runtime::spread
