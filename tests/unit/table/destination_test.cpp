#include "table/write/destination.h"

#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "base/atomic_folder.h"
#include "support.h"
#include "table/write/journal.h"

namespace fanfold::table {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using Names = std::set<std::string>;

class Output : public testing::Test {
 protected:
  Output() { EXPECT_NE(mkdtemp(root_.data()), nullptr); }
  ~Output() override { fs::remove_all(root_); }

  [[nodiscard]] std::string at(std::string_view name) const { return text("{}/{}", root_, name); }
  [[nodiscard]] std::string journal() const { return at(".out.partial/journal"); }

  [[nodiscard]] Names names_in(std::string_view folder) const {
    Names names;
    for (const auto& entry : fs::directory_iterator(at(folder))) names.insert(entry.path().filename());
    return names;
  }

  [[nodiscard]] std::unique_ptr<Destination> open(bool resume) const {
    return std::make_unique<Destination>(DestinationOptions{.path = at("out/"), .format = "csv", .resume = resume});
  }

  [[nodiscard]] std::unique_ptr<Destination> begun(bool resume, const JobFacts& facts = {}) const {
    auto destination = open(resume);
    EXPECT_EQ(destination->begin(facts), std::nullopt);
    return destination;
  }

 private:
  std::string root_ = testing::TempDir() + "fanfold-XXXXXX";
};

std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const std::string& path, std::string_view content) { std::ofstream(path, std::ios::binary) << content; }

void save(Destination& destination, std::uint32_t partition, std::string_view bytes) {
  destination.save(partition, {{bytes.substr(0, 1), bytes.substr(1)}});
}

WrittenFile write_part(Destination& destination, const std::string& stem) {
  const auto schema = arrow::schema({arrow::field("x", arrow::int64())});
  TableWriter writer = destination.open_part(stem, {schema}, 1);
  writer.write(arrow::RecordBatch::Make(schema, 1, {array_of(arrow::int64(), "[7]")}));
  return writer.finish();
}

void finish_part(Destination& destination, std::uint32_t partition) {
  destination.mark_finished(partition, {{write_part(destination, part_stem(partition))}});
}

std::string replayed(const Destination& destination) {
  std::string all;
  replay(destination.kept(), "out",
         [&](std::uint32_t partition, std::string_view bytes) { all += text("{}:{} ", partition, bytes); });
  return all;
}

TEST_F(Output, NothingIsLeftUnlessAPartitionIsFinished) {
  auto destination = begun(false);
  EXPECT_EQ(names_in(""), Names());
  save(*destination, 0, "lost");
  write_part(*destination, "k=1/part-00000");
  EXPECT_EQ(destination->resume_hint(), "");
  destination.reset();
  EXPECT_EQ(names_in(""), Names());
}

TEST_F(Output, OnlyTheAttemptThatFinishedAPartitionIsReplayed) {
  auto destination = begun(false);
  save(*destination, 1, "abandoned");
  save(*destination, 0, "a");
  save(*destination, 0, "bc");
  destination->mark_finished(0);
  destination.reset();

  destination = begun(true);
  EXPECT_EQ(replayed(*destination), "0:a 0:bc ");
  save(*destination, 1, "again");
  destination->mark_finished(1);
  EXPECT_TRUE(destination->resume_hint().starts_with("2 finished partitions are kept in `"));
  destination.reset();

  EXPECT_EQ(replayed(*begun(true)), "0:a 0:bc 1:again ");
  EXPECT_EQ(replayed(*begun(false)), "");
  EXPECT_EQ(names_in(""), Names());
}

