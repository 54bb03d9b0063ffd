#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "report_support.h"
#include "trace/report/csv.h"
#include "trace/report/summary.h"
#include "trace/report/wording.h"

namespace fanfold::trace::by_hand {
namespace {

using Lines = std::vector<std::string>;
constexpr auto kDied = Process::State::died;

Process solving_then_waiting(Nanoseconds solved, Nanoseconds ended) {
  return process_of({{begin(0, solve), end(solved, solve), begin(solved, wait), end(ended, wait)}}, ended);
}

TEST(Metrics, TheInnermostRegionOwnsTheTime) {
  const Metrics metrics = analysis_of({process_of({{begin(0, job), begin(0, step), begin(10, wait), end(30, step),
                                                    end(60, wait), begin(80, solve), end(100, solve), end(100, job)}},
                                                  500)})
                              .metrics;
  EXPECT_NEAR(metrics.processes[0].busy, 0.3, 1e-12);
  EXPECT_NEAR(metrics.processes[0].idle, 0.5, 1e-12);
  EXPECT_NEAR(metrics.processes[0].untraced, 0.2, 1e-12);
  EXPECT_NEAR(metrics.processes[0].thread_seconds, 0.1, 1e-12);
  const auto steps = std::ranges::find(metrics.regions, step, &Metrics::OfRegion::name);
  EXPECT_DOUBLE_EQ(steps->total, 0.03);
  EXPECT_DOUBLE_EQ(steps->own, 0.01);
}

TEST(Metrics, AThreadLastsWhileARegionIsOpenButNotOverAGap) {
  const Metrics metrics =
      analysis_of({process_of({{begin(0, wait), end(10, wait), gap(10), begin(70, step)}}, 100, kDied)}).metrics;
  EXPECT_NEAR(metrics.processes[0].thread_seconds, 0.04, 1e-12);
  EXPECT_NEAR(metrics.processes[0].busy, 0.75, 1e-12);
}

TEST(Metrics, SaysOnlyWhatIsKnownOfADeath) {
  const Analysis analysis = analysis_of({process_of({{begin(0, solve), gap(0)},
                                                     {begin(0, solve), end(40, solve, 4)},
                                                     {begin(0, solve), gap(0), begin(50, wait, 2)},
                                                     {begin(10, step, 3), begin(98, solve, 7)}},
                                                    100, kDied)});
  EXPECT_EQ(analysis.metrics.processes[0].open_at_death.size(), 3);
  EXPECT_EQ(analysis.metrics.processes[0].doing,
            (Lines{"thread 4: in `step` (3) for 90.0 ms > `solve` (7) for 2.00 ms",
                   "thread 3: in `wait` (2) for 50.0 ms, and perhaps in others whose begins were lost",
                   "thread 1: unknown, because its last events were lost",
                   "thread 2: in no region; its last event was the end of `solve` (4), 60.0 ms earlier"}));
}

TEST(Findings, EvenWorkHasNoStragglers) {
  const Metrics metrics = analysis_of({solving_then_waiting(950, 1000), solving_then_waiting(990, 1000)}).metrics;
  EXPECT_EQ(metrics.stragglers, Lines{});
  EXPECT_EQ(metrics.bottleneck, "`solve` is the costliest work, at 97% of all threads' time.");
}

TEST(Findings, AnOverworkedRankIsTheBottleneck) {
  const Metrics metrics =
      analysis_of({solving_then_waiting(250, 1000), solving_then_waiting(1000, 1000), solving_then_waiting(250, 1000)})
          .metrics;
  EXPECT_EQ(metrics.bottleneck,
            "The load is uneven: rank 1 was busy for 1.00 s, against a median of 250 ms, longest in `solve`; threads "
            "spend 50% of their time waiting, longest in `wait`.");
}

TEST(Findings, AnEarlyDeathDoesNotMakeTheSurvivorOverworked) {
  const Process dead = process_of({{begin(0, solve)}}, 100, kDied);
  EXPECT_EQ(analysis_of({solving_then_waiting(1000, 1000), dead}).metrics.stragglers, Lines{});
}

TEST(Findings, WaitingAndALateRank) {
  const Metrics metrics = analysis_of({solving_then_waiting(100, 600), solving_then_waiting(100, 1400)}).metrics;
  EXPECT_EQ(metrics.stragglers, Lines{"rank 1 finished 800 ms later than the median of its role."});
  EXPECT_EQ(metrics.bottleneck,
            "Threads spend 90% of their time waiting, longest in `wait`; the costliest work is `solve`, at 10%.");
}

// Four steps of 2 ms, each of amount 1, and then these events.
Trace after_even_steps(const std::vector<Event>& last) {
  std::vector<Event> events;
  for (Nanoseconds time = 0; time < 8; time += 2) {
    events.insert(events.end(),
                  {begin(time, step), begin(time + 1, solve), end(time + 2, solve), end(time + 2, step, 1)});
  }
  events.insert(events.end(), last.begin(), last.end());
  return trace_of({process_of({events}, last.back().time / kMillisecond)});
}

Lines stragglers_of(Trace trace) { return analyse(std::move(trace)).metrics.stragglers; }

TEST(Findings, ALongRegionIsNamedOnceWithItsParameterAndCause) {
  const Metrics metrics =
      analyse(after_even_steps({begin(8, step, 3), begin(9, solve), end(308, solve), end(308, step)})).metrics;
  const std::string sentence = "`step` (3) on rank 0 took 300 ms, against a median of 2.00 ms, mostly in `solve`.";
  EXPECT_EQ(metrics.stragglers, Lines{sentence});
  EXPECT_EQ(metrics.bottleneck, "The load is uneven: " + sentence);
}

TEST(Findings, AStragglerNeedsEnoughPeers) {
  const Process process =
      process_of({{begin(0, step), end(2, step), begin(2, step), end(4, step), begin(4, step), end(304, step)}}, 304);
  EXPECT_EQ(stragglers_of(trace_of({process})), Lines{});
}

TEST(Findings, WaitingDoesNotMakeAStraggler) {
  const auto working_until = [](Nanoseconds time) {
    return stragglers_of(after_even_steps({begin(8, step), begin(time, wait), end(308, wait), end(308, step)}));
  };
  EXPECT_EQ(working_until(10), Lines{});
  EXPECT_EQ(working_until(108), Lines{"`step` (0) on rank 0 worked for 100 ms, against a median of 2.00 ms."});
}

TEST(Findings, ALargerAmountMayTakeLonger) {
  const auto of_amount = [](std::int64_t amount) {
    Trace trace = after_even_steps({begin(8, step), end(308, step, amount)});
    trace.names[step].unit = "rows";
    return stragglers_of(std::move(trace));
  };
  EXPECT_EQ(of_amount(100), Lines{});
  EXPECT_EQ(of_amount(5), Lines{"`step` (0) on rank 0 took 300 ms, against a median of 10.0 ms for that amount."});
}

TEST(Findings, FanfoldsSetUpAndMixedRegionsAreNoStragglers) {
  const auto with_names = [](const char* outer, const char* inner, const char* unused) {
    Trace trace = after_even_steps({begin(8, step), begin(9, solve), end(308, solve), end(308, step)});
    trace.names = {{outer}, {inner}, {unused}};
    return stragglers_of(std::move(trace)).size();
  };
  EXPECT_EQ(with_names("batch of groups", "plan", "parallel work"), 0);
  EXPECT_EQ(with_names("parallel work", "write", "plan"), 0);
  EXPECT_EQ(with_names("finish partition", "write", "parallel work"), 1);
  EXPECT_EQ(with_names("write", "plan", "a user's name"), 1);
}

TEST(Findings, ParallelWorkCountsForTheRegionThatStartedIt) {
  Trace trace = trace_of({process_of(
      {{begin(0, step), begin(0, solve), end(90, solve), end(100, step)}, {begin(0, solve), end(100, solve)}}, 100)});
  trace.names[solve].text = "parallel work";
  EXPECT_EQ(analyse(std::move(trace)).metrics.bottleneck,
            "`step` with its parallel work is the costliest work, at 100% of all threads' time.");
}

TEST(Metrics, AWaitThatEndsWithItsProcessIsPartOfTheThreadsTime) {
  const Metrics metrics = analysis_of({process_of({{begin(0, step), end(25, step), begin(25, wait)}}, 100)}).metrics;
  EXPECT_NEAR(metrics.processes[0].idle, 0.75, 1e-12);
  EXPECT_EQ(metrics.processes[0].untraced, 0);
}

TEST(Metrics, ACounterBelongsToItsProcessWhicheverThreadSetsIt) {
  Process process = process_of({{{0, 7, step, Event::Kind::counter}}, {{1, 0, step, Event::Kind::counter}}}, 1);
  process.threads[0].role = "receiver";
  const std::vector<Metrics::OfCounter> counters = analysis_of({process}).metrics.counters;
  ASSERT_EQ(counters.size(), 1);
  EXPECT_EQ(std::pair(counters[0].most, counters[0].last), (std::pair<std::int64_t, std::int64_t>(7, 0)));
}

TEST(Metrics, ADayBetweenTwoJobsIsLeftOut) {
  constexpr Nanoseconds kDay = 86'400'000;
  Process later = process_of({{begin(kDay, solve), end(kDay + 1000, solve)}}, kDay + 1000);
  later.began = kDay * kMillisecond;
  const Analysis analysis = analysis_of({solving_then_waiting(1000, 1000), later});
  EXPECT_DOUBLE_EQ(analysis.metrics.seconds, 2);
  EXPECT_EQ(analysis.metrics.stragglers, Lines{});
  EXPECT_TRUE(analysis.trace.warnings.at(0).starts_with("nothing ran for 86399 s before rank 1 began"));
}

TEST(Findings, ClaimsNoMoreThanTheRegionsShow) {
  const auto bottleneck = [](std::vector<Event> events) {
    return analysis_of({process_of({std::move(events)}, 100)}).metrics.bottleneck;
  };
  EXPECT_EQ(bottleneck({}), "No time was recorded in any region, so there is no bottleneck to name.");
  EXPECT_EQ(bottleneck({begin(0, job), end(50, job)}),
            "`job` takes the most time: 50.0 ms in all, in regions that may overlap.");
  EXPECT_EQ(bottleneck({begin(0, step), end(5, step), begin(95, step), end(100, step)}),
            "Threads spend 90% of their time in no region, so the trace may miss the bottleneck; the costliest work is "
            "`step`, at 10%.");
}

TEST(Summary, StaysShortWithAThousandRanksAndNames) {
  Trace trace = trace_of(std::vector(1000, process_of(std::vector(8, std::vector{begin(0, step)}), 100, kDied)));
  for (Process& process : trace.processes) {
    const auto name = static_cast<std::uint32_t>(trace.names.size());
    trace.names.push_back({text("{:x>500}", name)});
    for (const auto kind : {Event::Kind::point, Event::Kind::counter, Event::Kind::begin}) {
      process.threads[0].events.push_back({1, 0, name, kind});
    }
    process.exit_status = process.rank % 100;
    if (process.rank % 3 == 0) process.state = Process::State::ended;
  }
  const std::string summary = summary_of(analyse(std::move(trace)));
  EXPECT_LT(std::ranges::count(summary, '\n'), 100) << summary;
  EXPECT_LT(summary.size(), 8000) << summary;
}

TEST(Csv, NoTwoProcessesShareAFile) {
  const Trace trace{
      .processes = {{.role = "../a"}, {.role = "..?a"}, {.role = "b", .restart = 1}, {.role = "b-restart1"}}};
  EXPECT_EQ(csv_names(trace, "trace"),
            (Lines{"trace.___a.0.csv", "trace.___a-2.0.csv", "trace.b-restart1.0.csv", "trace.b-restart1-2.0.csv"}));
}

TEST(Wording, RoundsToThreeDigits) {
  EXPECT_EQ(duration_text(999e-9), "999 ns");
  EXPECT_EQ(duration_text(0.99996), "1.00 s");
  EXPECT_EQ(duration_text(0.09999), "100 ms");
  EXPECT_EQ(duration_text(86400), "86400 s");
  EXPECT_EQ(amount_text(-1234567), "-1.23M");
}

}  // namespace
}  // namespace fanfold::trace::by_hand
