#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "record_support.h"

namespace fanfold::trace {
namespace {

constexpr int kThreads = 4;
constexpr std::int64_t kMostEvents = 60'000;
constexpr const char* kFolderVariable = "FANFOLD_TEST_VICTIM";

// In a file that the test and its victim both map.
struct Board {
  std::uint64_t most_bytes;
  std::atomic<std::int64_t> fatal_event;  // the thread that reaches it has the process killed, and carries on
  std::array<std::atomic<std::int64_t>, kThreads> acknowledged;
};

Board& map_board(const std::string& folder) {
  const int file = open((folder + "/board").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(file, sizeof(Board)) != 0) throw std::runtime_error("cannot make the board");
  void* address = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return *static_cast<Board*>(address);
}

// A timer's signal arrives between any two instructions, even where the machine has one core.
void kill_self_after(long nanoseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec once{{}, {0, nanoseconds}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &once, nullptr) != 0) std::abort();
}

// Not a test: the process that those below start.
TEST(Victim, DISABLED_RecordsUntilItIsKilled) {
  const char* folder = std::getenv(kFolderVariable);
  ASSERT_NE(folder, nullptr);
  Board& board = map_board(folder);
  start({.folder = folder, .most_bytes = board.most_bytes});
  const auto record = [&](int number) {
    const Name name(std::to_string(number).c_str());
    for (std::int64_t i = 0; i < kMostEvents; ++i) {
      name.point(i);
      board.acknowledged.at(number).store(i + 1, std::memory_order_release);
      if (i == board.fatal_event && board.fatal_event.exchange(-1) == i) kill_self_after(1 + i * 7919 % 200'000);
      if (i % 1000 == 999) std::this_thread::yield();
    }
    while (true) pause();
  };
  for (int number = 1; number < kThreads; ++number) std::thread(record, number).detach();
  record(0);
}

class Killing : public Recording {
 protected:
  ~Killing() override { munmap(&board, sizeof board); }

  Trace trace_of_a_victim(std::uint64_t most_bytes) {
    std::filesystem::remove(first_file());
    board.most_bytes = most_bytes;
    board.fatal_event = std::uniform_int_distribution<std::int64_t>(0, kMostEvents / 4)(random);
    for (auto& count : board.acknowledged) count = 0;
    setenv(kFolderVariable, settings.folder.c_str(), 1);
    std::array<const char*, 5> words{"victim", "--gtest_filter=Victim.*", "--gtest_also_run_disabled_tests",
                                     "--gtest_brief"};
    pid_t victim = 0;
    EXPECT_EQ(posix_spawn(&victim, "/proc/self/exe", nullptr, nullptr, const_cast<char**>(words.data()), environ), 0);
    int status = 0;
    waitpid(victim, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    return read_trace(settings.folder);
  }

  // Each thread may have one event whose call had not returned.
  void expect_all_accounted_for(const Trace& trace) const {
    EXPECT_EQ(trace.warnings, std::vector<std::string>());
    const Process& process = trace.processes.at(0);
    EXPECT_EQ(process.state, Process::State::died);
    std::array<std::int64_t, kThreads> ends{};
    auto total = static_cast<std::int64_t>(process.dropped);
    for (const Thread& thread : process.threads) {
      const Counted counted(thread);
      EXPECT_TRUE(counted.is_faithful);
      const std::uint32_t name = thread.events.front().name;
      EXPECT_TRUE(std::ranges::all_of(
          thread.events, [&](const Event& event) { return event.kind == Event::Kind::gap || event.name == name; }));
      ends.at(std::stoi(trace.names.at(name).text)) = counted.next;
      total += counted.events;
    }
    for (int i = 0; i < kThreads; ++i) {
      EXPECT_TRUE(ends.at(i) == board.acknowledged.at(i) || ends.at(i) == board.acknowledged.at(i) + 1)
          << ends.at(i) << " were read, and " << board.acknowledged.at(i) << " acknowledged";
      total -= ends.at(i);
    }
    EXPECT_EQ(total, 0);
  }

  Board& board = map_board(settings.folder);
  std::mt19937 random{6};
};

TEST_F(Killing, LosesNoAcknowledgedEventAndInventsNone) {
  for (int kill = 0; kill < 200 && !HasFailure(); ++kill) {
    const Trace trace = trace_of_a_victim(Settings().most_bytes);
    expect_all_accounted_for(trace);
    EXPECT_EQ(trace.processes.at(0).dropped, 0U);
  }
}

TEST_F(Killing, AtTheCapEveryEventIsReadOrCounted) {
  for (int kill = 0; kill < 100 && !HasFailure(); ++kill) {
    const Trace trace = trace_of_a_victim(2 * Settings::kLeastBytes);
    EXPECT_EQ(trace.warnings, std::vector<std::string>());
    auto surplus = static_cast<std::int64_t>(trace.processes.at(0).dropped);
    for (const Thread& thread : trace.processes[0].threads) {
      EXPECT_TRUE(Counted(thread).is_faithful);
      surplus += Counted(thread).events;
    }
    for (const auto& count : board.acknowledged) surplus -= count;
    EXPECT_TRUE(surplus >= 0 && surplus <= kThreads) << surplus;
  }
}

}  // namespace
}  // namespace fanfold::trace
