// The twelve invariants of docs/scheduling.md, on random clusters. FANFOLD_TEST_SEEDS asks for more of them.

#include <gtest/gtest.h>

#include "brute_force.h"
#include "sched/session/statement.h"

namespace fanfold::sched {
namespace {

using enum TaskState;

template <class Test>
void for_each_seed(const Test& test) {
  const char* given = std::getenv("FANFOLD_TEST_SEEDS");
  for (int seed = 0; seed < (given != nullptr ? std::stoi(given) : 2000) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    test(dice);
  }
}

// With tasks in these states, no node is overfull and no queue is beyond its capability.
void expect_room(const Snapshot& world, const std::set<TaskState>& states) {
  std::vector<Node> nodes = world.nodes;
  std::map<std::string, std::int64_t> queue_cpus;
  for (const Job& job : world.jobs) {
    for (const Task& task : job.tasks) {
      if (!states.contains(task.state)) continue;
      const Role& role = job.roles[task.role];
      for (const auto& [name, amount] : role.request) EXPECT_GE(nodes[task.node].capacity[name] -= amount, 0);
      EXPECT_TRUE(std::ranges::includes(nodes[task.node].labels, role.node_selector));
      EXPECT_TRUE(task.state != pipelined || nodes[task.node].schedulable);
      queue_cpus[job.queue] += role.request.at(kCpu);
    }
  }
  for (const Queue& queue : world.queues) {
    EXPECT_TRUE(queue.capability.empty() || queue_cpus[queue.name] <= queue.capability.at(kCpu));
  }
}

void expect_just_evictions(const Snapshot& before, const Snapshot& after, const Decisions& decisions) {
  for (const Eviction& each : decisions.evictions) {
    const Job& victim = before.jobs[each.job];
    const Job& preemptor = before.jobs[each.for_job];
    EXPECT_TRUE(is_pipelined(after.jobs[each.for_job]) && preemptor.preempts) << "1";
    EXPECT_EQ(victim.tasks[each.task].state, running) << "8";
    EXPECT_TRUE(!victim.critical && victim.roles[victim.tasks[each.task].role].preemptable);
    EXPECT_EQ(each.action == Action::preempt, victim.queue == preemptor.queue);
    EXPECT_TRUE(each.action == Action::reclaim || each.job == each.for_job || victim.priority < preemptor.priority)
        << "6";
  }
}

void expect_kept_promises(const Snapshot& before, const Snapshot& after) {
  const bool is_open = std::ranges::all_of(before.nodes, &Node::schedulable);
  for (std::size_t j = 0; j < before.jobs.size() && is_open; ++j) {
    const Job& job = before.jobs[j];
    if (ready(job) >= job.min || !is_pipelined(job) || is_pipelined(after.jobs[j])) continue;
    const auto may_take = [&](const Job& other) { return other.queue != job.queue || other.priority > job.priority; };
    EXPECT_TRUE(std::ranges::any_of(after.jobs, may_take)) << "9";
  }
}

// Runs a cycle, checks it and carries it out.
Decisions cycle(Snapshot& world, const Config& config = Config::standard()) {
  const Snapshot before = world;
  const Decisions decisions = schedule(world, config);
  carry_out(world, decisions);
  expect_room(world, {running, releasing});
  expect_room(world, {running, pipelined});
  expect_just_evictions(before, world, decisions);
  expect_kept_promises(before, world);
  int waiting = 0;
  for (std::size_t j = 0; j < world.jobs.size(); ++j) {
    const Job& job = world.jobs[j];
    EXPECT_TRUE(count(job, running) == 0 || ready(job) >= job.min) << "4";
    EXPECT_TRUE(count(job, pipelined) == 0 || is_pipelined(job)) << "4";
    EXPECT_FALSE(ready(before.jobs[j]) < job.min && count(before.jobs[j], releasing) > 0 && count(job, running) > 0);
    waiting += count(job, pending) + count(job, pipelined) > 0 ? 1 : 0;
  }
  EXPECT_EQ(std::ssize(decisions.waits), waiting);
  for (const Wait& wait : decisions.waits) EXPECT_NE(wait.reason, "");
  return decisions;
}

// Jobs arrive, tasks stop or succeed, and now and then a node closes or opens.
void live(Snapshot& world, Dice& dice, int cycles, bool mixed, const Config& config = Config::standard()) {
  for (; cycles > 0; --cycles) {
    for (int n = dice.between(0, 2); n > 0; --n) world.jobs.push_back(dice.job(world, mixed));
    if (dice.one_in(30)) world.nodes[0].schedulable = !world.nodes[0].schedulable;
    for (Job& job : world.jobs) {
      for (Task& task : job.tasks) {
        if (task.state == releasing && dice.one_in(2)) task = {task.role};
        if (task.state == running && dice.one_in(15)) task = {task.role, succeeded};
      }
    }
    cycle(world, config);
  }
}

bool is_quiet(const Decisions& decisions) {
  return decisions.starts.empty() && decisions.evictions.empty() && decisions.promises.empty();
}

std::string waits_of(const Snapshot& world, const Decisions& decisions) {
  std::string lines;
  for (const Wait& wait : decisions.waits) {
    const Job& job = world.jobs[wait.job];
    lines += job.name + " in " + job.queue + ": " + wait.reason + "\n";
  }
  return lines;
}

void settle(Snapshot& world, const Config& config = Config::standard()) {
  for (int cycles = 0; cycles < 40; ++cycles) {
    for (Job& job : world.jobs) change_all(job, releasing, pending);
    const Decisions decisions = cycle(world, config);
    if (!decisions.evictions.empty()) continue;
    // This cycle's starts may reorder the queues, and so give a held job its turn before the holder's.
    if (!decisions.starts.empty() && waits_of(world, decisions).find("held behind") != std::string::npos) continue;
    EXPECT_TRUE(is_quiet(schedule(world, config))) << "left for a cycle that no event would bring:\n"
                                                   << waits_of(world, decisions) << "and then:\n"
                                                   << waits_of(world, schedule(world, config));
    return;
  }
  ADD_FAILURE() << "9";
}

TEST(Invariants, EvictionsAreJustAndCeaseAndEveryJobThatFitsEnds) {
  for_each_seed([](Dice& dice) {
    Snapshot world = dice.cluster(dice.one_in(10) ? 12 : 3, dice.between(1, 3));
    Config config = Config::standard();
    if (dice.one_in(4)) config.tiers[1].back().name = "spread";
    if (dice.one_in(4)) std::swap(config.actions[2], config.actions[3]);
    if (dice.one_in(4)) config.tiers[0][1].disabled = {Hook::job_starving, Hook::preemptable};
    if (dice.one_in(4)) config.tiers[1].push_back({"overcommit"});
    live(world, dice, 10, true, config);
    for (bool runs = true; runs;) {
      settle(world, config);
      runs = std::ranges::any_of(world.jobs, [](const Job& job) { return count(job, running) > 0; });
      for (Job& job : world.jobs) change_all(job, running, succeeded);
    }
    for (const Job& job : world.jobs) EXPECT_TRUE(ready(job) >= job.min || why_never(job, world, config)) << job.name;
  });
}

void expect_as_brute_force(Snapshot world, const Job& newcomer) {
  for (Job& job : world.jobs) {
    for (const TaskState state : {pending, pipelined}) change_all(job, state, failed);
  }
  world.jobs.push_back(newcomer);
  // A senior gang that is stopping counts against admission, which the brute force knows nothing of.
  world.jobs.back().admitted =
      std::ranges::any_of(world.jobs, [](const Job& job) { return count(job, releasing) > 0; });
  const BruteForce oracle(world);
  if (oracle.units.size() > 9) return;
  Snapshot after = world;
  TaskSet victims;
  for (const Eviction& each : cycle(after).evictions) victims.emplace(each.job, each.task);
  const std::optional<int> lowest = oracle.lowest_level();
  ASSERT_EQ(is_pipelined(after.jobs.back()), lowest.has_value()) << "5, 8 or 11";

  int level = -1;
  for (const BruteForce::Unit& unit : oracle.units) {
    if (!std::ranges::includes(victims, unit.tasks)) continue;
    level = std::max(level, unit.level);
    const bool goes_with_its_gang = unit.level % 2 == 0 && !is_pipelined(after.jobs[unit.tasks.begin()->first]);
    TaskSet others = victims;
    for (const auto& task : unit.tasks) others.erase(task);
    EXPECT_TRUE(goes_with_its_gang || !oracle.fits_without(others)) << "3";
  }
  EXPECT_EQ(level, lowest.value_or(-1)) << "7";
}

TEST(Invariants, VictimsAreMinimalAndLowestAsByBruteForce) {
  for_each_seed([](Dice& dice) {
    Snapshot world = dice.cluster(4, 1);
    live(world, dice, 8, false);
    for (int probe = 0; probe < 4; ++probe) {
      Job newcomer = dice.job(world, false);
      newcomer.priority += 1;
      newcomer.preempts = true;
      expect_as_brute_force(world, newcomer);
      live(world, dice, 1, false);
    }
  });
}

TEST(Invariants, AStreamOfSmallJobsDoesNotStarveAGangThatCannotPreempt) {
  for_each_seed([](Dice& dice) {
    Snapshot world = dice.cluster(3, dice.between(1, 2));
    world.queues.back().weight = 1;
    world.queues[0].guarantee.clear();
    world.queues.back().guarantee.clear();
    world.queues[0].weight = 1000;
    world.jobs = {job_of("large", dice.between(0, 1), dice.between(1, 3), cpus(dice.between(2, 4)))};
    world.jobs[0].preempts = false;
    const std::int64_t need = world.jobs[0].min * world.jobs[0].roles[0].request.at(kCpu);
    if (why_never(world.jobs[0], world, Config::standard())) return;
    if (world.queues.size() > 1) world.queues[0].guarantee = {{kCpu, need}};
    Job large = world.jobs[0];
    world.jobs.clear();
    constexpr int kLife = 4;
    constexpr int kArrival = 4;
    std::map<std::string, int> ages;
    for (int now = 0; now < 40; ++now) {
      std::erase_if(world.jobs, [&](const Job& job) { return ready(job) > 0 && ++ages[job.name] > kLife; });
      if (now == kArrival) world.jobs.insert(world.jobs.begin(), large)->arrival = now - 1;
      for (int n = 0; n < 2 && world.jobs.size() < 12; ++n) {
        world.jobs.push_back(job_of("s" + std::to_string(2 * now + n), 0, 1, cpus(1)));
        world.jobs.back().arrival = now;
        world.jobs.back().queue = world.queues.back().name;
      }
      cycle(world);
      if (now >= kArrival && ready(world.jobs[0]) > 0) return;
    }
    ADD_FAILURE() << "10";
  });
}

std::vector<std::string> by_name(const Snapshot& world) {
  const Decisions decisions = schedule(world, Config::standard());
  std::vector<std::string> lines = {std::to_string(decisions.preemption_attempts)};
  const auto task_name = [&](const auto& each) { return world.jobs[each.job].name + "-" + std::to_string(each.task); };
  for (const Placement& each : decisions.starts)
    lines.push_back(task_name(each) + " on " + world.nodes[each.node].name);
  for (const Placement& each : decisions.promises)
    lines.push_back(task_name(each) + " to " + world.nodes[each.node].name);
  for (const Eviction& each : decisions.evictions) lines.push_back(task_name(each) + world.jobs[each.for_job].name);
  for (const Wait& wait : decisions.waits) lines.push_back(world.jobs[wait.job].name + wait.reason);
  return lines;
}

TEST(Invariants, TheOrderOfTheListsDecidesNothing) {
  for_each_seed([](Dice& dice) {
    Snapshot world = dice.cluster(6, dice.between(1, 3));
    live(world, dice, 5, true);
    for (int n = 0; n < 4; ++n) world.jobs.push_back(dice.job(world, true));
    Snapshot other = world;
    dice.shuffle(other.nodes);
    dice.shuffle(other.queues);
    dice.shuffle(other.jobs);
    for (Job& job : other.jobs) {
      for (Task& task : job.tasks) {
        if (task.node < 0) continue;
        const auto node = std::ranges::find(other.nodes, world.nodes[task.node].name, &Node::name);
        task.node = static_cast<int>(node - other.nodes.begin());
      }
    }
    EXPECT_EQ(by_name(world), by_name(other)) << "12";
  });
}

std::vector<std::int64_t> totals(const Session& session) {
  std::vector<std::int64_t> all;
  const auto add = [&](std::initializer_list<Amounts> list) {
    for (const Amounts& amounts : list) {
      for (std::size_t r = 0; r < session.resources.size(); ++r) all.push_back(static_cast<std::int64_t>(amounts[r]));
    }
  };
  for (const NodeInfo& n : session.nodes) add({n.idle, n.releasing, n.pipelined, session.request_of(n.tasks)});
  for (const QueueInfo& queue : session.queues) add({queue.allocated, queue.releasing, queue.pipelined});
  for (const JobInfo& job : session.jobs) {
    add({job.allocated});
    all.insert(all.end(), job.counts.begin(), job.counts.end());
  }
  for (const TaskInfo& task : session.tasks)
    all.insert(all.end(), {static_cast<int>(task.state), task.node, task.core});
  return all;
}

TEST(Invariants, DiscardIsExact) {
  for_each_seed([](Dice& dice) {
    Snapshot world = dice.cluster(3, 2);
    live(world, dice, 3, true);
    world.jobs.push_back(dice.job(world, true));
    Session session(world, world.jobs, Config::standard());
    Statement statement(session);
    std::vector<std::vector<std::int64_t>> history;
    for (int step = 0; step < 12; ++step) {
      history.resize(statement.checkpoint() + 1, totals(session));
      const int task = dice.between(1, static_cast<int>(session.tasks.size())) - 1;
      const TaskState state = session.tasks[task].state;
      if (state == pending) statement.pipeline(task, 0, dice.one_in(2));
      if (state == pipelined && dice.one_in(2)) statement.allocate(task);
      if (session.tasks[task].state == state && session.tasks[task].is_placed()) statement.evict(task);
    }
    for (const std::size_t checkpoint : {history.size() / 2, std::size_t{0}}) {
      statement.discard(checkpoint);
      EXPECT_EQ(totals(session), history[checkpoint]) << "2";
    }
  });
}

}  // namespace
}  // namespace fanfold::sched
