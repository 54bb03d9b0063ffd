#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "fanfold/error.h"
#include "record_support.h"
#include "trace/record/format.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

using format::kChunkBytes;
using format::kChunkRecords;
using format::kHeaderBytes;

constexpr std::int64_t kEvents = 2000;
// Less the chunk's own record, the thread's, and the place that is kept for a gap.
constexpr std::int64_t kEventsInAChunk = kChunkRecords - 3;

// Starts with the bytes of a sound file of one thread.
class Reading : public Recording {
 protected:
  Reading() {
    start(settings);
    count_up(Name("tick"), kEvents);
    sound = stop_and_read().processes.at(0).threads.at(0).events;
    bytes = (std::ostringstream() << std::ifstream(first_file()).rdbuf()).str();
    constexpr std::size_t kKindOffset = offsetof(format::Record, seal) + 3;
    while (static_cast<format::Kind>(bytes.at(offset_of(1, 0) + kKindOffset)) == format::Kind::name_chunk)
      ++name_chunks;
  }

  // Chunks of events count from 1. Before them are the names, whose number depends on the tests that have run.
  std::size_t offset_of(std::size_t chunk, std::size_t place) const {
    return kHeaderBytes + (name_chunks + chunk - 1) * kChunkBytes + place * sizeof(format::Record);
  }

  Trace read(const std::string& content) const {
    std::filesystem::remove(first_file());
    std::ofstream(first_file()) << content;
    return read_trace(settings.folder);
  }