TEST_F(Output, ARecordCutOrDamagedAtAnyByteKeepsWhatCameBefore) {
  auto destination = begun(false);
  std::vector<std::size_t> ends;
  for (const std::uint32_t partition : {0, 1}) {
    save(*destination, partition, "saved");
    destination->mark_finished(partition);
    ends.push_back(fs::file_size(journal()));
  }
  destination.reset();
  const std::string whole = content_of(journal());
  constexpr std::size_t kPreambleBytes = 24;
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 0x40;
    for (const std::string& record : {whole.substr(0, place), place < kPreambleBytes ? "" : damaged}) {
      fs::create_directory(at(".out.partial"));
      overwrite(journal(), record);
      const std::string kept = place >= ends[0] ? "0:saved " : "";
      destination = begun(true);
      ASSERT_EQ(replayed(*destination), kept) << place;
      save(*destination, 2, "later");
      destination->mark_finished(2);
      destination.reset();
      ASSERT_EQ(replayed(*begun(true)), kept + "2:later ") << place;
    }
  }
}

TEST_F(Output, ARankThatOutlivesItsJobHarmsNoLaterOne) {
  auto destination = begun(false);
  const std::string folder = destination->create_guest_folder();
  Journal guest(folder + "/journal-1", "out");
  guest.create({});
  guest.save(0, {{"kept"}});
  guest.mark_finished(0, {});
  destination->mark_finished_by_guest(0, {}, "journal-1");
  destination->mark_finished_by_guest(1, {}, "journal-1");  // as if a power cut had taken the rest of that journal
  destination.reset();

  destination = begun(true);
  EXPECT_FALSE(destination->was_finished(1));
  guest.save(0, {{"late"}});
  guest.mark_finished(0, {});
  PartFile(folder + "/part-1-0", "late").close();
  EXPECT_EQ(replayed(*destination), "0:kept ");
  finish_part(*destination, 1);
  destination->publish("");
  EXPECT_THROW(PartFile(folder + "/part-1-1", "later"), JobError);
  EXPECT_EQ(names_in(""), Names{"out"});
  EXPECT_EQ(names_in("out"), (Names{"_SUCCESS", "part-00001.csv"}));
}

TEST_F(Output, DamagedMissingAndUnfinishedFilesAreNotKept) {
  auto destination = begun(false);
  for (const std::uint32_t partition : {0, 1, 2, 3}) finish_part(*destination, partition);
  write_part(*destination, "k=1/part-00000");
  destination.reset();
  overwrite(at(".out.partial/parts/part-00001.csv"), "x\n8\n");
  overwrite(at(".out.partial/parts/part-00002.csv"), "x\n7\n7\n");
  fs::remove(at(".out.partial/parts/part-00003.csv"));

  destination = begun(true);
  for (const std::uint32_t partition : {0, 1, 2, 3}) EXPECT_EQ(destination->was_finished(partition), partition == 0);
  finish_part(*destination, 1);
  destination->publish("");
  EXPECT_EQ(destination->bytes_written(), 8);
  EXPECT_EQ(names_in(""), Names{"out"});
  EXPECT_EQ(names_in("out"), (Names{"_SUCCESS", "part-00000.csv", "part-00001.csv"}));
}

