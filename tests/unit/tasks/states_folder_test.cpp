#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "base/wire.h"
#include "states_support.h"
#include "tasks/states/folder.h"

namespace fanfold::tasks {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr std::uint64_t kJob = 77;

class StateFolder : public StateFolderTest {
 protected:
  void write(StateId id, std::size_t bytes) const {
    UnpublishedState(folder, kJob, id, view_of(bytes_for(id, bytes))).publish();
  }
  [[nodiscard]] net::Buffer read(StateId id, std::uint64_t job = kJob) const {
    return read_state(folder, job, id, [](std::size_t bytes) { return net::Buffer(bytes); });
  }
  [[nodiscard]] testing::AssertionResult refuses(StateId id, std::string_view why) const {
    return fails_with(why, [&] { std::ignore = read(id); });
  }
  void flip(StateId id, std::streamoff offset) const {
    std::fstream file(state_path(folder, id));
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(byte ^ 2));
  }
  [[nodiscard]] Names names() const {
    Names found;
    for (const auto& entry : fs::directory_iterator(folder)) found.insert(entry.path().filename());
    return found;
  }
};

TEST_F(StateFolder, GivesBackWhatWasWritten) {
  for (const std::size_t bytes : {0, 1, 262'144, 262'145, 700'000}) {
    write({3, 4}, bytes);
    EXPECT_TRUE(read({3, 4}) == bytes_for({3, 4}, bytes)) << bytes;
  }
  EXPECT_EQ(names(), Names{"state-3-4"});
}

TEST_F(StateFolder, NoticesAChangeToAnyByteAndAnyLength) {
  write({1, 0}, 20);
  const auto length = static_cast<std::streamoff>(fs::file_size(state_path(folder, {1, 0})));
  for (std::streamoff offset = 0; offset < length; ++offset) {
    flip({1, 0}, offset);
    EXPECT_TRUE(refuses({1, 0}, "state-1-0")) << offset;
    flip({1, 0}, offset);
  }
  for (std::streamoff cut = length + 1; cut >= 0; cut -= cut == length + 1 ? 2 : 1) {
    fs::resize_file(state_path(folder, {1, 0}), cut);
    EXPECT_TRUE(refuses({1, 0}, "it is damaged")) << cut;
  }
}

TEST_F(StateFolder, SaysWhyAFileWillNotDo) {
  EXPECT_TRUE(refuses({1, 0}, "No such file"));
  write({1, 0}, 600'000);
  EXPECT_TRUE(fails_with("another job wrote it", [&] { std::ignore = read({1, 0}, kJob + 1); }));
  fs::copy_file(state_path(folder, {1, 0}), state_path(folder, {1, 1}));
  EXPECT_TRUE(refuses({1, 1}, "it holds the states of batch 0 after cycle 1"));
  flip({1, 0}, 300'000);
  EXPECT_TRUE(refuses({1, 0}, "checksum"));
  flip({1, 0}, 8);
  EXPECT_TRUE(refuses({1, 0}, "its format is version 3"));
  flip({1, 0}, 0);
  EXPECT_TRUE(refuses({1, 0}, "not a state file"));
}

TEST_F(StateFolder, VerifiesEveryBatchOfACycle) {
  for (const std::int64_t batch : {0, 1, 2}) write({5, batch}, 300'000);
  verify_states(folder, kJob, 5, 3);
  EXPECT_TRUE(fails_with("batch 3 after cycle 5", [&] { verify_states(folder, kJob, 5, 4); }));
  flip({5, 2}, 299'000);
  EXPECT_TRUE(fails_with("batch 2 after cycle 5", [&] { verify_states(folder, kJob, 5, 3); }));
}

TEST_F(StateFolder, AStateIsWholeWhileTwoRunnersWriteIt) {
  write({1, 0}, 300'000);
  const auto rewrite = [&] {
    for (int time = 0; time < 10; ++time) write({1, 0}, 300'000);
  };
  const std::jthread one(rewrite);
  const std::jthread other(rewrite);
  const net::Buffer expected = bytes_for({1, 0}, 300'000);
  for (int time = 0; time < 50; ++time) EXPECT_TRUE(read({1, 0}) == expected);
}

TEST_F(StateFolder, RemovesOldStatesAndTheirDraftsAndNothingElse) {
  for (const std::int64_t cycle : {1, 9, 10}) write({cycle, 0}, 8);
  const Names others{"checkpoint", "state-1", "state-1-0.bak", "state-x-0"};
  for (const std::string& name : others) std::ofstream(folder + "/" + name) << "mine";
  UnpublishedState old(folder, kJob, {9, 1}, "old");
  UnpublishedState current(folder, kJob, {10, 1}, "current");
  EXPECT_TRUE(refuses({10, 1}, "No such file"));

  remove_states_before(folder, 10);
  current.publish();
  Names expected = others;
  expected.insert({"state-10-0", "state-10-1"});
  EXPECT_EQ(names(), expected);
  remove_states_before(folder, 11);
  EXPECT_EQ(names(), others);
  remove_states_before(folder + "/missing", 11);
}

TEST_F(StateFolder, AWriteThatDoesNotFitSaysSoAndLeavesNothing) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto outcome = fails_with("state-1-0`: File too large", [&] { write({1, 0}, 5000); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(outcome);
  EXPECT_EQ(names(), Names{});
}

}  // namespace
}  // namespace fanfold::tasks
