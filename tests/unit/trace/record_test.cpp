#include <unistd.h>

#include <fstream>
#include <latch>
#include <thread>

#include "record_support.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

const Name kTick("tick");

TEST_F(Recording, KeepsEveryFieldOfEveryKindOfEvent) {
  const Name early("early", FANFOLD_TRACE_WAITING | FANFOLD_TRACE_MATCHED, "bytes");
  early.point(1);
  settings.role = "a/b head";
  settings.rank = 7;
  const std::int64_t before = now(CLOCK_REALTIME);
  start(settings);
  const Name late("late");
  std::thread([&] {
    early.begin(INT64_MIN);
    fanfold_trace_thread_role("model");
    late.count(INT64_MAX);
    early.end(-1);
  }).join();
  late.point(4);
  stop(3);
  late.point(5);

  const Trace trace = stop_and_read();
  const Process& process = trace.processes.at(0);
  EXPECT_EQ(process.file, settings.folder + "/a_b_head.7.0.fftrace");
  EXPECT_EQ(std::tie(process.role, process.rank, process.pid, process.state, process.exit_status, process.dropped),
            std::tuple("a/b head", 7, getpid(), Process::State::ended, 3, 0U));
  EXPECT_TRUE(before <= trace.zero && trace.zero <= now(CLOCK_REALTIME));
  std::vector<std::tuple<std::string, std::string, Event::Kind, std::int64_t>> seen;
  for (const Thread& thread : process.threads) {
    for (const Event& event : thread.events) {
      seen.emplace_back(thread.role, trace.names.at(event.name).text, event.kind, event.parameter);
      EXPECT_TRUE(process.began <= event.time && event.time <= process.last_seen);
    }
  }
  EXPECT_EQ(seen, (decltype(seen){{"model", "early", Event::Kind::begin, INT64_MIN},
                                  {"model", "late", Event::Kind::counter, INT64_MAX},
                                  {"model", "early", Event::Kind::end, -1},
                                  {"a/b head", "late", Event::Kind::point, 4}}));
  const EventName& name = trace.names.at(process.threads.at(0).events.at(0).name);
  EXPECT_TRUE(name.is_waiting && name.is_matched && name.unit == "bytes");
  EXPECT_EQ(process.threads.at(1).id, getpid());
  EXPECT_LT(std::filesystem::file_size(process.file), 100'000U);
}

TEST_F(Recording, RestartsGetNewFilesAndShareTheZero) {
  for (int i = 0; i < 3; ++i) {
    start(settings);
    kTick.point(i);
  }
  const Trace trace = stop_and_read();
  ASSERT_EQ(trace.processes.size(), 3U);
  for (int i = 0; i < 3; ++i) {
    const Process& process = trace.processes[i];
    EXPECT_EQ(std::tie(process.restart, process.state), std::tuple(i, Process::State::ended));
    EXPECT_EQ(process.threads.at(0).events.at(0).parameter, i);
    EXPECT_EQ(read_trace(process.file).zero, trace.zero);
  }
}

TEST_F(Recording, TimesFollowTheGivenZeroAndTheClockOffset) {
  constexpr std::int64_t kOffset = -3600 * kSecond;
  settings.zero = 1'500'000'000 * kSecond;
  start(settings);
  const std::int64_t before = now(CLOCK_REALTIME);
  kTick.point();
  const std::int64_t after = now(CLOCK_REALTIME);
  set_clock_offset(kOffset);
  const Trace trace = stop_and_read();
  EXPECT_EQ(trace.zero, settings.zero);
  EXPECT_EQ(trace.processes.at(0).clock_offset, kOffset);
  const std::int64_t wall = trace.zero + trace.processes[0].threads.at(0).events.at(0).time - kOffset;
  EXPECT_TRUE(before - kSecond < wall && wall < after + kSecond);
}

TEST_F(Recording, OddNamesComeBackAsValidAndDistinctText) {
  std::string accents;
  while (accents.size() < 5000) accents += "é";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {"<b>\"a,\n\t", "<b>\"a,\n\t"},
      {"exactly 16 bytes", "exactly 16 bytes"},
      {"\x7f\u0080\u07ff\u0800\ud7ff\ue000\U00010000\U0010ffff",
       "\x7f\u0080\u07ff\u0800\ud7ff\ue000\U00010000\U0010ffff"},
      {"caf\xe9", R"(caf\xe9)"},
      {"\xc3(\x80", R"(\xc3(\x80)"},
      {"\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xff", R"(\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xff)"}};
  start(settings);
  for (const auto& [given, expected] : cases) Name(given.c_str()).point();
  Name((accents + "1").c_str()).point();
  Name((accents + "2").c_str()).point();
  Name(nullptr).point();

  const Trace trace = stop_and_read();
  std::vector<std::string> texts;
  for (const Event& event : trace.processes.at(0).threads.at(0).events)
    texts.push_back(trace.names.at(event.name).text);
  ASSERT_EQ(texts.size(), cases.size() + 3);
  for (std::size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(texts[i], cases[i].second);
  const std::string& cut = texts[cases.size()];
  EXPECT_TRUE(cut.starts_with(accents.substr(0, 900)) && cut.size() <= 1000 && cut.find('\\') == std::string::npos);
  EXPECT_NE(cut, texts[cases.size() + 1]);
  EXPECT_EQ(texts.back(), "(unnamed)");
}

TEST_F(Recording, TheCapKeepsTheBeginningTheEndAndLateNames) {
  constexpr std::int64_t kEvents = 200'000;
  settings.most_bytes = 512 << 10;
  start(settings);
  count_up(kTick, kEvents);
  std::string last;
  for (int i = 0; i < 400; ++i) Name((last = "a name defined at the cap " + std::to_string(i)).c_str());
  Name(last.c_str()).point(kEvents);

  const Trace trace = stop_and_read();
  const Thread& thread = trace.processes.at(0).threads.at(0);
  const Counted counted(thread);
  EXPECT_TRUE(counted.is_faithful);
  EXPECT_EQ(counted.gaps, 1);
  EXPECT_EQ(counted.events + trace.processes[0].dropped, kEvents + 1U);
  EXPECT_EQ(thread.events.at(5000).parameter, 5000);
  EXPECT_EQ(thread.events.at(thread.events.size() - 5001).parameter, kEvents - 5000);
  EXPECT_EQ(trace.names.at(thread.events.back().name).text, last);
  EXPECT_LE(std::filesystem::file_size(first_file()), settings.most_bytes);
}

TEST_F(Recording, MoreThreadsThanChunksOnlyDropEvents) {
  constexpr int kThreads = 24;
  constexpr int kEvents = 3000;
  settings.most_bytes = Settings::kLeastBytes;
  start(settings);
  std::latch all_done(kThreads);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      count_up(kTick, kEvents);
      all_done.arrive_and_wait();
    });
  }
  threads.clear();

  const Process process = stop_and_read().processes.at(0);
  std::uint64_t total = process.dropped;
  for (const Thread& thread : process.threads) {
    const Counted counted(thread);
    EXPECT_TRUE(counted.is_faithful);
    EXPECT_TRUE(counted.next == kEvents || thread.events.back().kind == Event::Kind::gap);
    total += counted.events;
  }
  EXPECT_EQ(total, std::uint64_t{kThreads} * kEvents);
}