TEST_F(Output, TheFirstChangedFactIsNamedAndTheWorkIsKept) {
  const JobFact by{"--by", "k"};
  const JobFact input{"the input `a`", std::string(100, 'a')};
  finish_part(*begun(false, {by, input}), 0);
  const std::vector<std::pair<JobFacts, std::string_view>> changes{
      {{{"--by", "j"}, input}, "--by has changed from `k` to `j`;"},
      {{by, {input.name, "b"}}, "the input `a` has changed;"},
      {{input}, "--by is no longer part of the job;"},
      {{by}, "the input `a` is no longer part of the job;"},
      {{by, {"--sort", ""}, input}, "--sort is new;"},
      {{input, by}, "the input `a` now comes before --by;"}};
  for (const auto& [facts, cause] : changes) {
    const auto destination = open(true);
    const std::string message = refusal([&] { std::ignore = destination->begin(facts); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
    destination->discard();
  }
  EXPECT_TRUE(begun(true, {by, input})->was_finished(0));
}

TEST_F(Output, ASecondJobIsRefusedBeforeAndAfterTheFirstPart) {
  const auto first = begun(false);
  const auto second = [&] { std::ignore = open(false); };
  EXPECT_TRUE(refusal(second).starts_with("another job is writing"));
  finish_part(*first, 0);
  EXPECT_TRUE(refusal(second).starts_with("another job is writing"));
  first->publish("");
  EXPECT_EQ(names_in("out"), (Names{"_SUCCESS", "part-00000.csv"}));
}

TEST_F(Output, AnOutputThatAppearsMeanwhileIsNotReplaced) {
  const auto destination = begun(false);
  finish_part(*destination, 0);
  fs::create_directory(at("out"));
  overwrite(at("out/part-0"), "theirs");
  EXPECT_TRUE(refusal([&] { destination->publish(""); }).ends_with("pass --overwrite to replace it"));
  EXPECT_EQ(names_in("out"), Names{"part-0"});
}

// What a kill just after the exchange leaves: the older output in the staging folder.
TEST_F(Output, HiddenFilesAreRescuedFromAnOutputThatWasSwappedOut) {
  fs::create_directories(at(".out.partial/parts/.git"));
  overwrite(at(".out.partial/parts/part-00000.csv"), "old");
  fs::create_directory(at("out"));
  std::ignore = begun(false);
  EXPECT_EQ(names_in(""), Names{"out"});
  EXPECT_EQ(names_in("out"), Names{".git"});
}

// What a kill leaves where the parts are moved in one by one.
TEST_F(Output, AHalfPublishedFolderIsReplacedHoweverManyAttemptsItTakes) {
  fs::create_directory(at(".out.partial"));
  overwrite(at(".out.partial/moving-in"), "");
  fs::create_directory(at("out"));
  overwrite(at("out/part-00009.csv"), "moved");
  std::ignore = begun(true);
  const auto destination = begun(true);
  finish_part(*destination, 0);
  destination->publish("");
  EXPECT_EQ(names_in(""), Names{"out"});
  EXPECT_EQ(names_in("out"), (Names{"_SUCCESS", "part-00000.csv"}));
}

// Never regenerate it: records like it are on users' disks.
constexpr std::string_view kVersionOne =
    "fanfold journal\12\1\0\0\0\0\0\0\0"
    "\1\0\0\0\0\0\0\0\25\0\0\0\0\0\0\0\32\143\31\20\325\276\240\231"
    "\4\0\0\0\0\0\0\0--by\1\0\0\0\0\0\0\0k"
    "\3\0\0\0\3\0\0\0\4\0\0\0\0\0\0\0\100\343\327\256\272\232\253\263"
    "lost"
    "\2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\136\260\57\147\345\152\317\314"
    "\3\0\0\0\3\0\0\0\4\0\0\0\0\0\0\0\122\336\250\325\343\101\330\325"
    "kept"
    "\4\0\0\0\3\0\0\0\52\0\0\0\0\0\0\0\326\365\57\301\267\310\207\227"
    "\22\0\0\0\0\0\0\0k=1/part-00000.csv\4\0\0\0\0\0\0\0c\0\0\0\0\0\0\0"sv;

TEST_F(Output, AVersionOneRecordOpens) {
  overwrite(at("journal"), kVersionOne);
  Journal record(at("journal"), "out");
  const Journal::History history = record.open();
  EXPECT_EQ(history.facts, (JobFacts{{"--by", "k"}}));
  ASSERT_EQ(history.finished.size(), 1);
  const Journal::Partition& partition = history.finished.at(3);
  ASSERT_EQ(partition.saved.size(), 1);
  EXPECT_EQ(record.read(partition.saved[0]), "kept");
  ASSERT_EQ(partition.files.size(), 1);
  const WrittenFile& file = partition.files[0];
  EXPECT_EQ(text("{} {} {}", file.name, file.bytes, file.checksum), "k=1/part-00000.csv 4 99");
}

TEST_F(Output, ANewerRecordIsRefusedAndLeftAlone) {
  std::string newer(kVersionOne);
  newer[16] = 2;
  fs::create_directory(at(".out.partial"));
  overwrite(journal(), newer);
  EXPECT_NE(refusal([&] { std::ignore = begun(true); }).find("a newer fanfold"), std::string::npos);
  EXPECT_EQ(content_of(journal()), newer);
}

}  // namespace
}  // namespace fanfold::table
