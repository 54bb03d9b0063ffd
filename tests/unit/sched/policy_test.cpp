#include <gtest/gtest.h>

#include <limits>

#include "fanfold/error.h"
#include "sched/session/statement.h"
#include "world.h"

namespace fanfold::sched {
namespace {

class Policy : public testing::Test {
 protected:
  void nodes(std::initializer_list<int> sizes) {
    for (const int size : sizes) world.nodes.push_back({"n" + std::to_string(world.nodes.size()), cpus(size)});
  }
  Job& add(Job job, const std::vector<int>& running_on = {}) {
    job.arrival = std::ssize(world.jobs);
    for (std::size_t t = 0; t < running_on.size(); ++t) job.tasks[t] = {0, TaskState::running, running_on[t]};
    return world.jobs.emplace_back(std::move(job));
  }
  // "-L0" is an eviction, "H1@2" a start on node 2, and "H1?2" a promise.
  std::string decide() {
    last = schedule(world, config);
    std::string said;
    const auto name = [&](const auto& each) { return world.jobs[each.job].name + std::to_string(each.task); };
    for (const Eviction& each : last.evictions) said += " -" + name(each);
    for (const Placement& each : last.starts) said += " " + name(each) + "@" + std::to_string(each.node);
    for (const Placement& each : last.promises) said += " " + name(each) + "?" + std::to_string(each.node);
    return said.erase(0, 1);
  }
  std::string reason() { return schedule(world, config).waits.back().reason; }