  std::string refusal(const std::string& content) const {
    try {
      read(content);
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was accepted";
  }

  template <class Change>
  std::string with_header(Change change) const {
    format::Header header{};
    std::memcpy(&header, bytes.data(), sizeof header);
    change(header);
    header.identity.check = header.identity.expected_check();
    header.spare = header.identity;
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + bytes.substr(sizeof header);
  }

  // How many events there are, having checked that each is as it was recorded.
  std::int64_t genuine_events(const Trace& trace) const {
    const std::vector<Thread>& threads = trace.processes.at(0).threads;
    if (threads.empty()) return 0;
    EXPECT_EQ(threads.size(), 1U);
    EXPECT_TRUE(std::ranges::all_of(threads[0].events, [&](const Event& event) {
      return event.kind == Event::Kind::gap ||
             (event.kind == Event::Kind::point && event.time == sound.at(event.parameter).time);
    }));
    EXPECT_TRUE(Counted(threads[0]).is_faithful);
    return Counted(threads[0]).events;
  }

  std::vector<std::string> says(const std::string& trouble) const { return {"`" + first_file() + "` " + trouble}; }

  std::vector<Event> sound;
  std::string bytes;
  std::size_t name_chunks = 0;
};

TEST_F(Reading, AFileCutAnywhereGivesWhatIsBeforeTheCut) {
  for (std::size_t size = sizeof(format::Identity); size < offset_of(4, 0); size += 251) {
    const Trace trace = read(bytes.substr(0, size));
    std::int64_t whole = 0;
    while (whole < kEvents && offset_of(1 + whole / kEventsInAChunk, 3 + whole % kEventsInAChunk) <= size) ++whole;
    ASSERT_EQ(genuine_events(trace), whole) << size;
    ASSERT_EQ(trace.warnings.at(0),
              says("is cut short, at " + std::to_string(size) + " bytes; its later events are missing")[0]);
  }
  EXPECT_EQ(refusal(""), says("is empty")[0]);
  EXPECT_EQ(refusal(bytes.substr(0, 100)), says("has a header that is damaged or cut short")[0]);
}

TEST_F(Reading, AnyFlippedBitOfAnEventCostsThatEventAlone) {
  for (std::size_t bit = 0; bit < 8 * sizeof(format::Record); ++bit) {
    std::string damaged = bytes;
    damaged[offset_of(1 + bit % 3, 2 + bit) + bit / 8] ^= static_cast<char>(1 << bit % 8);
    const Trace trace = read(damaged);
    ASSERT_EQ(genuine_events(trace), kEvents - 1);
    ASSERT_EQ(Counted(trace.processes[0].threads.at(0)).gaps, 1);
    ASSERT_EQ(trace.processes[0].dropped, 1U);
    ASSERT_EQ(trace.warnings, says("has 1 damaged record, which is left out"));
  }
}

TEST_F(Reading, ScribblesAreNeverMisreadAndLossesAreReported) {
  std::mt19937 random(6);
  for (int round = 0; round < 400; ++round) {
    std::string damaged = bytes;
    const std::size_t at = sizeof(format::Identity) + sizeof(format::Gauges) + random() % (offset_of(3, 0) - 1000);
    const std::size_t size = 1 + random() % 600;
    const std::size_t from = at + sizeof(format::Record) * (1 + random() % 99);
    for (std::size_t i = 0; i < size; ++i) {
      damaged[at + i] = round % 3 == 0 ? '\0' : round % 3 == 1 ? static_cast<char>(random()) : bytes[from + i];
    }
    const Trace trace = read(damaged);
    const std::int64_t events = genuine_events(trace);
    ASSERT_GE(events, kEvents - kEventsInAChunk - 30);
    ASSERT_EQ(events + trace.processes[0].dropped, std::uint64_t{kEvents}) << round;
  }
}

TEST_F(Reading, ALostChunkIsAGap) {
  bytes[offset_of(2, 0)] ^= 1;
  const Trace trace = read(bytes);
  EXPECT_EQ(genuine_events(trace), kEvents - kEventsInAChunk);
  EXPECT_EQ(trace.warnings, says("has 1 damaged chunk, which is left out"));
  EXPECT_EQ(trace.processes[0].threads.at(0).events.at(kEventsInAChunk).kind, Event::Kind::gap);
}

TEST_F(Reading, EventsOutliveTheirNames) {
  bytes[bytes.find("tick")] = 'T';
  const Trace trace = read(bytes);
  EXPECT_EQ(genuine_events(trace), kEvents);
  EXPECT_TRUE(trace.names.at(trace.processes[0].threads.at(0).events.at(0).name).text.starts_with("(name "));
  EXPECT_EQ(trace.warnings, (std::vector{says("lacks the names of some events, which are shown by number")[0],
                                         says("has 1 damaged record, which is left out")[0]}));
}

TEST_F(Reading, AnyDamagedByteOfTheHeaderIsNoticed) {
  for (std::size_t at = 0; at < sizeof(format::Identity) + sizeof(format::Gauges); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    const Trace trace = read(damaged);
    ASSERT_EQ(genuine_events(trace), kEvents);
    ASSERT_EQ(trace.processes[0].role, "rank");
    ASSERT_NE(trace.warnings.at(0).find("has a damaged header"), std::string::npos);
  }
}

TEST_F(Reading, ANewerVersionAndOtherFilesAreNamed) {
  EXPECT_EQ(refusal(with_header([](format::Header& header) { header.identity.version = 2; })),
            says("is in version 2 of the trace format, and this fanfold reads up to version 1; use a newer one")[0]);
  EXPECT_EQ(refusal("time,event\n"), says("is not a trace file")[0]);
}

TEST_F(Reading, FilesThatCannotBeReadDoNotHideTheOthers) {
  std::ofstream(settings.folder + "/a.fftrace") << "text";
  std::filesystem::create_directory(settings.folder + "/b.fftrace");
  std::filesystem::create_symlink("nowhere", settings.folder + "/c.fftrace");
  ASSERT_EQ(mkfifo((settings.folder + "/d.fftrace").c_str(), 0600), 0);
  const Trace trace = read(bytes);
  EXPECT_EQ(genuine_events(trace), kEvents);
  EXPECT_EQ(trace.warnings.size(), 4U);
  EXPECT_THROW(read_trace(settings.folder + "/b.fftrace"), InputError);
  EXPECT_THROW(read_trace(settings.folder + "/missing"), InputError);
}

TEST_F(Reading, AProcessOfAnotherHostIsJudgedByItsHeartbeat) {
  const auto state = [&](bool is_elsewhere, std::int64_t silent_seconds) {
    constexpr std::int64_t kAge = 7200;
    const std::string content = with_header([&](format::Header& header) {
      if (is_elsewhere) header.identity.boot[0] = 'x';
      header.identity.began = now(CLOCK_REALTIME) - kAge * kSecond;
      header.gauges.alive = format::gauge((kAge - silent_seconds) * 1'000'000);
      header.gauges.exit_status = format::gauge(format::kNotEnded);
    });
    return read(content).processes.at(0).state;
  };
  EXPECT_EQ(state(true, 0), Process::State::running);
  EXPECT_EQ(state(true, 600), Process::State::died);
  EXPECT_EQ(state(false, 0), Process::State::died);
}

}  // namespace
}  // namespace fanfold::trace
