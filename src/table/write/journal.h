#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/function_ref.h"
#include "base/job_facts.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

// The append-only record from which a job is resumed; docs/outputs.md has its format. It is never synced: whatever a
// power cut damages fails its checksum, and is done again.
class Journal {
 public:
  struct Stretch {
    std::uint64_t offset;
    std::uint64_t bytes;
  };
  struct Partition {
    std::vector<Stretch> saved;
    std::vector<WrittenFile> files;
    std::string saved_in;  // another rank's journal, by its path from this one's folder, or empty
  };
  struct History {
    JobFacts facts;
    std::map<std::uint32_t, Partition> finished;
  };

  // `shown` is the output's name in messages. Touches nothing.
  Journal(std::string path, std::string shown);

  // Opens what earlier runs left, if anything. Throws InputError if a newer version of fanfold wrote it.
  History open();
  // After open(): cuts off a torn tail, and disowns what was saved for unfinished partitions.
  void start_attempt();
  // Instead of those two.
  void create(const JobFacts& facts);
  // Or only for read(). Throws JobError.
  void open_to_read();

  // Any threads may call these three at once. They throw JobError.
  void save(std::uint32_t partition, std::span<const std::string_view> pieces);
  void mark_finished(std::uint32_t partition, std::span<const WrittenFile> files, std::string_view saved_in = {});
  [[nodiscard]] std::string read(Stretch stretch) const;

  void remove() noexcept;

 private:
  enum class Kind : std::uint32_t { facts = 1, attempt = 2, saved = 3, finished = 4, finished_elsewhere = 5 };
  struct EntryHeader;

  void append(Kind kind, std::uint32_t partition, std::span<const std::string_view> pieces);
  bool read_intact_header(std::uint64_t file_bytes, EntryHeader& header) const;

  std::string path_;
  std::string shown_;
  Descriptor file_;
  std::mutex mutex_;
  std::uint64_t end_ = 0;  // of the last whole entry
};

struct SavedPartition {
  std::uint32_t partition;
  std::string journal;  // its absolute path
  std::vector<Journal::Stretch> saved;
};

// Gives back, one at a time, what was saved for some partitions.
using Replay = FunctionRef<void(std::uint32_t partition, std::string_view bytes)>;
void replay(std::span<const SavedPartition> partitions, const std::string& shown, Replay consume);

// Stands for all the facts, in their order.
std::uint64_t digest_of(const JobFacts& facts);

}  // namespace fanfold::table