TEST_F(Recording, ShortLivedThreadsShareChunks) {
  constexpr std::size_t kThreads = 2000;
  start(settings);
  for (std::size_t i = 0; i < kThreads; ++i) std::thread([i] { const Scope scope(kTick, i); }).join();
  const Process process = stop_and_read().processes.at(0);
  ASSERT_EQ(process.threads.size(), kThreads);
  for (std::size_t i = 0; i < kThreads; ++i) {
    ASSERT_EQ(process.threads[i].events.size(), 2U);
    EXPECT_EQ(process.threads[i].events[1].parameter, std::int64_t(i));
  }
  EXPECT_LT(std::filesystem::file_size(first_file()), 200 * kThreads);
}

TEST_F(Recording, ALiveFileNeverShowsAnEventThatWasNotRecorded) {
  for (const std::uint64_t cap : {Settings::kLeastBytes, 16 * Settings::kLeastBytes}) {
    settings.most_bytes = cap;
    settings.role = std::to_string(cap);
    start(settings);
    const auto record = [](const std::stop_token& token) {
      for (std::int64_t i = 0; !token.stop_requested(); ++i) kTick.point(i);
    };
    const std::jthread first(record);
    const std::jthread second(record);
    for (int round = 0, with_drops = 0; round < 20 || with_drops < 10; ++round) {
      const Trace trace = read_trace(settings.folder + "/" + settings.role + ".0.0.fftrace");
      ASSERT_EQ(trace.warnings, std::vector<std::string>());
      ASSERT_EQ(trace.processes.at(0).state, Process::State::running);
      for (const Thread& thread : trace.processes[0].threads) ASSERT_TRUE(Counted(thread).is_faithful);
      with_drops += trace.processes[0].dropped > 0 ? 1 : 0;
    }
  }
}

TEST_F(Recording, StartsAndStopsWhileThreadsRecord) {
  settings.most_bytes = Settings::kLeastBytes;
  const auto record = [](const std::stop_token& token) {
    while (!token.stop_requested()) kTick.point(42);
  };
  {
    const std::jthread first(record);
    const std::jthread second(record);
    for (int i = 0; i < 30; ++i) {
      start(settings);
      count_up(kTick, 1000);
      stop(i);
    }
  }
  const Trace trace = stop_and_read();
  ASSERT_EQ(trace.processes.size(), 30U);
  for (const Process& process : trace.processes) EXPECT_EQ(process.exit_status, process.restart);
}

TEST_F(Recording, ManyRecordingsDoNotUseUpAddresses) {
  const auto mapped_bytes = [] {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * 4096;
  };
  settings.most_bytes = std::uint64_t{4} << 30;
  const std::int64_t before = mapped_bytes();
  for (int i = 0; i < 20; ++i) {
    start(settings);
    kTick.point();
    std::thread([] { kTick.point(); }).join();
    stop();
  }
  EXPECT_LT(mapped_bytes() - before, 4 * static_cast<std::int64_t>(settings.most_bytes));
}

TEST_F(Recording, OfTwoCopiesOfAFileOnlyTheLaterCounts) {
  start(settings);
  count_up(kTick, 10);
  std::filesystem::copy_file(first_file(), settings.folder + "/copy.fftrace");
  count_up(kTick, 10);
  stop();
  const Trace trace = read_trace(settings.folder);
  ASSERT_EQ(trace.processes.size(), 1U);
  EXPECT_EQ(trace.processes[0].threads.at(0).events.size(), 20U);
  EXPECT_NE(trace.warnings.at(0).find("copy.fftrace` is left out"), std::string::npos);
}

TEST_F(Recording, AnUnusableFolderIsNamed) {
  std::ofstream(settings.folder + "/file").put('x');
  Settings blocked = settings;
  blocked.folder += "/file/traces";
  try {
    start(blocked);
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_EQ(error.what(), "cannot record a trace in " + blocked.folder + ": Not a directory");
  }
  EXPECT_EQ(fanfold_trace_enabled(), 0);
}

}  // namespace
}  // namespace fanfold::trace
