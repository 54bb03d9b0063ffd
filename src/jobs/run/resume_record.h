#pragma once

#include <map>
#include <set>
#include <string>

#include "matrix/files/write_watcher.h"
#include "runtime/spread/task_record.h"
#include "table/write/journal.h"

namespace fanfold::jobs {

// What `run --resume` keeps: the seed, the files that the script has written, and the results of finished tasks.
class ResumeRecord final : public runtime::spread::TaskRecord, public files::WriteWatcher {
 public:
  // Reads what an earlier run has left, and changes nothing. `seed` is used if there is nothing. Throws InputError if
  // the file is something else, or its facts are others.
  ResumeRecord(const std::string& path, JobFacts facts, std::uint64_t seed);
  // Before anything is added.
  void start();
  void remove() { journal_.remove(); }

  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] const std::set<std::string>& files_written() const { return files_; }

  runtime::spread::Supply::Stretches begin_loop(std::span<const std::string_view> description,
                                                std::int64_t blocks) override;
  std::string recall(std::int64_t first_block) override;
  void keep(runtime::Task task, std::span<const std::string_view> pieces) override;
  void will_publish(const std::string& path) const override;

 private:
  struct Kept {
    std::int64_t end;
    table::Journal::Stretch result;
  };

  void take_entry(std::string_view heading, table::Journal::Stretch content);
  void append(std::string_view heading, std::span<const std::string_view> content) const;

  JobFacts facts_;
  std::uint64_t seed_;
  bool is_new_ = true;
  std::map<std::uint64_t, std::map<std::int64_t, Kept>> kept_;  // by the loop's digest, and then by first block
  std::uint64_t loop_ = 0;
  // The script writes its files one at a time.
  mutable table::Journal journal_;
  mutable std::set<std::string> files_;
  mutable std::uint32_t entries_ = 0;
};

}  // namespace fanfold::jobs