  Snapshot world{.queues = {{"q0"}, {"q1"}}};
  Config config = Config::standard();
  Decisions last;
};

TEST_F(Policy, ACommittedStatementStandsAndAnAbandonedOneDoesNot) {
  nodes({4});
  add(job_of("L", 1, 1, cpus(3)), {0});
  Session session(world, world.jobs, config);
  Statement(session).evict(0);
  EXPECT_TRUE(session.nodes[0].future_idle()[0] == 1000);
  Statement statement(session);
  statement.evict(0);
  statement.commit();
  statement.discard();
  EXPECT_TRUE(session.nodes[0].idle[0] == 1000 && session.nodes[0].future_idle()[0] == 4000);
}

TEST_F(Policy, MetricsCountValidatedNodesAndPermittedVictims) {
  nodes({5});
  add(job_of("A", 1, 1, cpus(1)), {0});
  add(job_of("B", 2, 1, cpus(4)), {0});
  add(job_of("H", 9, 1, cpus(4)));
  EXPECT_EQ(decide(), "-B0 H0?0");
  EXPECT_EQ(last.preemption_attempts, 1);
  EXPECT_EQ(last.preemption_victims, 2);
  EXPECT_EQ(reason(), "has been promised room, and waits for tasks of `B` to stop");
  world.jobs[1].critical = true;
  EXPECT_EQ(decide(), "");
  EXPECT_EQ(last.preemption_attempts, 0);
  EXPECT_EQ(reason(), "needs 4 more CPUs; preempting lower priorities would not free enough");
  config.tiers[0][2].disabled = {Hook::preemptable};
  EXPECT_EQ(decide(), "-B0 H0?0");
}

TEST_F(Policy, AnElasticJobLosesItsLastTasksWhereverTheyAre) {
  nodes({2, 2, 1});
  add(job_of("E", 1, 4, cpus(1), 1), {0, 0, 1, 1});
  add(job_of("R", 1, 1, cpus(1)), {2});
  add(job_of("H", 9, 2, cpus(1)));
  EXPECT_EQ(decide(), "-E2 -E3 H0?1 H1?1");
}

TEST_F(Policy, OneGangStopsWhereItServesAsWellAsManySmallOnes) {
  nodes({2, 2, 2, 2});
  add(job_of("A", 1, 1, cpus(2)), {0});
  add(job_of("B", 1, 1, cpus(2)), {1});
  add(job_of("W", 1, 2, cpus(2)), {2, 3});
  add(job_of("H", 9, 2, cpus(2)));
  EXPECT_EQ(decide(), "-W0 -W1 H0?2 H1?3");
  world.jobs.back().min = 1;
  EXPECT_EQ(decide(), "-B0 H0?1");
}

TEST_F(Policy, OneLargeSurplusTaskGoesBeforeManySmallOnes) {
  nodes({7});
  add(job_of("L", 1, 2, cpus(2), 1), {0, 0});
  add(job_of("S", 1, 3, cpus(1), 1), {0, 0, 0});
  add(job_of("H", 9, 1, cpus(2)));
  EXPECT_EQ(decide(), "-L1 H0?0");
}

TEST_F(Policy, ATaskPreemptsWithinItsJobIfThatIsOn) {
  nodes({2});
  Job& job = add(job_of("J", 1, 3, cpus(1), 1), {0, 0});
  job.roles = {{"a", cpus(1), {}, 0, 1}, {"b", cpus(1), {}, 0, 2}, {"c", cpus(1), {}, 0, 5}};
  for (const int task : {1, 2}) job.tasks[task].role = task;
  EXPECT_EQ(decide(), "-J0 J2?0");
  config.preempt_within_jobs = false;
  EXPECT_EQ(decide(), "");
}

TEST_F(Policy, QueuesGetTheirWeightedShareAndBorrowWhatNobodyClaims) {
  nodes({4});
  world.queues[1].weight = 3;
  add(job_of("A", 9, 4, cpus(1), 1), {0, 0, 0, 0});
  add(job_of("B", 1, 1, cpus(3))).queue = "q1";
  EXPECT_EQ(decide(), "-A1 -A2 -A3 B0?0");
  world.queues[0].reclaimable = false;
  EXPECT_EQ(decide(), "");
  world.jobs[0] = job_of("A", 9, 1, cpus(4));
  world.queues[1].weight = 1;
  EXPECT_EQ(decide(), "A0@0");
  EXPECT_EQ(reason(), "needs 3 more CPUs; preempting lower priorities would not free enough");
}

TEST_F(Policy, AJobHoldsRoomOnlyIfItCouldEverUseIt) {
  nodes({4});
  add(job_of("L", 1, 1, cpus(2)), {0});
  add(job_of("H", 9, 2, cpus(2))).preempts = false;
  add(job_of("S", 1, 1, cpus(1)));
  EXPECT_EQ(reason(), "is held behind `H`, which waits for the same room");
  world.queues[0].capability = cpus(3);
  EXPECT_EQ(decide(), "S0@0");
  EXPECT_EQ(reason(), "needs 4 CPUs at once, but the capability of queue `q0` allows 3 CPUs");
  world.jobs[1].roles[0].request = cpus(5);
  EXPECT_EQ(reason(), "a task needs 5 CPUs, but no node has more than 4 CPUs");
}

TEST_F(Policy, ScoresAndLabelsChooseTheNode) {
  nodes({8, 2});
  add(job_of("J", 1, 1, cpus(1)));
  EXPECT_EQ(decide(), "J0@1");
  config.tiers[1].back().name = "nodeorder";
  EXPECT_EQ(decide(), "J0@0");
  world.jobs[0].roles[0].node_selector = {{"zone", "a"}};
  EXPECT_EQ(reason(), "there is no node labelled zone=a that takes tasks");
  world.nodes[1].labels = {{"zone", "a"}};
  EXPECT_EQ(decide(), "J0@1");
}

TEST_F(Policy, DrfSharesSurplusAndBackfillPlacesEmptyTasks) {
  nodes({4});
  add(job_of("A", 1, 4, cpus(1), 1));
  add(job_of("B", 1, 4, cpus(1), 1));
  add(job_of("Z", 1, 1, {}));
  EXPECT_EQ(decide(), "A0@0 A1@0 B0@0 B1@0 Z0@0");
  config.tiers[1][0].disabled = {Hook::job_order};
  config.actions.pop_back();
  EXPECT_EQ(decide(), "A0@0 A1@0 A2@0 B0@0");
}

TEST_F(Policy, APromiseMovesToIdleRoomAndFallsWithItsNode) {
  nodes({2, 2});
  add(job_of("X", 1, 1, cpus(2))).tasks[0] = {0, TaskState::releasing, 0};
  add(job_of("H", 9, 1, cpus(2))).tasks[0] = {0, TaskState::pipelined, 0};
  EXPECT_EQ(decide(), "H0@1");
  world.nodes[1].schedulable = false;
  EXPECT_EQ(decide(), "H0?0");
  world.nodes[0].capacity = cpus(1);
  EXPECT_EQ(decide(), "");
}

TEST_F(Policy, HugeQuantitiesDoNotOverflow) {
  constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();
  world.nodes = {{"a", {{kMemory, kHuge}}}, {"b", {{kMemory, kHuge}}}};
  world.queues[0].weight = kHuge;
  add(job_of("L", 0, 2, {{kMemory, kHuge}}), {0, 1}).priority = -kHuge - 1;
  add(job_of("H", 0, 2, {{kMemory, kHuge}})).priority = kHuge;
  EXPECT_EQ(decide(), "-L0 -L1 H0?0 H1?1");
  EXPECT_TRUE(why_never(job_of("T", 0, 3, {{kMemory, kHuge}}), world, config));
}

TEST_F(Policy, NonsenseInAConfigurationIsNamed) {
  const auto complaint = [](const PluginConfig& plugin) -> std::string {
    try {
      Config{.tiers = {{plugin}}}.check();
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(complaint({"binpak"}), "there is no scheduler plugin `binpak`; did you mean `binpack`?");
  EXPECT_EQ(complaint({"gang", {}, {{"size", "1"}}}), "plugin `gang` has no argument `size`; it takes none");
  EXPECT_EQ(complaint({"binpack", {}, {{"binpack.cpu", "nan"}}}),
            "`binpack.cpu` of plugin `binpack` must be a number from 0 to 1000000, not `nan`");
  EXPECT_EQ(complaint({"binpack", {}, {{"binpack.resources", "a, b"}, {"binpack.resources.b", "2"}}}), "");
}

}  // namespace
}  // namespace fanfold::sched
